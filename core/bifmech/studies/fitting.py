"""Maximum-likelihood precisions (lambda = 1 / T) over all stable branches.

The likelihood jumps wherever a branch appears, so it is searched on a grid and zoomed in on, never by its gradient.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from bifmech.domain.settings import FORMAT
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, sigmoid
from bifmech.studies.choices import Choices

Status: TypeAlias = Literal["estimated", "unbounded", "zero", "not identified"]
Interval: TypeAlias = tuple[float, float | None]  # None where it has no upper end

_DROP = 1.920729410347062  # half the 95% point of chi-squared with one degree of freedom
# Log precisions, for payoffs of size 1: close where fits usually fall, and out to where play is uniform or Nash.
_GRID = np.concatenate([[-20, -14, -10, -8, -6.5], np.linspace(-5, 7, 73), [7.5, 8, 9, 10, 12, 14, 17, 20, 23]])
_ZOOM = np.linspace(0, 1, 17)
_RESAMPLES = 1000


def _maximise(function: Callable[[Array], Array], grid: Array, problems: int = 1) -> tuple[Array, Array, Array]:
    """The place and height of each problem's maximum, and the heights on the grid. `function` maps (problems, m)."""
    on_grid = function(np.broadcast_to(grid, (problems, len(grid))))
    padded = np.concatenate([on_grid[:, 1:2], on_grid, on_grid[:, -2:-1]], axis=1)
    rise, fall = on_grid - padded[:, :-2], on_grid - padded[:, 2:]
    # Between grid points a peak can rise only about as far as it stands above its neighbours.
    hopeful = (rise >= 0) & (fall >= 0) & (on_grid + 3 * np.maximum(rise, fall) >= on_grid.max(axis=1, keepdims=True))
    best = np.argsort(np.where(hopeful, -on_grid, np.inf), axis=1)[:, : min(4, hopeful.sum(axis=1).max())].ravel()
    low, high = grid[np.maximum(best - 1, 0)], grid[np.minimum(best + 1, len(grid) - 1)]
    each = np.arange(len(best))
    for round_ in range(8):
        places = low[:, None] + (high - low)[:, None] * _ZOOM
        heights = function(places.reshape(problems, -1)).reshape(places.shape)
        top = heights.argmax(axis=1)
        place, height, width = places[each, top], heights[each, top], (high - low) / 16
        low, high = np.maximum(place - width, grid[0]), np.minimum(place + width, grid[-1])
        if round_:
            around = heights[each[:, None], (top[:, None] + np.arange(-2, 3)).clip(0, 16)].T
            a, b, _, d, e = around - height
            smooth = (np.abs(a + e - 4 * (b + d)) < -1e-3 * (b + d)) & (width < 4e-3) & (top > 1) & (top < 15)
            leader = height.reshape(problems, -1).max(axis=1).repeat(len(best) // problems)
            if (smooth | (height + 1 - 10 * np.maximum(b, d) < leader)).all():  # a parabola finishes the contenders
                slope, bend = smooth * (8 * (d - b) - (e - a)) / 12, np.where(smooth, b + d, 1)
                place, height = place - width * slope / bend, height - slope**2 / (2 * bend)
                break
    winner = np.arange(problems), height.reshape(problems, -1).argmax(axis=1)
    return place.reshape(problems, -1)[winner], height.reshape(problems, -1)[winner], on_grid


@dataclass(frozen=True)
class Estimate:
    """One precision. `precision` is None where it is unbounded or not identified."""

    name: str
    status: Status
    precision: float | None
    place: float = field(repr=False)  # the log precision at the maximum, whatever the status
    height: float = field(repr=False)
    grid: Array = field(repr=False)
    profile: Callable[[Array], Array] = field(repr=False)  # log precisions to the best log-likelihood there

    @property
    def temperature(self) -> float | None:
        return 1 / self.precision if self.precision else None

    @cached_property
    def interval(self) -> Interval:
        """The 95% profile-likelihood interval: the span of all precisions that are not rejected."""
        places = np.union1d(self.grid, self.place)
        kept = np.flatnonzero(self.profile(places) >= self.height - _DROP)

        def edge(inside: float, outside: float) -> float:
            for _ in range(5):
                between = inside + (outside - inside) * _ZOOM
                last = int(np.flatnonzero(np.append(True, self.profile(between[1:-1]) >= self.height - _DROP))[-1])
                inside, outside = between[last], between[last + 1]
            return float(np.exp(inside))

        low = 0.0 if kept[0] == 0 else edge(places[kept[0]], places[kept[0] - 1])
        return low, None if kept[-1] == len(places) - 1 else edge(places[kept[-1]], places[kept[-1] + 1])

    def near(self, points: int, widen: float) -> Array:
        """Log precisions across the interval, widened about the estimate."""
        low, high = self.interval
        centre = np.clip(self.place, self.grid[5], self.grid[-9])
        ends = np.log([low or np.exp(centre - 3), high or np.exp(max(centre, np.log(low or 1e-300)) + 3)])
        return np.asarray(ends.mean() + widen * np.ptp(ends) * np.linspace(-0.5, 0.5, points)).clip(
            self.grid[0], self.grid[-1]
        )


@dataclass(frozen=True)
class Fit:
    """One estimate for both populations, or one for each. The log-likelihood omits binomial coefficients."""

    estimates: list[Estimate]
    log_likelihood: float
    choices: Choices = field(repr=False)
    seed: int = 0

    @property
    def precision(self) -> float | None:
        """Lambda, of a common fit."""
        return self.estimates[0].precision if len(self.estimates) == 1 else None

    @cached_property
    def bootstrap(self) -> list[Interval] | None:
        """95% percentile intervals from resampling whole groups; None with fewer than two groups."""
        groups = self.choices.groups
        if groups is None or (count := groups.max() + 1) < 2:
            return None
        draws = np.random.default_rng(self.seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        points = 500 if len(self.estimates) == 1 else 50
        axes = [np.concatenate([e.grid[::2], e.near(points, 3), e.near(points, 20)]) for e in self.estimates]
        places = np.array(np.meshgrid(*axes)).reshape(len(axes), -1)
        heat = np.exp(-places)
        winners = [
            self.choices.log_likelihood(heat[0], heat[-1], part[:, groups].T).argmax(axis=0)
            for part in np.split(draws, 2)
        ]
        ends = np.percentile(places[:, np.concatenate(winners)], [2.5, 97.5], axis=1, method="nearest").T
        return [
            (float(np.exp(low)) * bool(low > e.grid[2]), float(np.exp(high)) if high < e.grid[-4] else None)
            for e, (low, high) in zip(self.estimates, ends, strict=True)
        ]

    def fitted_shares(self) -> Array:
        """Each cell's (x, y), (2, cells), on the branch that fits it best."""
        heat = np.exp([-estimate.place for estimate in self.estimates])
        likelihoods, logits = self.choices.by_cell(heat[:1], heat[-1:])
        return np.asarray(sigmoid(np.where(likelihoods[1, 0] > likelihoods[0, 0], logits[:, 1, 0], logits[:, 0, 0])))

    def to_dict(self) -> dict[str, Any]:
        resampled: Sequence[Interval | None] = self.bootstrap or [None] * len(self.estimates)
        estimates = [
            {
                "population": e.name,
                "status": e.status,
                "lambda": e.precision,
                "temperature": e.temperature,
                "interval": e.interval,
                "bootstrap": interval,
            }
            for e, interval in zip(self.estimates, resampled, strict=True)
        ]
        common = {"lambda": self.precision, "status": self.estimates[0].status} if len(estimates) == 1 else {}
        return {"format": FORMAT, **common, "log_likelihood": self.log_likelihood, "estimates": estimates}

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.to_dict()["estimates"])

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(index=False))


def fit(
    data: str | Path | Choices,
    *,
    per_population: bool = False,
    group: str | None = None,
    seed: int = 0,
    ignore: Sequence[str] = (),
) -> Fit:
    """Fit choices from a CSV or xlsx file, or given as `Choices`. Intervals are computed when first asked for."""
    choices = data if isinstance(data, Choices) else Choices.read(data, group, ignore)
    if seed < 0:
        raise InputError("must be zero or more", "seed")
    sizes = np.abs(choices.gains).max(axis=0)
    largest = sizes.max() or 1.0
    # Games with smaller payoffs need the close part of the grid to reach further.
    spread = np.log(largest / sizes.min(where=sizes > 0, initial=largest))
    grid = np.concatenate([_GRID[:-9], _GRID[-10] + np.arange(1 / 6, spread, 1 / 6), _GRID[-9:] + spread]) - np.log(
        largest
    )

    def likelihood(row: Array, column: Array) -> Array:
        return choices.log_likelihood(np.exp(-row).ravel(), np.exp(-column).ravel()).reshape(row.shape)

    def profile_of(side: int) -> Callable[[Array], Array]:
        def profile(own: Array) -> Array:
            def given(other: Array) -> Array:
                return likelihood(*(np.broadcast_to(own.reshape(-1, 1), other.shape), other)[:: 1 - 2 * side])

            return _maximise(given, grid, own.size)[1].reshape(own.shape)

        return profile

    profiles: dict[str, Callable[[Array], Array]] = {"both": lambda places: likelihood(places, places)}
    if per_population:
        check_size(len(choices.total), "games times groups in a fit for each population", 1000)
        profiles = {"row": profile_of(0), "column": profile_of(1)}
    estimates = [_estimate(name, profile, grid, 1e-11 * choices.total.sum()) for name, profile in profiles.items()]
    return Fit(estimates, max(estimate.height for estimate in estimates), choices, seed)


def _estimate(name: str, profile: Callable[[Array], Array], grid: Array, noise: float) -> Estimate:
    (place,), (height,), (on_grid,) = _maximise(profile, grid)
    best = on_grid >= height - noise
    status: Status = "estimated"
    precision: float | None = float(np.exp(place))
    if best[0] and best[10]:  # flat from uniform play to well into the usual range
        status, precision = "not identified", None
    elif best[-1]:
        status, precision = "unbounded", None
    elif best[0]:
        status, precision = "zero", 0.0
    return Estimate(name, status, precision, float(place), float(height), grid, profile)
