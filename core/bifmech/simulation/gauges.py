"""What a rule can measure: a share, the mean share on an action, a stock, or one of the domain's markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.domain.checks import checked_markers
from bifmech.errors import InputError, suggest
from bifmech.files.tables import key
from bifmech.kernels.arrays import Array
from bifmech.simulation.model import Model


@dataclass(frozen=True)
class Gauge:
    """`rows` are the amounts that it averages, and none for a marker. A `relative` one reads 1 at the start."""

    name: str
    title: str
    rows: tuple[int, ...]
    is_share: bool
    relative: bool = False

    @classmethod
    def named(cls, name: str, model: Model, *, in_percent: bool = False) -> Self:
        """With `in_percent`, a stock or a marker is read against its first value."""
        shape = model.shape
        markers = checked_markers(model.domain, shape, model.start_coordinates)
        if marker := next((known for known in markers if key(known) == key(name)), None):
            return cls(marker, marker.replace("_", " "), (), is_share=False, relative=in_percent)
        if markers and key(name) not in map(key, shape.rows_by_name):
            raise InputError(f"'{name}' is no share, stock or marker; {suggest(name, [*markers, *shape.rows_by_name])}")
        rows = tuple(shape.rows_named(name))
        if not shape.is_share(rows[0]):
            title = shape.stocks[rows[0] - sum(shape.layout.actions)].title
            return cls(name, title, rows, is_share=False, relative=in_percent)
        population, action = shape.pairs[rows[0]]
        if len(rows) > 1:
            return cls(name, f"the mean share on {action}", rows, is_share=True)
        return cls(
            name, f"the share of {shape.phrase.format(population=population, action=action)}", rows, is_share=True
        )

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
        shape = model.shape
        of_amounts = np.zeros((len(gauges), len(shape.labels)))
        for weights, gauge in zip(of_amounts, gauges, strict=True):
            weights[list(gauge.rows)] = 1 / max(len(gauge.rows), 1)
        # Amounts are linear in the coordinates, as a last share is 1 less the others.
        self.offsets = of_amounts @ shape.amounts(np.zeros((model.layout.dimensions, 1)))
        self.weights = of_amounts @ shape.amounts(np.eye(model.layout.dimensions)) - self.offsets
        self.markers = {place: gauge.name for place, gauge in enumerate(gauges) if not gauge.rows}
        self.units = None
        is_relative = np.array([gauge.relative for gauge in gauges], dtype=bool)
        if is_relative.any():
            self.units = np.where(is_relative[:, None], self._amounts(model.start_coordinates), 1.0)
            if not self.units.all():
                name = gauges[int(self.units.all(axis=1).argmin())].name
                fault = f"takes {name} as a percentage of its first value, which is 0; give an amount instead"
                raise InputError(fault)

    def _amounts(self, coordinates: Array) -> Array:
        model = self.model
        values = (self.weights @ coordinates.reshape(len(coordinates), -1) + self.offsets).reshape(
            -1, *coordinates.shape[1:]
        )
        markers = checked_markers(model.domain, model.shape, coordinates) if self.markers else {}
        for place, name in self.markers.items():
            values[place] = markers[name]
        return np.asarray(values)

    def read(self, coordinates: Array) -> Array:
        """Readings (gauges, ..., n) at coordinates (d, ..., n)."""
        amounts = self._amounts(coordinates)
        if self.units is not None:
            middle_axes = (1,) * (coordinates.ndim - 2)
            return np.asarray(amounts / self.units.reshape(len(amounts), *middle_axes, -1))
        return amounts
