"""Each instrument by itself: which side to pay, and subsidy against tax."""

from typing import Any

import numpy as np

from bifmech import Figure, Outcome, Section, Step, Study, Table, label_share, legend_below, percent
from bifmech_domains.technology_adoption.market import money
from bifmech_domains.technology_adoption.model import SIDES

_ASSUMED_TAX_CAP = 0.8


def _moved(study: Study, outcome: Outcome) -> float:
    return sum(abs(total) for total in money(study, outcome).values())


def which_side(study: Study) -> Section:
    rows, facts = [], {}
    for lever in study.levers:
        others = [other.name for other in study.levers if other is not lever]
        alone = study.changed(lock=others, tie=[], target=list(study.plan().target), objective="effort").plan(
            explain=False
        )
        smallest = study.tipping_level(lever.name, (0, min(10 * lever.high, 0.999 * lever.ceiling)))
        peak = max((step.levers[lever.name] for step in alone.schedule), default=None)
        until, total = (alone.schedule[-1].end, _moved(study, alone.outcome)) if alone.schedule else (None, None)
        rows.append(
            [lever.title, smallest and lever.show(smallest), alone.verdict, peak and lever.show(peak), until, total]
        )
        facts[lever.name] = {
            "smallest_level": smallest,
            "verdict": alone.verdict,
            "level": peak,
            "until": until,
            "money": total,
        }
    paid = {
        side: fact["money"]
        for side, key in zip(study.domain.sides, SIDES, strict=True)
        if (fact := facts.get(f"subsidy_{key}")) and fact["verdict"] == "switch"
    }
    text = "No subsidy to one side alone gives a switch within your limits."
    if paid:
        side = min(paid, key=lambda name: paid[name] or 0)
        text = (
            f"If only one side is paid, paying {side} takes the smaller budget: {paid[side]:,.4g} "
            f"{study.domain.currency}."
        )
        text += " The plan itself minimises effort, which counts a subsidy's rate rather than the money paid out."
    columns = [
        "Instrument, alone",
        "Smallest level that tips",
        "Verdict",
        "Level planned",
        "Until (year)",
        f"Money moved ({study.domain.currency})",
    ]
    return Section(
        "which-side",
        "Which side should be paid?",
        [text],
        tables=[Table("instruments", "Each lever with the others locked.", columns, rows)],
        facts=facts,
    )


def subsidy_against_tax(study: Study) -> Section:
    """Every subsidy and tax at its cap, for as long as it takes to move a given sum of money."""
    domain, horizon = study.domain, study.settings.horizon
    both = study if any(domain.max_rate) else study.changed({"max_rate": _ASSUMED_TAX_CAP})
    budget = _moved(study, study.plan().outcome)
    curves, rows = {}, []
    for lever in (one for one in both.levers if not one.name.startswith("trial")):
        always = both.simulate([Step(0, horizon, {lever.name: lever.high})])
        so_far = always.cumulative(
            sum(np.abs(flow) for flow in both.domain.money(always.exposure, always.x, always.y).values())
        )
        # Stopping at any moment of this one run leads wherever that moment's state settles.
        curves[f"{lever.title} at {lever.show(lever.high)}"] = so_far, both.settle(always.x, always.y).mean(axis=0)
        if budget:
            years = float(np.interp(budget, so_far, always.time))
            equal = both.simulate([Step(0, years, {lever.name: lever.high})] if years else [])
            rows.append(
                [
                    lever.title,
                    lever.show(lever.high),
                    years,
                    _moved(both, equal),
                    equal.cost,
                    equal.lasts,
                    percent(sum(equal.end) / 2),
                ]
            )

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        for (label, curve), style in zip(curves.items(), ("-", "--", "-.", ":"), strict=False):
            axes.plot(*curve, style, label=label)
        axes.set(xlabel=f"Money spent or raised ({domain.currency})", xlim=(0, 3 * budget or None))
        label_share(axes.yaxis, "Lasting adoption, mean of both sides")
        legend_below(canvas, axes, columns=1)

    text = ["A subsidy spends money and a tax raises it; both are compared here by the sum that they move."]
    if both is not study:
        text.append(
            f"Your scenario allows no tax, so a cap of {_ASSUMED_TAX_CAP:.0%} is assumed for this comparison only."
        )
    columns = ["Instrument", "Level", "Years", "Money moved", "Effort", "Switches", "Adoption at the horizon"]
    table = Table(
        "equal-cost", "Each instrument at its cap, until it has moved as much money as the plan does.", columns, rows
    )
    figure = Figure(
        "subsidy-against-tax", "Where adoption settles after each instrument has moved a given sum.", draw, (5.0, 4.2)
    )
    return Section("subsidy-against-tax", "Subsidy against tax", text, [figure], [table])
