"""Summaries of times to an event, some of which are censored."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.kernels.arrays import Array


@dataclass(frozen=True)
class Survival:
    """A Kaplan-Meier curve: from each of `times` on, the `share` without the event, in its 95% log-log band."""

    times: Array
    share: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, times: Array, had_event: Array) -> Self:
        from scipy.stats import CensoredData, ecdf

        curve = ecdf(CensoredData.right_censored(times, ~had_event)).sf
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # it has no band at a share of 0 or 1
            band = curve.confidence_interval(method="log-log")
        low, high = (np.where(curve.probabilities == 1, 1.0, side.probabilities) for side in (band.low, band.high))
        return cls(curve.quantiles, curve.probabilities, low, high)

    def _halved_at(self, share: Array) -> float | None:
        """As R's survival has it: where the curve stays at exactly a half for a time, the middle of that."""
        at_most, below = np.flatnonzero(share <= 0.5 + 1e-12), np.flatnonzero(share < 0.5 - 1e-12)
        if not len(at_most):
            return None
        return float(self.times[at_most[0]] + self.times[below[0] if len(below) else -1]) / 2

    @property
    def median(self) -> float | None:
        """None if over half are still without the event at the end."""
        return self._halved_at(self.share)

    @property
    def median_interval(self) -> tuple[float | None, float | None]:
        """Where the band's two edges come to a half (Brookmeyer and Crowley, 1982)."""
        return self._halved_at(self.low), self._halved_at(self.high)
