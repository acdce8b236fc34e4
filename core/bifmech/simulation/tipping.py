"""Equilibria along levers, and which constant pushes tip the system."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.declaration import Levels
from bifmech.kernels.arrays import Array, Point, rows
from bifmech.simulation.model import Model
from bifmech.simulation.runs import run
from bifmech.simulation.systems.base import Diagram
from bifmech.simulation.timetable import Timetable

_FIRST_LEVELS = 256  # tried across the span; a window that lies wholly between two of them is missed
_CUTS = 31  # levels tried at once; each round leaves a 32nd of the bracket
_ROUNDS = 4


@dataclass(frozen=True)
class TippingMap:
    """`lasts` (levels, durations): whether holding that level for that long, from time 0, switches for good."""

    levels: Array
    durations: Array
    lasts: Array


def along_levers(model: Model, names: Sequence[str], span: Point, others: Levels) -> Diagram:
    """The diagram as the named levers move together, by how much of them reaches the game."""

    def levels_at(values: Array) -> Levels:
        return {**model.baseline, **others, **dict.fromkeys(names, values)}

    return model.system.diagram(levels_at, model.horizon, span)


def tipping_level(model: Model, names: Sequence[str], span: Point) -> float | None:
    """The lowest level in the span that, held until things settle, leaves the state in the target's basin."""
    if model.unaided[0] == model.target_slot[0]:
        return None

    def tips(levels: Array) -> Array:
        rest = model.settle({**model.baseline, **dict.fromkeys(names, levels)}, model.start)
        return np.asarray(model.landscape.destination(rest.states) == model.target_slot[0])

    levels = np.linspace(*span, _FIRST_LEVELS)
    works = tips(levels)
    if not works.any():
        return None
    high = levels[works.argmax()]
    low = levels[max(int(works.argmax()) - 1, 0)]
    for _ in range(_ROUNDS):
        levels = np.linspace(low, high, _CUTS + 2)
        first = np.append(tips(levels[1:-1]), True).argmax()
        low, high = levels[first : first + 2]
    return float(high)


def tipping_map(model: Model, names: Sequence[str], levels: Array, durations: Array, others: Levels) -> TippingMap:
    lasts = np.empty((len(levels), len(durations)), dtype=bool)
    push = rows(*((levels if lever.name in names else others[lever.name]) - lever.baseline for lever in model.levers))[
        :, None
    ]
    for block in np.array_split(np.arange(len(durations)), max(1, len(durations) // 8)):
        ends = np.repeat(durations[block], len(levels))
        table = Timetable(np.array([0 * ends, ends]), np.tile(push, len(block)))
        lasts[:, block] = run(model, table).lasts().reshape(len(block), -1).T
    return TippingMap(levels, durations, lasts)
