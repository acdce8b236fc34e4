"""A planning problem: a model, what the user allows, and how a timetable measures up."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from bifmech.domain.declaration import Lever
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import PlanSettings
from bifmech.errors import InputError
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run, run
from bifmech.simulation.schedule import Schedule, to_timetable
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Numbers

MAX_DOSES = 5000


@dataclass(frozen=True)
class Control:
    """Levers that move as one, and how far they may be pushed down and up."""

    members: list[int]
    down: float
    up: float
    period: float  # its level changes only at multiples of this; 0 for any time
    lever: Lever


@dataclass(frozen=True)
class Problem:
    model: Model
    settings: PlanSettings
    levers: list[Lever]  # the model's, or copies with other bounds

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        plan = scenario.plan
        for lever in scenario.levers:
            if lever.interval is not None and plan.horizon / lever.interval > MAX_DOSES:
                doses = f"{plan.horizon / lever.interval:,.0f} doses of {lever.name}"
                raise InputError(
                    f"{doses} is over the limit of {MAX_DOSES:,}; shorten it, or dose less often", "plan.horizon"
                )
        problem = cls(Model(scenario.domain, scenario.document.start, plan.target), plan, scenario.levers)
        problem.controls  # noqa: B018 - checks the ties now, where the error can name the file
        return problem

    def changed(self, **settings: Any) -> "Problem":
        return replace(self, settings=self.settings.model_copy(update=settings))

    def with_caps(self, factor: float) -> "Problem":
        """Every lever's room above baseline multiplied, up to just under its ceiling."""

        def cap(lever: Lever) -> float:
            room = min(factor * (lever.high - lever.baseline), (1 - 1e-6) * (lever.ceiling - lever.baseline))
            return float(lever.baseline + room)

        return replace(self, levers=[replace(lever, high=cap(lever)) for lever in self.levers])

    @cached_property
    def controls(self) -> list[Control]:
        """The unlocked groups of levers that have room to move."""
        names, settings, controls = [lever.name for lever in self.levers], self.settings, []
        tied = {name for group in settings.tie for name in group}
        for group in (*filter(None, settings.tie), *([name] for name in names if name not in tied)):
            members = [names.index(name) for name in group]
            levers = [self.levers[index] for index in members]
            if len({(lever.baseline, lever.interval, lever.increment, lever.unit) for lever in levers}) > 1:
                raise InputError(
                    f"{' and '.join(group)} need the same baseline, unit and dosing to share a level", "plan.tie"
                )
            first, step = levers[0], settings.min_step or 0.0
            down = max(lever.low for lever in levers) - first.baseline
            up = min(lever.high for lever in levers) - first.baseline
            if first.increment:
                down, up = (np.trunc(room / first.increment * (1 + 1e-9)) * first.increment for room in (down, up))
            period = step * np.ceil((first.interval or step) / step - 1e-9) if step else first.interval or 0.0
            if up > down and not set(group) & set(settings.lock):
                controls.append(Control(members, float(down), float(up), float(period), first))
        return controls

    def pushes(self, per_control: Array) -> Array:
        """From one row a control to one row a lever."""
        push = np.zeros((len(self.levers), *per_control.shape[1:]))
        for control, row in zip(self.controls, per_control, strict=True):
            push[control.members] = row
        return push

    def lattice(self, points: int) -> Array:
        """Pushes (levers, about `points`) spread over all that the controls allow, bounds and baseline included."""
        each = max(2, int(points ** (1 / max(len(self.controls), 1))))
        axes = [np.union1d(np.linspace(control.down, control.up, each), 0) for control in self.controls]
        return self.pushes(np.array(list(product(*axes))).T)

    @cached_property
    def weights(self) -> Array:
        return np.array([self.settings.weights.get(lever.name, lever.weight) for lever in self.levers])

    @cached_property
    def _room(self) -> Array:
        bounds = [[lever.low - lever.baseline, lever.high - lever.baseline] for lever in self.levers]
        return np.array(bounds).reshape(-1, 2).T[:, :, None, None]

    def timetable(self, *schedules: Schedule) -> Timetable:
        return to_timetable(schedules, self.levers, self.settings.horizon)

    def cost(self, table: Timetable) -> tuple[Array, Array]:
        """Each schedule's cost, and by what share it overspends the budget and the levers' own totals."""
        efforts = table.efforts(self.levers).sum(axis=1)
        cost, overspend = self.weights @ efforts, np.zeros(table.size)
        for spent, limit in (
            (cost, self.settings.budget),
            *zip(efforts, (lever.max_total for lever in self.levers), strict=True),
        ):
            if limit is not None:
                overspend += np.maximum(spent - limit * (1 + 1e-12), 0) / (limit or 1)
        return cost, overspend

    def scaled(self, table: Timetable, factors: Array) -> Timetable:
        """Each lever's push multiplied by `factors` (levers, n), within its bounds."""
        return Timetable(table.knots, np.clip(table.push * factors[:, None], *self._room))

    def margin_corners(self, table: Timetable) -> Array:
        """Every combination (levers, corners) of -1 for weaker and 1 for stronger, of the levers in use."""
        return np.array(list(product(*([-1, 1] if push.any() else [-1] for push in table.push)))).T

    def survives(self, table: Timetable, margins: Array) -> Array:
        """Whether one schedule lasts at each margin (margins, corners)."""
        corners = self.margin_corners(table)
        factors = (1 + corners[:, None] * margins[:, None]).reshape(len(corners), -1)
        copies = self.scaled(table.take(np.zeros(factors.shape[1], dtype=int)), factors)
        return run(self.model, copies).lasts().reshape(len(margins), -1)

    def margin_reached(self, table: Timetable) -> float:
        """The margin, rounded down to 0.1%, up to which the schedule lasts."""
        reached = 0.0
        for step, count in ((0.03, 33), (0.001, 30)):
            margins = np.round(reached + step * np.arange(1, count + 1), 3)
            good = self.survives(table, np.minimum(margins, 1)).all(axis=1)
            reached = float(np.append(reached, margins)[np.append(good, False).argmin()])
        return min(reached, 1.0)

    def breach(self, done: Run) -> Numbers:
        """How far each run's welfare falls short of the floor, at its worst."""
        floor = self.settings.welfare_floor
        if floor is None:
            return 0.0
        short = (floor - self.model.welfare(*done.ends)) * (1 if self.model.domain.maximise else -1)
        real = np.diff(done.table.knots, axis=0)[:, None] > 0
        return np.maximum(short * real, 0).max(axis=(0, 1)) / (abs(floor) or 1)

    def present_value(self, done: Run) -> Array:
        return done.integral(self.model.value(*done.ends), self.settings.horizon, self.settings.discount_rate)

    def net_value(self, done: Run) -> Array:
        """Discounted welfare net of running cost and of priced effort: what the objective `welfare` maximises."""
        rate, knots = self.settings.discount_rate, done.table.knots
        effort = (done.table.efforts(self.levers) * np.exp(-rate * (knots[1:] + knots[:-1]) / 2)).sum(axis=1)
        return np.asarray(self.present_value(done) - self.settings.effort_price * (self.weights @ effort))


def distance_from_tipping(done: Run) -> Array:
    """0 for a run that lasts; otherwise above 1, and the less the further it got along the saddle's way out."""
    weights, at_saddle = done.model.landscape.way_out
    progress = (done.model.target_slot - 1) * (
        weights[0] * done.shares[:, 0] + weights[1] * done.shares[:, 1] - at_saddle
    )
    return np.where(done.lasts(), 0.0, 2 - progress.max(axis=0))
