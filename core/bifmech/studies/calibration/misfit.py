"""How far parameter sets are from the series of one fit.

A set is a *point* of the unit cube. Each unknown has one entry in it, or one for each series if they differ in it.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.progress import FITTED_SETS, advance
from bifmech.studies.calibration.measurements import Series
from bifmech.studies.calibration.noise import Points
from bifmech.studies.calibration.simulator import Simulator, Values
from bifmech.studies.calibration.unknowns import Kind, Unknown

_STEP = 1e-6  # of a range, for derivatives
_HOPELESS = 1e12  # the residual of a set that cannot be run; its square is still far from overflowing


def count_dimensions(unknowns: Sequence[Unknown], series: int) -> int:
    return sum(series if one.each else 1 for one in unknowns)


def _points(error: str, place: int, series: Sequence[Series]) -> Points:
    readings = [one.readings[place] for one in series]
    rows = [np.flatnonzero(~np.isnan(one.values)) for one in readings]
    measured = [one.take(own) for one, own in zip(readings, rows, strict=True)]
    return Points(
        error,
        series=np.repeat(np.arange(len(series)), list(map(len, rows))),
        rows=np.concatenate(rows),
        values=np.concatenate([one.values for one in measured]),
        censored=np.concatenate([one.censored for one in measured]),
        trials=np.concatenate([one.trials for one in measured]),
    )


class Misfit:
    """`slots` (unknowns, series) says which entry of a point each series takes for each unknown."""

    def __init__(self, simulator: Simulator, series: Sequence[Series]) -> None:
        self.simulator = simulator
        self.unknowns = simulator.unknowns
        self.series = series
        observed = simulator.settings.observe.values()
        self.points = [_points(one.error, place, series) for place, one in enumerate(observed)]
        self.owners = np.concatenate([points.series for points in self.points])  # the series of each residual
        self.dimensions = count_dimensions(self.unknowns, len(series))
        firsts = [count_dimensions(self.unknowns[:place], len(series)) for place in range(len(self.unknowns))]
        pairs = zip(firsts, self.unknowns, strict=True)
        self.slots = np.array([first + one.each * np.arange(len(series)) for first, one in pairs])
        self.noises = [points.spread for points in self.points]
        self.spare = sum(int((~points.censored).sum()) for points in self.points) - self.dimensions

    def values(self, sets: Array) -> Values:
        """For sets (sets, dimensions), each unknown's value in each member."""
        return {one.name: one.at(sets[:, slots].ravel()) for one, slots in zip(self.unknowns, self.slots, strict=True)}

    def predict(self, sets: Array) -> tuple[Array, dict[str, Array]]:
        """What would be measured (quantities, sets, series, rows), and each unknown as users know it (sets, series)."""
        advance(FITTED_SETS, len(sets))
        shape = (len(sets), len(self.series))
        of_members = self.values(sets)
        values = {name: column.reshape(shape) for name, column in of_members.items()}
        corrections = {one.name for one in self.unknowns if one.kind is Kind.CORRECTION}
        with np.errstate(all="ignore"):
            readings = self.simulator.read_where_possible(of_members)
            predicted = readings.swapaxes(1, 2).reshape(len(readings), *shape, -1)
            observed = self.simulator.settings.observe.items()
            for (name, one), points, own in zip(observed, self.points, predicted, strict=True):
                field = f"observe.{name}.scale"
                if field in corrections:
                    best = points.best_scales(own[:, points.series, points.rows], len(self.series))
                    values[field] = values[field] * best
                own *= np.asarray(values.get(field, one.scale))[..., None]
        return predicted, values

    def at_points(self, sets: Array) -> list[Array]:
        """For each quantity, the predictions (sets, points) of what was measured."""
        pairs = zip(self.points, self.predict(sets)[0], strict=True)
        return [own[:, points.series, points.rows] for points, own in pairs]

    def residuals(self, sets: Array) -> Array:
        """(sets, measurements), in units of the noise."""
        parts = zip(self.points, self.at_points(sets), self.noises, strict=True)
        with np.errstate(all="ignore"):
            residuals = np.hstack([points.residuals(predicted, noise) for points, predicted, noise in parts])
        return np.asarray(np.where(np.abs(residuals) < _HOPELESS, residuals, _HOPELESS))

    def deviance(self, sets: Array) -> Array:
        return np.asarray((self.residuals(sets) ** 2).sum(axis=1))

    def linearised(self, sets: Array) -> tuple[Array, Array]:
        """The residuals and their Jacobians (sets, measurements, dimensions), from one batch.

        No series feels another's own values, so one step finds the derivatives for all of them.
        """
        steps = np.where(sets < 0.5, _STEP, -_STEP)
        moved = np.repeat(sets[None], 1 + len(self.slots), axis=0)
        for own, slots in zip(moved[1:], self.slots, strict=True):
            own[:, slots] = (sets + steps)[:, slots]
        here, *beside = self.residuals(moved.reshape(-1, self.dimensions)).reshape(len(moved), len(sets), -1)
        jacobians = np.zeros((*here.shape, self.dimensions))
        for there, slots in zip(beside, self.slots, strict=True):
            columns = slots[self.owners]
            jacobians[:, np.arange(len(columns)), columns] = (there - here) / steps[:, columns]
        return here, jacobians

    def weighed_at(self, point: Array) -> "Misfit":
        """The same, with each quantity's noise estimated from its residuals at this point."""
        freedom = self.spare / (self.spare + self.dimensions)
        weighed = copy(self)
        pairs = zip(self.points, self.at_points(point[None]), strict=True)
        weighed.noises = [points.noise(predicted[0], freedom) for points, predicted in pairs]
        return weighed
