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
    """The lowest fold in the span beyond which the start gives way to the target, given time."""
    if model.unaided[0] == model.target_slot[0]:
        return None
    for fold in along_levers(model, names, span, {}).folds:
        beyond = min(fold.parameter + 1e-6 * abs(fold.parameter), span[1])
        rest = model.settle({**model.baseline, **dict.fromkeys(names, beyond)}, model.start)
        if model.landscape.destination(rest.states)[0] == model.target_slot[0]:
            return fold.parameter
    return None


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
