"""A planning problem: a model, what the user allows, and how a timetable measures up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self, TypeAlias

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.domain.plan_table import effort_unit
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import PlanSettings
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import Array, Numbers
from bifmech.simulation.calendar import check_calendar
from bifmech.simulation.enacting import Rules, check_review, enact
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.exposure import peak_exposures
from bifmech.simulation.gauges import Gauge
from bifmech.simulation.goals import Level
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run
from bifmech.simulation.schedule import Schedule, to_timetable
from bifmech.simulation.timetable import Timetable

MAX_DOSES = 5000
_ROUNDING = 1e-12
_MOST_LATTICE = 10_000  # points; with so many controls that it would have more, some are drawn from it

Courses: TypeAlias = Timetable | Rules  # many schedules, or many rules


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
    budget_is_money: bool  # or else effort
    level: Level | None  # to reach by the horizon, in place of the target
    event: Event | None  # to put off, in place of the target
    start_year: int | None  # of the calendar, at time 0

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        plan = scenario.plan
        for lever in scenario.levers:
            if lever.interval is not None and lever.applications(0, plan.horizon) > MAX_DOSES:
                doses = f"{lever.applications(0, plan.horizon):,.0f} doses of {lever.name}"
                raise InputError(
                    f"{doses} is over the limit of {MAX_DOSES:,}; shorten it, or dose less often", "plan.horizon"
                )
        delays = plan.objective == "delay"
        model = Model(scenario.domain, scenario.document.start, None if delays else plan.target, plan.horizon)
        event = Event.to_put_off(plan, model) if delays else None
        level = Level.of(plan.reach, model.shape) if plan.reach else None
        with located("plan.review"):
            check_review(plan.review, scenario.levers, plan.horizon)
        if scenario.document.start_year:
            with located("start_year"):
                check_calendar(scenario.document.start_year, scenario.domain.time_unit, plan.horizon)
        if plan.watch:
            with located("plan.watch"):
                Gauge.named(plan.watch, model)
        problem = cls(
            model, plan, scenario.levers, scenario.budget_is_money, level, event, scenario.document.start_year
        )
        problem.controls  # noqa: B018 - checks the ties now, where the error can name the file
        return problem

    def changed(self, **settings: Any) -> "Problem":
        model = self.model.until(settings["horizon"]) if "horizon" in settings else self.model
        return replace(self, model=model, settings=self.settings.model_copy(update=settings))

    def aiming_at(self, slot: int) -> "Problem":
        return replace(self, model=self.model.aiming_at(slot))

    @property
    def hastens(self) -> bool:
        """Whether the system reaches the target unaided, so that a plan can only bring that forward."""
        return self.level is None and bool(self.model.unaided[0] == self.model.target_slot[0])

    def caps_times(self, factor: float) -> dict[str, float]:
        """The free levers' caps with their room above baseline multiplied, up to just under their ceilings."""
        free = [self.levers[member] for control in self.controls for member in control.members]
        caps = {}
        for lever in free:
            room = min(factor * (lever.high - lever.baseline), (1 - 1e-6) * (lever.ceiling - lever.baseline))
            caps[lever.name] = float(lever.baseline + room)
        return caps

    def with_levers(self, field: str, values: Mapping[str, float | None]) -> "Problem":
        """A copy in which the named levers have another `high` or `max_total`."""
        changes: dict[str, Any] = {name: {field: value} for name, value in values.items()}
        return replace(self, levers=[replace(lever, **changes.get(lever.name, {})) for lever in self.levers])

    def with_caps(self, factor: float) -> "Problem":
        return self.with_levers("high", self.caps_times(factor))

    @cached_property
    def controls(self) -> list[Control]:
        """The unlocked groups of levers that have room to move."""
        names, settings, controls = [lever.name for lever in self.levers], self.settings, []
        tied = {name for group in settings.tie for name in group}
        for group in (*filter(None, settings.tie), *([name] for name in names if name not in tied)):
            members = [names.index(name) for name in group]
            levers = [self.levers[index] for index in members]
            if (
                len({(lever.baseline, lever.interval, lever.increment, lever.levels, lever.unit) for lever in levers})
                > 1
            ):
                raise InputError(
                    f"{' and '.join(group)} need the same baseline, unit and dosing to share a level", "plan.tie"
                )
            first, step = levers[0], settings.min_step or 0.0
            down = max(lever.low for lever in levers) - first.baseline
            up = min(lever.high for lever in levers) - first.baseline
            if first.levels:
                down, up = (
                    0.0,
                    max(
                        (level - first.baseline for level in first.levels if level - first.baseline <= up), default=0.0
                    ),
                )
            elif first.increment:
                down, up = (np.trunc(room / first.increment * (1 + 1e-9)) * first.increment for room in (down, up))
            period = step * np.ceil((first.interval or step) / step - 1e-9) if step else first.interval or 0.0
            if up > down and not set(group) & set(settings.lock):
                controls.append(Control(members, float(down), float(up), float(period), first))
        return controls

    def sustainable(self, control: Control) -> float:
        """The push up that keeps within any cap on exposure, however long it is kept."""
        return min(control.up, *(self.levers[one].sustainable - self.levers[one].baseline for one in control.members))

    def pushes(self, per_control: Array) -> Array:
        """From one row a control to one row a lever."""
        push = np.zeros((len(self.levers), *per_control.shape[1:]))
        for control, row in zip(self.controls, per_control, strict=True):
            for lever in control.members:
                push[lever] = row
        return push

    def lattice(self, points: int) -> Array:
        """Pushes (levers, about `points`) spread over all that the controls allow, bounds and baseline included."""
        each = max(2, int(points ** (1 / max(len(self.controls), 1))))
        axes = [np.union1d(np.linspace(control.down, control.up, each), 0) for control in self.controls]
        if math.prod(map(len, axes)) <= _MOST_LATTICE:
            return self.pushes(np.array(list(product(*axes))).T)
        generator = np.random.default_rng(0)
        chance = np.linspace(0, 1, points)  # that a control is moved, from none of them to all
        return self.pushes(
            np.array(
                [generator.choice(axis[axis != 0], points) * (generator.random(points) <= chance) for axis in axes]
            )
        )

    @cached_property
    def weights(self) -> Array:
        return np.array([self.settings.weights.get(lever.name, lever.weight) for lever in self.levers])

    @cached_property
    def _room(self) -> Array:
        bounds = [[lever.low - lever.baseline, lever.high - lever.baseline] for lever in self.levers]
        return np.array(bounds).reshape(-1, 2).T[:, :, None, None]

    def timetable(self, *schedules: Schedule) -> Timetable:
        return to_timetable(schedules, self.levers, self.settings.horizon)

    @cached_property
    def units(self) -> dict[str, str]:
        """What times, costs and, where there are any, doses and money are counted in."""
        domain = self.model.domain
        dose = effort_unit(self.levers)
        may_be_rates = domain.words().lever == "lever" or bool(domain.words().currency)
        all_rates = may_be_rates and bool(self.levers) and all(lever.unit == "%" for lever in self.levers)
        cost = dose or f"{'rate' if all_rates else domain.words().lever}-{domain.time_unit}s"
        units = {"time": domain.time_unit, "cost": cost, "dose": dose, "money": domain.words().currency}
        return {name: unit for name, unit in units.items() if unit}

    def effort_unit(self, lever: Lever) -> str:
        """What one lever's own effort is counted in."""
        return lever.dose_unit or f"{self.units['time']}s at a level of {'100%' if lever.unit == '%' else 1}"

    @property
    def effort_budget(self) -> float | None:
        return None if self.budget_is_money else self.settings.budget

    @property
    def money_budget(self) -> float | None:
        return self.settings.budget if self.budget_is_money else None

    def totals(self, table: Timetable) -> Array:
        """Each lever's own effort (levers, n), unweighted."""
        return np.asarray(table.efforts(self.levers).sum(axis=1))

    def effort(self, table: Timetable) -> Array:
        """Each schedule's cost."""
        return np.asarray(self.weights @ self.totals(table))

    def priced_effort(self, table: Timetable) -> Array:
        """The discounted welfare that each schedule's effort is worth at `effort_price`. Its segments are short."""
        if not self.settings.effort_price:
            return np.zeros(table.size)
        middles = (table.knots[1:] + table.knots[:-1]) / 2
        discounted = table.efforts(self.levers) * np.exp(-self.settings.discount_rate * middles)
        return np.asarray(self.settings.effort_price * (self.weights @ discounted.sum(axis=1)))

    def excess_effort(self, totals: Array) -> Array:
        """By what share levers' `totals` overspend a budget of effort and their own limits."""
        excess = overspend(self.weights @ totals, self.effort_budget)
        for lever, total in zip(self.levers, totals, strict=True):
            excess += overspend(total, lever.max_total)
        return excess

    @cached_property
    def caps_exposure(self) -> bool:
        return any(lever.max_exposure is not None for lever in self.levers)

    @cached_property
    def limits_totals(self) -> bool:
        """Whether there is a limit on spending or on welfare, which only a whole schedule can be seen to keep."""
        limits = (self.settings.budget, self.settings.welfare_floor, *(lever.max_total for lever in self.levers))
        return any(limit is not None for limit in limits)

    def excess_exposure(self, table: Timetable) -> Numbers:
        """By what share each schedule goes over the caps on what reaches the game."""
        if not self.caps_exposure:
            return 0.0
        peaks = zip(self.levers, peak_exposures(self.levers, table), strict=True)
        return sum(overspend(peak, lever.max_exposure) for lever, peak in peaks)

    def scaled(self, push: Array, factors: Array) -> Array:
        """Pushes (levers, segments or clauses, n) multiplied by `factors` (levers, n), within their bounds."""
        return np.asarray(np.clip(push * factors[:, None], *self._room))

    def off_by(self, courses: Courses, factors: Array) -> Courses:
        """With each lever's push multiplied. `factors` is (levers + 1, n), and its last row is for readings."""
        return replace(courses, push=self.scaled(courses.push, factors[:-1]))

    def enacted(self, courses: Courses, factors: Array | None = None) -> Timetable:
        """The schedules that come about, with `factors` (levers + 1, n) on each lever's push and on any readings."""
        misread: Numbers = 1.0
        if factors is not None:
            courses, misread = self.off_by(courses, factors), factors[-1]
        if isinstance(courses, Timetable):
            return courses
        stopwatch = Stopwatch(self.model, self.event, courses.size) if self.event else None
        return enact(self.model, courses, self.settings.horizon, misread, stopwatch).merged()

    def factors(self, corners: Array, margin: Numbers) -> Array:
        """For `enacted`, from corners (levers + 1, ...) of -1 for too weak or too low, and 1 for the opposite."""
        return np.concatenate([1 + margin * corners[:-1], 1 + self.settings.reading_error(margin) * corners[-1:]])

    def below_floor(self, welfare: Array) -> Array:
        """By what share of welfare's usual size each value is on the wrong side of the floor; negative if it is not."""
        floor = self.settings.welfare_floor or 0.0
        short = floor - welfare if self.model.domain.maximise else welfare - floor
        return np.asarray(short / (abs(floor) or self.model.usual_value))

    def breach(self, done: Run, slack: float) -> Numbers:
        """How far each run's welfare falls short of the floor and a little `slack`, at its worst node."""
        if self.settings.welfare_floor is None:
            return 0.0
        real = np.diff(done.table.knots, axis=0)[:, None] > 0
        short = (self.below_floor(self.model.welfare(done.nodes)) + slack) * real
        return np.asarray(np.maximum(short, 0).max(axis=(0, 1)))


def overspend(spent: Array, limit: float | None) -> Array:
    """The share by which each amount is over the limit, if there is one."""
    if limit is None:
        return np.zeros(len(spent))
    return np.asarray(np.maximum(spent - limit * (1 + _ROUNDING), 0) / (limit or 1))
