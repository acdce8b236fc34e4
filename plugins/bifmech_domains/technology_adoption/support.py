"""What the plan's support costs and achieves, and how much of it goes to those who would have adopted anyway."""

from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Outcome, Section, Step, Study, Table, label_share, legend_below, percent
from bifmech_domains.panels import left_out, panels_for, size_for
from bifmech_domains.welfare import break_even, by_year, winners


def windfall(study: Study, done: Outcome) -> float | None:
    """The share of the added subsidies that goes to those who would be on that technology by then regardless."""
    domain = study.domain
    now, unaided = domain.along(done), domain.situation({}, done.unaided)
    paid = regardless = 0.0
    for (side, new), change in domain.subsidy_changes(now).items():
        added, share = np.maximum(change, 0), now.shares[side][new]
        paid += done.integral(added * share)
        regardless += done.integral(added * np.minimum(share, unaided.shares[side][new]))
    return regardless / paid if paid else None


def _accounts(study: Study, baseline: Outcome, reform: Outcome) -> Table:
    domain = study.domain

    def flows(outcome: Outcome) -> dict[str, Any]:
        now = domain.along(outcome)
        found = {name.capitalize(): sum(sides) for name, sides in domain.accounts(now).items()}
        if domain.outside_cost:
            found["Outside cost"] = domain.harm(now)
        return found | {"Welfare": outcome.welfare - domain.running_cost_in(now)}

    caption = f"Year by year, in {domain.currency}. Welfare is net of the cost of programmes and of funds."
    return by_year(study, caption, {"Baseline": (baseline, flows(baseline)), "Reform": (reform, flows(reform))})


def _s_curves(study: Study, cases: dict[str, Outcome]) -> Figure:
    domain, schedule = study.domain, study.plan().schedule
    pairs = list(domain.pairs())
    titles = [f"{domain.sides[side].capitalize()} on {domain.technologies[new]}" for side, new in pairs]

    def draw(canvas: Any) -> None:
        panels = panels_for(canvas, titles)
        for axes, (side, new) in zip(panels, pairs, strict=False):
            axes.axvspan(schedule[0].start, schedule[-1].end, color="#EEEEEE", label="Support")
            for (label, outcome), style, colour in zip(cases.items(), ("-", ":", "--"), (0, 7, 1), strict=False):
                share = domain.along(outcome).shares[side][new]
                axes.plot(outcome.time, share, style, color=COLOURS[colour], label=label)
            study.label_time(axes.xaxis)
        label_share(panels[0].yaxis, "Share")
        legend_below(canvas, *panels, columns=4 if len(panels) > 1 else 2)

    return Figure("s-curves", f"Adoption over time.{left_out(len(pairs))}", draw, size_for(len(pairs)))


def sections(study: Study) -> list[Section]:
    domain, plan, idle = study.domain, study.plan(), study.simulate()
    done, end = plan.outcome, plan.schedule[-1].end
    spent = {name: done.integral(sum(flows)) for name, flows in domain.accounts(domain.along(done)).items()}
    standing = idle.integral(sum(domain.accounts(domain.along(idle))["subsidies"]))
    sensitivity, facts = break_even(done)
    budget = spent["subsidies"] + spent["programmes"]
    pays = f"pays out {Table.shown(budget)} {domain.currency}"
    if standing:
        text = [
            f"With the standing subsidy, the treasury {pays} over {study.settings.horizon:g} years, against "
            f"{Table.shown(standing)} without the reform."
        ]
    elif plan.verdict == "hold":
        text = [f"Over the first {end:.6g} years, support {pays}."]
    else:
        text = [f"Support ends at year {end:.6g}, and {pays}."]
    if spent["revenue"]:
        text[0] += f" Taxes raise {Table.shown(spent['revenue'])}."
    text[0] += " A subsidy's level is what it would cost if a whole side adopted; only adopters are paid."
    if done.halfway:
        sooner, unaided = done.halfway
        text.append(
            f"The market would tip anyway. With the plan it is halfway there after {Table.shown(sooner)} years "
            f"rather than {Table.shown(unaided)}, a gain of {Table.shown(unaided - sooner)} years."
        )
    regardless = windfall(study, done)
    if regardless is not None:
        text.append(
            f"Of the subsidies that the plan adds, {percent(regardless)} goes to those who would have been on that "
            "technology by then regardless."
        )
    text.append(f"Subsidies and taxes are transfers, so welfare counts only what it costs to fund them. {sensitivity}")
    cases = {"With the plan": done, "Left alone": idle}
    facts |= {"budget": budget, **spent, "until": end, "years_gained": done.time_gained, "windfall_share": regardless}
    if not done.halfway:
        steps = [
            Step(step.start, min(step.end, end - 1), step.levers) for step in plan.schedule if step.start < end - 1
        ]
        early = cases["Ended a year early"] = study.simulate(steps)
        facts["holds_if_ended_a_year_early"] = early.lasts
        if plan.switches:
            text.append(f"If support ends a year early, the switch {'still holds' if early.lasts else 'fails'}.")
    figures, tables = [_s_curves(study, cases)], [_accounts(study, idle, done)]
    return [Section("support", "The support and its budget", text, figures, tables, facts), winners(study, idle, done)]
