"""Baseline against reform: the yearly accounts, and who wins and loses."""

from itertools import pairwise
from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Numbers, Outcome, Section, Study, Table, legend_below, rounded_up
from bifmech_domains.welfare import break_even

_NEGLIGIBLE = 1e-7  # of a payoff
_REBATES = {
    "payer": "Revenue is rebated as a lump sum to the sector that paid it",
    "equal": "Revenue is rebated as a lump sum, half to each sector",
    "none": "Revenue is not rebated; the treasury keeps it, and it still counts as welfare",
}


def _accounts(study: Study, outcome: Outcome) -> dict[str, Any]:
    return dict(study.domain.accounts(outcome.exposure, outcome.x, outcome.y))


def _net_welfare(study: Study, outcome: Outcome) -> Numbers:
    return outcome.welfare - study.domain.running_cost(outcome.exposure, outcome.x, outcome.y)


def appraisal(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    domain, horizon = study.domain, study.settings.horizon
    sensitivity, facts = break_even(reform)
    years = np.append(np.arange(0, horizon, np.ceil(horizon / 100)), horizon)
    cases = {"Baseline": baseline, "Reform": reform}
    books = {name: _accounts(study, outcome) for name, outcome in cases.items()}
    yearly = {}
    for name, outcome in cases.items():
        gross, tax = books[name]["gross"], books[name]["tax"]
        flows = [flow for side in (0, 1) for flow in (gross[side], tax[side], gross[side] - tax[side])]
        totals = [
            np.interp(years, outcome.time, outcome.cumulative(flow))
            for flow in (*flows, sum(tax), _net_welfare(study, outcome))
        ]
        yearly[name] = np.diff(totals).T.tolist()
    rows = [
        [f"{end:g}" if end - start <= 1 else f"{start + 1:g} to {end:g}", name, *yearly[name][index]]
        for index, (start, end) in enumerate(pairwise(years))
        for name in cases
    ]
    columns = [f"{sector}: {item}" for sector in domain.sectors for item in ("gross payoff", "tax paid", "net payoff")]
    caption = f"Year by year, in {domain.currency}. Net payoffs are before any rebate."
    caption += " Welfare includes what following their own tastes is worth to the sectors." * (domain.noise == "taste")
    revenue = reform.integral(sum(books["Reform"]["tax"])) - baseline.integral(sum(books["Baseline"]["tax"]))
    funds = (
        f"each unit raised costs {domain.cost_of_funds:g} of welfare"
        if domain.cost_of_funds
        else "raising it costs nothing"
    )
    text = [
        *study.worth(reform),
        sensitivity,
        f"The reform changes revenue by {revenue:+,.4g} {domain.currency} over {horizon:g} years, undiscounted. "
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
    return Section("appraisal", "Is it worth it?", text, [figure], [table], facts | {"revenue": revenue})


def _yearly_at_horizon(study: Study, outcome: Outcome) -> dict[str, float]:
    level = {name: values[-1] for name, values in outcome.exposure.items()}
    return {name: float(flow) for name, flow in study.domain.payoffs_by_party(level, *outcome.end).items()}


def _move(name: str, before: float, after: float) -> str:
    size = f"{abs(after / before - 1):.0%}" if before > 0 else f"{abs(after - before):.3g}"
    return f"that of {name} {'rises' if after > before else 'falls'} by {size}"


def winners(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    currency, found = study.domain.currency, reform.appraisal
    assert found is not None  # the domain names a currency
    before, after = _yearly_at_horizon(study, baseline), _yearly_at_horizon(study, reform)
    noise = _NEGLIGIBLE * max(map(abs, [*before.values(), *after.values()]))
    change = {name: after[name] - before[name] for name in before if abs(after[name] - before[name]) > noise}
    moves = "; ".join(_move(name, before[name], after[name]) for name in change) or "none changes"
    text = [f"Of the yearly payoffs at the horizon, {moves}."]
    yearly_loss = -sum(min(amount, 0.0) for amount in change.values())
    yearly_gain = sum(max(amount, 0.0) for amount in change.values())
    present_loss = -sum(found.parties[name] for name in found.losers)
    if found.losers and found.net_present_value > 0:
        text.append(
            f"It is no Pareto gain by itself. Lump sums of {rounded_up(present_loss, 4):,g} {currency} in present "
            f"value would make good the loss of {' and '.join(found.losers)}, and the others would still gain."
        )
    elif found.losers:
        text.append("In present value the losses exceed the gains, so no transfer makes it a Pareto gain.")
    elif yearly_loss:
        text.append("No party loses in present value, though one is worse off each year by the horizon.")
    elif found.net_present_value > 0:
        text.append("No party loses, the treasury included, so it is a Pareto gain with no transfer.")
    columns = ["Party", "Baseline, a year", "Reform, a year", "Change", "Present value of the change"]
    rows = [[name, before[name], after[name], change.get(name, 0.0), found.parties[name]] for name in before]
    tastes = ", with the worth of following their own tastes" if study.domain.noise == "taste" else ""
    table = Table("winners", f"Payoffs at the horizon after tax and rebate{tastes}, in {currency}.", columns, rows)
    facts = {
        "parties": list(before),
        "baseline": list(before.values()),
        "reform": list(after.values()),
        "present_value": list(found.parties.values()),
        "pareto_transfer": [yearly_loss, yearly_gain] if 0 < yearly_loss < yearly_gain else None,
    }
    return Section("winners", "Winners and losers", text, tables=[table], facts=facts)
