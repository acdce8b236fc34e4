"""What a calibration found."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bifmech.domain.units import Converted
from bifmech.errors import InputError, suggest
from bifmech.studies.calibration.measurements import Group
from bifmech.studies.calibration.settings import CalibrateSettings
from bifmech.studies.calibration.unknowns import Kind, Unknown, by_address
from bifmech.studies.variation import Variants


@dataclass(frozen=True)
class Estimate:
    """The best `value` and its 95% `interval`, in `unit`. `on_bound` is "low", "high" or None."""

    value: float
    interval: tuple[float, float]
    unit: str
    on_bound: str | None
    reaches_bound: bool  # whether its interval does
    identified: bool


@dataclass(frozen=True)
class BestFit:
    """One fit with no intervals or checks. `estimates` are by series, and then by name."""

    name: str
    rmse: float
    estimates: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Forecast:
    """Root mean square errors in the last third of each series, of forecasts from the first two thirds."""

    model: float
    mean_so_far: float
    last_value: float

    @property
    def wins(self) -> bool:
        return self.model < min(self.mean_so_far, self.last_value)


@dataclass(frozen=True)
class Curve:
    """One quantity at a series' `times`: the best fit, the band of the sets that fit, and the forecast, if any."""

    best: list[float]
    low: list[float]
    high: list[float]
    forecast: list[float] | None


@dataclass(frozen=True)
class SeriesFit:
    """One series' part in a fit. `estimates` and `sets` have every unknown, and `curves` every quantity observed."""

    name: str
    rmse: float
    estimates: dict[str, Estimate]
    start: dict[str, float] | None
    sets: dict[str, list[float]]
    times: list[float]
    curves: dict[str, Curve]
    forecast_from: float


@dataclass(frozen=True)
class GroupFit:
    """One fit, to one series or to several together.

    Attributes:
        rmse: The root mean square error, on the scale of the errors: in logarithms for lognormal ones.
        correlation: Of each residual with the next, or 0 where they run in no streaks.
        widening: The factor by which those streaks widen intervals.
        forecasts: By quantity; none where the first two thirds are too few to fit.
        bistable: The share of the sets that fit with two or more stable states at baseline; None if unknown.
    """

    name: str
    points: int
    rmse: float
    correlation: float
    widening: float
    forecasts: dict[str, Forecast]
    bistable: float | None
    parts: list[SeriesFit]


@dataclass(frozen=True)
class Calibration:
    """The `fits` to the `groups` of series in a file. A method's `series` is by default the `planned_series`."""

    settings: CalibrateSettings
    unknowns: list[Unknown]
    groups: list[Group]
    fits: list[GroupFit]

    @property
    def series(self) -> list[str]:
        return [part.name for fit in self.fits for part in fit.parts]

    @property
    def planned_series(self) -> str | None:
        """The only series, or that of `plan_for`."""
        return planned_series(self.settings, self.series)

    def part(self, series: str | None = None) -> SeriesFit:
        name = chosen_series(self.planned_series if series is None else series, self.series)
        return next(part for fit in self.fits for part in fit.parts if part.name == name)

    def values(self, series: str | None = None) -> dict[str, Converted]:
        """The best value of each estimated parameter, by address."""
        return by_address(self.unknowns, {name: one.value for name, one in self.part(series).estimates.items()})

    def start(self, series: str | None = None) -> dict[str, float] | None:
        """The state at the series' first row, as a scenario's `start`; None if none of it is estimated."""
        return self.part(series).start

    def parameter_sets(self, series: str | None = None) -> Variants:
        """Sets of parameters that fit, in random order."""
        sets = self.part(series).sets
        columns = [(target, one) for one in self.unknowns if one.kind is Kind.PARAMETER for target in one.targets]
        count = len(sets[self.unknowns[0].name])
        values = np.array([sets[one.name] for _, one in columns]).reshape(-1, count).T
        return Variants([target for target, _ in columns], [one.unit for _, one in columns], values)

    def is_own(self, unknown: Unknown) -> bool:
        """Whether the series of one fit differ in it."""
        return bool(self.settings.together) and unknown.each

    def _estimates(self, part: SeriesFit, unknowns: list[Unknown]) -> dict[str, Any]:
        found = {one.name: asdict(part.estimates[one.name]) for one in unknowns}
        return {
            "estimates": {name: one for name, one in found.items() if name in self.settings.estimate},
            "scales": {name: one for name, one in found.items() if name not in self.settings.estimate},
        }

    def to_dict(self) -> dict[str, Any]:
        shared = [one for one in self.unknowns if not self.is_own(one)]
        own = [one for one in self.unknowns if self.is_own(one)]
        fits = []
        for fit in self.fits:
            found = {"series": fit.name, "rmse": fit.rmse, **self._estimates(fit.parts[0], shared)}
            found |= {name: getattr(fit, name) for name in ("points", "correlation", "widening", "bistable")}
            found["forecasts"] = {name: asdict(one) | {"wins": one.wins} for name, one in fit.forecasts.items()}
            if self.settings.together:
                found["parts"] = [{"series": p.name, "rmse": p.rmse, **self._estimates(p, own)} for p in fit.parts]
            fits.append(found)
        return {"fits": fits}


def planned_series(settings: CalibrateSettings, names: list[str]) -> str | None:
    if settings.plan_for is not None:
        return chosen_series(settings.plan_for, names)
    return names[0] if len(names) == 1 else None


def chosen_series(name: str | None, names: list[str]) -> str:
    if name is None:
        fix = f'say which one with plan_for = "{names[0]}" under [calibrate], or with --series'
        raise InputError(f"is missing, and the data have {len(names)} series; {fix}", "calibrate.plan_for")
    if name not in names:
        raise InputError(f"'{name}' is not a series; {suggest(name, names)}", "calibrate.plan_for")
    return name
