"""What levers left on for ever come to: a state of rest, a cycle, or the periodic orbit of repeated doses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array
from bifmech.simulation.exposure import Acting, exposures, with_doses
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run, Snapshot, run, varying_pieces
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import PARTS, ROUGH, resolved

_LONGEST_CYCLE = 60  # of the longest dosing interval
_AFTER_A_DOSE = np.geomspace(1e-3, 1, 10)[:-1]  # of an interval: the first panels, as things move most early on
_CYCLE_PANELS = 100  # over which the mean of a cycle of the system itself is taken
_WANDERING = 200  # paces, over which it is taken where there is no period
_MOST_CYCLES = 50_000
_MOST_VALUES = 2_000_000  # of the field for the cycles that are run in one call
_SETTLED = 1e-6  # the change of a logit, over one pace, at which the orbit counts as reached


@dataclass(frozen=True)
class Sustained:
    """Means over one cycle, be it of doses or the system's own; at rest, the values at one moment.

    `coordinates` is (d, n), and `value` (n,) is welfare net of running cost, signed so that more is better. `period`
    (n,) is that of the system's own cycle: 0 if it has none, and NaN if it keeps moving without repeating itself.
    """

    coordinates: Array
    welfare: Array
    value: Array
    period: Array


def cycle_length(levers: Sequence[Lever]) -> float:
    """The time after which all doses repeat, or the nearest to one for intervals that never meet; 0 without doses."""
    intervals = np.array([lever.interval * len(lever.cycle) for lever in levers if lever.interval is not None])
    if not len(intervals):
        return 0.0
    lengths = intervals.max() * np.arange(1, _LONGEST_CYCLE + 1)
    doses = lengths[:, None] / intervals
    mismatch = np.abs(doses - np.rint(doses)).max(axis=1)
    return float(lengths[mismatch.round(6).argmin()])


def _one_cycle(model: Model, push: Array) -> Timetable:
    knots = np.array([[0.0], [cycle_length(model.levers)]]).repeat(push.shape[1], axis=1)
    return with_doses(model.levers, Timetable(knots, push[:, None]))


def _means(done: Run, period: Array) -> Sustained:
    model, length = done.model, done.table.knots[-1]
    coordinates = np.array([done.integral(row) for row in done.nodes.coordinates]) / length
    welfare = done.integral(model.welfare(done.nodes)) / length
    return Sustained(coordinates, welfare, done.integral(model.value(done.nodes)) / length, period)


def over_next_cycle(model: Model, push: Array, start: Snapshot, period: Array) -> Sustained:
    """Under pushes (levers, n), from the start of a cycle of doses, or from a point on one of this `period`."""
    model = model.frozen()
    if cycle_length(model.levers):
        table = _one_cycle(model, push)
        doses = table.knots[:, :1]
        early = doses[:-1] + np.diff(doses, axis=0) * _AFTER_A_DOSE
        return _means(resolved(model, table.with_times(early.reshape(-1, 1)), ROUGH, start=start), period)
    return _undosed_means(model, push, start, period)


def _undosed_means(model: Model, push: Array, start: Snapshot, period: Array) -> Sustained:
    levers = zip(model.levers, push, start.acting, strict=True)
    acting = model.levels([np.atleast_2d(lagged)[0] if lever.lags else now for lever, now, lagged in levers])
    moment = model.at_rest(acting, start.states)
    still = Sustained(moment.coordinates, model.welfare(moment), model.value(moment), period)
    if not period.any():
        return still
    length = np.where(period > 0, period, _WANDERING * model.pace)
    knots = np.linspace(0, length, _CYCLE_PANELS + 1)
    table = Timetable(knots, np.broadcast_to(push[:, None], (len(push), _CYCLE_PANELS, len(length))))
    moving = _means(run(model, table, parts=PARTS, washout=False, start=start), period)
    at_rest = period == 0
    return Sustained(
        coordinates=np.where(at_rest, still.coordinates, moving.coordinates),
        welfare=np.where(at_rest, still.welfare, moving.welfare),
        value=np.where(at_rest, still.value, moving.value),
        period=period,
    )


def long_run(model: Model, push: Array, states: Array) -> Sustained:
    """Where pushes (levers, n) left on for ever lead from these states (d, n), under the conditions at the horizon."""
    acting = _steady_trough(model, push) if cycle_length(model.levers) else list(push)
    if cycle_length(model.levers):
        states = _onto_orbit(model.frozen(), push, Snapshot(states, acting))
        period = np.zeros(states.shape[1])
    else:
        states, period = model.settle(model.levels(push), states)
    return over_next_cycle(model, push, Snapshot(states, acting), period)


def _steady_trough(model: Model, push: Array) -> Acting:
    """What acts as each cycle of doses begins, once they have built up: a geometric series of what one cycle leaves."""
    table = _one_cycle(model, push)
    after_one = exposures(model.levers, table, [0.0] * len(push))
    last_span, length = table.knots[-1] - table.knots[-2], table.knots[-1]
    return [
        level if one.rates is None else one.left(last_span) / -np.expm1(-one.rates * length)
        for level, one in zip(push, after_one, strict=True)
    ]


def left_alone(model: Model, states: Array) -> Sustained:
    """Where states (d, n) lead with every lever at baseline."""
    push = np.zeros((len(model.levers), states.shape[1]))
    states, period = model.settle(model.baseline, states)
    return _undosed_means(model.frozen(), push, Snapshot(states, list(push)), period)


def _onto_orbit(model: Model, push: Array, start: Snapshot) -> Array:
    """Repeat the steady cycle of doses until the states (d, n) at its start no longer change."""
    table = _one_cycle(model, push)
    acting = exposures(model.levers, table, start.acting)
    pieces = varying_pieces(model, table, acting, np.arange(len(table.knots) - 1))
    length = table.knots[-1, 0]
    values_each = max(pieces.cuts.terms.size, pieces.durations.size)
    affordable = max(_MOST_VALUES // values_each, 1)
    cycles = int(np.clip(np.ceil(4 * model.pace / length), 1, affordable))
    many = pieces.repeated(cycles)
    settled = _SETTLED * min(1.0, cycles * length / model.pace)
    states = start.states
    for _ in range(_MOST_CYCLES // cycles + 1):
        (later,) = many.follow(model.record, states)
        if np.allclose(later, states, rtol=settled, atol=settled):
            break
        states = later
    return np.asarray(later)
