"""A share of members, or a mean over them, with its uncertainty."""

import math
from dataclasses import dataclass
from typing import SupportsInt

import numpy as np
from numpy.typing import ArrayLike

_Z = 1.959964  # the 97.5% point of the normal distribution
_ONE_SIDED_Z = 1.644854  # its 95% point


def enough_for(share: float, total: int) -> int:
    """How many of a sample must succeed to show that share with 95% confidence, by the score test; at most all."""
    return min(math.ceil(share * total + _ONE_SIDED_Z * math.sqrt(share * (1 - share) * total)), total)


@dataclass(frozen=True)
class Share:
    """A share of members.

    Attributes:
        count: How many members it counts.
        total: Out of how many.
        share: Their ratio; None if there are no members.
        interval: The 95% score interval (Wilson 1927, Journal of the American Statistical Association 22).

    Example:
        >>> print(Share.of(8, 10))
        80.0% (8 of 10; 95% interval 49.0% to 94.3%)
    """

    count: int
    total: int
    share: float | None
    interval: tuple[float, float]

    @classmethod
    def of(cls, count: SupportsInt, total: SupportsInt) -> "Share":
        """`count` out of `total`."""
        hits = int(count)
        members = int(total)
        variance = hits * (members - hits) / max(members, 1)
        centre = hits + _Z**2 / 2
        half_width = _Z * math.sqrt(variance + _Z**2 / 4)
        low = (centre - half_width) / (members + _Z**2)
        high = (centre + half_width) / (members + _Z**2)
        return cls(hits, members, hits / members if members else None, (max(low, 0.0), min(high, 1.0)))

    def __str__(self) -> str:
        if self.share is None:
            return "none, as there are no such members"
        return (
            f"{self.share:.1%} ({self.count:,} of {self.total:,}; 95% interval {self.interval[0]:.1%} "
            f"to {self.interval[1]:.1%})"
        )


@dataclass(frozen=True)
class Mean:
    """A mean over members, with Student's 95% interval; one member gives none."""

    value: float
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, sample: ArrayLike) -> "Mean":
        from scipy.special import stdtrit

        values = np.asarray(sample, dtype=float)
        if len(values) < 2:
            return cls(float(values.sum()), None)
        mean = float(values.mean())
        half_width = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
        return cls(mean, (mean - half_width, mean + half_width))
