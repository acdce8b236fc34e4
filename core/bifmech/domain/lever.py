"""Something that the user can set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bifmech.domain.kinetics import Kinetics, Modes
from bifmech.kernels.arrays import Array, Numbers

_ON_TIME = 1e-6  # of an interval or an increment; forgives the rounding of numbers such as 1/3


@dataclass(frozen=True)
class Lever:
    """Something that the user can set. Times are in the domain's time unit.

    With a `half_life`, what reaches the game follows the level with that lag. With an `interval` too, the level is a
    dose given at the start of a step and after each interval, and what reaches the game is what is left of all doses.
    `kinetics` takes the place of `half_life` where one exponential is too simple.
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
        kinetics: For doses, instead of a half-life.
        cycle: For each multiple of the interval in turn, whether a dose may be given; it repeats from time 0.
        levels: The only levels above baseline that a plan may use, such as a drug's approved doses.
        max_exposure: A cap on the amount that reaches the game.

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
    kinetics: Kinetics | None = None
    cycle: tuple[bool, ...] = (True,)
    levels: tuple[float, ...] = ()
    max_exposure: float | None = None

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def dose_unit(self) -> str:
        """The unit that levels are written in. Only doses have one; other levels are bare numbers, however shown."""
        return self.unit if self.interval is not None else ""

    @property
    def lags(self) -> bool:
        """Whether what reaches the game differs from the level that is set."""
        return self.half_life is not None or self.kinetics is not None

    @property
    def is_discrete(self) -> bool:
        return bool(self.increment or self.levels)

    @cached_property
    def _kinetics(self) -> Kinetics:
        """Of a lever that lags."""
        half_life = math.inf if self.half_life is None else self.half_life
        return self.kinetics or Kinetics(elimination=math.log(2) / half_life)

    @property
    def modes(self) -> Modes:
        return self._kinetics.modes

    @property
    def longest_half_life(self) -> float:
        """Over its modes and a cohort's members; 0 if it acts at once."""
        return float(self._kinetics.half_life.max()) if self.lags else 0.0

    @cached_property
    def _peak_of_a_unit(self) -> float:
        return self._kinetics.steady_peak(self.interval or 0.0, self.cycle)

    def steady_peak(self, level: float) -> float:
        """The most that reaches the game when it is left at this level."""
        return level if self.interval is None else level * self._peak_of_a_unit

    @property
    def sustainable(self) -> float:
        """The highest level that a plan may use and that, however long it is kept, stays within `max_exposure`."""
        highest = self.high if self.max_exposure is None else min(self.high, self.max_exposure / self.steady_peak(1.0))
        if self.levels:
            return max((level for level in self.levels if level <= highest), default=self.baseline)
        if self.increment:
            return math.floor(highest / self.increment + _ON_TIME) * self.increment
        digit = 10 ** math.floor(math.log10(highest) - 2) if 0 < highest < self.high else 0
        return float(f"{math.floor(highest / digit) * digit:.12g}") if digit else highest

    def slot(self, time: Numbers) -> Numbers:
        """How many multiples of its interval come before this time."""
        slot: Numbers = np.ceil(time / (self.interval or 1.0) - _ON_TIME)
        return slot

    def due(self, start: float, end: float) -> Array:
        """The multiples of its interval in [start, end) at which its cycle allows a dose."""
        slots = np.arange(int(self.slot(start)), int(self.slot(end)))
        return np.asarray(slots[np.array(self.cycle)[slots % len(self.cycle)]])

    def applications(self, start: Numbers, end: Numbers) -> Numbers:
        """What multiplies a level to give its effort in [start, end): the number of doses, or the time."""
        return end - start if self.interval is None else self._doses_before(end) - self._doses_before(start)

    def _doses_before(self, time: Numbers) -> Numbers:
        if len(self.cycle) == 1:
            return self.slot(time)
        cycles, place = np.divmod(self.slot(time), len(self.cycle))
        so_far = np.cumsum([0, *self.cycle])
        doses: Numbers = cycles * so_far[-1] + so_far[place.astype(int)]
        return doses

    def show(self, level: float, digits: int = 4) -> str:
        """A level with its unit."""
        return f"{100 * level:.{digits}g}%" if self.unit == "%" else f"{level:.{digits}g} {self.unit}".strip()
