"""Something that the user can set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bifmech.kernels.arrays import Numbers


@dataclass(frozen=True)
class Lever:
    """Something that the user can set. Times are in the domain's time unit.

    With a `half_life`, what reaches the game follows the level with that lag. With an `interval` too, the level is a
    dose given at the start of a step and after each interval, and what reaches the game is what is left of all doses.
    In a cohort, its numbers may be arrays, as the parameters that they come from are.

    Attributes:
        name: Its key in schedules and in `level`.
        high: The highest level allowed, its cap.
        low: The lowest.
        baseline: The level when nothing is done. Effort is counted from it.
        label: What reports call it; by default, its name.
        unit: Of its levels; "%" shows a fraction as a percentage.
        weight: Of its effort in the cost.
        half_life: Of what reaches the game; None for no lag.
        interval: The time between doses; None for a level that is held.
        increment: Levels come in whole multiples of it, such as tablets.
        max_total: A limit on its own unweighted effort.
        ceiling: No cap could reach it. It bounds the advice on what cap would do.
        dose_scales: Other units that a dose may be written in, such as "mg/kg": each with its factor to `unit`, or
            a text that says what it lacks.
        dosed_per: One of those, if in a cohort the plan's doses are to follow each member's own factor.

    >>> Lever("tax", high=0.8, unit="%").show(0.25)
    '25%'
    >>> drug = Lever("drug", high=10, unit="mg", half_life=0.5, interval=0.5, increment=2.5)
    >>> int(drug.applications(0, 3))
    6
    """

    name: str
    high: float
    low: float = 0.0
    baseline: float = 0.0
    label: str = ""
    unit: str = ""
    weight: float = 1.0
    half_life: float | None = None
    interval: float | None = None
    increment: float | None = None
    max_total: float | None = None
    ceiling: float = math.inf
    dose_scales: Mapping[str, float | str] = field(default_factory=dict, hash=False)
    dosed_per: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def dose_unit(self) -> str:
        """The unit that levels are written in. Only doses have one; other levels are bare numbers, however shown."""
        return self.unit if self.interval is not None else ""

    def applications(self, start: Numbers, end: Numbers) -> Numbers:
        """What multiplies a level to give its effort in [start, end): the multiples of its interval, or the time."""
        if self.interval is None:
            return end - start
        # The allowance forgives the rounding of times such as 1/3.
        return np.ceil(end / self.interval - 1e-6) - np.ceil(start / self.interval - 1e-6)

    def show(self, level: float, digits: int = 4) -> str:
        """A level with its unit."""
        return f"{100 * level:.{digits}g}%" if self.unit == "%" else f"{level:.{digits}g} {self.unit}".strip()
