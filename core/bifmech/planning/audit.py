"""Checks one replayed schedule exactly against a problem's limits, its margin and its objective."""

from itertools import product

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.judging import sampled_run
from bifmech.simulation.appraisal import money_moved
from bifmech.simulation.limits import limits_passed
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run

MOST_COMBINED = 10  # levers; each one more doubles the combinations of weaker and stronger
_INSIDE = 120  # points at which a rule is tried, besides the corners
_MARGIN_STEPS = ((0.03, 33), (0.001, 30))  # a coarse pass and then a fine one: the step, and how many are tried
_FINENESS = 8  # of the runs that show whether a level is met


def measure(problem: Problem, outcome: Outcome) -> float:
    """The objective's own measure, signed so that less is better."""
    objective = problem.settings.objective
    if objective == "effort":
        return outcome.cost
    if objective == "money":
        return outcome.money or 0.0
    if objective == "time":
        return np.inf if outcome.goal_time is None else outcome.goal_time
    return float(problem.priced_effort(outcome.trace.done.table)[0]) - (outcome.net_present_value or 0.0)


def is_in_time(problem: Problem, outcome: Outcome) -> bool:
    return outcome.goal_time is not None and (problem.hastens or outcome.goal_time <= problem.settings.horizon)


def holds_up(problem: Problem, outcome: Outcome) -> bool:
    """Whether a schedule meets the goal and keeps every limit but the margin."""
    return is_in_time(problem, outcome) and not limits_passed(problem, outcome.schedule, outcome.trace.done)


def checks_every_corner(outcome: Outcome) -> bool:
    return bool(np.count_nonzero(outcome.courses.push.any(axis=(1, 2))) <= MOST_COMBINED)


def _inside(rows: int) -> Array:
    """Points (rows, _INSIDE) within the margin: all levers together at exact readings, at any, and each lever apart."""
    points = np.random.default_rng(0).uniform(-1, 1, (rows, 3, _INSIDE // 3))
    points[:-1, :2] = np.linspace(-1, 1, _INSIDE // 3)
    points[-1, 0] = 0
    return points.reshape(rows, -1)


def margin_corners(outcome: Outcome) -> Array:
    """The errors (levers + 1, k) to try, from -1 to 1, for each lever and for a rule's readings.

    A rule is tried inside the margin too: a small error may stop it just short, where a larger one keeps it on.
    """
    ends = _ends(outcome)
    return np.hstack([ends, _inside(len(ends))]) if outcome.rule else ends


def _ends(outcome: Outcome) -> Array:
    """Every combination of -1 and 1 for what is in use; of too many, all the same way and each against the rest."""
    in_use = np.append(outcome.courses.push.any(axis=(1, 2)), outcome.rule is not None)
    if checks_every_corner(outcome):
        return np.array(list(product(*([-1, 1] if used else [-1] for used in in_use)))).T
    lone = 2 * np.eye(len(in_use))[:, in_use] - 1
    together = -np.ones((len(in_use), 1))
    return np.hstack([together, -together, lone, -lone])


def survives(problem: Problem, outcome: Outcome, margins: Array) -> Array:
    """Whether a schedule or its rule still meets the goal at each margin and corner, (margins, corners)."""
    corners = margin_corners(outcome)
    factors = problem.factors(corners[:, None], margins[:, None]).reshape(len(corners), -1)
    versions = problem.enacted(outcome.courses.take(np.zeros(factors.shape[1], dtype=int)), factors)
    if problem.level is None:
        met = run(problem.model, versions).lasts()
    else:
        met = problem.level.gap(sampled_run(problem, versions, _FINENESS), problem.settings.horizon) <= 0
    return met.reshape(len(margins), -1)


def failed_corners(problem: Problem, outcome: Outcome) -> Array:
    """The corners (levers + 1, corners) of the margin at which a schedule or its rule misses the goal."""
    if not has_margin(problem, is_rule=outcome.rule is not None):
        return np.zeros((len(problem.levers) + 1, 0))
    (met,) = survives(problem, outcome, np.array([problem.settings.margin]))
    return margin_corners(outcome)[:, ~met]


def has_margin(problem: Problem, *, is_rule: bool) -> bool:
    return bool(problem.settings.margin or (is_rule and problem.settings.measurement_error))


def is_sound(problem: Problem, outcome: Outcome) -> bool:
    """Whether a schedule does all that a plan must."""
    return holds_up(problem, outcome) and not failed_corners(problem, outcome).size


def margin_reached(problem: Problem, outcome: Outcome) -> float:
    """The margin, rounded down to 0.1%, up to which a schedule meets the goal; for a rule, at most the one asked."""
    reached, most = 0.0, problem.settings.margin if outcome.rule else 1.0
    if outcome.rule and survives(problem, outcome, np.array([most])).all():
        return most
    for step, count in _MARGIN_STEPS:
        margins = np.minimum(np.round(reached + step * np.arange(count + 1), 3), most)
        margins = margins[: max(int(np.count_nonzero(margins < most)), 1) + 1]
        good = survives(problem, outcome, margins[1:]).all(axis=1)
        reached = float(margins[np.append(good, False).argmin()])
    return reached


def range_of_spending(problem: Problem, outcome: Outcome, margin: float) -> tuple[float, float]:
    """The least and the most money, or else effort, that a rule takes within a margin."""
    factors = problem.factors(margin_corners(outcome), margin)
    versions = problem.enacted(outcome.courses.take(np.zeros(factors.shape[1], dtype=int)), factors)
    if outcome.money is None:
        spent = np.append(problem.effort(versions), outcome.cost)
    else:
        spent = np.append(
            money_moved(sampled_run(problem, versions, _FINENESS), problem.settings.horizon), outcome.money
        )
    return float(spent.min()), float(spent.max())
