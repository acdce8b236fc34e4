"""The system's questions, answered for any populations and stocks from the record of their equations."""

from collections.abc import Callable

import numpy as np

from bifmech.domain.checks import checked_levers
from bifmech.domain.declaration import Levels
from bifmech.domain.populations import PopulationDomain
from bifmech.domain.recording import Recorded, recorded
from bifmech.kernels.arrays import Array, Numbers, Point
from bifmech.kernels.fates import LongAfter
from bifmech.kernels.layout import Layout
from bifmech.kernels.pieces import Coefficients, relative_error
from bifmech.kernels.record import Record
from bifmech.populations.basins import Basins
from bifmech.populations.motion import come_to_rest, paces
from bifmech.populations.tape import linearised
from bifmech.populations.traps import is_trapped
from bifmech.simulation.systems.base import Diagram, Landscape, System


class _Landscape(Landscape):
    def __init__(self, basins: Basins, layout: Layout) -> None:
        self.basins = basins
        self.layout = layout
        self.stable = basins.stable
        self.count = basins.count
        self.complete = np.array([points.complete for points in basins.points])
        self.pace = paces(basins.record, basins.coefficients, layout.background)
        slopes, jacobians = linearised(basins.record, basins.coefficients, np.full((layout.dimensions, 1), 0.5))
        self.fastest = float(max(np.abs(slopes).max(), np.abs(jacobians).max(), 1 / self.pace.min()))

    def unstable(self) -> Array:
        points = self.basins.points[0]
        return np.asarray(points.states[:, ~points.stable])

    def destination(self, states: Array) -> Array:
        return self.basins.destination(states)

    def is_pure(self, states: Array) -> Array:
        return self.basins.on_a_face(states)

    def shortfall(self, coordinates: Array, slot: Array) -> Array:
        """By the nearest that a run came to the stable state itself, with every measure counting."""
        target = self.layout.coordinates(self.stable[slot.clip(0), :, np.arange(len(slot))].T)
        gaps = self.layout.measures(coordinates) - self.layout.measures(target)[:, None]
        return np.asarray(1 + np.abs(gaps).mean(axis=0).min(axis=0))

    def take(self, members: Array) -> "_Landscape":
        return _Landscape(self.basins.take(members), self.layout)


class General(System):
    def __init__(self, domain: PopulationDomain, size: int) -> None:
        super().__init__(domain, size)
        baseline = {lever.name: lever.baseline + np.zeros(size) for lever in checked_levers(domain)}
        self.drifts = recorded(domain, self.shape, baseline, np.zeros(size)).drifts

    def _recorded(self, level: Levels, time: Numbers) -> Recorded:
        # Always arrays, since a number would be recorded in another way and need compiling again.
        arrays = {name: np.atleast_1d(value) for name, value in level.items()}
        return recorded(self.domain, self.shape, arrays, np.atleast_1d(time))

    def equations(self, level: Levels, time: Numbers, like: Array) -> tuple[Record, Array]:
        found = self._recorded(level, time)
        return found.record, found.stacked(like)

    def coefficients(self, level: Levels, time: Numbers, like: Array) -> Coefficients:
        return self._recorded(level, time).coefficients

    def weigh(self, pieces: Array, spans: Array) -> Array:
        return relative_error(pieces, spans)

    def landscape(self, level: Levels, time: float) -> Landscape:
        return _Landscape(Basins.of(*self.equations(level, time, np.zeros(self.size))), self.shape.layout)

    def settle(self, level: Levels, time: float, states: Array) -> LongAfter:
        return come_to_rest(*self.equations(level, time, np.zeros(self.size)), states)

    def is_trapped(self, corners: Levels, start: Array, target: Array) -> bool:
        """Conditions that drift have no corners to stand for them, so then no trap is looked for."""
        return not self.drifts and is_trapped(*self.equations(corners, 0.0, np.zeros(1)), start, target)

    def diagram(self, levels_at: Callable[[Array], Levels], time: float, span: Point) -> Diagram:
        from bifmech.populations.diagrams import diagram

        return diagram(lambda values: self.equations(levels_at(values), time, values), self.shape.layout, *span)
