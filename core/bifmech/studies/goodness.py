"""How far choices lie from the fitted equilibria.

The test is the deviance against the saturated model, and the wider interval is that of quasi-likelihood (McCullagh and
Nelder, Generalized Linear Models, 1989, sections 4.4 and 4.5).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array

_LEVEL = 0.05  # of the test, to match the 95% intervals
_FEWEST_EXPECTED = 5  # of any count, for the deviance to follow chi-squared: the usual rule
_DRAWS = 1999  # that stand in for chi-squared otherwise; they give a p of 0.05 to within 0.01


@dataclass(frozen=True)
class Comparison:
    """One population's choices in one game and group, beside its fitted log shares. Both are (actions,).

    `stable` is that of the fitted equilibrium.
    """

    game: str
    group: str
    population: str
    actions: Sequence[str]
    counts: Array
    log_shares: Array
    stable: bool = True

    @property
    def observed(self) -> Array:
        return np.asarray(self.counts / self.counts.sum())

    @property
    def expected(self) -> Array:
        return np.asarray(np.exp(self.log_shares))


def pooled(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """One for each game and population, with its groups added up. Games named by numbers come in their order."""
    alike: dict[tuple[str, str], list[Comparison]] = {}
    for one in sorted(comparisons, key=lambda one: float(one.game) if one.game.isdecimal() else np.inf):
        alike.setdefault((one.game, one.population), []).append(one)
    sums = []
    for groups in alike.values():
        counts = np.sum([one.counts for one in groups], axis=0)
        expected = np.sum([one.counts.sum() * one.expected for one in groups], axis=0) / counts.sum()
        with np.errstate(divide="ignore"):
            sums.append(replace(groups[0], group="", counts=counts, log_shares=np.log(expected)))
    return sums


@dataclass(frozen=True)
class Goodness:
    """The test of a fit against a model that gives every game, group and population shares of its own.

    Attributes:
        deviance: Twice the log-likelihood that the fit falls short of that model by.
        degrees_of_freedom: The free shares observed, less the temperatures fitted.
        p_value: How often choices drawn from the fit would have a larger deviance.
        simulated: Whether `p_value` is from draws, because some expected count is too small for chi-squared.
        dispersion: The deviance over what chance gives on average.
        fits: False if `p_value` is below 0.05.
    """

    deviance: float
    degrees_of_freedom: int
    p_value: float
    simulated: bool
    dispersion: float
    fits: bool

    @classmethod
    def of(cls, comparisons: Sequence[Comparison], temperatures: int, seed: int) -> Self:
        from scipy.special import chdtrc

        deviance = max(0.0, sum(float(_deviance(one.counts, one.log_shares)) for one in comparisons))
        free_shares = sum(len(one.counts) - 1 for one in comparisons)
        freedom = max(free_shares - temperatures, 0)
        # With none left over, choices can still lie where no temperature reaches. One degree errs towards the model.
        tested = max(freedom, 1)
        simulated = any(one.counts.sum() * one.expected.min() < _FEWEST_EXPECTED for one in comparisons)
        p_value = float(chdtrc(tested, deviance))
        by_chance = float(tested)
        if simulated:
            # The draws are not fitted again, so their deviances are a little large, which errs towards the model.
            drawn = _drawn_deviances(comparisons, seed)
            as_large = (drawn >= deviance) | np.isclose(drawn, deviance)
            p_value = float(1 + as_large.sum()) / (1 + _DRAWS)
            by_chance = float(drawn.mean()) * tested / max(free_shares, 1) or by_chance
        return cls(deviance, freedom, p_value, simulated, deviance / by_chance, p_value >= _LEVEL)

    @property
    def widened_drop(self) -> float:
        """How far the log-likelihood may fall within a 95% interval, given that the dispersion is only estimated."""
        from scipy.special import fdtri

        return max(self.dispersion, 1.0) * float(fdtri(1, max(self.degrees_of_freedom, 1), 1 - _LEVEL)) / 2


def _deviance(counts: Array, log_shares: Array) -> Array:
    """Of counts (..., actions)."""
    observed = counts / counts.sum(axis=-1, keepdims=True)
    log_observed = np.log(np.where(counts > 0, observed, 1.0))
    return np.asarray(2 * (counts * (log_observed - log_shares)).sum(axis=-1))


def _drawn_deviances(comparisons: Sequence[Comparison], seed: int) -> Array:
    generator = np.random.default_rng(seed)
    deviances = np.zeros(_DRAWS)
    for one in comparisons:
        size = max(1, round(one.counts.sum()))
        deviances += _deviance(generator.multinomial(size, one.expected / one.expected.sum(), _DRAWS), one.log_shares)
    return deviances
