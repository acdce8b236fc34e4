"""What the parameter sets that fit say of a plan, in words and as forecast bands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import floor
from textwrap import fill
from typing import Any

from bifmech.planning.answer import Topic
from bifmech.planning.delay_reasons import promised, show_span
from bifmech.planning.planner import Plan
from bifmech.planning.wording import show_amount, show_schedule
from bifmech.report.charts import label_share, label_time, legend_below
from bifmech.report.colours import COLOURS
from bifmech.report.course import main_row
from bifmech.report.delay_sections import label_reading
from bifmech.report.parts import Figure, Section, Table
from bifmech.simulation.problem import Problem
from bifmech.studies.assurance import Assurance, Bands, Fared, Fifth
from bifmech.studies.calibration.handover import Handover
from bifmech.studies.common_plan import GOAL

_TOO_THIN = "The data are too thin to be sure of any plan."
_PAST_THE_LEVEL = 0.15  # of the way from the furthest reading to the event, that the figure shows beyond it


def _share(share: float) -> str:
    """Rounded down, so that 89.8% never reads as the goal."""
    return "under 1%" if 0 < share < 0.01 else f"{floor(round(100 * share, 6))}%"


def _time(problem: Problem, time: float) -> str:
    """Sets are followed only to the horizon."""
    return "past the horizon" if time >= problem.settings.horizon else show_span(problem, time)


def _worth(plan: Plan, found: Assurance) -> Iterator[str]:
    if found.worth:
        low, high = (show_amount(end, signed=True) for end in found.worth.middle_90)
        between = f"between {low} and {high} {plan.units.get('money', '')}".rstrip()
        yield f"In the middle 90% of the sets that fit, the net present value is {between}."
        yield f"The plan pays back in {_share(found.worth.pays_back)} of them."


def _telling(found: Assurance, problem: Problem, units: Mapping[str, str]) -> Iterator[str]:
    if (telling := found.telling) is None:
        return
    words = problem.model.domain.words()

    def span(fifth: Fifth) -> str:
        return f"{show_amount(fifth.low, digits=3)} to {show_amount(fifth.high, units[telling.name], digits=3)}"

    def outcome(fifth: Fifth) -> str:
        return _time(problem, fifth.outcome) if problem.event else _share(fifth.outcome)

    measure = "the plan works in" if found.plan else "no help is needed in"
    measure = f"the median time to {words.event} is" if problem.event else measure
    of_sets = "" if problem.event else " of the sets"
    yield (
        f"Measuring {telling.name} would help most. Where it is {span(telling.best)}, {measure} "
        f"{outcome(telling.best)}{of_sets}; where it is {span(telling.worst)}, {'' if problem.event else 'in '}"
        f"{outcome(telling.worst)}."
    )


def _how_it_fares(found: Assurance, problem: Problem) -> Iterator[str]:
    of_sets = f"of the {found.sets} parameter sets that fit the data"
    fared = found.plan or found.unaided
    if fared.outlasted is not None:
        event = problem.model.domain.words().event
        yield (
            f"{'With the plan' if found.plan else 'Left alone'}, {event} takes at least "
            f"{show_span(problem, fared.outlasted)} in {GOAL:.0%} {of_sets}."
        )
        yield f"Their median is {_time(problem, fared.median or 0.0)}."
        if found.is_too_thin:
            yield f"It comes later than with nothing done in only {_share(fared.works)} of them."
    elif found.plan:
        yield f"The plan works for {'only ' * found.is_too_thin}{_share(fared.works)} {of_sets}."
    elif problem.level:
        yield f"Left alone, the level is met in {_share(fared.works)} {of_sets}."
    elif problem.model.has_target:
        yield f"Left alone, {_share(fared.works)} {of_sets} come to their own best stable state."
    if found.is_too_thin and found.lack_the_target > 1 - GOAL:
        yield f"In {_share(found.lack_the_target)} the target does not exist, so no plan can work for {GOAL:.0%}."
    elif found.is_too_thin:
        yield f"No plan was found, within your limits, that works for {GOAL:.0%}."


def _beginning(handover: Handover, problem: Problem) -> Iterator[str]:
    yield f"Time 0 is the {handover.row} row of the data, and the start is the fitted state there."
    if handover.row == "last" and problem.model.delayed:
        yield f"Nothing of any earlier {problem.model.domain.words().lever} is taken to act still."


def _whose(handover: Handover) -> Iterator[str]:
    if handover.series == 1:
        yield "The other figures are for the best fit."
    else:
        yield f"The sets are those of all {handover.series} series; plan_for chooses one."
        yield f"The other figures are for the best fit to {handover.shown}, the most typical."


def assured(plan: Plan, found: Assurance, handover: Handover, doubts: Sequence[str]) -> Plan:
    """The plan, with what the sets say of it, and the `doubts` about the fit itself."""
    problem = plan.outcome.problem
    sure = [*_how_it_fares(found, problem), *doubts, *_whose(handover)]
    is_open = found.is_too_thin or (found.plan is None and 1 - GOAL < found.unaided.works < GOAL)
    to_measure = _telling(found, problem, handover.units) if is_open else ()
    if found.is_too_thin:
        plan = replace(plan, verdict="fragile", headline=_TOO_THIN)
    if found.worth and 1 - GOAL < found.worth.pays_back < GOAL:
        plan = replace(plan, worth_it="The data leave that open.")
    elif found.worth:
        plan = replace(plan, worth_it=f"{'Yes' if found.worth.pays_back >= GOAL else 'No'}.")
    beginning = (Topic.DO if plan.schedule else Topic.ALSO).says(*_beginning(handover, problem))
    return plan.saying(
        first=[*Topic.SURE.says(*sure), *Topic.REMEDY.says(*to_measure)],
        last=[*beginning, *Topic.WORTH.says(*_worth(plan, found))],
    )


def _draw_bands(plan: Plan, bands: Bands, canvas: Any) -> None:
    problem, axes = plan.outcome.problem, canvas.subplots()
    shape = problem.model.shape
    row = len(shape.labels) if problem.event else main_row(plan, shape)
    cases = {"Left alone": (bands.unaided, COLOURS[1])}
    if plan.schedule:
        cases["With the plan"] = bands.planned, COLOURS[0]
    for label, (points, colour) in cases.items():
        low, median, high = points[:, row]
        axes.fill_between(bands.times, low, high, color=colour, alpha=0.25, linewidth=0)
        axes.plot(bands.times, median, color=colour, label=label)
    if problem.event:
        label_reading(axes, problem.event, problem.model.domain.words().event)
        condition, readings = problem.event.condition, bands.planned[:, row]
        furthest = readings.min() if condition.above else readings.max()
        axes.set_ylim(sorted([furthest, condition.level + _PAST_THE_LEVEL * (condition.level - furthest)]))
    elif shape.is_share(row):
        label_share(axes.yaxis, shape.labels[row])
    else:
        axes.set_ylabel(fill(shape.labels[row], 34))
    label_time(axes.xaxis, problem)
    legend_below(canvas, axes)


def _table(plan: Plan, found: Assurance) -> Table:
    problem = plan.outcome.problem
    cases: dict[str, Fared | None] = {"Left alone": found.unaided, "The plan": found.plan}
    if plan.decision.is_for_many:
        cases["The plan for the best fit alone"] = found.own
    fared = {name: one for name, one in cases.items() if one}
    if not problem.event:
        rows: list[list[Any]] = [[name, _share(one.works)] for name, one in fared.items()]
        return Table("sets", "Each run on every parameter set that fits.", ["", "Works for"], rows)
    units = f"{plan.units['time']}s"
    caption = f"Time to {problem.model.domain.words().event}, up to the horizon, in the parameter sets that fit."
    rows = [[name, promised(one.outlasted or 0.0), promised(one.median or 0.0)] for name, one in fared.items()]
    return Table("sets", caption, ["", f"In {GOAL:.0%}, at least ({units})", f"Median ({units})"], rows)


def assurance_section(plan: Plan, own: Plan, found: Assurance, units: Mapping[str, str]) -> Section:
    """`own` is the plan for the best fit alone."""
    problem = plan.outcome.problem
    text = [" ".join(_how_it_fares(found, problem)), *_telling(found, problem, units)]
    if plan.decision.is_for_many and not (own.rule or problem.event):
        steps = show_schedule(own.schedule, problem.levers, plan.units["time"], problem.start_year)
        text.append(f"For the best fit alone, the plan would have been {steps}.")
    text.append(" ".join(_worth(plan, found)))
    caption = "The forecast. A line is the median of the parameter sets that fit, and its band holds 90% of them."
    figure = Figure("forecast-bands", caption, lambda canvas: _draw_bands(plan, found.bands, canvas), (6.0, 3.5))
    tables = [_table(plan, found)]
    return Section(
        "assurance", "How sure the data make it", list(filter(None, text)), [figure], tables, found.to_dict()
    )
