"""The cheapest single schedule that switches a given share of a cohort."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.planning.judging import sampled_run
from bifmech.planning.pulses import Pulses, Shape
from bifmech.planning.search import STEP_PENALTY, search
from bifmech.simulation.appraisal import money_moved
from bifmech.simulation.goals import distance_from_tipping
from bifmech.simulation.problem import Problem, overspend
from bifmech.simulation.schedule import to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.studies.members import Members
from bifmech.studies.shares import Share
from bifmech.studies.variation import Variants

_SHAPE_SAMPLE = 48
_FACTORS = (0.8, 1, 1.25, 1.6, 2.5, 4, 8)  # tried on a shape, until one is enough
_AT_THE_CAP = 0.97


def _overspent(problem: Problem, table: Timetable) -> Array:
    """By what share each schedule goes past the limits on spending. Money is that of the scenario's own values."""
    excess = problem.excess_effort(problem.totals(table))
    if problem.money_budget is not None:
        money = money_moved(sampled_run(problem, table, fineness=4), problem.settings.horizon)
        excess += overspend(money, problem.money_budget)
    return excess


def cheapest_schedule(scenario: Scenario, stuck: Variants, goal: float, target: Any) -> dict[str, Any]:
    """Find the shape on a few members, then its size on many, so that the goal is met with 95% confidence."""
    problem = Problem.of(scenario.with_plan(target=target))
    pulses = Pulses(problem)
    few = Members(scenario, stuck.take(slice(_SHAPE_SAMPLE)), target)
    many = Members(scenario, stuck, target)

    def distances(members: Members, table: Timetable) -> Array:
        return np.hstack(
            [distance_from_tipping(members.run(model, table)).reshape(table.size, -1) for _, model in members.groups]
        )

    def priced(table: Timetable) -> Array:
        return np.asarray(problem.effort(table) * (1 + 5 * STEP_PENALTY * table.changes()))

    def assess(table: Timetable, bar: Array) -> tuple[Array, Array]:
        cost, violation = priced(table), _overspent(problem, table)
        violation[cost >= bar] = np.inf
        if len(chosen := np.flatnonzero(cost < bar)):
            violation[chosen] += np.sort(distances(few, table.take(chosen)))[:, : int(np.ceil(goal * few.count))].mean(
                axis=1
            )
        return violation, cost

    best = search(pulses, assess, breadth=0.4).genes[:, 0]
    # A few members can flatter a needless second lever, so the best shape for each set of levers is sized.
    leaders = np.sort(np.unique(pulses.in_use(best), axis=1, return_index=True)[1])[:3]

    def enough(table: Timetable) -> bool:
        switched = Share.of(np.count_nonzero(distances(many, table) == 0), many.count, z=1.644854)
        return switched.interval[0] >= goal or switched.count == switched.total

    sized = [table for place in leaders if (table := _smallest(pulses, best[:, place], enough))]
    table = min(sized, key=lambda one: float(priced(one)[0]), default=pulses.timetable(best[:, :1]))
    schedule = [] if _overspent(problem, table)[0] else to_schedule(table, problem.levers)
    return {"reached": bool(sized), "schedule": [vars(step) for step in schedule]}


def _smallest(pulses: Pulses, genes: Array, enough: Callable[[Timetable], bool]) -> Timetable | None:
    """The least multiple of a schedule that is enough, within the budget. A level at its cap stays there."""

    def times(factor: float) -> Timetable:
        level, start, length, lead = pulses.shape(genes[:, None, None])
        scaled = Shape(np.where(level > _AT_THE_CAP, 1, level * factor), start * factor, length * factor, lead * factor)
        return pulses.timetable(pulses.repair(scaled.genes(), pulses.in_use(genes)[:, None])[:, 0])

    affordable = (factor for factor in _FACTORS if not _overspent(pulses.problem, times(factor))[0])
    low, high = 0.25, next((factor for factor in affordable if enough(times(factor))), None)
    while high and high > 1.003 * low:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if enough(times(middle)) else (middle, high)
    return times(high) if high else None
