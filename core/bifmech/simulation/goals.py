"""How far runs fall short of what the scenario asks: the target for good, or a level by the horizon."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.domain.shapes import Shape
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import Array
from bifmech.simulation.curves import Curve
from bifmech.simulation.runs import Run


def distance_from_tipping(done: Run) -> Array:
    """0 for a run that lasts; otherwise above 1, and the less the nearer it came to tipping."""
    return np.where(done.lasts(), 0.0, done.model.landscape.shortfall(done.coordinates, done.model.target_slot))


def first_at_or_below_zero(time: Array, values: Array) -> Array:
    """When each member of `values` (points, n) gets there, along straight lines; if it never does, the last time."""
    member = np.arange(values.shape[1])
    met = np.where((values <= 0).any(axis=0), (values <= 0).argmax(axis=0), len(values) - 1)
    before = np.maximum(met - 1, 0)
    fall = np.maximum(values[before, member] - values[met, member], 1e-300)
    part = np.clip(values[before, member], 0, fall) / fall
    return np.asarray(time[before, member] + part * (time[met, member] - time[before, member]))


@dataclass(frozen=True)
class Level:
    """What `reach` asks for: the `least` of some scaled amounts, by their `rows`, all to hold at one moment."""

    shape: Shape
    rows: Array
    least: Array

    @classmethod
    def of(cls, asked: Mapping[str, float], shape: Shape) -> Self:
        with located("plan.reach"):
            least = shape.named(asked)
            rows = np.flatnonzero(~np.isnan(least))
            if any(shape.is_share(int(row)) and not 0 < least[row] < 1 for row in rows):
                raise InputError("must be above 0 and below 1 for a share, as no share ever comes to either")
        return cls(shape, rows, shape.scaled(least)[rows])

    def raises(self, rows: Collection[int]) -> bool:
        """Whether any of these amounts is among those asked for."""
        return not set(rows).isdisjoint(self.rows)

    def gaps(self, coordinates: Array) -> Array:
        """How far states (d, ...) are below each bound, as shares of its range; met where none is above zero."""
        scaled = self.shape.scaled(self.shape.amounts(coordinates))
        return np.asarray((self.least - scaled[self.rows].T).T)

    def gap(self, done: Run, horizon: float) -> Array:
        """For each run, the least distance from the level at any point by the horizon; negative past the level."""
        gaps = self.gaps(done.coordinates).max(axis=0)
        return np.asarray(np.where(done.path_time <= horizon, gaps, np.inf).min(axis=0))

    def estimate_first_met(self, done: Run) -> Array:
        return first_at_or_below_zero(done.path_time, self.gaps(done.coordinates).max(axis=0))

    def first_met(self, done: Run) -> float | None:
        """When a finely followed run first meets the level."""
        gaps = self.gaps(done.nodes.coordinates[..., 0])
        met = gaps.max(axis=0) <= 0
        if not met.any():
            return None
        panel, node = np.unravel_index(met.argmax(), met.shape)
        within_panel = Curve(done.table.knots[panel : panel + 2, 0], gaps[:, panel].T[None])
        return float(min(within_panel.last_above_zero().max(), done.time[panel, node, 0]))
