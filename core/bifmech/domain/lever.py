"""Something that the user can set."""

import math
from dataclasses import dataclass

import numpy as np

from bifmech.theory.arrays import Numbers


@dataclass(frozen=True)
class Lever:
    """Something that the user can set. Times are in the domain's time unit.

    With a `half_life`, what reaches the game follows the level with that lag. With an `interval` too, the level is a
    dose given at each multiple of the interval, and what reaches the game is the amount left of all doses so far.
    """

    name: str
    high: Numbers
    low: Numbers = 0.0
    baseline: Numbers = 0.0
    label: str = ""
    unit: str = ""  # "%" shows a fraction as a percentage
    weight: Numbers = 1.0  # of its effort in the cost
    half_life: Numbers = None
    interval: float | None = None
    increment: float | None = None  # levels come in whole multiples of it, such as tablets
    max_total: float | None = None  # of its own unweighted effort
    ceiling: float = math.inf  # no cap could reach it; bounds the advice on what cap would do

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def dose_unit(self) -> str:
        """The unit that levels are written in. Only doses have one; other levels are bare numbers, however shown."""
        return self.unit if self.interval is not None else ""

    def applications(self, start: Numbers, end: Numbers) -> Numbers:
        """What a level is multiplied by to give its effort in [start, end): the doses there, or else the time."""
        if self.interval is None:
            return end - start
        # The allowance forgives the rounding of times such as 1/3.
        return np.ceil(end / self.interval - 1e-6) - np.ceil(start / self.interval - 1e-6)

    def dose_times(self, start: float, end: float) -> list[float]:
        """When a step from start to end gives this lever's doses; never, if it is not dosed."""
        if self.interval is None:
            return []
        first = int(self.applications(0, start))
        count = int(self.applications(start, end))
        return [float(f"{number * self.interval:.14g}") for number in range(first, first + count)]

    def show(self, level: float, digits: int = 4) -> str:
        """A level with its unit."""
        return f"{100 * level:.{digits}g}%" if self.unit == "%" else f"{level:.{digits}g} {self.unit}".strip()
