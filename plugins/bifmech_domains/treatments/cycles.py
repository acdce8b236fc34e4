"""Cycles of treatment, such as 5 days on and 2 off, or days 1, 8 and 15 of 28."""

import math
from typing import Self

from pydantic import model_validator

from bifmech import InputError, Parameters, parameter

_MOST_SLOTS = 1000  # dosing times in one cycle
_ON_TIME = 1e-9  # days


class Cycle(Parameters):
    on: float | None = parameter(
        None, "How long doses are given for, from the start of each cycle", unit="day", above=0
    )
    off: float | None = parameter(None, "How long the rest after that is", unit="day", at_least=0)
    days: tuple[int, ...] = parameter([], "Instead of those, the days with doses; the first day is 1", at_least=1)
    length: float | None = parameter(None, "The whole cycle", unit="day", above=0)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (self.on is None) == (not self.days) or (self.days and self.off is not None):
            raise InputError('must be { on = "5 day", off = "2 day" } or { days = [1, 8, 15], length = "28 day" }')
        if self.length is None and self.off is None:
            raise InputError("is missing; add how long the whole cycle is", "length")
        if self.days and max(self.days) > self.whole + _ON_TIME:
            raise InputError(
                f"has day {max(self.days)}, but the cycle is {self.whole:g} days long; change either", "days"
            )
        if len(set(self.days)) < len(self.days):
            raise InputError("has a day twice; for two doses a day, set the drug's interval", "days")
        if self.on is not None and self.off is not None and not math.isclose(self.on + self.off, self.whole):
            fault = f"is {self.whole:g} days, but on and off make {self.on + self.off:g}"
            raise InputError(f"{fault}; correct one, or leave out length", "length")
        if self.on is not None and self.on > self.whole:
            raise InputError(f"is {self.on:g} days, but the cycle is {self.whole:g} days long; change either", "on")
        return self

    @property
    def whole(self) -> float:
        return self.length or (self.on or 0.0) + (self.off or 0.0)

    def slots(self, interval: float) -> tuple[bool, ...]:
        """For each multiple of the interval within one cycle, whether it has a dose."""
        count = self.whole / interval
        if not math.isclose(count, round(count)) or count > _MOST_SLOTS:
            fault = f"is {self.whole:g} days long, which is not a whole number of intervals of {interval:g} days"
            raise InputError(f"{fault}, up to {_MOST_SLOTS:,}; change either", "cycle")
        times = [slot * interval + _ON_TIME for slot in range(round(count))]
        if missed := set(self.days) - {math.floor(time) + 1 for time in times}:
            fault = f"has day {min(missed)}, on which no dose is due at an interval of {interval:g} days"
            raise InputError(f'{fault}; set interval = "1 day"', "cycle.days")
        return tuple(time < self.on if self.on else math.floor(time) + 1 in self.days for time in times)
