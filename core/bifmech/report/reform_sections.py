"""Schedules and rules side by side: at the scenario's own values, and under its uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import cycle, product
from typing import Any

from bifmech.domain.declaration import percent
from bifmech.planning.answer import Line, Topic
from bifmech.planning.comparisons import FIXED_RIVAL, Comparison
from bifmech.planning.delay_reasons import show_span
from bifmech.planning.instructions import rule_sentences
from bifmech.planning.planner import Plan
from bifmech.planning.wording import show_mean, show_schedule
from bifmech.report.charts import label_share, label_time, legend_below
from bifmech.report.colours import COLOURS
from bifmech.report.course import main_row
from bifmech.report.parts import Figure, Section, Table
from bifmech.report.plan_sections import measures, welfare_label
from bifmech.simulation.outcome import Outcome
from bifmech.studies.rivals import Rival

_MOST_NAMED = 28  # in a legend; beyond it, colours and dashes would repeat


def _what_it_does(done: Outcome) -> str:
    problem = done.problem
    steps = show_schedule(done.schedule, problem.levers, problem.units["time"], problem.start_year) or "nothing"
    if done.rule:
        return f"{' '.join(rule_sentences(done.rule, problem))} With exact readings: {steps}."
    return steps


def _courses(plan: Plan, idle: Outcome, compared: Sequence[Comparison]) -> Figure:
    problem = plan.outcome.problem
    shape = problem.model.shape
    row = int(problem.level.rows[0]) if problem.level else main_row(plan, shape)
    dashes = cycle(product(("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))), COLOURS[:-1]))
    lines = [
        (one.name, one.outcome, {"linestyle": style, "color": colour})
        for one, (style, colour) in zip(compared, dashes, strict=False)
        if one.outcome
    ]
    lines.insert(0, ("Do nothing", idle, {"linestyle": ":", "color": "black"}))
    is_named = len(lines) <= _MOST_NAMED

    def draw(canvas: Any) -> None:
        top, bottom = canvas.subplots(2, sharex=True)
        for name, done, style in lines:
            top.plot(done.time, shape.amounts(done.coordinates)[row], label=name, **style)
            bottom.plot(done.time, done.welfare, **style)
        if problem.level:
            level = shape.named(problem.settings.reach)[row]
            top.axhline(level, color=COLOURS[-1], linewidth=1, zorder=1, label="The level to reach")
        if shape.is_share(row):
            label_share(top.yaxis, shape.labels[row])
        else:
            top.set_ylabel(shape.labels[row])
        bottom.set_ylabel(welfare_label(problem.model.domain.words()))
        label_time(bottom.xaxis, problem)
        if is_named:
            legend_below(canvas, top)

    caption = "Each reform over time." + ("" if is_named else " There are too many to name; the table has each.")
    caption += " The grey line is the level to reach." * bool(problem.level)
    return Figure("reforms", caption, draw, (6.0, 5.2))


def side_by_side(plan: Plan, idle: Outcome, compared: Sequence[Comparison]) -> Section:
    """`compared` has the plan, where there is one, and the scenario's reforms."""

    def cells(one: Comparison) -> dict[str, Any]:
        done = one.outcome
        found = {"Reform": one.name, "Once it stops": done and done.lasting_effect, **measures(plan, done)}
        if plan.appraisal:
            found["Who loses"] = (", ".join(done.appraisal.losers) or "nobody") if done and done.appraisal else None
        about = f"{_what_it_does(done).rstrip('.')}. {one.note}" if done else one.note
        return found | {"What it does": about.strip()}

    columns = list(cells(compared[0]))
    rows = [list(cells(one).values()) for one in compared]
    table = Table("reforms", "Each reform replayed, against doing nothing.", columns, rows)
    facts = {"reforms": [one.to_dict() for one in compared]}
    return Section(
        "reforms", "Reforms side by side", figures=[_courses(plan, idle, compared)], tables=[table], facts=facts
    )


def _against(first: Rival, other: Rival, headings: dict[str, str]) -> str:
    sentence = (
        f"Member by member, '{first.name}' works for {other.only_first_works:,} for whom '{other.name}' fails, and "
        f"fails for {other.only_this_works:,} for whom that works."
    )
    if measure := next((name for name in reversed(headings) if name in other.extra), None):
        difference = show_mean(other.extra[measure], signed=True)
        sentence += f" {headings[measure]} under '{other.name}' differs from that under '{first.name}' by {difference}."
    return sentence


def under_uncertainty(plan: Plan, found: Sequence[Rival]) -> Section:
    problem = plan.outcome.problem
    currency = plan.units.get("money")
    headings = {"cost": f"Mean effort in {plan.units['cost']}", "money": f"Mean money in {currency}"}
    headings["net_present_value"] = "Mean net present value"
    headings["event_time"] = f"Mean {plan.units['time']}s to {problem.model.domain.words().event}, up to the horizon"
    headings = {name: heading for name, heading in headings.items() if name in found[0].means}
    rows = []
    for rival in found:
        low, high = map(percent, rival.works.interval)
        works = None if rival.works.share is None else f"{percent(rival.works.share)} ({low} to {high})"
        means = [show_mean(rival.means[name], signed=name == "net_present_value") for name in headings]
        rows.append([rival.name, works, *means])
    error = float(problem.settings.reading_error(problem.settings.margin))
    goal = "meets the level by the horizon" if problem.level else "ends up at the member's own target"
    if problem.event:
        goal = f"puts off {problem.model.domain.words().event}"
    text = [
        f"Each was run on the same members of the cohort. It works if it {goal}, and that is counted among the "
        f"{found[0].works.total:,} members that need help. A rule's readings have independent normal errors, with a "
        f"standard deviation of {50 * error:.3g}% of the reading."
    ]
    if plan.rule and len(found) > 1:
        text.append(_against(found[0], found[1], headings))
    caption = "How often each works, and its means over all members, with 95% intervals."
    table = Table("under-uncertainty", caption, ["", "Works for", *headings.values()], rows)
    facts = {"rivals": [asdict(rival) for rival in found]}
    return Section("under-uncertainty", "Under uncertainty", text, tables=[table], facts=facts)


def better_than_the_rule(plan: Plan, others: Sequence[Comparison]) -> Iterator[Line]:
    """For the first screen: where a fixed schedule puts an event off for longer, its margin included."""
    fixed = next((one for one in others if one.name == FIXED_RIVAL), None)
    if not (plan.delay and plan.delay.assured and fixed and fixed.assured and fixed.assured > plan.delay.assured):
        return
    span = show_span(plan.outcome.problem, fixed.assured)
    yield from Topic.ALSO.says(
        f"If the parameters are right, a fixed schedule does better: {span} at the worst of the margin.",
        "To get it, write min_step in place of review.",
    )
