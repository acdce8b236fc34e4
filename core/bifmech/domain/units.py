"""Units are converted here, once; everything further in sees floats."""

import math
import shutil
from collections import Counter
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from bifmech.domain.unit_names import DOUBTS, Term, listed_name, split_unit, without_case
from bifmech.errors import InputError
from bifmech.files.numbers import parse_number, split_number

_SHORTEST_NAME = (
    3  # letters; a shorter word that is not listed is more often a slip than the unit that pint makes of it
)
COUNTED_TIMES = ("round", "period", "generation", "season", "step")  # they convert to nothing, so need not be written
_KINDS = {"day": "time", "g": "mass", "L": "volume", "m2": "area", "g/L": "concentration", "1/day": "rate"}


class Converted(float):
    """A number that is already in the unit that its field declares."""


def _load_registry() -> Any:
    """pint's definitions, from a cache that is ten times faster than parsing them."""
    import pint
    import platformdirs

    folder = platformdirs.user_cache_path("bifmech") / "pint"
    with suppress(Exception):  # unpickling a damaged file can raise anything
        return pint.UnitRegistry(cache_folder=folder)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(Exception):  # the folder cannot be written, or another process is rebuilding it too
        return pint.UnitRegistry(cache_folder=folder)
    return pint.UnitRegistry()


@cache
def _registry() -> Any:
    registry = _load_registry()
    registry.define("calendar_quarter = 3 * month")  # pint's own quarter is a weight
    return registry


def _name(word: str, *, declared: bool) -> str | None:
    """pint's name for a word. Only a field's own declaration is trusted with symbols that are not listed."""
    if name := listed_name(word):
        return name
    for spelling in (word, word.lower()) if len(word) > _SHORTEST_NAME else (word,):
        for prefix, unit, _ in _registry().parse_unit_name(spelling):
            written_out = len(word) >= _SHORTEST_NAME and spelling.startswith(prefix)
            if (declared or written_out) and unit != "ton":  # pint's ton is the American one
                return str(prefix + unit)
    return None


def _label(word: str) -> str:
    """A word that pint does not know, such as EUR or households, matches by name."""
    return without_case(word).removesuffix("s")


def _resolve(terms: list[Term], declared: list[Term]) -> tuple[list[Term], Counter[str]]:
    """The terms under pint's names, and the power of each label among them."""
    named = []
    labels: Counter[str] = Counter()
    for word, power in terms:
        if name := _name(word, declared=any(word == term.word for term in declared)):
            named.append(Term(name, power))
        elif any(_label(word) == _label(term.word) and not _name(term.word, declared=True) for term in declared):
            labels[_label(word)] += power
        elif word in DOUBTS:
            raise InputError(f"'{word}' is not a unit that is safe to guess; write {DOUBTS[word]}")
        else:
            raise InputError(f"'{word:.60}' is not a unit that bifmech knows")
    return named, labels


def _product(terms: list[Term]) -> Any:
    registry = _registry()
    return math.prod((registry.Unit(name) ** power for name, power in terms), start=registry.dimensionless)


def _root(terms: list[Term]) -> Any:
    return _registry().get_root_units(_product(terms))[1]


def _kind(terms: list[Term]) -> tuple[Any, set[Any]]:
    """What a unit measures, and what cancels in it.

    Dimensions alone would take a cycle a day for 2 pi a day, and 5 mg/kg for the bare number 0.000005.
    """
    above = {_root([Term(name, 1)]) for name, power in terms if power > 0}
    below = {_root([Term(name, 1)]) for name, power in terms if power < 0}
    return _root(terms), above & below


def _without_percent(terms: list[Term]) -> tuple[list[Term], int]:
    others = [term for term in terms if term.word not in ("percent", "dimensionless")]
    return others, sum(term.power for term in terms if term.word == "percent")


@lru_cache(maxsize=256)
def factor(written: str, unit: str) -> float | None:
    """How many `unit` make one `written`, or None if they measure different things."""
    if written.replace(" ", "") == unit.replace(" ", ""):
        return 1.0
    given, declared = split_unit(written), split_unit(unit)
    if given is None:
        raise InputError(f"'{written:.60}' is not a unit that bifmech knows")
    if declared is None:
        return None
    source, source_labels = _resolve(given, declared)
    target, target_labels = _resolve(declared, declared)
    if source_labels != target_labels:
        return None
    # Most scenarios need no more than percentages, and so are spared the time that importing pint takes.
    source, source_percent = _without_percent(source)
    target, target_percent = _without_percent(target)
    scale = 100.0 ** (target_percent - source_percent)
    if source == target:
        return scale
    if _kind(source) != _kind(target):
        return None
    source_unit, target_unit = _product(source), _product(target)
    if _registry().convert(0.0, source_unit, target_unit) != 0:
        raise InputError(f"'{written}' starts from another zero than {unit}; convert the value")
    return scale * float(_registry().convert(1.0, source_unit, target_unit))


@lru_cache(maxsize=1024)
def _parse(text: str, decimal: str) -> tuple[float, str]:
    number, unit = split_number(text)
    if not number:
        raise InputError(f"'{text:.60}' does not start with a number" if unit else "is empty; fill in a number")
    return parse_number(number, decimal), unit


def is_in(value: object, unit: str) -> bool:
    """Whether the value is a text such as "2 mg/kg" whose unit measures the same thing as `unit`.

    Args:
        value: Anything; only a text can give True.
        unit: The unit to compare with.

    Raises:
        InputError: If a text does not start with a number, or its unit is unknown.

    >>> is_in("2 mg/kg", "g/kg"), is_in("2 mg/kg", "mg"), is_in(2, "mg")
    (True, False, False)
    """
    return isinstance(value, str) and factor(_parse(value, "")[1], unit) is not None


def _needed(unit: str) -> str:
    """The kind of unit that a field takes. It holds no number, since only the user knows which unit theirs is in."""
    if not unit:
        return "no unit"
    kind = next((kind for example, kind in _KINDS.items() if factor(example, unit)), "")
    if kind == "time":
        return "a unit of time, such as min, hour, day, week, month or year"
    return f"a unit of {kind}, such as {unit}" if kind else f"a unit such as {unit}"


def convert(value: object, unit: str = "", decimal: str = "") -> Converted:
    """A number, a text such as "12 hour" or "80 %", or a pint quantity, as a float in `unit`.

    Args:
        value: It must name its own unit, unless `unit` is empty.
        unit: The unit wanted; empty for a pure number.
        decimal: The text's decimal mark, "." or ",", where it is known.

    Raises:
        InputError: If the value is no finite number, or its unit is missing, unknown or of another kind.

    >>> convert("12 hour", "day"), convert("80 %")
    (0.5, 0.8)
    """
    if isinstance(value, Converted):
        return value
    if isinstance(value, str):
        number, written = _parse(value, decimal)
    elif hasattr(value, "magnitude") and hasattr(value, "units"):
        number, written = float(value.magnitude), f"{value.units:D}"
    elif hasattr(value, "__float__") and not isinstance(value, bool):
        number, written = float(value) if abs(value) < 1e308 else math.nan, ""  # type: ignore[arg-type]
    else:
        raise InputError(f"must be a number{f' with {_needed(unit)}' if unit else ''}; got {value!r:.60}")
    if not math.isfinite(number):
        raise InputError(f"must be a finite number; got {value!s:.60}")
    if not written and unit.removeprefix("1/") in COUNTED_TIMES:
        return Converted(number)
    if unit and not written:
        raise InputError(f"needs {_needed(unit)}; write the unit after the number")
    try:
        scale = factor(written, unit)
    except InputError as error:
        raise InputError(f"{error.message}; it needs {_needed(unit)}") from None
    if scale is None:
        raise InputError(f"'{value}' has the wrong unit: it needs {_needed(unit)}")
    # Fifteen digits drop the rounding of the conversion, so equal amounts in other units come out equal.
    converted = Converted(number if scale == 1 else f"{number * scale:.15g}")
    if not math.isfinite(converted):
        raise InputError(f"'{value}' is too large")
    return converted


def spell(number: float, unit: str) -> str:
    """The number as a scenario file would have it."""
    return f'"{number:g} {unit.replace("1/", "/ ")}"' if unit else f"{number:g}"
