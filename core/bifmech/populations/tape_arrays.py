"""A record as arrays of integers, which kernels can walk."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.record import Op, Record

_KEPT_TAPES = 1024  # a replicator equation has one for each face


class Tape(NamedTuple):
    """The *inputs* are every share, last actions included, and then the stocks. The *outputs* are the drives, and then
    the logits' decays. An output's *trail* is the operations through which the state reaches it, the latest first.
    """

    operations: Array  # (operations, 3): op, first and second; a stock's `first` is its place among the inputs
    outputs: Array  # (dimensions + free shares,): places in `operations`
    trails: Array  # every output's trail, end to end
    trail_starts: Array  # (outputs + 1,)
    action_starts: Array  # (populations + 1,): where each population's shares start among the inputs


@lru_cache(maxsize=_KEPT_TAPES)
def tape_of(record: Record) -> Tape:
    """The tape of `record`, made once. For example, `tape_of(EQ_2).action_starts` is `[0, 2, 4]`."""
    free_shares = sum(record.actions) - len(record.actions)
    outputs = [*record.drives, *record.decays[:free_shares]]
    operations = np.array(record.operations, dtype=np.int64).reshape(-1, 3)
    operations[operations[:, 0] == Op.STOCK, 1] += sum(record.actions)
    sources = _moving_arguments(record)
    trails = [_trail(output, sources) for output in outputs]
    return Tape(
        operations=operations,
        outputs=np.array(outputs, dtype=np.int64),
        trails=np.array([place for trail in trails for place in trail], dtype=np.int64),
        trail_starts=np.cumsum([0, *map(len, trails)], dtype=np.int64),
        action_starts=np.cumsum([0, *record.actions], dtype=np.int64),
    )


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
