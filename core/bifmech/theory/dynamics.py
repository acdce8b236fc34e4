"""Eq. 2 under a sequence of temperatures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, logit, numbers, rows, shares, sigmoid, temperatures
from bifmech.kernels.integrator import integrate
from bifmech.kernels.pieces import fit_pieces
from bifmech.theory.payoffs import EQ_2, Diagonal, lasting_error

Clock: TypeAlias = Literal["selection", "learning"]
Steps: TypeAlias = Sequence[Sequence[Any]]

PURE_START = "A share that starts at exactly 0 or 1 stays there, whatever is done; start just inside, such as 0.001."


@dataclass(frozen=True)
class Trajectory:
    """Shares at `times`: `states` is (times, 2), or (times, n, 2) for a batch."""

    times: Array
    states: Array
    note: str = ""

    @property
    def end(self) -> Array:
        return np.asarray(self.states[-1])

    def to_frame(self) -> Any:
        import pandas as pd

        states = self.states.reshape(len(self.times), -1, 2)
        time, run = np.meshgrid(self.times, np.arange(states.shape[1]), indexing="ij")
        columns = {"run": run, "time": time, "x": states[..., 0], "y": states[..., 1]}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def step_durations(steps: Steps) -> Array:
    if not all(hasattr(step, "__len__") and len(step) == 3 for step in steps):
        raise InputError("each step is (duration, T_x, T_y), and the steps come in a list", "steps")
    durations = numbers([step[0] for step in steps], "steps")
    if durations.ndim != 1 or not ((durations >= 0) & (durations < np.inf)).all():
        raise InputError("each duration must be one finite number, zero or more", "steps")
    return durations


def step_temperatures(step: Sequence[Any], time: Array) -> Array:
    """A step's two temperatures at these times; either may be a function of time."""
    return rows(*(value(time) if callable(value) else value for value in step[1:]), time)[:2]


def simulate(
    gains: Diagonal, start: ArrayLike, steps: Steps, clock: Clock, rate: ArrayLike, samples: int, tolerance: float
) -> Trajectory:
    if clock not in ("selection", "learning"):
        raise InputError("must be 'selection' (Eq. 2) or 'learning'", "clock")
    rates = numbers(rate, "rate")
    if rates.shape not in ((), (2,)) or not ((rates > 0) & (rates < np.inf)).all():
        raise InputError("must be one finite number above zero, or one for each population", "rate")
    if samples < 1 or not 1e-15 <= tolerance <= 1e-3:
        raise InputError("samples must be at least 1, and tolerance between 1e-15 and 1e-3")
    first = shares(start, "start")
    steps = list(steps) or [(0, 1, 1)]
    lengths = step_durations(steps)
    varying = any(callable(value) for step in steps for value in step[1:])
    given = [1.0 if callable(value) else value for step in steps for value in step[1:]]
    try:
        heat = rows(*given)
        batch = np.broadcast(heat[0], first[..., 0]).shape
    except (TypeError, ValueError):
        batch = (0, 0)
    if len(batch) > 1:
        raise InputError("temperatures must be single numbers, or as many numbers as there are starts", "steps")
    check_size(len(steps) * samples * max(batch, default=1), "recorded states")
    durations = (lengths / samples).repeat(samples)[:, None]
    times = np.concatenate([[0.0], durations.cumsum()])
    row_rate, column_rate = rates if rates.ndim else (float(rates),) * 2

    def field(heat: Array) -> Array:
        tx, ty = temperatures(heat, "steps", zero=clock == "selection")
        return gains.field(
            (tx, ty), (row_rate, column_rate) if clock == "selection" else (row_rate / tx, column_rate / ty)
        )

    def field_at(segments: Array, elapsed: Array) -> Array:
        read = [
            step_temperatures(steps[i // samples], times[i] + since) for i, since in zip(segments, elapsed, strict=True)
        ]
        return field(rows(*read).swapaxes(0, 1))

    keep = None
    if varying:
        pieces, durations, keep = fit_pieces(field_at, durations, lasting_error, tolerance)
    else:
        pieces = field(heat.reshape(len(steps), 2, 1, -1).swapaxes(0, 1)).swapaxes(0, 1).repeat(samples, axis=0)
    logits = logit(first.reshape(-1, 2).T)
    path = integrate(EQ_2, logits, pieces, durations, keep, tolerance)
    states = np.empty((len(times), path.shape[2], 2))
    states[0], states[1:] = first, sigmoid(path).transpose(0, 2, 1)
    note = PURE_START if np.isinf(logits).any() else ""
    if note:
        logging.getLogger("bifmech").warning(note)
    return Trajectory(times, states if batch else states[:, 0], note)
