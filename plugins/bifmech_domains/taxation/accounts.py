"""Baseline against reform: the yearly accounts, and who wins and loses."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Outcome, Section, Study, Table, legend_below
from bifmech_domains.appraisal import appraise, net_welfare

_REBATES = {
    "payer": "Revenue is rebated as a lump sum to the sector that paid it",
    "equal": "Revenue is rebated as a lump sum, half to each sector",
    "none": "Revenue is not rebated; the treasury keeps it, and it still counts as welfare",
}


def _accounts(study: Study, outcome: Outcome) -> dict[str, Any]:
    return dict(study.domain.accounts(outcome.exposure, outcome.x, outcome.y))


def appraisal(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    domain, horizon = study.domain, study.settings.horizon
    found, years = appraise(study, baseline, reform), np.append(np.arange(0, horizon, np.ceil(horizon / 100)), horizon)
    cases = {"Baseline": baseline, "Reform": reform}
    books = {name: _accounts(study, outcome) for name, outcome in cases.items()}
    yearly = {}
    for name, outcome in cases.items():
        gross, tax = books[name]["gross"], books[name]["tax"]
        flows = [flow for side in (0, 1) for flow in (gross[side], tax[side], gross[side] - tax[side])]
        totals = [
            np.interp(years, outcome.time, outcome.cumulative(flow))
            for flow in (*flows, sum(tax), net_welfare(study, outcome))
        ]
        yearly[name] = np.diff(totals).T.tolist()
    rows = [
        [f"{end:g}" if end - start <= 1 else f"{start + 1:g} to {end:g}", name, *yearly[name][index]]
        for index, (start, end) in enumerate(pairwise(years))
        for name in cases
    ]
    columns = [f"{sector}: {item}" for sector in domain.sectors for item in ("gross payoff", "tax paid", "net payoff")]
    caption = f"Year by year, in {domain.currency}. Net payoffs are before any rebate."
    revenue = reform.integral(sum(books["Reform"]["tax"])) - baseline.integral(sum(books["Baseline"]["tax"]))
    funds = (
        f"each unit raised costs {domain.cost_of_funds:g} of welfare"
        if domain.cost_of_funds
        else "raising it costs nothing"
    )
    text = [
        found.sentence(study),
        f"The reform changes revenue by {revenue:+,.4g} {domain.currency} in all. "
        f"{_REBATES[domain.rebate]}, and {funds} "
        "(the parameters rebate and cost_of_funds).",
    ]

    def draw(canvas: Any) -> None:
        panels = canvas.subplots(1, 2, sharey=True)
        for side, axes in enumerate(panels):
            gross, tax = books["Reform"]["gross"][side], books["Reform"]["tax"][side]
            axes.fill_between(
                reform.time, gross, gross - tax, color=COLOURS[4], alpha=0.4, linewidth=0, label="Tax paid"
            )
            axes.plot(reform.time, gross, color=COLOURS[0], label="Gross payoff, reform")
            axes.plot(
                baseline.time, books["Baseline"]["gross"][side], ":", color="black", label="Gross payoff, baseline"
            )
            axes.set(title=domain.sectors[side], xlabel="Time (years)")
        panels[0].set_ylabel(f"{domain.currency} a year")
        legend_below(canvas, *panels)

    figure = Figure("sector-payoffs", "Each sector's payoff, and the part of it paid in tax.", draw, (8.0, 3.3))
    table = Table("accounts", caption, ["Year", "Case", *columns, "Revenue", "Welfare"], rows)
    return Section("appraisal", "Is it worth it?", text, [figure], [table], asdict(found) | {"revenue": revenue})


def winners(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    domain, rate = study.domain, study.settings.discount_rate
    before, after = _accounts(study, baseline)["net"], _accounts(study, reform)["net"]
    old, new = (np.array([flow[-1] for flow in flows]) for flows in (before, after))
    change = new - old
    present = [
        reform.integral(after[side], discount=rate) - baseline.integral(before[side], discount=rate) for side in (0, 1)
    ]
    shares = [
        f"{abs(change[side] / old[side]):.0%}" if old[side] > 0 else f"{abs(change[side]):.3g}" for side in (0, 1)
    ]
    moves = [f"{domain.sectors[side]} {'rises' if change[side] >= 0 else 'falls'} by {shares[side]}" for side in (0, 1)]
    text = [f"By the horizon, the yearly payoff of {moves[0]}, and that of {moves[1]}."]
    loser, winner = int(change.argmin()), int(change.argmax())
    transfer = None
    if change[loser] >= 0:
        text.append("Neither loses by the horizon, so no transfer is needed for a Pareto gain.")
    elif change.sum() > 0:
        transfer = [float(-change[loser]), float(change[winner])]
        text.append(
            f"So it is no Pareto gain by itself. A lump-sum transfer of {transfer[0]:.4g} to {transfer[1]:.4g} "
            f"{domain.currency} a year from {domain.sectors[winner]} to {domain.sectors[loser]} would "
            "make it one at the horizon."
        )
        if sum(present) > 0 > present[loser]:
            text[-1] += f" Covering the transition too takes {-present[loser]:.4g} in present value."
    else:
        text.append("The losses exceed the gains, so no transfer between the sectors makes it a Pareto gain.")
    columns = ["Sector", "Baseline, a year", "Reform, a year", "Change", "Present value of the change"]
    rows = [[domain.sectors[side], old[side], new[side], change[side], present[side]] for side in (0, 1)]
    table = Table("winners", f"Payoffs at the horizon after tax and rebate, in {domain.currency}.", columns, rows)
    facts = {"baseline": old, "reform": new, "present_value": present, "pareto_transfer": transfer}
    return Section("winners", "Winners and losers", text, tables=[table], facts=facts)
