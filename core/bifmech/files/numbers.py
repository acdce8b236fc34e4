"""Numbers as people type them: decimal commas, thousands marks, percentages and fractions."""

import math
import re
from collections.abc import Iterable

from bifmech.errors import InputError

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # a decimal or a thousand
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_PLAIN = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_LEADING = re.compile(r"[-+]?[\d.,]*\d(?:[ '\u2019]\d{3}(?:[.,]\d+)?)*\.?(?:[eE][-+]?\d+)?(?:\s*/\s*\d+)?")
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00a0": " ", "\u202f": " "})


def split_number(text: str) -> tuple[str, str]:
    """The number that a text starts with, and the rest, such as a unit."""
    text = text.translate(_LOOKALIKES).strip()
    found = _LEADING.match(text)
    return (found[0], text[found.end() :].strip()) if found else ("", text)


def decimal_mark(texts: Iterable[str]) -> str:
    """The one decimal mark that these texts show beyond doubt, or nothing."""
    marks = set()
    for text in texts:
        if "," in text or ("." in text and "." not in marks):
            number = split_number(text)[0]
            if _PLAIN.fullmatch(number) and not _EITHER.fullmatch(number):
                marks |= set(number) & {".", ","}
    return marks.pop() if len(marks) == 1 else ""


def parse_number(text: str, decimal: str = "") -> float:
    """`decimal` is the mark that the rest of the file uses, which settles a number such as 1,234."""
    number, rest = split_number(text)
    if not number or rest not in ("", "%"):
        raise InputError(f"'{text:.60}' is not a number" if text.strip() else "is empty; fill in a number")
    top, _, bottom = number.partition("/")
    top = top.strip()
    if either := _EITHER.fullmatch(top):
        if (either[1], decimal) in ((",", ""), (".", ",")):
            whole, fraction = top.replace(either[1], ""), top.replace(either[1], decimal or ".")
            raise InputError(f"'{top}' may be a decimal or a thousand; write {fraction}0 or {whole}")
        top = top.replace(",", "") if decimal == "." else top
    elif grouped := _GROUPED.fullmatch(top):
        top = top.replace(grouped[1], "")
    if not _PLAIN.fullmatch(top) or (bottom and not float(bottom)):
        raise InputError(f"'{text:.60}' is not a number")
    value = float(top.replace(",", ".")) / float(bottom or 1) / (100 if rest else 1)
    if not math.isfinite(value):
        raise InputError(f"'{text:.60}' is too large")
    return value
