"""The schedule that a feedback policy produces."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import point
from bifmech.simulation.enacting import check_review, review_times
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import Snapshot, run
from bifmech.simulation.schedule import Step, check_schedule, to_schedule
from bifmech.simulation.timetable import Timetable

Policy: TypeAlias = Callable[
    ..., Mapping[str, float]
]  # from the time, each coordinate and the levels so far, to new levels


def follow(problem: Problem, policy: Policy, every: float) -> list[Step]:
    """The schedule that results when the policy sets the levels at each multiple of `every`."""
    model, horizon = problem.model, problem.settings.horizon
    if not every > 0:
        raise InputError("must be above zero", "every")
    check_review(every, problem.levers, horizon)
    knots = review_times(every, horizon)
    levels: Mapping[str, float] = {lever.name: lever.baseline for lever in problem.levers}
    state = Snapshot(model.start, [0.0] * len(problem.levers))
    pushes = []
    for index, time in enumerate(knots[:-1]):
        chosen = policy(float(time), *point(model.layout.coordinates(state.states)), levels)
        (checked,) = check_schedule([Step(0, horizon, chosen)], problem.levers, horizon)
        levels = checked.levers
        pushes.append([levels[lever.name] - lever.baseline for lever in problem.levers])
        until_next = Timetable(knots[index : index + 2, None], np.array(pushes[-1])[:, None, None])
        state = run(model, until_next, washout=False, start=state).final
    return to_schedule(Timetable(knots[:, None], np.array(pushes).T[:, :, None]), problem.levers)
