"""Each instrument by itself: whom to pay for what, and subsidy against tax."""

from itertools import cycle
from typing import Any

import numpy as np

from bifmech import Figure, Lever, Section, Step, Study, Table, label_share, legend_below, percent, rounded_up
from bifmech_domains.technology_adoption.model import mean_share

_ASSUMED_TAX_CAP = 0.8
_LEVEL_DIGITS = 4
_NO_CHANGE = 1e-4  # in a share; states that settle closer are one equilibrium
_SUCCESSES = ("switch", "reach")


def _least_money(study: Study, names: list[str]) -> dict[str, Any]:
    """The fixed schedule of least money that meets the scenario's goal with only these levers."""
    others = [lever.name for lever in study.levers if lever.name not in names]
    target = list(study.plan().target)
    restricted = study.changed(
        lock=others, tie=[], target=target, objective="money", budget=None, review=None, watch=""
    )
    plan = restricted.plan(explain=False)
    return {
        "verdict": plan.verdict,
        "schedule": [vars(step) for step in plan.schedule],
        "in_words": study.in_words(plan.schedule),
        "money": plan.money if plan.schedule else None,
        "net_present_value": plan.net_present_value if plan.schedule else None,
    }


def _alone(study: Study, lever: Lever) -> dict[str, Any]:
    smallest = study.tipping_level(lever.name, (lever.baseline, min(10 * lever.high, 0.999 * lever.ceiling)))
    return {"smallest_level": smallest, **_least_money(study, [lever.name])}


def which_side(study: Study) -> Section:
    currency = study.domain.currency
    facts = {lever.name: _alone(study, lever) for lever in study.levers}
    rows = []
    for lever in study.levers:
        found = facts[lever.name]
        smallest = found["smallest_level"] and lever.show(rounded_up(found["smallest_level"], _LEVEL_DIGITS))
        rows.append(
            [lever.title, smallest, found["verdict"], found["in_words"], found["money"], found["net_present_value"]]
        )
    subsidies = [lever for lever in study.levers if lever.name.startswith("subsidy")]
    paid = [(facts[one.name]["money"], one.title) for one in subsidies if facts[one.name]["verdict"] in _SUCCESSES]
    text = "No subsidy alone was found that meets your goal within your limits."
    if paid:
        money, title = min(paid)
        text = f"Of the subsidies by themselves, the cheapest is '{title}', at {Table.shown(money)} {currency}."
    if len(subsidies) > 1:
        name = "Both subsidies" if len(subsidies) == 2 else "All subsidies"
        both = facts["both"] = _least_money(study, [lever.name for lever in subsidies])
        rows.append([name, None, both["verdict"], both["in_words"], both["money"], both["net_present_value"]])
        text += (
            f" With {name.lower()} allowed it takes {Table.shown(both['money'])}."
            if both["verdict"] in _SUCCESSES
            else ""
        )
    columns = [
        "Instrument, alone",
        "Smallest level that tips, given time",
        "Verdict",
        "Schedule of least money",
        f"Money ({currency})",
        f"Net present value ({currency})",
    ]
    table = Table(
        "instruments",
        "Each instrument with the others locked, as a fixed schedule with your margin and no budget.",
        columns,
        rows,
    )
    return Section("which-side", "Which instrument is cheapest?", [text], tables=[table], facts=facts)


def subsidy_against_tax(study: Study) -> Section:
    """Every subsidy and tax at its cap, for as long as it takes to move a given sum of money."""
    domain, horizon = study.domain, study.settings.horizon
    both = study if any(domain.max_rate) else study.changed({"max_rate": _ASSUMED_TAX_CAP})
    budget = study.plan().money or 0.0
    at_target = domain.situation({}, study.plan().target).shares
    aimed_at = max(range(len(domain.technologies) - 1), key=lambda new: float(mean_share(at_target, new)))
    heading = f"Share on {domain.technologies[aimed_at]}"

    def adoption(coordinates: Any) -> Any:
        return mean_share(domain.situation({}, coordinates).shares, aimed_at)

    curves, rows = {}, []
    for lever in (one for one in both.levers if not one.name.startswith("trial")):
        always = both.simulate([Step(0, horizon, {lever.name: lever.high})])
        so_far = always.cumulative(both.domain.money_in(both.domain.along(always)))
        # Stopping at any moment of this one run leads wherever that moment's state settles.
        curves[f"{lever.title} at {lever.show(lever.high)}"] = so_far, adoption(both.settle(*always.coordinates))
        if budget:
            years = min(rounded_up(float(np.interp(budget, so_far, always.time)), _LEVEL_DIGITS), horizon)
            equal = both.simulate([Step(0, years, {lever.name: lever.high})] if years else [])
            level, share = lever.show(lever.high, 12), percent(adoption(equal.end))
            rows.append([lever.title, level, years, equal.money, equal.net_present_value, equal.switches, share])

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        for (label, curve), style in zip(curves.items(), cycle(("-", "--", "-.", ":")), strict=False):
            axes.plot(*curve, style, label=label)
        axes.set(xlabel=f"Money spent or raised ({domain.currency})", xlim=(0, 3 * budget or None))
        label_share(axes.yaxis, f"{heading} in the end")
        legend_below(canvas, axes, columns=1)

    text = ["A subsidy spends money and a tax raises it; both are compared here by the sum that they move."]
    if both is not study:
        text.append(
            f"Your scenario allows no tax, so a cap of {_ASSUMED_TAX_CAP:.0%} is assumed for this comparison only."
        )
    columns = [
        "Instrument",
        "Level",
        "Years",
        "Money moved",
        "Net present value",
        "Switches",
        f"{heading} at the horizon",
    ]
    table = Table(
        "equal-cost", "Each instrument at its cap, until it has moved as much money as the plan does.", columns, rows
    )
    figure = Figure(
        "subsidy-against-tax",
        "Where adoption settles after each instrument has moved a given sum.",
        draw,
        (5.0, 3.8),
    )
    tips = any(np.ptp(settled) > _NO_CHANGE for _, settled in curves.values())
    if not tips:
        text.append("None of them changes where adoption settles.")
    return Section("subsidy-against-tax", "Subsidy against tax", text, [figure] * tips, [table])
