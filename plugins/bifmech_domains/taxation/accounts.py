"""Baseline against reform: the yearly accounts."""

from typing import Any

from bifmech import COLOURS, Figure, Numbers, Outcome, Section, Study, Table, legend_below
from bifmech_domains.panels import left_out, panels_for, size_for
from bifmech_domains.welfare import break_even, by_year, party_names

_REBATES = {
    "payer": "Revenue is rebated as a lump sum to the sector that paid it",
    "equal": "Revenue is rebated as a lump sum, in equal parts",
    "none": "Revenue is not rebated; the treasury keeps it, and it still counts as welfare",
}


def _flows(study: Study, outcome: Outcome) -> dict[str, Numbers]:
    domain = study.domain
    now = domain.along(outcome)
    books = domain.accounts(now)
    flows: dict[str, Numbers] = {}
    for sector, gross, tax in zip(party_names(domain.sectors), books["gross"], books["tax"], strict=True):
        flows |= {f"{sector}: gross payoff": gross, f"{sector}: tax paid": tax, f"{sector}: net payoff": gross - tax}
    return flows | {"Revenue": sum(books["tax"]), "Welfare": outcome.welfare - domain.running_cost_in(now)}


def appraisal(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    domain, horizon = study.domain, study.settings.horizon
    sensitivity, facts = break_even(reform)
    cases = {"Baseline": baseline, "Reform": reform}
    books = {name: domain.accounts(domain.along(outcome)) for name, outcome in cases.items()}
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
        f"The reform changes revenue by {'+' * (revenue >= 0)}{Table.shown(revenue)} {domain.currency} "
        f"over {horizon:g} years, undiscounted. {_REBATES[domain.rebate]}, and {funds} "
        "(the parameters rebate and cost_of_funds).",
    ]

    def draw(canvas: Any) -> None:
        panels = panels_for(canvas, list(domain.sectors))
        for side, axes in enumerate(panels):
            gross, tax = books["Reform"]["gross"][side], books["Reform"]["tax"][side]
            axes.fill_between(
                reform.time, gross, gross - tax, color=COLOURS[4], alpha=0.4, linewidth=0, label="Tax paid"
            )
            axes.plot(reform.time, gross, color=COLOURS[0], label="Gross payoff, reform")
            axes.plot(
                baseline.time, books["Baseline"]["gross"][side], ":", color="black", label="Gross payoff, baseline"
            )
            study.label_time(axes.xaxis)
        panels[0].set_ylabel(f"{domain.currency} a year")
        legend_below(canvas, *panels)

    count = len(domain.sectors)
    paid = f"Each sector's payoff, and the part of it paid in tax.{left_out(count)}"
    figure = Figure("sector-payoffs", paid, draw, size_for(count))
    table = by_year(study, caption, {name: (outcome, _flows(study, outcome)) for name, outcome in cases.items()})
    return Section("appraisal", "Is it worth it?", text, [figure], [table], facts | {"revenue": revenue})
