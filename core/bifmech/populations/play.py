"""Eq. 2 for payoff tables, from a batch of starts and under a sequence of temperatures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, numbers, rows, sampling, temperatures
from bifmech.kernels.integrator import integrate
from bifmech.kernels.layout import Layout
from bifmech.populations.tables import Tables

Steps: TypeAlias = Sequence[Sequence[Any]]

_ROUNDING = np.finfo(float).eps  # what adding one more share may lose
_EXCESS = 1e-9  # by which shares may sum to more than 1, as when they were printed and read back
_COEFFICIENTS_AT_ONCE = 4_000_000  # 32 MB; a batch with its own temperatures needs a copy for each member


@dataclass(frozen=True)
class PopulationTrajectory:
    """Coordinates at `times`: `states` is (times, d), or (times, n, d) for a batch. `names` label the d coordinates.

    >>> run = PopulationGame.from_tables([[2.6, 3.5], [3.1, 3.0]]).simulate([0.1], [(100, 0)], samples=4)
    >>> run.states.shape, run.end.round(3)
    ((5, 1), array([0.5]))
    """

    times: Array
    states: Array
    names: tuple[str, ...]

    @property
    def end(self) -> Array:
        """The last coordinates, (d,) or (n, d)."""
        return np.asarray(self.states[-1])

    def to_frame(self) -> Any:
        """A pandas table with a row for each time and run, and a column for each coordinate."""
        import pandas as pd

        states = self.states if self.states.ndim == 3 else self.states[:, None]
        time, run = np.meshgrid(self.times, np.arange(states.shape[1]), indexing="ij")
        columns = {"run": run, "time": time} | {name: states[..., row] for row, name in enumerate(self.names)}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def starting_shares(layout: Layout, start: Array) -> list[Array]:
    """Each population's shares (actions, n) at a caller's coordinates, (d,) or (n, d)."""
    size = layout.dimensions
    if start.ndim not in (1, 2) or start.shape[-1] != size:
        wanted = f"each population's shares except its last, with shape ({size},) or (n, {size})"
        raise InputError(f"must be {wanted}; got shape {start.shape}", "start")
    if not (start >= 0).all():
        raise InputError("shares must lie between 0 and 1", "start")
    shares = layout.shares(np.atleast_2d(start).T.copy())  # sums over actions are far quicker in this order
    for own in shares:
        if not (own.sum(axis=0) <= 1 + _EXCESS).all():
            raise InputError("a population's shares must sum to at most 1; its last action has the rest", "start")
        # 0.7 + 0.2 + 0.1 falls short of 1 by a rounding error, which must not seed an action that nobody plays.
        own[-1, own[-1] <= _ROUNDING * (len(own) - 2)] = 0
    return shares


def logits_of(shares: Sequence[Array]) -> Array:
    """States (d, n) at shares (actions, n) whose last is above zero."""
    with np.errstate(divide="ignore"):
        return np.concatenate([np.log(own[:-1]) - np.log(own[-1]) for own in shares])


def _read_steps(steps: Steps, populations: int) -> tuple[Array, Array]:
    """Durations (steps,) and temperatures (steps, populations) or, if any is n numbers, (steps, populations, n)."""
    form = "(duration, temperature)" + (f" or (duration, and {populations} temperatures)" if populations > 1 else "")
    if not np.iterable(steps):
        raise InputError(f"must be a list of steps, each {form}", "steps")
    steps = list(steps) or [(0, 0)]
    if not all(np.iterable(step) and len(step) in (2, 1 + populations) for step in steps):
        raise InputError(f"each step is {form}, and the steps come in a list", "steps")
    durations = numbers([step[0] for step in steps], "steps")
    if durations.ndim != 1 or not ((durations >= 0) & (durations < np.inf)).all():
        raise InputError("each duration must be one finite number, zero or more", "steps")
    given = []
    for _, *own in steps:
        given += [temperatures(value, "steps", zero=True) for value in own] * (populations // len(own))
    if any(value.ndim > 1 for value in given) or len({value.size for value in given} - {1}) > 1:
        raise InputError("temperatures must be single numbers, or as many numbers as there are starts", "steps")
    heat = rows(*given)
    return durations, heat.reshape(len(steps), populations, *heat.shape[1:])


def _advance(
    tables: Tables, logits: Array, durations: Array, heat: Array, speeds: Array, samples: int, tolerance: float
) -> Array:
    """Logits (steps * samples, d, n) from (d, n), under durations (steps,) and heat (steps, populations, 1 or n)."""
    record, count = tables.record, logits.shape[1]
    path = np.empty((len(durations), samples, *logits.shape))
    own_heat = heat.shape[2] > 1
    width = max(1, _COEFFICIENTS_AT_ONCE // record.coefficients) if own_heat else count
    for first in range(0, count, width):
        members = slice(first, first + width)
        state = logits[:, members]
        for step, duration in enumerate(durations):
            coefficients = tables.coefficients(heat[step][:, members] if own_heat else heat[step], speeds)
            spans = np.full((samples, 1), duration / samples)
            path[step, :, :, members] = integrate(record, state, coefficients[:, None], spans, tolerance)
            state = path[step, -1, :, members]
    return path.reshape(-1, *logits.shape)


def simulate(
    tables: Tables, start: ArrayLike, steps: Steps, speeds: Array, samples: int, tolerance: float
) -> tuple[Array, Array]:
    """The times, and the coordinates (times, d) or (times, n, d)."""
    samples, tolerance = sampling(samples, tolerance)
    layout = tables.layout
    first = numbers(start, "start")
    shares = starting_shares(layout, first)
    durations, heat = _read_steps(steps, len(shares))
    is_batch = first.ndim == 2 or heat.ndim == 3
    heat = np.atleast_3d(heat)
    sizes = {shares[0].shape[1], heat.shape[2]} - {1}
    if len(sizes) > 1:
        raise InputError("temperatures must be single numbers, or as many numbers as there are starts", "steps")
    count = max(sizes, default=1)
    check_size(len(durations) * samples * max(count, 1) * max(layout.dimensions, 1), "recorded shares")
    shares = [np.broadcast_to(own, (len(own), count)) for own in shares]
    times = np.append(0.0, (durations / samples).repeat(samples).cumsum())
    states = np.empty((len(times), count, layout.dimensions))
    states[:] = first

    # Logits count against a last action that someone plays, so each start runs in the game that ends with that one.
    in_play = np.array([((own > 0) * np.arange(1, len(own) + 1)[:, None]).max(axis=0) for own in shares])
    for actions, members in _distinct_columns(in_play):
        movers = np.flatnonzero(actions > 1)
        if not len(movers):
            continue
        smaller = tables if tuple(actions) == layout.actions and actions.min() > 1 else tables.cut_to(actions.tolist())
        logits = logits_of([shares[own][: actions[own], members] for own in movers])
        own_heat = (heat[:, :, members] if heat.shape[2] > 1 else heat)[:, movers]
        path = _advance(smaller, logits, durations, own_heat, speeds[movers], samples, tolerance)
        for own, moved in zip(movers, smaller.shares(path.swapaxes(0, 1)), strict=True):
            block = layout.blocks[own]
            free = moved[: block.stop - block.start]
            states[1:, members, block.start : block.start + len(free)] = free.transpose(1, 2, 0)
    return times, states if is_batch else states[:, 0]


def _distinct_columns(values: Array) -> list[tuple[Array, Array | slice]]:
    """Each with where it stands. Sorting a large batch takes longer than running it, and mostly all are alike."""
    if (values == values[:, :1]).all():
        return [(column, slice(None)) for column in values.T[:1]]
    return [(column, np.flatnonzero((column == values.T).all(axis=1))) for column in np.unique(values.T, axis=0)]
