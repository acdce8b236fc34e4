"""Which of a scenario's limits one schedule goes past."""

from collections.abc import Iterator

import numpy as np

from bifmech.simulation.appraisal import money_moved
from bifmech.simulation.exposure import peak_exposures
from bifmech.simulation.problem import Problem, overspend
from bifmech.simulation.runs import Run
from bifmech.simulation.schedule import CROWDED, Schedule, dose_times

_ROUNDING = 1e-9


def limits_passed(problem: Problem, schedule: Schedule, done: Run) -> list[str]:
    """One sentence for each. `done` is the schedule's run, finely followed."""
    sentences = [*_spending(problem, schedule, done), *_dosing(problem, schedule), *_levels(problem, schedule)]
    floor = problem.settings.welfare_floor
    if floor is not None and done.curve(problem.below_floor(problem.model.welfare(done.nodes))).peak() > 0:
        sentences.append(f"It goes past your welfare_floor of {floor:g}.")
    return sentences


def _spending(problem: Problem, schedule: Schedule, done: Run) -> Iterator[str]:
    totals = problem.totals(problem.timetable(schedule))
    budget = problem.settings.budget
    spent = problem.weights @ totals if problem.money_budget is None else money_moved(done, problem.settings.horizon)
    if overspend(spent, budget)[0]:
        unit = problem.units["money" if problem.budget_is_money else "cost"]
        yield f"It takes {spent[0]:.6g} {unit}, which is over the limit of {budget:g} in your budget."
    for lever, total in zip(problem.levers, totals, strict=True):
        if overspend(total, lever.max_total)[0]:
            amount, limit = (f"{value:.6g} {lever.dose_unit}".strip() for value in (total[0], lever.max_total))
            yield f"It gives {amount} of {lever.title} in all, which is over the limit of {limit} in its max_total."


def _dosing(problem: Problem, schedule: Schedule) -> Iterator[str]:
    for lever in problem.levers:
        if lever.interval:
            times = [time for of_step in dose_times(schedule, lever) for time in of_step]
            closest = np.diff(times).min(initial=np.inf)
            if closest < CROWDED * lever.interval:
                unit = f"{problem.units['time']}s"
                yield (
                    f"It gives doses of {lever.title} only {closest:.3g} {unit} apart, though its interval is "
                    f"{lever.interval:.3g} {unit}."
                )


def _levels(problem: Problem, schedule: Schedule) -> Iterator[str]:
    for lever in (one for one in problem.levers if one.levels):
        used = np.array([step.levers[lever.name] for step in schedule])
        if len(others := used[~np.isclose(used[:, None], [lever.baseline, *lever.levels]).any(axis=1)]):
            yield f"It gives {lever.show(others[0])} of {lever.title}, which is not among its dose levels."
    if problem.caps_exposure:
        for lever, (peak,) in zip(
            problem.levers, peak_exposures(problem.levers, problem.timetable(schedule)), strict=True
        ):
            if lever.max_exposure is not None and peak > lever.max_exposure * (1 + _ROUNDING):
                yield f"The concentration of {lever.title} goes {peak / lever.max_exposure - 1:.1%} over its cap."
