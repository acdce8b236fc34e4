"""Eq. 2 under a sequence of temperatures."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import (
    LARGEST,
    LEAST_POSITIVE,
    Array,
    Point,
    all_within,
    check_size,
    numbers,
    plain,
    rows,
    sampling,
    shares,
    temperatures,
)
from bifmech.kernels.fates import PURE_START
from bifmech.kernels.integrator import integrate
from bifmech.kernels.pieces import fit_pieces
from bifmech.theory.conversions import fill_field, fill_logits, fill_states
from bifmech.theory.ordinary_run import ordinary_run
from bifmech.theory.payoffs import EQ_2, lasting_error

Clock: TypeAlias = Literal["selection", "learning"]
Steps: TypeAlias = Sequence[Sequence[Any]]

_STEP_FORM = "each step is (duration, T_x, T_y), and the steps come in a list"


@dataclass  # a frozen one takes a tenth of a run's time to make
class Trajectory:
    """Shares over time.

    Attributes:
        times: When they were recorded, from 0.
        states: Rows (x, y): (times, 2), or (times, n, 2) for a batch.
        note: A warning about the start, if there is one.

    Example:
        >>> from bifmech import Game
        >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
        >>> run = game.simulate((0.9, 0.9), [(10, 1, 1)], samples=2)
        >>> run.times.tolist(), run.end.round(2).tolist(), run.to_frame().shape
        ([0.0, 5.0, 10.0], [1.0, 0.88], (3, 4))
    """

    times: Array
    states: Array
    note: str = ""

    @property
    def end(self) -> Array:
        """The last state: (2,), or (n, 2) for a batch."""
        end: Array = self.states[-1]
        return end

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns run, time, x and y."""
        import pandas as pd

        states = self.states.reshape(len(self.times), -1, 2)
        time, run = np.meshgrid(self.times, np.arange(states.shape[1]), indexing="ij")
        columns = {"run": run, "time": time, "x": states[..., 0], "y": states[..., 1]}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def step_durations(steps: Steps) -> Array:
    """The checked duration of each step, (steps,)."""
    if not np.iterable(steps) or not all(hasattr(step, "__len__") and len(step) == 3 for step in steps):
        raise InputError(_STEP_FORM, "steps")
    durations = numbers([step[0] for step in steps], "steps")
    if durations.ndim != 1 or not all_within(durations, 0.0, LARGEST):
        raise InputError("each duration must be one finite number, zero or more", "steps")
    return durations


def step_temperatures(step: Sequence[Any], time: Array) -> Array:
    """A step's two temperatures, (2, ...), at these times; either may be a function of time."""
    _, tx, ty = step
    tx = tx(time) if callable(tx) else tx
    ty = ty(time) if callable(ty) else ty
    return rows(tx, ty, time)[:2]  # the times are there only to give their shape


def _rates(rate: ArrayLike) -> Point:
    """The row population's rate and the column's."""
    if isinstance(rate, float) and 0 < rate < math.inf:  # NumPy's calls would take as long as a run
        return rate, rate
    rates = numbers(rate, "rate")
    if rates.shape not in ((), (2,)) or not all_within(rates, LEAST_POSITIVE, LARGEST):
        raise InputError("must be one finite number above zero, or one for each population", "rate")
    return rates.item(0), rates.item(-1)  # one number is both


def _constant_temperatures(steps: Steps, starts: Array) -> tuple[Array, tuple[int, ...]]:
    """Temperatures (steps, 2, 1, 1 or n), with 1 in place of a function, and the batch's shape: () or (n,)."""
    mismatch = "temperatures must be single numbers, or as many numbers as there are starts"
    given = [1.0 if callable(value) else numbers(value, "steps") for _, tx, ty in steps for value in (tx, ty)]
    try:
        heat = rows(*given)
        batch = starts.shape[:-1] if heat.ndim == 1 else np.broadcast(heat[0], starts[..., 0]).shape
    except (TypeError, ValueError):
        raise InputError(mismatch, "steps") from None
    if len(batch) > 1:
        raise InputError(mismatch, "steps")
    return heat.reshape(len(steps), 2, 1, -1), batch


def _field(gains: Array, heat: Array, rates: Point, clock: Clock) -> Array:
    """Coefficients (6, k, terms, n) at temperatures (k, 2, terms, n)."""
    temperatures(heat, "steps", zero=clock == "selection")
    count, _, terms, members = heat.shape
    field = np.empty((6, count, terms, members))
    fill_field(gains, heat, *rates, clock == "learning", field)
    return field


def simulate(
    gains: Array, start: ArrayLike, steps: Steps, clock: Clock, rate: ArrayLike, samples: int, tolerance: float
) -> Trajectory:
    """See `Game.simulate`; `gains` is the packed diagonal form.

    Each step is cut into `samples` segments, and the state is recorded after each.
    """
    if clock not in ("selection", "learning"):
        raise InputError("must be 'selection' (Eq. 2) or 'learning'", "clock")
    rates = _rates(rate)
    samples, tolerance = sampling(samples, tolerance)
    if ordinary := ordinary_run(gains, start, steps, clock == "learning", rates, samples, tolerance):
        return Trajectory(*ordinary)
    starts = shares(start, "start")
    if not np.iterable(steps):
        raise InputError(_STEP_FORM, "steps")
    steps = list(steps) or [(0, 1, 1)]  # no steps are one that takes no time
    lengths = step_durations(steps)
    constants, batch = _constant_temperatures(steps, starts)
    check_size(len(steps) * samples * math.prod(batch), "recorded states")
    spans = (lengths / samples).repeat(samples)
    times = np.zeros(len(spans) + 1)
    np.add.accumulate(spans, out=times[1:])
    durations = spans[:, None]  # (segments, 1)

    def field_at(segments: Array, elapsed: Array) -> Array:
        """As `fit_pieces` asks for it."""
        heat = [
            step_temperatures(steps[segment // samples], times[segment] + since)
            for segment, since in zip(segments, elapsed, strict=True)
        ]
        return _field(gains, rows(*heat), rates, clock)

    starts = plain(starts.reshape(-1, 2))
    logits = np.empty((2, len(starts)))
    note = PURE_START if fill_logits(starts, logits) else ""
    if any(callable(tx) or callable(ty) for _, tx, ty in steps):
        path = fit_pieces(field_at, durations, lasting_error, tolerance).follow(EQ_2, logits, tolerance)
    else:
        path = integrate(EQ_2, logits, _field(gains, constants, rates, clock)[:, :, 0], durations, tolerance)

    states = np.empty((len(times), path.shape[2], 2))
    fill_states(starts, path, states)
    if note:
        logging.getLogger("bifmech").warning(note)
    return Trajectory(times, states if batch else states[:, 0], note)
