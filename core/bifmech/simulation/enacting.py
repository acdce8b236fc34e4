"""Follows many rules at once, review by review, to find the schedules that they come to."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Numbers, check_size, each_members
from bifmech.kernels.integrator import integrate
from bifmech.simulation.conditions import Condition
from bifmech.simulation.curves import node_places
from bifmech.simulation.events import Stopwatch
from bifmech.simulation.gauges import Gauge, Meter
from bifmech.simulation.model import Model
from bifmech.simulation.rules import Rule
from bifmech.simulation.runs import Snapshot, run
from bifmech.simulation.timetable import Timetable

MAX_REVIEWS = 20_000
ALWAYS = -np.inf  # as a bound
NEVER = np.inf
_LOOKS = 256  # for an event within the horizon, at the least
_STRETCHES = 8  # of the horizon, after each of which runs that are all over are followed no further
_MOST_TABLED = 5  # clauses; each one more doubles the patterns of on and off
_ON_TIME = 1e-9  # of a review; forgives the rounding of times such as 1/3


def review_times(every: float, horizon: float) -> Array:
    """Each review from time 0, and then the horizon."""
    check_size(horizon / every, "reviews", MAX_REVIEWS)
    return np.append(every * np.arange(np.ceil(horizon / every - _ON_TIME)), horizon)


def check_review(every: float | None, levers: Sequence[Lever], horizon: float) -> None:
    if every is None:
        return
    review_times(every, horizon)
    for lever in levers:
        if lever.interval and lever.kinetics and lever.kinetics.infusion:
            doses = every / lever.interval
            if not math.isclose(doses, round(doses)):
                raise InputError(f"could fall within an infusion of {lever.name}; make it a multiple of its interval")


@dataclass(frozen=True)
class Tests:
    """One condition of each clause, (clauses, n). It holds where `sign` times the `gauge`'s reading is over `bound`."""

    gauge: Array
    sign: Array
    bound: Array

    @classmethod
    def of(cls, conditions: Sequence[Condition | None], gauges: Sequence[Gauge], missing: float) -> Self:
        """Of one rule. `missing` is the bound of a condition that is left out."""
        gauge = np.zeros((len(conditions), 1), dtype=int)
        sign = np.ones(gauge.shape)
        bound = np.full(gauge.shape, missing)
        for row, condition in enumerate(conditions):
            if condition is not None:
                gauge[row] = gauges.index(condition.gauge)
                sign[row] = 1 if condition.above else -1
                strict = sign[row] * condition.level
                bound[row] = np.nextafter(strict, -np.inf) if condition.inclusive else strict
        return cls(gauge, sign, bound)

    def take(self, columns: Array) -> "Tests":
        return Tests(self.gauge[:, columns], self.sign[:, columns], self.bound[:, columns])

    def hold(self, readings: Array) -> Array:
        """At readings (gauges, n)."""
        read = readings if len(readings) == 1 else np.take_along_axis(readings, self.gauge, axis=0)
        return np.asarray(self.sign * read > self.bound)


@dataclass(frozen=True)
class Rules:
    """Many rules as arrays. While a clause is on, it gives its `push` (levers, clauses, n) to the levers it `sets`."""

    review: float
    gauges: Sequence[Gauge]
    push: Array
    sets: Array  # (levers, clauses)
    when: Tests
    until: Tests
    resume: Tests

    @classmethod
    def of(cls, rule: Rule, levers: Sequence[Lever]) -> Self:
        clauses = rule.clauses
        conditions = [one for clause in clauses for one in (clause.when, clause.until, clause.resume) if one]
        gauges = list(dict.fromkeys(condition.gauge for condition in conditions))
        push = [[clause.levers.get(one.name, one.baseline) - one.baseline for clause in clauses] for one in levers]
        return cls(
            review=rule.review,
            gauges=gauges,
            push=np.array(push, dtype=float).reshape(len(levers), len(clauses), 1),
            sets=np.array([[one.name in clause.levers for clause in clauses] for one in levers], dtype=bool),
            when=Tests.of([clause.when for clause in clauses], gauges, ALWAYS),
            until=Tests.of([clause.until for clause in clauses], gauges, NEVER),
            resume=Tests.of([clause.resume for clause in clauses], gauges, NEVER),
        )

    @classmethod
    def stacked(cls, rules: Sequence[Rule], levers: Sequence[Lever]) -> Self:
        """Rules that differ only in their numbers."""
        each = [cls.of(rule, levers) for rule in rules]
        first = each[0]
        if not all(
            (one.review, one.gauges) == (first.review, first.gauges) and np.array_equal(one.sets, first.sets)
            for one in each
        ):
            raise InputError("must differ only in their levels and thresholds", "rules")

        def joined(name: str) -> Tests:
            parts = zip(*(astuple(getattr(one, name)) for one in each), strict=True)
            return Tests(*map(np.hstack, parts))

        push = np.concatenate([one.push for one in each], axis=2)
        return replace(first, push=push, when=joined("when"), until=joined("until"), resume=joined("resume"))

    @property
    def size(self) -> int:
        return int(self.push.shape[2])

    def take(self, columns: Array) -> "Rules":
        tests = {name: getattr(self, name).take(columns) for name in ("when", "until", "resume")}
        return replace(self, push=self.push[:, :, columns], **tests)

    def changes(self) -> Array:
        """How much each rule has to say: a stop for each clause, and a start for each that waits."""
        in_use = self.push.any(axis=0)
        return np.asarray((in_use * (2 + (self.when.bound > ALWAYS))).sum(axis=0))

    def pushes(self, is_on: Array) -> Array:
        """Each lever's push (levers, n) when these clauses (clauses, n) are on."""
        push = np.zeros((len(self.push), is_on.shape[1]))
        for clause, on in enumerate(is_on):
            push = np.where(self.sets[:, clause, None] & on, self.push[:, clause], push)
        return push


class _Stepper:
    """Takes runs from one review to the next. `now` is where they are."""

    def __init__(self, model: Model, rules: Rules, size: int) -> None:
        self.model = model
        self.now = Snapshot(np.broadcast_to(model.start, (len(model.start), size)), [0.0] * len(model.levers))
        # Under constant conditions, the equations depend only on which clauses are on, and are worth keeping.
        clauses = rules.push.shape[1]
        self.fields = None
        if not (model.delayed or model.system.drifts) and clauses <= _MOST_TABLED:
            self.bits = 2 ** np.arange(clauses)
            patterns = (np.arange(2**clauses)[:, None] & self.bits > 0)[:, :, None].repeat(size, axis=2)
            push = np.stack([rules.pushes(is_on) for is_on in patterns], axis=1)
            self.record, self.fields = model.equations(model.levels(push), 0.0, push[0])

    def advance(self, knots: Array, is_on: Array, push: Array, parts: int) -> tuple[Array, Array]:
        """Between two knots (2, n), with these clauses on, which give this push (levers, n).

        Returns the times (points, n) and coordinates (d, points, n) on the way, in at least so many `parts`.
        """
        if self.fields is None:
            parts = 1 if push.any() and any(lever.interval for lever in self.model.levers) else parts
            done = run(self.model, Timetable(knots, push[:, None]), parts=parts, washout=False, start=self.now)
            self.now = done.final
            return done.path_time, done.coordinates
        pattern = self.bits @ is_on
        field = each_members(self.fields, pattern[None])
        times = knots[0, :1] + (knots[1, :1] - knots[0, :1]) * node_places(parts)[:, None]
        path = integrate(self.record, self.now.states, field, times[1:] - times[:-1], self.model.tolerance)
        path = np.concatenate([self.now.states[None], path])
        self.now = Snapshot(path[-1], self.now.acting)
        return times, self.model.layout.coordinates(path.swapaxes(0, 1))


class _Wariness:
    """Supposes that each pause of a rule was renewed at the very threshold that ends it.

    Where a review happens to fall is luck, which any small error changes. A rule that is safe only by that luck should
    lose to one that is safe anyway. `scale` is the factor on the event's reading that this comes to.
    """

    def __init__(self, rules: Rules, event: Condition) -> None:
        self.gauge = rules.gauges.index(event.gauge)
        self.sign = 1 if event.above else -1
        resume = rules.resume
        guards = (resume.gauge == self.gauge) & (resume.sign == self.sign) & rules.push.any(axis=0)
        self.bounds = np.where(guards, resume.bound, NEVER)
        self.last: Numbers = 1.0

    def scale(self, is_on: Array, before: Array, after: Array) -> Array:
        """Between two reviews, with these readings (gauges, n). A pause's factor lasts for one review more."""
        bound = np.where(is_on, NEVER, self.bounds).min(axis=0)
        first, last = self.sign * before[self.gauge], self.sign * after[self.gauge]
        ends_now = (first <= bound) & (bound < last) & (first != 0)
        own = np.divide(bound, first, out=np.ones(len(first)), where=ends_now)
        scale = np.where(ends_now, own, self.last)
        self.last = own
        return scale


def enact(
    model: Model,
    rules: Rules,
    horizon: float,
    misread: Numbers = 1.0,
    stopwatch: Stopwatch | None = None,
    *,
    wary: bool = False,
) -> Timetable:
    """The schedules that the rules come to, with a segment for each review.

    Every reading is multiplied by `misread`, which broadcasts to (reviews, n). With a `stopwatch`, a rule ends at
    the first review after its event or its cure. If `wary`, that is shown the worst that luck could do.
    """
    times = review_times(rules.review, horizon)
    size = max(model.size, rules.size)
    knots = times[:, None].repeat(size, axis=1)
    errors = np.broadcast_to(misread, (len(times) - 1, size))
    push = np.zeros((len(model.levers), len(errors), size))
    is_on = np.zeros((rules.push.shape[1], size), dtype=bool)
    has_started = is_on.copy()
    meter, stepper = Meter(model, rules.gauges), _Stepper(model, rules, size)
    parts = math.ceil(_LOOKS * rules.review / horizon) if stopwatch else 1
    coordinates = model.layout.coordinates(stepper.now.states[:, None])
    goes_on = np.ones(size, dtype=bool)
    wariness = None
    if wary and stopwatch and stopwatch.event.condition.gauge in rules.gauges:
        wariness = _Wariness(rules, stopwatch.event.condition)
    for review, error in enumerate(errors):
        readings = error * meter.read(coordinates[:, -1]) if rules.gauges else error[None]
        starts = np.where(has_started, rules.resume.hold(readings), rules.when.hold(readings))
        has_started |= starts
        is_on = (is_on | starts) & ~rules.until.hold(readings) & goes_on
        push[:, review] = rules.pushes(is_on)
        times, coordinates = stepper.advance(knots[review : review + 2], is_on, push[:, review], parts)
        if stopwatch:
            scale = wariness.scale(is_on, readings, error * meter.read(coordinates[:, -1])) if wariness else 1.0
            stopwatch.see(times, coordinates, scale)
            goes_on = stopwatch.is_running
            if not goes_on.any():
                break
    return Timetable(knots, push)


def watch(model: Model, table: Timetable, horizon: float, stopwatch: Stopwatch) -> None:
    """Show a stopwatch some schedules' runs up to the horizon, or until it has stopped for all of them."""
    now = None
    # An infusion is not carried from one stretch to the next.
    has_infusions = any(lever.kinetics and lever.kinetics.infusion for lever in model.levers)
    for times in np.array_split(np.linspace(0, horizon, _LOOKS + 1)[1:], 1 if has_infusions else _STRETCHES):
        begin = times[0] - horizon / _LOOKS
        stretch = replace(table, knots=table.knots.clip(begin, times[-1])).with_times(times[:, None])
        done = run(model, stretch, washout=False, start=now)
        stopwatch.see(done.path_time, done.coordinates)
        now = done.final
        if not stopwatch.is_running.any():
            return
