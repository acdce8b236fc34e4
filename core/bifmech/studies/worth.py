"""What one schedule is worth across a cohort."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Worth:
    """Over the members that did not fail.

    Attributes:
        net_present_value: The mean.
        middle_90: The 5th and the 95th percentile of the net present value.
        money: The mean sum paid out or raised.
        pays_back: The share of members for which the schedule pays back.
        payback: The median time that takes, among those.
        losers: For each party that ever loses, the share of members in which it does.
    """

    net_present_value: float
    middle_90: tuple[float, float]
    money: float | None
    pays_back: float
    payback: float | None
    losers: dict[str, float]

    @classmethod
    def of(cls, frame: Any) -> "Worth | None":
        """From a cohort's DataFrame; None if it has no appraisals."""
        if "net_present_value" not in frame:
            return None
        frame = frame[frame["net_present_value"].notna()]
        low, high = frame["net_present_value"].quantile([0.05, 0.95])
        paybacks = frame["payback"].dropna()
        losers: dict[str, float] = {}
        for names, share in frame["losers"].value_counts(normalize=True).items():
            for name in filter(None, names.split("; ")):
                losers[name] = min(losers.get(name, 0.0) + share, 1.0)
        return cls(
            net_present_value=float(frame["net_present_value"].mean()),
            middle_90=(low, high),
            money=float(frame["money"].mean()) if frame["money"].notna().any() else None,
            pays_back=len(paybacks) / len(frame),
            payback=float(paybacks.median()) if len(paybacks) else None,
            losers=losers,
        )
