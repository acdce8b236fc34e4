"""A comparison of one reading with one number, as rules and events write it. It is data, and never run as code."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bifmech.domain.units import convert
from bifmech.errors import InputError
from bifmech.files.numbers import split_number
from bifmech.kernels.arrays import Array
from bifmech.simulation.gauges import Gauge
from bifmech.simulation.model import Model

_LONGEST = 300  # letters
_FORM = re.compile(r"(?P<name>[^<>=]+?)\s*(?P<sign>[<>]=?|\babove\b|\bbelow\b)\s*(?P<level>[^<>=]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Condition:
    """That a reading is `above` a level, or else below it. An `inclusive` one holds at the level too."""

    gauge: Gauge
    above: bool
    level: float
    inclusive: bool = False

    def opposite(self) -> "Condition":
        return replace(self, above=not self.above, inclusive=not self.inclusive)

    def room(self, readings: Array) -> Array:
        """How far readings are from meeting it, as a share of its level; below zero where they do."""
        room = self.level - readings if self.above else readings - self.level
        return np.asarray(room / (abs(self.level) or 1.0))

    def written(self) -> str:
        """As a scenario has it."""
        sign = (">" if self.above else "<") + ("=" if self.inclusive else "")
        return f"{self.gauge.name} {sign} {self.gauge.written(self.level)}"

    def __str__(self) -> str:
        strictly, or_equal = ("above", "at least") if self.above else ("below", "at most")
        return f"{self.gauge.title} is {or_equal if self.inclusive else strictly} {self.gauge.show(self.level)}"


def read_condition(text: Any, model: Model) -> Condition:
    """Such as "electric > 35 %"."""
    parts = _FORM.fullmatch(text.strip()) if isinstance(text, str) and len(text) < _LONGEST else None
    if parts is None:
        example = next(iter(model.shape.rows_by_name))
        raise InputError(f'must compare one name with one number, as in "{example} > 35 %"; got {text!r:.60}')
    level = convert(parts["level"])
    gauge = Gauge.named(parts["name"], model, in_percent=bool(split_number(parts["level"])[1]))
    if gauge.is_share and not 0 <= level <= 1:
        raise InputError(f'compares a share with {level:g}; write one from 0 to 1, or a percentage such as "35 %"')
    sign = parts["sign"].lower()
    return Condition(gauge, above=sign in (">", ">=", "above"), level=float(level), inclusive=sign.endswith("="))
