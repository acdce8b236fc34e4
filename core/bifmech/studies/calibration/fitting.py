"""One fit from beginning to end: the best set, the sets that fit, and the checks on them."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bifmech.domain.recording import known_start
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.studies.calibration.forecasts import cut_time, forecast_errors
from bifmech.studies.calibration.measurements import Group, Series
from bifmech.studies.calibration.misfit import Misfit, count_dimensions
from bifmech.studies.calibration.results import BestFit, Curve, Estimate, GroupFit, SeriesFit
from bifmech.studies.calibration.sampling import LEVEL, Posterior, Sample, sample
from bifmech.studies.calibration.search import best_fit, finish
from bifmech.studies.calibration.settings import FREE, CalibrateSettings
from bifmech.studies.calibration.simulator import Simulator
from bifmech.studies.calibration.unknowns import Kind, Unknown, inside

SETS = 400  # that are handed on: enough to know a share of 90% to within 3 points
_STREAM = 3  # of random numbers; cohorts use the ones below
_LEAST_SPARE = 2  # measurements beyond the unknowns, to judge the noise by
_CURVE_TIMES = 80  # besides a series' own
_FOR_SCALES = 2000  # members that a free scale's interval is taken from, since each must be run
_FOR_STABILITY = 100  # members whose stable states are counted; each takes milliseconds
_DRIFT_TIMES = 3  # at which they are, where conditions drift
_ON_BOUND = 1e-4  # of a range
_NEAR_BOUND = 0.01  # of its width: an interval that ends so near a bound is short of it only for want of draws
_MOST_OF_RANGE = 0.85  # an interval that covers this much of its range says nothing that the bounds did not
_OPEN_SCALE = 100.0  # a free scale has no range; it is not identified if its interval spans this factor


def shortage(settings: CalibrateSettings, unknowns: Sequence[Unknown], series: Sequence[Series]) -> str:
    """What these series lack for a fit, if anything."""
    counts = np.array([[readings.exact.sum() for readings in one.readings] for one in series])
    needed = count_dimensions(unknowns, len(series)) + _LEAST_SPARE
    if counts.sum() < needed:
        found = f"has {counts.sum()} measured values, but {needed - _LEAST_SPARE} unknowns need at least {needed}"
        return f"{found}; add rows, or estimate less"
    for observed, own in zip(settings.observe.values(), counts.T, strict=True):
        if not own.any():
            return f"has no measured value of {observed.column}; add some, or do not observe it"
        if observed.scale == FREE and not own.all():
            return f"has no measured value of {observed.column} in {series[own.argmin()].name} to set its scale by"
    if not counts.any(axis=1).all():
        return f"has no measured value in {series[counts.sum(axis=1).argmin()].name}; add some, or remove its rows"
    return ""


def _estimates(posterior: Posterior, drawn: Sample, point: Array) -> list[dict[str, Estimate]]:
    """For each series, by unknown."""
    misfit = posterior.misfit
    on_bound = np.minimum(point, 1 - point) < _ON_BOUND
    spans = drawn.intervals(drawn.sets, np.vstack([point, drawn.near]))
    near_end = _NEAR_BOUND * (spans[1] - spans[0])
    spans = np.array([np.where(spans[0] < near_end, 0.0, spans[0]), np.where(spans[1] > 1 - near_end, 1.0, spans[1])])
    identified = (spans[1] - spans[0] < _MOST_OF_RANGE) & ~posterior.set_by_bounds(on_bound)
    reaches = ((spans[0] == 0) | (spans[1] == 1)).tolist()
    best = misfit.predict(point[None])[1]
    found: list[dict[str, Estimate]] = [{} for _ in misfit.series]
    for one, slots in zip(misfit.unknowns, misfit.slots, strict=True):
        intervals = one.at(spans[:, slots])
        if one.kind is Kind.CORRECTION:
            count = max(_FOR_SCALES // len(misfit.series), SETS)
            near = np.vstack([point, drawn.near[:: len(drawn.near) // count + 1]])
            intervals = drawn.intervals(*(misfit.predict(sets)[1][one.name] for sets in (drawn.sets[:count], near)))
            identified[slots] = intervals[1] < _OPEN_SCALE * intervals[0]
        for own, slot, value, (low, high) in zip(found, slots, best[one.name][0], intervals.T.tolist(), strict=True):
            bound = ("high" if point[slot] > 0.5 else "low") if on_bound[slot] else None
            own[one.name] = Estimate(float(value), (low, high), one.unit, bound, reaches[slot], bool(identified[slot]))
    return found


def _starts(misfit: Misfit, point: Array) -> list[dict[str, float] | None]:
    """For each series, the coordinates at its first row that the parameters do not fix."""
    if not any(one.kind is Kind.START for one in misfit.unknowns):
        return [None] * len(misfit.series)
    starts: list[dict[str, float] | None] = []
    for member in range(len(misfit.series)):
        model = misfit.simulator.alone(misfit.values(point[None]), member)
        is_open = np.isnan(known_start(model.domain, model.shape, 1))[model.shape.coordinate_rows, 0]
        coordinates = zip(model.shape.keys, model.start_coordinates[:, 0].tolist(), is_open, strict=True)
        starts.append({name: amount for name, amount, needed in coordinates if needed})
    return starts


def _bistable_share(misfit: Misfit, sets: Array) -> float | None:
    """Of these sets, each with one series' own values in turn, at baseline; at any of a few times, under drift.

    It is None unless the first set's equilibria are proved to be all: points on a line of them would pass for several.
    """
    count = len(misfit.series)
    members = count * np.arange(len(sets)) + np.arange(len(sets)) % count
    bistable = []
    values = {name: own[members] for name, own in misfit.values(sets).items()}
    try:
        first = misfit.simulator.alone(values, 0)
        if not first.system.landscape(first.baseline, 0.0).complete.all():
            return None
        for model in misfit.simulator.models(values):
            times = np.linspace(0, model.horizon, _DRIFT_TIMES if model.system.drifts else 1)
            bistable.append(np.max([model.system.landscape(model.baseline, time).count for time in times], axis=0) > 1)
    except InputError:  # the fit stands without it
        return None
    return float(np.concatenate(bistable).mean())


def _squared_errors(misfit: Misfit, point: Array) -> tuple[Array, Array]:
    """Of each uncensored measurement, with its series."""
    pairs = zip(misfit.points, misfit.at_points(point[None]), strict=True)
    gaps = np.concatenate([points.gaps(predicted[0]) for points, predicted in pairs])
    exact = ~np.concatenate([points.censored for points in misfit.points])
    return gaps[exact] ** 2, misfit.owners[exact]


def _curves(dense: Misfit, point: Array, sets: Array, forecast: Array | None) -> list[dict[str, Curve]]:
    """For each series, by quantity. `forecast` is (quantities, series, rows)."""
    best = dense.predict(point[None])[0][:, 0]
    low, high = np.quantile(dense.predict(sets)[0], [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1)
    curves: list[dict[str, Curve]] = [{} for _ in dense.series]
    for place, name in enumerate(dense.simulator.settings.observe):
        for member, series in enumerate(dense.series):
            own = np.s_[place, member, : len(series.times)]
            ahead = None if forecast is None else forecast[own].tolist()
            curves[member][name] = Curve(best[own].tolist(), low[own].tolist(), high[own].tolist(), ahead)
    return curves


def _generator(scenario: Scenario, group: Group) -> np.random.Generator:
    """A fit does not depend on what else the file holds."""
    return np.random.default_rng([scenario.document.seed, _STREAM, zlib.crc32(group.name.encode())])


def best_fit_alone(scenario: Scenario, settings: CalibrateSettings, unknowns: list[Unknown], group: Group) -> BestFit:
    """`scenario` has values inside the bounds."""
    simulator = Simulator(scenario, settings, unknowns, group.series)
    best = best_fit(Misfit(simulator, group.series), _generator(scenario, group))
    values = best.misfit.predict(best.point[None])[1]
    estimates = {
        series.name: {name: float(column[0, member]) for name, column in values.items()}
        for member, series in enumerate(group.series)
    }
    return BestFit(group.name, float(np.sqrt(_squared_errors(best.misfit, best.point)[0].mean())), estimates)


def fit_group(scenario: Scenario, settings: CalibrateSettings, unknowns: list[Unknown], group: Group) -> dict[str, Any]:
    """A `GroupFit` as plain data."""
    generator = _generator(scenario, group)
    scenario = inside(scenario, unknowns)
    simulator = Simulator(scenario, settings, unknowns, group.series)
    best = best_fit(Misfit(simulator, group.series), generator)
    misfit = best.misfit
    posterior = Posterior(best)
    drawn = sample(posterior, generator)
    point = finish(misfit, drawn.best)  # the sampler may have come on a better one
    point = np.where(np.minimum(point, 1 - point) < _ON_BOUND**2, point.round(), point)
    sets = drawn.sets[:SETS]

    filled = [one.filled_in(_CURVE_TIMES) for one in group.series]
    dense = Simulator(scenario, settings, unknowns, filled)
    cuts = [cut_time(one) for one in group.series]
    first_parts = [one.until(cut) for one, cut in zip(group.series, cuts, strict=True)]
    forecasts = {}
    ahead = None
    if not shortage(settings, unknowns, first_parts):
        early = best_fit(Misfit(simulator, first_parts), generator)
        forecasts = forecast_errors(early.misfit, early.point, group.series)
        early_dense = Misfit(dense, [one.until(cut) for one, cut in zip(filled, cuts, strict=True)])
        ahead = early_dense.predict(early.point[None])[0][:, 0]

    squares, owners = _squared_errors(misfit, point)
    estimates = _estimates(posterior, drawn, point)
    starts = _starts(misfit, point)
    curves = _curves(Misfit(dense, filled), point, sets, ahead)
    values = misfit.predict(sets)[1]
    parts = [
        SeriesFit(
            series.name,
            float(np.sqrt(squares[owners == member].mean())),
            estimates[member],
            starts[member],
            {name: column[:, member].tolist() for name, column in values.items()},
            series.times.tolist(),
            curves[member],
            cuts[member],
        )
        for member, series in enumerate(filled)
    ]
    fit = GroupFit(
        group.name,
        points=len(misfit.owners),
        rmse=float(np.sqrt(squares.mean())),
        correlation=posterior.correlation,
        widening=float(np.sqrt(posterior.widening)),
        forecasts=forecasts,
        bistable=_bistable_share(misfit, sets[:_FOR_STABILITY]),
        parts=parts,
    )
    return asdict(fit)
