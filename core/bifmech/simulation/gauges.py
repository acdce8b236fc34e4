"""What a rule can measure: a share, the mean share on an action, or a stock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.simulation.model import Model


@dataclass(frozen=True)
class Gauge:
    """`rows` are the amounts that it averages. A `relative` gauge reads them as a multiple of their first value."""

    name: str
    title: str
    rows: tuple[int, ...]
    is_share: bool
    relative: bool = False

    @classmethod
    def named(cls, name: str, model: Model, *, in_percent: bool = False) -> Self:
        """With `in_percent`, a stock is read against its first value."""
        shape = model.shape
        rows = tuple(shape.rows_named(name))
        if not shape.is_share(rows[0]):
            title = shape.stocks[rows[0] - sum(shape.layout.actions)].title
            return cls(name, title, rows, is_share=False, relative=in_percent)
        population, action = shape.pairs[rows[0]]
        if len(rows) > 1:
            return cls(name, f"the mean share on {action}", rows, is_share=True)
        of_whom = f" of {population}" if len(shape.populations) > 1 else ""
        return cls(name, f"the share{of_whom} on {action}", rows, is_share=True)

    def first(self, model: Model) -> float:
        """Its value at the first member's start."""
        return self.at(model, model.start_coordinates)

    def at(self, model: Model, coordinates: Array) -> float:
        return float(Meter(model, [self]).read(coordinates)[0, 0])

    def written(self, value: float) -> str:
        """As a scenario has it."""
        return f"{100 * value:.12g} %" if self.is_share or self.relative else f"{value:.12g}"

    def show(self, value: float) -> str:
        return self.written(value).replace(" %", "%") + (" of its first value" if self.relative else "")


class Meter:
    """Reads several gauges on a model's members."""

    def __init__(self, model: Model, gauges: Sequence[Gauge]) -> None:
        self.model = model
        self.weights = np.zeros((len(gauges), len(model.shape.labels)))
        for weights, gauge in zip(self.weights, gauges, strict=True):
            weights[list(gauge.rows)] = 1 / len(gauge.rows)
        is_relative = np.array([gauge.relative for gauge in gauges], dtype=bool)
        self.units = np.where(is_relative[:, None], self._amounts(model.start_coordinates), 1.0)

    def _amounts(self, coordinates: Array) -> Array:
        return np.asarray(self.weights @ self.model.shape.amounts(coordinates))

    def read(self, coordinates: Array) -> Array:
        """Readings (gauges, n) at coordinates (d, n)."""
        return np.asarray(self._amounts(coordinates) / self.units)
