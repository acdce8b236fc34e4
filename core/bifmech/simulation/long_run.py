"""What levers left on for ever come to: a state of rest or, under repeated doses, a periodic orbit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.checks import peak_exposure
from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.simulation.exposure import exposures, with_doses
from bifmech.simulation.model import Model
from bifmech.simulation.runs import State, varying_pieces
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import ROUGH, resolved
from bifmech.theory.payoffs import EQ_2

_LONGEST_CYCLE = 60  # of the longest dosing interval
_AFTER_A_DOSE = np.geomspace(1e-3, 1, 10)[:-1]  # of an interval: the first panels, as things move most early on
_MOST_CYCLES = 50_000
_MOST_VALUES = 2_000_000  # of the field for the cycles that are run in one call
_SETTLED = 1e-6  # the change of a logit, over one pace, at which the orbit counts as reached


@dataclass(frozen=True)
class Sustained:
    """Means over one cycle of doses, or with no doses the values at one moment.

    `shares` is (2, n), and `value` (n,) is welfare net of running cost, signed so that more is better.
    """

    shares: Array
    welfare: Array
    value: Array


def cycle_length(levers: Sequence[Lever]) -> float:
    """The time after which all doses repeat, or the nearest to one for intervals that never meet; 0 without doses."""
    intervals = np.array([lever.interval for lever in levers if lever.interval is not None])
    if not len(intervals):
        return 0.0
    lengths = intervals.max() * np.arange(1, _LONGEST_CYCLE + 1)
    doses = lengths[:, None] / intervals
    mismatch = np.abs(doses - np.rint(doses)).max(axis=1)
    return float(lengths[mismatch.round(6).argmin()])


def _one_cycle(model: Model, push: Array) -> Timetable:
    knots = np.array([[0.0], [cycle_length(model.levers)]]).repeat(push.shape[1], axis=1)
    return with_doses(model.levers, Timetable(knots, push[:, None]))


def over_next_cycle(model: Model, push: Array, start: State) -> Sustained:
    """Under pushes (levers, n), from a state at the start of a cycle of doses."""
    length = cycle_length(model.levers)
    if not length:
        levers = zip(model.levers, push, start.acting, strict=True)
        acting = model.levels([now if lever.half_life is None else lagged for lever, now, lagged in levers])
        x, y = shares = sigmoid(start.logits)
        return Sustained(shares, model.welfare(acting, x, y), model.value(acting, x, y))
    table = _one_cycle(model, push)
    doses = table.knots[:, :1]
    early = doses[:-1] + np.diff(doses, axis=0) * _AFTER_A_DOSE
    done = resolved(model, table.with_times(early.reshape(-1, 1)), ROUGH, start=start)
    level, x, y = done.nodes
    shares = np.array([done.integral(x), done.integral(y)]) / length
    welfare = done.integral(model.welfare(level, x, y)) / length
    return Sustained(shares, welfare, done.integral(model.value(level, x, y)) / length)


def long_run(model: Model, push: Array, logits: Array) -> Sustained:
    """Where pushes (levers, n) left on for ever lead from these states (2, n)."""
    # Just before a dose, what acts is the steady peak less that dose.
    acting = [
        level if lever.interval is None else peak_exposure(lever, level) - level
        for lever, level in zip(model.levers, push, strict=True)
    ]
    if cycle_length(model.levers):
        logits = _onto_orbit(model, push, State(logits, acting))
    else:
        logits = model.settle(model.levels(push), logits)
    return over_next_cycle(model, push, State(logits, acting))


def _onto_orbit(model: Model, push: Array, start: State) -> Array:
    """Repeat the steady cycle of doses until the logits (2, n) at its start no longer change."""
    table = _one_cycle(model, push)
    spans = np.diff(table.knots, axis=0)
    acting = exposures(model.levers, table, start.acting)
    field, durations, _ = varying_pieces(model, acting, np.arange(len(spans)), spans)
    length = table.knots[-1, 0]
    cycles = int(np.clip(np.ceil(4 * model.pace / length), 1, max(1, _MOST_VALUES // field.size)))
    field = np.tile(field, (cycles, 1, 1, 1))
    durations = np.tile(durations, (cycles, 1))
    only_last = np.arange(len(field)) == len(field) - 1
    settled = _SETTLED * min(1.0, cycles * length / model.pace)
    logits = start.logits
    for _ in range(_MOST_CYCLES // cycles + 1):
        (later,) = integrate(EQ_2, logits, field, durations, only_last)
        if np.allclose(later, logits, rtol=settled, atol=settled):
            break
        logits = later
    return np.asarray(later)
