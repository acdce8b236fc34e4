"""Percentile intervals for precisions, from resampling whole groups.

The method is that of Efron and Tibshirani, An Introduction to the Bootstrap (1993), chapter 13. A resample only
reweights the cells, so the equilibria are solved once, at fixed candidates, and each resample takes its likeliest.
"""

from collections.abc import Sequence

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.studies.choices import Choices
from bifmech.studies.counts import Counts
from bifmech.studies.estimates import Estimate, Interval

_RESAMPLES = 1000  # leaves 25 beyond each end of an interval
_BATCHES = 2  # of resamples, which halves the memory that their likelihoods take
_POINTS_ALONE = 500  # to a span of candidates for one precision
_POINTS_PAIRED = 50  # fewer for two, as every pair of candidates is solved
MOST_RESAMPLED = 2  # precisions; for more, the candidates would be too many or too coarse
_NEAR = 3  # times the profile interval: where resamples fall if the groups are alike
_FAR = 20  # and where they fall if the groups differ


def bootstrap(choices: Choices | Counts, estimates: Sequence[Estimate], seed: int) -> list[Interval] | None:
    """A 95% interval for each estimate; None with fewer than two groups, or with too many estimates."""
    if choices.groups is None or len(estimates) > MOST_RESAMPLED:
        return None
    labels, group_of_cell = np.unique(choices.groups, return_inverse=True)
    groups = len(labels)
    if groups == 1:
        return None
    times_drawn = np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)
    candidates = _candidates(estimates)
    likeliest = []
    for batch in np.split(times_drawn, _BATCHES):
        cell_weights = batch[:, group_of_cell].T
        likeliest.append(choices.heights(list(candidates), cell_weights).argmax(axis=0))
    resampled = candidates[:, np.concatenate(likeliest)]
    return [_interval(estimate, places) for estimate, places in zip(estimates, resampled, strict=True)]


def _candidates(estimates: Sequence[Estimate]) -> Array:
    """Log precisions (estimates, candidates): close together near each estimate, and sparse over the whole grid."""
    points = _POINTS_ALONE if len(estimates) == 1 else _POINTS_PAIRED
    axes = []
    for estimate in estimates:
        every_other = estimate.grid.places[::2]
        axes.append(np.concatenate([every_other, estimate.near(points, _NEAR), estimate.near(points, _FAR)]))
    return np.array(np.meshgrid(*axes)).reshape(len(estimates), -1)


def _interval(estimate: Estimate, resampled: Array) -> Interval:
    """From the log precision of each resample, (resamples,)."""
    low, high = np.percentile(resampled, [2.5, 97.5], method="nearest")
    return (
        float(np.exp(low)) if low > estimate.grid.as_good_as_zero else 0.0,
        float(np.exp(high)) if high < estimate.grid.as_good_as_infinite else None,
    )
