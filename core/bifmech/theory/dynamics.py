"""Eq. 2 under a sequence of temperatures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Point, check_size, logit, numbers, rows, shares, sigmoid, temperatures
from bifmech.kernels.fates import PURE_START
from bifmech.kernels.integrator import integrate
from bifmech.kernels.pieces import fit_pieces
from bifmech.theory.payoffs import EQ_2, Diagonal, lasting_error

Clock: TypeAlias = Literal["selection", "learning"]
Steps: TypeAlias = Sequence[Sequence[Any]]


_TIGHTEST = 1e-15  # tolerance: rounding
_LOOSEST = 1e-3  # tolerance: the third decimal of a logit


@dataclass(frozen=True)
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
        return np.asarray(self.states[-1])

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns run, time, x and y."""
        import pandas as pd

        states = self.states.reshape(len(self.times), -1, 2)
        time, run = np.meshgrid(self.times, np.arange(states.shape[1]), indexing="ij")
        columns = {"run": run, "time": time, "x": states[..., 0], "y": states[..., 1]}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def step_durations(steps: Steps) -> Array:
    """The checked duration of each step, (steps,)."""
    if not all(hasattr(step, "__len__") and len(step) == 3 for step in steps):
        raise InputError("each step is (duration, T_x, T_y), and the steps come in a list", "steps")
    durations = numbers([step[0] for step in steps], "steps")
    if durations.ndim != 1 or not ((durations >= 0) & (durations < np.inf)).all():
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
    rates = numbers(rate, "rate")
    if rates.shape not in ((), (2,)) or not ((rates > 0) & (rates < np.inf)).all():
        raise InputError("must be one finite number above zero, or one for each population", "rate")
    if rates.ndim == 0:
        return float(rates), float(rates)
    return float(rates[0]), float(rates[1])


def _constant_temperatures(steps: Steps, starts: Array) -> tuple[Array, tuple[int, ...]]:
    """Temperatures (2, steps, 1 or n), with 1 in place of a function, and the batch's shape: () or (n,)."""
    mismatch = "temperatures must be single numbers, or as many numbers as there are starts"
    given = [1.0 if callable(value) else value for _, tx, ty in steps for value in (tx, ty)]
    try:
        heat = rows(*given)
        batch = np.broadcast(heat[0], starts[..., 0]).shape
    except (TypeError, ValueError):
        raise InputError(mismatch, "steps") from None
    if len(batch) > 1:
        raise InputError(mismatch, "steps")
    return heat.reshape(len(steps), 2, -1).swapaxes(0, 1), batch


def simulate(
    gains: Diagonal[float],
    start: ArrayLike,
    steps: Steps,
    clock: Clock,
    rate: ArrayLike,
    samples: int,
    tolerance: float,
) -> Trajectory:
    """See `Game.simulate`. Each step is cut into `samples` segments, and the state is recorded after each."""
    if clock not in ("selection", "learning"):
        raise InputError("must be 'selection' (Eq. 2) or 'learning'", "clock")
    row_rate, column_rate = _rates(rate)
    if samples < 1 or not _TIGHTEST <= tolerance <= _LOOSEST:
        raise InputError("samples must be at least 1, and tolerance between 1e-15 and 1e-3")
    starts = shares(start, "start")
    steps = list(steps) or [(0, 1, 1)]  # no steps are one that takes no time
    lengths = step_durations(steps)
    constants, batch = _constant_temperatures(steps, starts)
    check_size(len(steps) * samples * max(batch, default=1), "recorded states")
    durations = (lengths / samples).repeat(samples)[:, None]  # (segments, 1)
    times = np.concatenate([[0.0], durations.cumsum()])

    def field(heat: Array) -> Array:
        """Coefficients (6, ...) at temperatures (2, ...)."""
        tx, ty = temperatures(heat, "steps", zero=clock == "selection")
        speed = (row_rate, column_rate) if clock == "selection" else (row_rate / tx, column_rate / ty)
        return gains.field((tx, ty), speed)

    def field_at(segments: Array, elapsed: Array) -> Array:
        """As `fit_pieces` asks for it."""
        heat = [
            step_temperatures(steps[segment // samples], times[segment] + since)
            for segment, since in zip(segments, elapsed, strict=True)
        ]
        return field(rows(*heat).swapaxes(0, 1))

    if any(callable(tx) or callable(ty) for _, tx, ty in steps):
        pieces, durations, ends_segment = fit_pieces(field_at, durations, lasting_error, tolerance)
    else:
        by_step = field(constants).swapaxes(0, 1)[:, :, None]  # (steps, 6, 1, n): polynomials of one term
        pieces = by_step.repeat(samples, axis=0)
        ends_segment = None  # every piece does
    logits = logit(starts.reshape(-1, 2).T)
    path = integrate(EQ_2, logits, pieces, durations, ends_segment, tolerance)  # (segments, 2, n)

    states = np.empty((len(times), path.shape[2], 2))
    states[0] = starts
    states[1:] = sigmoid(path).transpose(0, 2, 1)
    note = PURE_START if np.isinf(logits).any() else ""
    if note:
        logging.getLogger("bifmech").warning(note)
    return Trajectory(times, states if batch else states[:, 0], note)
