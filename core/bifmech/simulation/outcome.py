"""One schedule, replayed finely. Every figure that is shown for a schedule comes from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bifmech.domain.checks import Moment
from bifmech.domain.settings import FORMAT
from bifmech.kernels.arrays import Array, Coordinates, Numbers, point
from bifmech.kernels.fates import CYCLING
from bifmech.simulation.appraisal import Appraisal, appraisal_fields, appraise, for_all_time, is_appraised
from bifmech.simulation.conditions import read_condition
from bifmech.simulation.curves import Curve
from bifmech.simulation.dosing import Dose, doses
from bifmech.simulation.enacting import Rules
from bifmech.simulation.events import Event
from bifmech.simulation.exposure import peak_exposures
from bifmech.simulation.gauges import Gauge, Meter
from bifmech.simulation.limits import limits_passed
from bifmech.simulation.problem import Courses, Problem
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Schedule, Step, check_schedule, to_schedule
from bifmech.simulation.tracing import FINE, Trace, halfway_time, trace

_PANELS = 200  # up to the horizon, before any is cut; with four parts each, enough for a smooth figure
_SOONER = 0.999  # of the time that it takes unaided; anything nearer is no gain to speak of
_RATES_TRIED = np.geomspace(1e-4, 10, 50)  # for a change of sign in the net present value


def _finite(time: float) -> float | None:
    return float(time) if np.isfinite(time) else None


@dataclass(frozen=True)
class Outcome:
    """What a schedule does.

    Attributes:
        schedule: Its steps in order, each naming every lever.
        time: From 0 to the horizon; a time repeats where a level jumps. The other arrays run over it.
        coordinates: (d, times): each population's shares except its last, and then the stocks. `names` has their keys.
        levels: Each lever as it is set.
        exposure: Each lever as it reaches the game.
        welfare: The domain's own measure.
        cost: The schedule's effort.
        lasts: Whether it ends in the target's basin, once the levers have gone.
        arrival: When it comes within tolerance of the target to stay, be that after the horizon; None if never.
        rule: The rule that gave this schedule, with every reading exact; None for a fixed schedule.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> outcome = study.simulate([Step(0, 8, {"tax_column": 0.8})])
    >>> outcome.cost, outcome.lasts, [round(share, 2) for share in outcome.end]
    (6.4, True, [1.0, 0.88])
    """

    schedule: list[Step]
    time: Array
    coordinates: Array
    levels: Mapping[str, Array]
    exposure: Mapping[str, Array]
    welfare: Array
    cost: float
    lasts: bool
    arrival: float | None
    problem: Problem = field(repr=False)
    trace: Trace = field(repr=False)
    node_samples: Array = field(repr=False)  # for each node up to the horizon, its place in `time`
    rule: Rule | None = None

    @property
    def courses(self) -> Courses:
        """Its rule or else its schedule, as a batch of one."""
        return Rules.of(self.rule, self.problem.levers) if self.rule else self.problem.timetable(self.schedule)

    @property
    def names(self) -> list[str]:
        return self.problem.model.shape.keys

    @property
    def x(self) -> Array:
        """The first coordinate: in a 2x2 domain, the row's share on its first action."""
        return np.asarray(self.coordinates[0])

    @property
    def y(self) -> Array:
        """The second coordinate: in a 2x2 domain, the column's share on its first action."""
        return np.asarray(self.coordinates[1])

    @property
    def start(self) -> Coordinates:
        return point(self.coordinates[:, 0])

    @property
    def end(self) -> Coordinates:
        """The state at the horizon."""
        return point(self.coordinates[:, -1])

    @property
    def rest(self) -> Coordinates:
        """The state long after the levers have gone."""
        return point(self.trace.done.coordinates[:, -1])

    @cached_property
    def unaided(self) -> Array:
        """What `coordinates` would have been with nothing done."""
        coordinates = np.empty(self.coordinates.shape)
        coordinates[:, self.node_samples] = self.trace.idle.nodes.coordinates[:, : len(self.node_samples), :, 0]
        return coordinates

    @cached_property
    def halfway(self) -> tuple[float, float] | None:
        """When it is halfway to the target, and when it would be unaided; None unless both get there from afar."""
        model = self.problem.model
        is_far = model.layout.distance(model.start_coordinates, model.target)[0] > self.problem.settings.tolerance
        if not (is_far and self.lasts and self.trace.idle.lasts()[0]):
            return None
        return halfway_time(self.trace.done), halfway_time(self.trace.idle)

    @property
    def time_gained(self) -> float | None:
        """By how much it brings forward a change that would come anyway, taken halfway to the target."""
        return self.halfway[1] - self.halfway[0] if self.halfway else None

    @property
    def cycles(self) -> bool:
        """Whether it goes round a cycle for ever, once the levers have gone."""
        return bool(self.trace.done.destination[0] == CYCLING)

    @cached_property
    def doses(self) -> list[Dose]:
        """Every dose that the schedule gives, in order of time."""
        return doses(self.schedule, self.problem.levers)

    @cached_property
    def over_limits(self) -> list[str]:
        """A sentence for each of the scenario's limits on spending, dosing and welfare that the schedule goes past."""
        return limits_passed(self.problem, self.schedule, self.trace.done)

    @cached_property
    def event_time(self) -> float | None:
        """When the event to put off first comes, or the level of `reach` is first met; None if never."""
        level, event = self.problem.level, self.problem.event
        if event:
            return _finite(event.times(self.trace.done)[0][0])
        return level.first_met(self.trace.done) if level else None

    @cached_property
    def cure_time(self) -> float | None:
        """When the scenario's `cure` first holds, if that is before the event."""
        return _finite(self.problem.event.times(self.trace.done)[1][0]) if self.problem.event else None

    def time_of(self, condition: str) -> float | None:
        """When a condition such as "size > 200 %" first holds, be that after the horizon; None if it never does."""
        return _finite(Event(read_condition(condition, self.problem.model), None).times(self.trace.done)[0][0])

    @cached_property
    def peak_exposure(self) -> dict[str, float]:
        """The most of each lever that ever reaches the game, as its distance from baseline."""
        peaks = peak_exposures(self.problem.levers, self.problem.timetable(self.schedule))
        return {lever.name: float(peak[0]) for lever, peak in zip(self.problem.levers, peaks, strict=True)}

    def reading(self, name: str) -> Array:
        """A share, a stock or a marker at each time, by its name."""
        model = self.problem.model
        return np.asarray(Meter(model, [Gauge.named(name, model)]).read(self.coordinates)[0])

    def efforts(self, until: float = np.inf) -> dict[str, float]:
        """Each lever's own unweighted effort before a time: for a drug, the total of its doses."""
        table = self.problem.timetable(self.schedule).stopped_at(np.array([until]))
        return {
            lever.name: float(f"{total[0]:.12g}")
            for lever, total in zip(self.problem.levers, self.problem.totals(table), strict=True)
        }

    @property
    def goal_time(self) -> float | None:
        """When the scenario's goal is met: the level of `reach`, or else the target for good."""
        if self.problem.level:
            return self.event_time
        return self.arrival if self.lasts else None

    @property
    def deadline(self) -> float:
        """The shortest horizon that this schedule meets."""
        return max(np.inf if self.goal_time is None else self.goal_time, *(step.end for step in self.schedule), 0.0)

    @property
    def switches(self) -> bool:
        """Whether it leads to the target for good, where doing nothing does not."""
        model = self.problem.model
        return self.lasts and bool(model.unaided[0] != model.target_slot[0])

    @property
    def lasting_effect(self) -> str:
        """What is left once the levers have gone, in plain words."""
        if self.problem.event:
            name = self.problem.model.domain.words().event
            return (
                "cure"
                if self.cure_time is not None
                else f"{name} {'does not come' if self.event_time is None else 'comes'}"
            )
        if self.switches:
            return "switches for good"
        if not self.lasts and self.trace.idle.lasts()[0]:
            return "leaves the target for good"
        fate, unaided = self.trace.done.destination[0], self.trace.idle.destination[0]
        if self.cycles:
            return "keeps cycling" if unaided == CYCLING else "starts a lasting cycle"
        if fate >= 0 and fate != unaided:
            return "moves for good to a state other than the target"
        if self.halfway and self.halfway[0] < _SOONER * self.halfway[1]:
            return "gets there sooner"
        return "no lasting change"

    @cached_property
    def appraisal(self) -> Appraisal | None:
        """Whether it is worth it; None in a domain with no money, unless the objective is welfare."""
        problem = self.problem
        if not is_appraised(problem.model, problem.settings):
            return None
        return appraise(problem.settings, problem.timetable(self.schedule), self.trace, FINE)[0]

    @property
    def net_present_value(self) -> float | None:
        """The discounted gain over doing nothing, for all time."""
        return self.appraisal.net_present_value if self.appraisal else None

    @property
    def money(self) -> float | None:
        """The undiscounted sum paid out or raised by the horizon."""
        return self.appraisal.money if self.appraisal else None

    @cached_property
    def present_value(self) -> float:
        """Discounted welfare net of running cost up to the horizon, signed so that more is better."""
        value = self.problem.model.value(Moment(self.exposure, self.coordinates, self.time))
        return self.integral(value, discount=self.problem.settings.discount_rate)

    @property
    def net_value(self) -> float:
        """`present_value`, net of effort at the scenario's `effort_price` too."""
        return self.present_value - float(self.problem.priced_effort(self.trace.done.table)[0])

    def break_even_rate(self) -> float | None:
        """The lowest discount rate, from 0.01% to 1,000%, at which the net present value for all time is zero."""
        from scipy.optimize import brentq

        def worth(rate: float) -> float:
            discounted = followed.gain * np.exp(-rate * followed.done.time)
            remainder = discounted[-1, -1, 0] / rate
            return float(followed.done.integral(discounted)[0] + remainder)

        discounting = self.problem.settings.model_copy(update={"discount_rate": _RATES_TRIED[0]})
        followed = for_all_time(discounting, self.problem.timetable(self.schedule), self.trace, FINE)
        signs = np.sign([worth(rate) for rate in _RATES_TRIED])
        flips = np.flatnonzero(signs[1:] * signs[:-1] < 0)
        return float(brentq(worth, _RATES_TRIED[flips[0]], _RATES_TRIED[flips[0] + 1])) if len(flips) else None

    def wears_off(self, left: float) -> float | None:
        """The time from which under this share of the best gain over doing nothing is left; None if it never is."""
        done, gain = self.trace.done, self.trace.gain
        best = done.curve(gain).peak()
        return _finite(done.curve(gain - left * best).last_above_zero()[0]) if best > 0 else None

    def _curve(self, values: Numbers) -> Curve:
        at_nodes = np.broadcast_to(values, self.time.shape)[self.node_samples, None]
        return Curve(self.trace.done.table.knots[: len(at_nodes) + 1, 0], at_nodes)

    def integral(self, values: Numbers, start: float = 0.0, end: float = np.inf, discount: float = 0.0) -> float:
        """The discounted integral of an array over `time`, from start to end."""
        totals = self._curve(values * np.exp(-discount * self.time)).cumulative()
        before, after = totals.at([start, end])[:, 0]
        return float(after - before)

    def cumulative(self, values: Numbers, discount: float = 0.0) -> Array:
        """The discounted integral of an array over `time`, up to each time."""
        totals = np.empty(len(self.time))
        totals[self.node_samples] = self._curve(values * np.exp(-discount * self.time)).cumulative().values[:, :, 0]
        return totals

    @cached_property
    def columns(self) -> dict[str, Array]:
        delayed = [lever.name for lever in self.problem.levers if lever.lags]
        shares = {"time": self.time, **dict(zip(self.names, self.coordinates, strict=True)), "welfare": self.welfare}
        return {**shares, **self.levels, **{f"{name} exposure": self.exposure[name] for name in delayed}}

    def to_frame(self) -> Any:
        """The arrays as a pandas DataFrame, one row a time."""
        import pandas as pd

        return pd.DataFrame(self.columns)

    def to_dict(self) -> dict[str, Any]:
        """What `bifmech simulate --json` prints."""
        return {
            "format": FORMAT,
            "coordinates": self.names,
            "start": list(self.start),
            "end": list(self.end),
            "cost": self.cost,
            "lasts": self.lasts,
            "lasting_effect": self.lasting_effect,
            "arrival": self.arrival,
            "event_time": self.event_time,
            "cure_time": self.cure_time,
            "time_gained": self.time_gained,
            "over_limits": self.over_limits,
            **appraisal_fields(self.appraisal),
            "units": self.problem.units,
            "schedule": [vars(step) for step in self.schedule],
            "rule": self.rule and self.rule.to_dict(),
        }

    def _repr_html_(self) -> str:
        return str(self.to_frame()._repr_html_())


def replay(problem: Problem, schedule: Schedule | Rule) -> Outcome:
    model, settings = problem.model, problem.settings
    if isinstance(schedule, Rule):
        enacted = problem.enacted(Rules.of(schedule, problem.levers))
        return replace(replay(problem, to_schedule(enacted, problem.levers)), rule=schedule)
    steps = check_schedule(schedule, problem.levers, settings.horizon)
    table = problem.timetable(steps)
    followed = trace(model, table, settings.discount_rate, _PANELS, FINE)
    done = followed.done
    panels = int(np.searchsorted(done.table.knots[:, 0], settings.horizon))

    def flat(values: Numbers) -> Array:
        return np.broadcast_to(values, done.time.shape)[:panels].ravel()

    time = flat(done.time)
    levels = {name: flat(np.expand_dims(level, 1)) for name, level in model.levels(done.table.push).items()}
    exposure = {name: flat(level) for name, level in done.nodes.level.items()}
    # Neighbouring panels share a node, which is kept twice only where something jumps.
    series = np.array([time, *levels.values(), *exposure.values()])
    repeats = np.isclose(series[:, 1:], series[:, :-1], rtol=1e-12, atol=0).all(axis=0)
    kept = np.append(True, ~repeats)
    return Outcome(
        schedule=steps,
        time=time[kept],
        coordinates=np.array([flat(row)[kept] for row in done.nodes.coordinates]),
        levels={name: level[kept] for name, level in levels.items()},
        exposure={name: level[kept] for name, level in exposure.items()},
        welfare=flat(model.welfare(done.nodes))[kept],
        cost=float(f"{problem.effort(table)[0]:.12g}"),
        lasts=bool(done.lasts()[0]),
        arrival=_finite(followed.arrival(settings.tolerance)[0]),
        problem=problem,
        trace=followed,
        node_samples=(np.cumsum(kept) - 1).reshape(panels, -1),
    )
