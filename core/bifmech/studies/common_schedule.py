"""The cheapest single schedule that switches a given share of a cohort.

The planner's search finds the schedule's form on a few members. Its size, one factor on its levels and times, is then
bisected on all of them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.planning.judging import sampled_run
from bifmech.planning.proposals import Schedules
from bifmech.planning.pulses import Pulse, Pulses
from bifmech.planning.search import STEP_PENALTY, search
from bifmech.simulation.appraisal import money_moved
from bifmech.simulation.problem import Problem, overspend
from bifmech.simulation.schedule import to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.studies.panel import Panel
from bifmech.studies.shares import enough_for
from bifmech.studies.variation import Variants

_FORM_SAMPLE = 48  # members that the search runs every trial on, so few
_BREADTH = 0.4  # of a plan's search, for the same reason
_STEP_PENALTY = 5 * STEP_PENALTY  # more than a plan's, as a small saving on so few members may be chance
_FORMS_SIZED = 3  # each takes a bisection on the whole cohort
_FACTORS = (0.8, 1, 1.25, 1.6, 2.5, 4, 8)  # tried on a form, until one is enough
_LEAST_FACTOR = 0.25  # the bisection's lower end, far below a size that the search found to be just enough
_CLOSE_ENOUGH = 1.003  # the ratio of its ends at which it stops, about the last digit of a level
_AT_THE_CAP = 0.97  # a level above it was meant to be the cap
_MONEY_FINENESS = 4  # finer than the search's first mesh, as no replay checks this estimate


def _overspent(problem: Problem, table: Timetable) -> Array:
    """By what share each schedule goes past the limits on spending. Money is that of the scenario's own values."""
    excess = problem.excess_effort(problem.totals(table)) + problem.excess_exposure(table)
    if problem.money_budget is not None:
        money = money_moved(sampled_run(problem, table, _MONEY_FINENESS), problem.settings.horizon)
        excess += overspend(money, problem.money_budget)
    return excess


def cheapest_schedule(scenario: Scenario, stuck: Variants, goal: float, target: Any) -> dict[str, Any]:
    """Find the form on a few members, then its size on many, so that the goal is met with 95% confidence."""
    problem = Problem.of(scenario.with_plan(target=target, review=None, watch=""))
    pulses = Schedules(problem)
    few = Panel(scenario, stuck.take(slice(_FORM_SAMPLE)), target)
    many = Panel(scenario, stuck, target)
    needed = int(np.ceil(goal * few.count))

    def priced(table: Timetable) -> Array:
        return np.asarray(problem.effort(table) * (1 + _STEP_PENALTY * table.changes()))

    def assess(table: Timetable, to_beat: Array) -> tuple[Array, Array]:
        cost = priced(table)
        violation = _overspent(problem, table)
        violation[cost >= to_beat] = np.inf
        hopeful = np.flatnonzero(cost < to_beat)
        if len(hopeful):
            nearest_first = np.sort(few.shortfalls(table.take(hopeful)))
            violation[hopeful] += nearest_first[:, :needed].mean(axis=1)
        return violation, cost

    def enough(table: Timetable) -> bool:
        return int(np.count_nonzero(many.shortfalls(table) == 0)) >= enough_for(goal, many.count)

    ranked = search(pulses, assess, breadth=_BREADTH).genes[:, 0]  # (genes, schedules), best first
    # A few members can flatter a needless second lever, so the best form for each set of levers is sized.
    _, first_of_each_set = np.unique(pulses.in_use(ranked), axis=1, return_index=True)
    leaders = np.sort(first_of_each_set)[:_FORMS_SIZED]
    sized = [table for place in leaders if (table := _smallest(pulses, ranked[:, place], enough))]
    table = min(sized, key=lambda one: float(priced(one)[0]), default=pulses.courses(ranked[:, :1]))
    schedule = [] if _overspent(problem, table)[0] else to_schedule(table, problem.levers)
    return {"reached": bool(sized), "schedule": [vars(step) for step in schedule]}


def _scaled(pulses: Pulses, genes: Array, factor: float) -> Timetable:
    """The schedule of genes (genes,), with its levels and times multiplied. A level at its cap stays there."""
    pulse = pulses.split(genes[:, None, None])
    scaled = Pulse(
        level=np.where(pulse.level > _AT_THE_CAP, 1, pulse.level * factor),
        start=pulse.start * factor,
        length=pulse.length * factor,
        lead=pulse.lead * factor,
    )
    repaired = pulses.repair(scaled.genes(), supports=pulses.in_use(genes)[:, None], exploring=False)
    return pulses.courses(repaired[:, 0])


def _smallest(pulses: Pulses, genes: Array, enough: Callable[[Timetable], bool]) -> Timetable | None:
    """The least multiple of a schedule that is enough; None if the budget or `_FACTORS` run out first."""

    def goes_far_enough(factor: float) -> bool:
        table = _scaled(pulses, genes, factor)
        return bool(_overspent(pulses.problem, table)[0]) or enough(table)

    high = next(filter(goes_far_enough, _FACTORS), None)
    if high is None:
        return None
    low = _LEAST_FACTOR
    while high > _CLOSE_ENOUGH * low:
        middle = np.sqrt(low * high)
        if goes_far_enough(middle):
            high = middle
        else:
            low = middle
    table = _scaled(pulses, genes, high)
    return None if _overspent(pulses.problem, table)[0] else table
