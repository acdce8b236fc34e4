"""Maximum-likelihood precisions (lambda = 1 / T) of the logit equilibrium.

The model and its likelihood are those of McKelvey and Palfrey (1995, Games and Economic Behavior 10), taken over all
stable branches. The likelihood jumps wherever a branch appears, so it is searched on a grid, never by its gradient.

`choices` holds the likelihood of a table of 2x2 games, and `counts` that of any others. `precision_grid` and `maximum`
search it; `estimates` and `bootstrap` give intervals, and `goodness` tests the fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bifmech.domain.settings import FORMAT
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, sigmoid
from bifmech.studies.bootstrap import bootstrap
from bifmech.studies.choices import Choices
from bifmech.studies.counts import Counts, Games, named_games
from bifmech.studies.decisions import read_decisions
from bifmech.studies.estimates import Estimate, Interval, Profile
from bifmech.studies.goodness import Comparison, Goodness
from bifmech.studies.maximum import climb, maximise
from bifmech.studies.precision_grid import PrecisionGrid

__all__ = ["Fit", "Interval", "fit"]

_MAX_CELLS_PER_POPULATION = 1000  # each point of such a profile is a search of its own, over every cell
_MOST_TEMPERATURES = 4  # each more makes the search several times as long
_CLIMB_FROM_EVERY = 6  # of the grid's places, or precisions e times apart; fewer for each further population
_NOISE_PER_CHOICE = 1e-11  # in the log-likelihood: above its rounding, and far below any evidence


@dataclass(frozen=True)
class Fit:
    """What `fit` found.

    Attributes:
        estimates: One `Estimate` for all populations, or one for each, in the game's order.
        log_likelihood: At the maximum, without binomial coefficients.
        choices: The data.
        seed: Of the bootstrap, and of a simulated test of fit.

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
        >>> round(found.goodness.deviance, 1), found.goodness.degrees_of_freedom
        (4.6, 1)
    """

    estimates: list[Estimate]
    log_likelihood: float
    choices: Choices | Counts = field(repr=False)
    seed: int = 0

    @property
    def precision(self) -> float | None:
        """Lambda, of a common fit; None if it is unbounded or not identified, or if each population has its own."""
        return self.estimates[0].precision if len(self.estimates) == 1 else None

    @cached_property
    def bootstrap(self) -> list[Interval] | None:
        """Each estimate's 95% percentile interval from resampling whole groups; None with fewer than two groups.

        There is none either for more than two estimates.
        """
        return bootstrap(self.choices, self.estimates, self.seed)

    @cached_property
    def _places(self) -> list[float]:
        """The log precisions of one maximum. Where several tie, the estimates may each come from another."""
        highest = int(np.argmax([estimate.height for estimate in self.estimates]))
        lead = self.estimates[highest]
        if len(self.estimates) == 1:
            return [lead.place]
        others, _ = _best_of_others(self.choices, highest, lead.grid, np.array([lead.place]))
        return [float(place) for place in np.insert(others[:, 0], highest, lead.place)]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """For each game, group and population: its `actions`, `counts`, and `observed` and `expected` shares."""
        return self.choices.compared(self._places)

    @cached_property
    def goodness(self) -> Goodness:
        """The test of the fit: `fits`, `deviance`, `degrees_of_freedom`, `p_value` and `dispersion`."""
        fitted = sum(estimate.status != "not identified" for estimate in self.estimates)
        return Goodness.of(self.comparisons, fitted, self.seed)

    @cached_property
    def widened(self) -> list[Interval] | None:
        """Each estimate's 95% interval, widened for overdispersion; None if the model fits."""
        if self.goodness.fits:
            return None
        return [estimate.within(self.goodness.widened_drop) for estimate in self.estimates]

    def fitted_shares(self) -> Array:
        """Of `Choices`: each cell's (x, y), (2, cells), on the branch that fits it best."""
        if not isinstance(self.choices, Choices):
            raise InputError("fitted_shares is for a table of 2x2 games; use comparisons")
        return np.asarray(sigmoid(self.choices.fitted_logits(self._places)))

    def to_dict(self) -> dict[str, Any]:
        """The estimates and their intervals as plain JSON data, as `bifmech fit --json` prints them."""
        resampled: Sequence[Interval | None] = self.bootstrap or [None] * len(self.estimates)
        widened: Sequence[Interval | None] = self.widened or [None] * len(self.estimates)
        estimates = [
            {
                "population": estimate.name,
                "status": estimate.status,
                "lambda": estimate.precision,
                "temperature": estimate.temperature,
                "interval": estimate.interval,
                "widened_interval": wide,
                "bootstrap": interval,
            }
            for estimate, wide, interval in zip(self.estimates, widened, resampled, strict=True)
        ]
        common = {"lambda": self.precision, "status": self.estimates[0].status} if len(estimates) == 1 else {}
        shares = [
            {
                "game": one.game,
                "group": one.group or None,
                "population": one.population,
                "actions": list(one.actions),
                "counts": one.counts.tolist(),
                "observed": one.observed.tolist(),
                "expected": one.expected.tolist(),
                "stable": one.stable,
            }
            for one in self.comparisons
        ]
        return {
            "format": FORMAT,
            **common,
            "log_likelihood": self.log_likelihood,
            "estimates": estimates,
            "goodness_of_fit": asdict(self.goodness),
            "equilibria": self.choices.searches,
            "shares": shares,
            "unread_columns": list(self.choices.unread),
        }

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each estimate."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["estimates"])

    def _repr_html_(self) -> str:
        warning = "" if self.goodness.fits else "<p>The model does not fit these choices; use widened_interval.</p>"
        return warning + str(self.to_frame().to_html(index=False))


def fit(
    data: str | Path | Choices | Sequence[Any] | Array | Mapping[str, Any],
    *,
    game: Games | None = None,
    columns: Mapping[str, str] | None = None,
    per_population: bool = False,
    group: str | None = None,
    seed: int = 0,
    ignore: Sequence[str] = (),
) -> Fit:
    """Estimate the precision lambda = 1 / T from observed choices, by maximum likelihood.

    Args:
        data: Without `game`, a CSV or xlsx file of 2x2 games (see `Choices.read`), or `Choices`. With it, a file with
            one row a decision; or a list of counts by action for each population; or a dict of those by game.
        game: A game or its file. For several, a list of files, or a dict by the names that the data use.
        columns: The file's own heading for `action`, `population`, `count`, `game` or `group`, or for any column
            of a table of 2x2 games.
        per_population: Whether each population gets a precision of its own.
        group: The file's column that names each row's group, for the bootstrap.
        seed: Of the bootstrap, and of a simulated test of fit.
        ignore: Columns of the file to skip.

    Returns:
        A `Fit`. Its intervals are computed when first asked for.

    Example:
        >>> from bifmech import Game
        >>> ochs = Game([[1.1140, 0], [0, 0.2785]], [[0, 1.1141], [1.1141, 0]])
        >>> round(fit(Choices.of(ochs, 1000, 527, 366)).precision, 3)
        1.846
        >>> from bifmech import PopulationGame
        >>> market = PopulationGame.from_tables([[10, 5, -4], [4, 7, 2], [0, 2, 6]])
        >>> fit([172, 24, 4], game=market).goodness.fits
        True
    """
    if seed < 0:
        raise InputError("must be zero or more", "seed")
    choices = _choices(data, game, columns or {}, group, ignore)
    grid = choices.grid()
    populations = choices.populations
    profiles: dict[str, Profile]
    if per_population and len(populations) > 1:
        cells = len(choices.total if isinstance(choices, Choices) else choices.groups)
        check_size(cells, "games times groups in a fit for each population", _MAX_CELLS_PER_POPULATION)
        if len(populations) > _MOST_TEMPERATURES:
            fix = "fit one for all, or give populations the same names in every game"
            message = f"fits at most {_MOST_TEMPERATURES} temperatures, and there are {len(populations)} populations"
            raise InputError(f"{message}; {fix}", "per_population")
        profiles = {name: _profile(choices, own, grid) for own, name in enumerate(populations)}
    else:
        name = {1: populations[0], 2: "both"}.get(len(populations), "all")
        profiles = {name: lambda common: choices.heights([common.ravel()]).reshape(common.shape)}
    noise = _NOISE_PER_CHOICE * choices.size
    estimates = [Estimate.of(name, profile, grid, noise) for name, profile in profiles.items()]
    return Fit(estimates, max(estimate.height for estimate in estimates), choices, seed)


def _choices(
    data: Any, game: Games | None, columns: Mapping[str, str], group: str | None, ignore: Sequence[str]
) -> Choices | Counts:
    if isinstance(data, str | Path):
        if group and columns.get("group", group) != group:
            raise InputError(f"is '{group}', but the columns give '{columns['group']}' as the group; keep one", "group")
        if game is None:
            return Choices.read(data, group, ignore, columns)
        return read_decisions(Path(data), named_games(game), {**columns, **({"group": group} if group else {})}, ignore)
    if game is None:
        if not isinstance(data, Choices):
            raise InputError("is missing; counts need the game that was played", "game")
        return data
    if columns or group:
        raise InputError("columns and group name a file's headings, but the data are counts; leave them out")
    return Counts.of(named_games(game), data)


def _profile(choices: Choices | Counts, population: int, grid: PrecisionGrid) -> Profile:
    """The likelihood as a function of one population's log precision, with the others' at their best."""

    def profile(own: Array) -> Array:
        _, heights = _best_of_others(choices, population, grid, own.ravel())
        return heights.reshape(own.shape)

    return profile


def _best_of_others(choices: Choices | Counts, population: int, grid: PrecisionGrid, own: Array) -> tuple[Array, Array]:
    """For each of one population's log precisions (n,): the others' best (others, n), and the height there (n,)."""
    others = len(choices.populations) - 1

    def with_own_fixed(rest: Array, problems: Array) -> Array:
        """At the others' log precisions (others, k, m), and these k of its own."""
        places = [other.ravel() for other in rest]
        places.insert(population, own[problems].repeat(rest.shape[-1]))
        return choices.heights(places).reshape(rest.shape[1:])

    if others == 1 and set(choices.searches.values()) == {"complete"}:  # cheap enough for a global search
        every = np.arange(len(own))
        found = maximise(lambda other: with_own_fixed(other[None], every), grid.places, len(own))
        return found.place[None], found.height
    starts = np.append(grid.places[: -1 : _CLIMB_FROM_EVERY * others], grid.places[-1])
    return climb(with_own_fixed, starts, others, len(own))
