"""The parameter sets that fit, drawn by emcee, and the intervals that they give.

Every value within the bounds is as likely beforehand, in logarithms where the bounds are wide. With the size of the
noise unknown, the density is Student's in a set's *excess*: its deviance less the least, over the widening for streaks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtri, stdtrit

from bifmech.kernels.arrays import Array
from bifmech.studies.calibration.misfit import Misfit
from bifmech.studies.calibration.search import Best

LEVEL = 0.95  # of intervals and bands
_WALKERS = 200  # at least; a batch of half as many costs little more than one run
_WALKERS_A_DIMENSION = 5
_MOST_STEPS = 200  # of which the first half are dropped
_FEWEST_STEPS = 30  # for large fits, which are so nearly normal that the walkers start where they belong
_BUDGET = 4_000_000  # states to compute: some seconds
_COST_ALONE = 20  # times as much where members are dealt with one by one, as far as the budget goes
_THINNING = 3  # steps between the sets that are kept
_LEAST_FREEDOM = 3.0  # that streaks leave; with less, Student's distribution has no variance
_LEAST_CAP = 2.0  # on the widening, which is otherwise held to what leaves that much freedom
_CLEARLY = 1.645  # standard errors: independent errors pass it one time in twenty
_MOST_CORRELATION = 0.95
_PLAUSIBLE = 0.999  # walkers start within the region of this confidence
_HALVINGS = 12
_WIDER = 10.0  # times the ranges; a spread that then grows by half as much is set by them
_BOX_CURVATURE = 12.0  # one over the variance of a uniform draw from 0 to 1


def streakiness(misfit: Misfit, point: Array) -> float:
    """The correlation of each residual with the next of its series; 0 unless it is clearly above that."""
    residuals = misfit.residuals(point[None])[0]
    quantity = np.concatenate([np.full(len(points.rows), place) for place, points in enumerate(misfit.points)])
    exact = ~np.concatenate([points.censored for points in misfit.points])
    follows = (np.diff(misfit.owners) == 0) & (np.diff(quantity) == 0) & exact[1:] & exact[:-1]
    earlier, later = residuals[:-1][follows], residuals[1:][follows]
    size = np.sqrt((earlier @ earlier) * (later @ later))
    if not size:
        return 0.0
    found = float(earlier @ later / size)
    # A fit takes up the slowest part of the noise, which leaves its residuals less correlated than the errors were.
    corrected = found + (misfit.dimensions * (1 + found) + 2 * found) / len(residuals)
    return min(corrected, _MOST_CORRELATION) if found > 0 and corrected > _CLEARLY / np.sqrt(len(earlier)) else 0.0


class Posterior:
    """`widening` is the factor on variances for errors with this lag-one `correlation`."""

    def __init__(self, best: Best) -> None:
        self.best = best
        self.misfit = best.misfit
        self.least = float(self.misfit.deviance(best.point[None])[0])
        self.correlation = streakiness(self.misfit, best.point)
        most = max(self.misfit.spare / _LEAST_FREEDOM, _LEAST_CAP)
        self.widening = min((1 + self.correlation) / (1 - self.correlation), most)
        self.freedom = max(self.misfit.spare / self.widening, min(self.misfit.spare, _LEAST_FREEDOM))

    def excess(self, sets: Array) -> Array:
        """Infinite outside the bounds."""
        excess = np.full(len(sets), np.inf)
        within = ((sets >= 0) & (sets <= 1)).all(axis=1)
        if within.any():
            excess[within] = (self.misfit.deviance(sets[within]) - self.least) / self.widening
        return excess

    def log_density(self, excess: Array) -> Array:
        return np.asarray(-(self.freedom + self.misfit.dimensions) / 2 * np.log1p(excess.clip(0) / self.freedom))

    @cached_property
    def curvature(self) -> Array:
        """Of half the excess, at the best point."""
        jacobian = self.misfit.linearised(self.best.point[None])[1][0]
        return np.asarray(jacobian.T @ jacobian / self.widening)

    def set_by_bounds(self, held: Array) -> Array:
        """The entries whose spread would grow with the ranges, as others can make up for them; `held` stay put."""
        curvatures, axes = np.linalg.eigh(self.curvature[np.ix_(~held, ~held)])
        variances = axes**2 @ (1 / (curvatures.clip(0) + _BOX_CURVATURE))
        in_wider = axes**2 @ (1 / (curvatures.clip(0) + _BOX_CURVATURE / _WIDER**2))
        found = np.zeros(len(held), dtype=bool)
        found[~held] = in_wider > variances * (_WIDER / 2) ** 2
        return found

    def first_walkers(self, count: int, generator: np.random.Generator) -> Array:
        """Draws from the normal approximation about each good end of the search, pulled in until they fit."""
        dimensions = self.misfit.dimensions
        plausible = dimensions * fdtri(dimensions, self.freedom, _PLAUSIBLE)
        ends = np.vstack([self.best.point, self.best.others])
        weights = np.exp(self.log_density(self.excess(ends)))
        centres = generator.choice(ends, count, p=weights / weights.sum())
        curvatures, axes = np.linalg.eigh(self.curvature)
        offsets = generator.standard_normal((count, dimensions)) / np.sqrt(curvatures.clip(0) + _BOX_CURVATURE) @ axes.T
        offsets *= np.sqrt(self.freedom / generator.chisquare(self.freedom, (count, 1)))
        walkers = centres.copy()
        waiting = np.arange(count)
        for halvings in range(_HALVINGS):
            tried = centres[waiting] + offsets[waiting] / 2**halvings
            tried = np.abs(1 - np.abs(1 - tried))  # reflected at the bounds
            fits = self.excess(tried) < plausible
            walkers[waiting[fits]] = tried[fits]
            waiting = waiting[~fits]
        return walkers


@dataclass(frozen=True)
class Sample:
    """`sets` (n, dimensions) are in random order. `near` are all sets seen within a profile likelihood's interval."""

    sets: Array
    near: Array
    best: Array

    def intervals(self, of_sets: Array, of_near: Array) -> Array:
        """(2, ...) for a quantity at `sets` and at `near`: the central share of the first, stretched over the second.

        Quantiles alone would leave out a bound that the truth sits on, and a narrow peak beside a broad plain.
        """
        low, high = np.quantile(of_sets, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
        return np.array([np.minimum(low, of_near.min(axis=0)), np.maximum(high, of_near.max(axis=0))])


def sample(posterior: Posterior, generator: np.random.Generator) -> Sample:
    import emcee  # it loads scipy.stats, which takes half a second

    misfit = posterior.misfit
    count = max(_WALKERS, _WALKERS_A_DIMENSION * misfit.dimensions)
    cost = count * misfit.simulator.table.knots.size * (_COST_ALONE if misfit.simulator.is_slow else 1)
    steps = int(np.clip(_BUDGET // cost, _FEWEST_STEPS, _MOST_STEPS))
    threshold = stdtrit(posterior.freedom, (1 + LEVEL) / 2) ** 2
    seen = [(posterior.best.point[None], np.zeros(1))]

    def log_density(sets: Array) -> Array:
        excess = posterior.excess(sets)
        seen.append((sets[excess < threshold], excess[excess < threshold]))
        return posterior.log_density(excess)

    log_density(posterior.best.others)
    # Differential evolution, with short steps too, which follow curved ridges.
    moves = [(emcee.moves.DEMove(), 0.4), (emcee.moves.DEMove(gamma0=0.15), 0.3), (emcee.moves.StretchMove(), 0.3)]
    sampler = emcee.EnsembleSampler(count, misfit.dimensions, log_density, moves=moves, vectorize=True)
    sampler.log_prob_fn = log_density  # emcee's wrapper of it prints every set and a traceback on Ctrl-C
    seeded = np.random.RandomState(generator.integers(2**32)).get_state()
    start = emcee.State(posterior.first_walkers(count, generator), random_state=seeded)
    sampler.run_mcmc(start, steps, skip_initial_state_check=True)
    sets = sampler.get_chain(discard=steps // 2, thin=_THINNING, flat=True)
    near, excess = map(np.concatenate, zip(*seen, strict=True))
    return Sample(generator.permutation(sets), near, near[excess.argmin()])
