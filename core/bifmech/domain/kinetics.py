"""How doses become an amount in the body. Linear kinetics are sums of exponentials, so they need no integration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bifmech.kernels.arrays import Array, Numbers, rows

_APART = 1e-5  # of themselves, equal rates are moved both ways; that errs by about 1e-10, as does the rounding then
_PEAK_TIMES = np.geomspace(1e-5, 1, 1500)  # of the time to the next dose
_PEAK_ALLOWANCE = 1 + 1e-5  # more than the peak can rise between two of those


class Modes(NamedTuple):
    """A unit given at once leaves `sum(weights * exp(-rates * t))` acting. Both are (modes, 1 or n)."""

    weights: Array
    rates: Array


@dataclass(frozen=True)
class Kinetics:
    """One or two compartments, for a `Lever`. What reaches the game is the amount in the central one.

    Rates are per unit of the domain's time. See Gibaldi and Perrier, Pharmacokinetics, chapters 1 and 2.

    Attributes:
        elimination: From the central compartment: its clearance over its volume.
        absorption: First-order, as from the gut; None for a dose that arrives directly.
        bioavailability: The share of a dose that arrives.
        to_peripheral: The exchange over the central volume; None for one compartment.
        from_peripheral: The exchange over the peripheral volume.
        infusion: The time over which each dose is given, at most the lever's interval; None for at once.

    >>> oral = Kinetics(elimination=0.1, absorption=0.1)
    >>> oral.after_dose([0, 10]).round(4).tolist()
    [0.0, 0.3679]
    """

    elimination: float
    absorption: float | None = None
    bioavailability: float = 1.0
    to_peripheral: float | None = None
    from_peripheral: float | None = None
    infusion: float | None = None

    def _rates(self) -> list[Numbers]:
        """Of the compartments' own modes, and then of absorption."""
        rates: list[Numbers] = [self.elimination]
        if self.to_peripheral is not None and self.from_peripheral is not None:
            total = self.elimination + self.to_peripheral + self.from_peripheral
            product = self.elimination * self.from_peripheral
            fast = (total + np.sqrt(total**2 - 4 * product)) / 2
            rates = [fast, product / fast]
        if self.absorption is None:
            return rates
        gut: Numbers = self.absorption
        for place, rate in enumerate(rates):
            rates[place], gut = _apart(rate, gut)
        return [*rates, gut]

    @cached_property
    def modes(self) -> Modes:
        """By partial fractions of the Laplace transform."""
        rates = self._rates()
        arriving = self.bioavailability * (1.0 if self.absorption is None else self.absorption)
        weights = []
        for place, rate in enumerate(rates):
            returning = 1.0 if self.from_peripheral is None else self.from_peripheral - rate
            others = math.prod(other - rate for other in (*rates[:place], *rates[place + 1 :]))
            weights.append(arriving * returning / others)
        both = rows(*weights, *rates)
        return Modes(*both.reshape(2, len(rates), -1))

    @property
    def half_life(self) -> Array:
        """That of the slowest mode, for each member."""
        return np.asarray(np.log(2) / self.modes.rates.min(axis=0))

    def _each_mode(self, times: Array) -> Array:
        """What a unit dose leaves in each mode (modes, times), of the first member."""
        weights, rates = (part[:, :1] for part in self.modes)
        if self.infusion is None:
            return np.asarray(weights * np.exp(-rates * times))
        given_for = np.minimum(times, self.infusion)
        built_up = weights * -np.expm1(-rates * given_for) / (rates * self.infusion)
        return np.asarray(built_up * np.exp(-rates * (times - given_for)))

    def after_dose(self, times: ArrayLike) -> Array:
        """The amount in the central compartment at these times after a dose of 1."""
        return np.asarray(np.maximum(self._each_mode(np.atleast_1d(times)).sum(axis=0), 0))

    def steady_peak(self, interval: float, cycle: Sequence[bool] = (True,)) -> float:
        """The most that doses of 1 ever come to, at this interval and where a repeating cycle allows them.

        After a dose by mouth the peak has no closed form, and the result is just over it.
        """
        rates = self.modes.rates[:, :1]
        slots = np.flatnonzero(cycle)
        # What is in each mode (modes, doses) just before each dose: a geometric series over all earlier cycles.
        since = (slots[:, None] - slots - 1) % len(cycle) * interval
        from_each = self._each_mode(np.array([interval]))[:, :, None] * np.exp(-rates[:, :, None] * since)
        before = from_each.sum(axis=2) / -np.expm1(-rates * interval * len(cycle))
        gaps = np.diff(slots, append=slots[0] + len(cycle)) * interval
        times = np.concatenate([[0.0, self.infusion or 0.0], gaps.max() * _PEAK_TIMES])
        amounts = self._each_mode(times).sum(axis=0) + before.T @ np.exp(-rates * times)
        peak = float(amounts.max())
        return peak if self.absorption is None else peak * _PEAK_ALLOWANCE


def _apart(first: Numbers, second: Numbers) -> tuple[Numbers, Numbers]:
    """Two rates that are too close to divide by their difference, moved evenly to either side of their mean."""
    mean = (first + second) / 2
    too_close = np.abs(first - second) < 2 * _APART * mean
    return np.where(too_close, mean * (1 - _APART), first), np.where(too_close, mean * (1 + _APART), second)
