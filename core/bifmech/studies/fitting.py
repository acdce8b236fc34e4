"""Maximum-likelihood precisions (lambda = 1 / T) of the logit equilibrium.

The model and its likelihood are those of McKelvey and Palfrey (1995, Games and Economic Behavior 10), taken over all
stable branches. The likelihood jumps wherever a branch appears, so it is searched on a grid, never by its gradient.

`choices` holds the likelihood, `precision_grid` and `maximum` search it; `estimates` and `bootstrap` give intervals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bifmech.domain.settings import FORMAT
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, sigmoid
from bifmech.studies.bootstrap import bootstrap
from bifmech.studies.choices import Choices
from bifmech.studies.estimates import Estimate, Interval, Profile
from bifmech.studies.maximum import maximise
from bifmech.studies.precision_grid import PrecisionGrid

__all__ = ["Fit", "Interval", "fit"]

_MAX_CELLS_PER_POPULATION = 1000  # each point of such a profile is a search of its own, over every cell
_NOISE_PER_CHOICE = 1e-11  # in the log-likelihood: above its rounding, and far below any evidence


@dataclass(frozen=True)
class Fit:
    """What `fit` found.

    Attributes:
        estimates: One `Estimate` for both populations, or the row's and then the column's.
        log_likelihood: At the maximum, without binomial coefficients.
        choices: The data.
        seed: Of the bootstrap.

    Example:
        >>> from bifmech import Game
        >>> game = Game([[4, 0], [0, 1]], [[0, 4], [4, 0]])
        >>> found = fit(Choices.of(game, 128, 67, 47))
        >>> round(found.precision, 3), round(found.log_likelihood, 1)
        (0.501, -175.0)
        >>> found.fitted_shares().round(2).tolist()
        [[0.61], [0.39]]
        >>> found.to_dict()["status"]
        'estimated'
    """

    estimates: list[Estimate]
    log_likelihood: float
    choices: Choices = field(repr=False)
    seed: int = 0

    @property
    def precision(self) -> float | None:
        """Lambda, of a common fit; None if it is unbounded or not identified, or if each population has its own."""
        return self.estimates[0].precision if len(self.estimates) == 1 else None

    @cached_property
    def bootstrap(self) -> list[Interval] | None:
        """Each estimate's 95% percentile interval from resampling whole groups; None with fewer than two groups."""
        return bootstrap(self.choices, self.estimates, self.seed)

    def fitted_shares(self) -> Array:
        """Each cell's (x, y), (2, cells), on the branch that fits it best."""
        tx = np.exp([-self.estimates[0].place])
        ty = np.exp([-self.estimates[-1].place])
        likelihoods, logits = self.choices.by_cell(tx, ty)
        on_lower, on_upper = likelihoods[:, 0]
        lower, upper = logits[:, :, 0].swapaxes(0, 1)
        return np.asarray(sigmoid(np.where(on_upper > on_lower, upper, lower)))

    def to_dict(self) -> dict[str, Any]:
        """The estimates and their intervals as plain JSON data, as `bifmech fit --json` prints them."""
        resampled: Sequence[Interval | None] = self.bootstrap or [None] * len(self.estimates)
        estimates = [
            {
                "population": estimate.name,
                "status": estimate.status,
                "lambda": estimate.precision,
                "temperature": estimate.temperature,
                "interval": estimate.interval,
                "bootstrap": interval,
            }
            for estimate, interval in zip(self.estimates, resampled, strict=True)
        ]
        common = {"lambda": self.precision, "status": self.estimates[0].status} if len(estimates) == 1 else {}
        return {"format": FORMAT, **common, "log_likelihood": self.log_likelihood, "estimates": estimates}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each estimate."""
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
    """Estimate the precision lambda = 1 / T from choices in 2x2 games, by maximum likelihood.

    Args:
        data: A CSV or xlsx file (see `Choices.read`), or `Choices`.
        per_population: Whether the row and the column each get a precision of their own.
        group: The file's column that names each row's group, for the bootstrap.
        seed: Of the bootstrap.
        ignore: Columns of the file to skip.

    Returns:
        A `Fit`. Its intervals are computed when first asked for.

    Example:
        >>> from bifmech import Game
        >>> ochs = Game([[1.1140, 0], [0, 0.2785]], [[0, 1.1141], [1.1141, 0]])
        >>> round(fit(Choices.of(ochs, 1000, 527, 366)).precision, 3)
        1.846
    """
    choices = data if isinstance(data, Choices) else Choices.read(data, group, ignore)
    if seed < 0:
        raise InputError("must be zero or more", "seed")
    grid = PrecisionGrid.of(choices.gains)

    def likelihood(row: Array, column: Array) -> Array:
        """At the two populations' log precisions, which have one shape."""
        tx = np.exp(-row).ravel()
        ty = np.exp(-column).ravel()
        return choices.log_likelihood(tx, ty).reshape(row.shape)

    profiles: dict[str, Profile]
    if per_population:
        check_size(len(choices.total), "games times groups in a fit for each population", _MAX_CELLS_PER_POPULATION)
        profiles = {
            "row": _profile(lambda own, other: likelihood(row=own, column=other), grid),
            "column": _profile(lambda own, other: likelihood(row=other, column=own), grid),
        }
    else:
        profiles = {"both": lambda common: likelihood(row=common, column=common)}
    noise = _NOISE_PER_CHOICE * choices.total.sum()
    estimates = [Estimate.of(name, profile, grid, noise) for name, profile in profiles.items()]
    return Fit(estimates, max(estimate.height for estimate in estimates), choices, seed)


def _profile(likelihood: Callable[[Array, Array], Array], grid: PrecisionGrid) -> Profile:
    """`likelihood(own, other)` as a function of one population's log precision, with the other's at its best."""

    def profile(own: Array) -> Array:
        def with_own_fixed(other: Array) -> Array:
            return likelihood(np.broadcast_to(own.reshape(-1, 1), other.shape), other)

        return maximise(with_own_fixed, grid.places, problems=own.size).height.reshape(own.shape)

    return profile
