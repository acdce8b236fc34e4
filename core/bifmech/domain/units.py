"""Units are converted here, once; everything further in sees floats."""

import math
import re
from functools import cache, lru_cache
from typing import Any

from bifmech.errors import InputError
from bifmech.files.numbers import parse_number, split_number

# Names, with one-digit powers, multiplied or divided: pint would otherwise evaluate any arithmetic it is given.
_NAME = r"(?:[^\W\d]+|%)(?:(?:\^|\*\*)-?\d|\d)?"
_UNIT = re.compile(rf"(?:1?\s*/\s*|per\s+)?{_NAME}(?:(?:\s*[*/]\s*|\s+){_NAME}){{0,6}}")


class Converted(float):
    """A number that is already in the unit that its field declares."""


@cache
def _registry() -> Any:
    import pint

    try:
        return pint.UnitRegistry(cache_folder=":auto:")  # ten times faster than parsing the definitions
    except Exception:  # the cache cannot be written, or another process is halfway through writing it
        return pint.UnitRegistry()


@lru_cache(maxsize=256)
def _unit(text: str) -> Any:
    import pint

    if not text or (len(text) < 80 and _UNIT.fullmatch(text)):
        spelt = re.sub(r"^(/|per\s)", "1/", re.sub(r"(?<=[a-zA-Z])(\d)", r"^\1", text))
        # Lower case is safe only for whole words: mM and mm are different units.
        spelt = re.sub(r"[A-Za-z]{4,}|\bDay\b|\bDAY\b", lambda word: word[0].lower(), spelt)
        try:
            return _registry().parse_units(spelt)
        except (pint.PintError, ValueError, TypeError):
            pass
    raise InputError(f"'{text:.60}' is not a unit that bifmech knows")


@lru_cache(maxsize=256)
def factor(written: str, unit: str) -> float | None:
    """How many `unit` make one `written`, or None if they measure different things."""
    if written.replace(" ", "").lstrip("1") == unit.replace(" ", "").lstrip("1"):
        return 1.0
    source, target = _unit(written), _unit(unit)
    return float((1.0 * source).m_as(target)) if source.is_compatible_with(target) else None


@lru_cache(maxsize=1024)
def _parse(text: str, decimal: str) -> tuple[float, str]:
    number, unit = split_number(text)
    if not number:
        raise InputError(f"'{text:.60}' does not start with a number" if unit else "is empty; fill in a number")
    if unit == "%" or unit.startswith(("%/", "% ")):
        return parse_number(f"{number}%", decimal), unit[1:].strip()
    return parse_number(number, decimal), unit


def is_in(value: object, unit: str) -> bool:
    """Whether the value is a text such as "2 mg/kg" whose unit measures the same thing as `unit`."""
    return isinstance(value, str) and factor(_parse(value, "")[1], unit) is not None


def convert(value: object, unit: str = "", decimal: str = "") -> Converted:
    """A number, a text such as "12 hour" or "80 %", or a pint quantity, as a float in `unit`."""
    if isinstance(value, Converted):
        return value
    if isinstance(value, str):
        number, written = _parse(value, decimal)
    elif hasattr(value, "magnitude") and hasattr(value, "units"):
        number, written = float(value.magnitude), f"{value.units:D}"
    elif hasattr(value, "__float__") and not isinstance(value, bool):
        number, written = float(value) if abs(value) < 1e308 else math.nan, ""  # type: ignore[arg-type]
    else:
        raise InputError(
            f"must be a number{f' with a unit, such as {spell(1, unit)}' if unit else ''}; got {value!r:.60}"
        )
    if not math.isfinite(number):
        raise InputError(f"must be a finite number; got {value!s:.60}")
    if unit and not written:
        raise InputError(f"needs a unit; write {spell(number, unit)}")
    try:
        scale = factor(written, unit)
    except InputError as error:
        raise InputError(f"{error.message}; write it like {spell(number, unit)}") from None
    if scale is None:
        needed = f"a unit like {unit}" if unit else "no unit"
        raise InputError(f"'{value}' has the wrong unit: it needs {needed}; write it like {spell(number, unit)}")
    # Fifteen digits drop the rounding of the conversion, so equal amounts in other units come out equal.
    return Converted(number if scale == 1 else f"{number * scale:.15g}")


def spell(number: float, unit: str) -> str:
    """The number as a scenario file would have it."""
    return f'"{number:g} {unit.replace("1/", "/ ")}"' if unit else f"{number:g}"
