"""Some members of a cohort, on each of which a search tries whole batches of schedules or rules."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.simulation.enacting import Rules, watch
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.goals import Level, distance_from_tipping
from bifmech.simulation.model import Model
from bifmech.simulation.problem import Courses
from bifmech.simulation.runs import run
from bifmech.simulation.timetable import Timetable
from bifmech.studies.members import Members, Orders, misreadings, repeated
from bifmech.studies.variation import Variants

_LEVEL_SAMPLES = 25  # times at which a level to reach is looked for


class Panel:
    """Results are (courses, members). The members' `numbers` in the cohort decide the errors of their readings."""

    def __init__(self, scenario: Scenario, variants: Variants, target: Any, numbers: Array | None = None) -> None:
        self.scenario = scenario
        self.members = Members(scenario, variants, target)
        self.count = len(variants)
        self.numbers = np.arange(self.count) if numbers is None else numbers

    @cached_property
    def _errors(self) -> Array:
        assert self.scenario.plan.review is not None  # only then does the planner give rules
        return misreadings(self.scenario, self.scenario.plan.review, self.numbers)

    def _followed(self, courses: Courses) -> Iterator[tuple[Array, Model, Timetable, Stopwatch | None]]:
        """For each group: its places, its members once for each course, what they do, and when any event comes."""
        plan = self.scenario.plan
        for places, group in self.members.groups:
            model = repeated(group, courses.size)
            crossed = courses.take(np.arange(courses.size).repeat(group.size))
            stopwatch = None
            if plan.objective == "delay":
                model = model.roughly()
                stopwatch = Stopwatch(model, Event.of(plan, model), crossed.size)
            if isinstance(crossed, Rules):
                errors = np.tile(self._errors[:, places], courses.size)
                own, _ = self.members.enact(model, crossed, errors, stopwatch)
            else:
                own, _ = self.members.timetable(model, Orders.planned(crossed, self.scenario))
                if stopwatch:
                    watch(model, own, plan.horizon, stopwatch)
            yield places, model, own, stopwatch

    def shortfalls(self, courses: Courses) -> Array:
        """How far each is left from the goal: 0 where it is met, and infinite for a member that cannot be run."""
        plan = self.scenario.plan
        found = np.full((courses.size, self.count), np.inf)
        for places, model, own, _ in self._followed(courses):
            if plan.reach:
                done = run(model, own.with_times(np.linspace(0, plan.horizon, _LEVEL_SAMPLES)[:, None]))
                gap = Level.of(plan.reach, model.shape).gap(done, plan.horizon)
                shortfall = np.where(gap > 0, 1 + gap, 0.0)
            else:
                shortfall = distance_from_tipping(run(model, own))
            found[:, places] = shortfall.reshape(courses.size, -1)
        return found

    def total_shortfall(self, courses: Courses) -> Array:
        return np.asarray(self.shortfalls(courses).sum(axis=1))

    def event_times(self, courses: Courses) -> Array:
        """Under the objective `delay`: infinite where it does not come by the horizon, and 0 for a failed member."""
        found = np.zeros((courses.size, self.count))
        for places, _, _, stopwatch in self._followed(courses):
            assert stopwatch is not None
            found[:, places] = stopwatch.times.reshape(courses.size, -1)
        return found

    def amounts(self, course: Courses, times: Array) -> Array:
        """Under one course, every share and stock and then any event's reading: (amounts, times, members that run)."""
        found = []
        for _, model, own, stopwatch in self._followed(course):
            done = run(model, own.with_times(times[:, None]), washout=False)
            coordinates = model.layout.coordinates(np.stack([done.at(time) for time in times], axis=1))
            readings = [stopwatch.meter.read(coordinates)[:1]] if stopwatch else []
            found.append(np.concatenate([model.shape.amounts(coordinates), *readings]))
        return np.concatenate(found, axis=2)
