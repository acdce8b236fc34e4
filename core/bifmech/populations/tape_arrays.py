"""A record as arrays of integers, which kernels can walk."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.record import Op, Record

_KEPT_TAPES = 1024  # a replicator equation has one for each face
_MOST_PROFILES = 256  # a table costs more than it gains beyond eight populations of two actions


class Tape(NamedTuple):
    """The *inputs* are every share, last actions included, and then the stocks. The *outputs* are the drives, and then
    the logits' decays. An output's *trail* is the operations through which the state reaches it, the latest first.
    """

    operations: Array  # (operations, 3): op, first and second; a stock's `first` is its place among the inputs
    outputs: Array  # (dimensions + free shares,): places in `operations`
    trails: Array  # every output's trail, end to end
    trail_starts: Array  # (outputs + 1,)
    action_starts: Array  # (populations + 1,): where each population's shares start among the inputs
    profiles: Array  # (profiles, inputs, 2): the inputs at each pure profile, where drives are bounded by tables
    axes: Array  # (dimensions, populations): which populations each drive's table has an axis for
    entries: Array  # (dimensions, profiles): each profile's place in that table


@lru_cache(maxsize=_KEPT_TAPES)
def tape_of(record: Record) -> Tape:
    """The tape of `record`, made once. For example, `tape_of(EQ_2).action_starts` is `[0, 2, 4]`."""
    free_shares = sum(record.actions) - len(record.actions)
    outputs = [*record.drives, *record.decays[:free_shares]]
    operations = np.array(record.operations, dtype=np.int64).reshape(-1, 3)
    operations[operations[:, 0] == Op.STOCK, 1] += sum(record.actions)
    sources = _moving_arguments(record)
    trails = [_trail(output, sources) for output in outputs]
    axes = _table_axes(record)
    profiles, entries = _pure_profiles(record.actions, axes)
    return Tape(
        operations=operations,
        outputs=np.array(outputs, dtype=np.int64),
        trails=np.array([place for trail in trails for place in trail], dtype=np.int64),
        trail_starts=np.cumsum([0, *map(len, trails)], dtype=np.int64),
        action_starts=np.cumsum([0, *record.actions], dtype=np.int64),
        profiles=profiles,
        axes=axes,
        entries=entries,
    )


def _table_axes(record: Record) -> Array:
    """Which populations each drive involves, (dimensions, populations), or no rows if tables do not serve.

    They do if each drive is affine in each population's shares, and some drive multiplies two populations'.
    """
    populations = range(len(record.actions))
    no_tables = np.empty((0, len(populations)), dtype=bool)
    if record.dimensions > sum(record.actions) - len(record.actions) or prod(record.actions) > _MOST_PROFILES:
        return no_tables
    population_of = [population for population, count in enumerate(record.actions) for _ in range(count)]
    involved: list[set[int]] = []
    has_product = False
    for op, first, second in record.operations:
        if op <= Op.COEFFICIENT:
            involved.append({population_of[first]} if op == Op.SHARE else set())
            continue
        left = involved[first]
        right = involved[second] if op < Op.NEGATE else set()
        if (op == Op.MULTIPLY and left & right) or (op == Op.DIVIDE and right) or (op > Op.NEGATE and left):
            return no_tables
        has_product |= op == Op.MULTIPLY and bool(left and right)
        involved.append(left | right)
    if not has_product:
        return no_tables
    return np.array([[population in involved[drive] for population in populations] for drive in record.drives])


def _pure_profiles(actions: tuple[int, ...], axes: Array) -> tuple[Array, Array]:
    """A tape's `profiles` and `entries`. In both, the first population's action runs fastest."""
    if not len(axes):
        return np.empty((0, 0, 2)), np.empty((0, 0), dtype=np.intp)
    choices = np.unravel_index(np.arange(prod(actions)), actions, order="F")
    shares = np.hstack([np.eye(count)[chosen] for count, chosen in zip(actions, choices, strict=True)])
    # An axis that a table lacks has one place, onto which every action is clipped.
    entries = [np.ravel_multi_index(choices, np.where(own, actions, 1).tolist(), "clip", "F") for own in axes]
    return np.stack([shares, shares], axis=-1), np.array(entries)


def _moving_arguments(record: Record) -> dict[int, list[int]]:
    """For each operation that depends on the state, those of its arguments that do."""
    moving: dict[int, list[int]] = {}
    for place, (op, first, second) in enumerate(record.operations):
        if op < Op.COEFFICIENT:
            moving[place] = []
        elif op > Op.COEFFICIENT:
            arguments = (first,) if op >= Op.NEGATE else (first, second)
            if sources := [argument for argument in arguments if argument in moving]:
                moving[place] = sources
    return moving


def _trail(output: int, sources: dict[int, list[int]]) -> list[int]:
    reached = set()
    waiting = [output] if output in sources else []
    while waiting:
        place = waiting.pop()
        if place not in reached:
            reached.add(place)
            waiting += sources[place]
    return sorted(reached, reverse=True)
