"""The forecast check: a fit to the first part of each series, against the rest and against naive forecasts."""

from collections.abc import Sequence

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.studies.calibration.measurements import Series
from bifmech.studies.calibration.misfit import Misfit
from bifmech.studies.calibration.noise import transformed
from bifmech.studies.calibration.results import Forecast

_FIRST_PART = 2 / 3  # of the rows with a measurement


def cut_time(series: Series) -> float:
    """The time of the last row that a forecast may use."""
    measured = series.times[np.any([~np.isnan(one.values) for one in series.readings], axis=0)]
    return float(measured[max(int(_FIRST_PART * len(measured)), 1) - 1])


def _errors(error: str, values: Array, censored: Array, forecast: Array) -> Array:
    """A forecast below a detection limit is right about a value below it."""
    gaps = transformed(error, values) - forecast
    return np.where(censored, np.minimum(gaps, 0), gaps)


def forecast_errors(early: Misfit, point: Array, whole: Sequence[Series]) -> dict[str, Forecast]:
    """By quantity, for the `point` that fits the `early` part of the `whole` series best."""
    found = {}
    predicted = early.predict(point[None])[0][:, 0]
    for place, (name, observed) in enumerate(early.simulator.settings.observe.items()):
        errors = []
        for series, first_part, own in zip(whole, early.series, predicted[place], strict=True):
            known = first_part.readings[place].values
            so_far = transformed(observed.error, known[~np.isnan(known)])
            rows = np.flatnonzero(np.isnan(known) & ~np.isnan(series.readings[place].values))
            if len(so_far) and len(rows):
                rest = series.readings[place].take(rows)
                rivals = np.broadcast_arrays(transformed(observed.error, own[rows]), so_far.mean(), so_far[-1])
                errors.append(_errors(observed.error, rest.values, rest.censored, np.array(rivals)))
        if errors:
            model, mean_so_far, last_value = np.sqrt((np.hstack(errors) ** 2).mean(axis=1)).tolist()
            found[name] = Forecast(model, mean_so_far, last_value)
    return found
