"""A share of members, with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from bifmech.kernels.arrays import Numbers


@dataclass(frozen=True)
class Share:
    """`count` out of `total`, with Wilson's 95% interval."""

    count: int
    total: int
    share: float | None
    interval: tuple[float, float]

    @classmethod
    def of(cls, count: Numbers, total: Numbers, z: float = 1.959964) -> "Share":
        half = z * np.sqrt(count * (total - count) / max(total, 1) + z**2 / 4)
        low, high = ((count + z**2 / 2 + sign * half) / (total + z**2) for sign in (-1, 1))
        return cls(
            int(count),
            int(total),
            float(count / total) if total else None,
            (max(float(low), 0.0), min(float(high), 1.0)),
        )

    def __str__(self) -> str:
        if self.share is None:
            return "none, as there are no such members"
        return (
            f"{self.share:.1%} ({self.count:,} of {self.total:,}; 95% interval {self.interval[0]:.1%} "
            f"to {self.interval[1]:.1%})"
        )
