"""Rows such as Total or Mean, which are passed over only when their numbers prove what they are."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from bifmech.errors import InputError
from bifmech.files.cells import Cell, Row, Shown, kind, text_of
from bifmech.files.numbers import decimal_mark, parse_number, split_number

_STATISTICS: dict[str, Callable[[list[float]], object]] = {
    r"(grand |sub-?)?totals?|sum|summe|gesamt": np.sum,
    r"mean|average|avg|mittelwert|moyenne": np.mean,
    r"median": np.median,
    r"s\.?d|std|st(d|andard)?\.? ?dev(iation)?": lambda values: np.std(values, ddof=min(1, len(values) - 1)),
    r"variance": lambda values: np.var(values, ddof=min(1, len(values) - 1)),
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"count": len,
}
_LABEL = re.compile(rf"(?P<name>{'|'.join(_STATISTICS)})\.?\s*(\(.*\))?:?", re.IGNORECASE)
_ALSO_PEOPLE = {"min", "max", "sd"}  # names or initials, and one member always has the largest value


def without_summaries(rows: list[Row], places: Collection[int]) -> list[Row]:
    """The rows without the statistics at their foot. `places` are the columns that are read."""
    if not rows:
        return rows
    label_places = {0} | {place for place in places if kind(rows[0][1][place]) == "text"}
    labels = {
        index: label
        for place in label_places
        for index, (_, cells) in enumerate(rows)
        if isinstance(cell := cells[place], str) and (label := _LABEL.fullmatch(cell))
    }
    body = rows[: len(rows) - len(labels)]
    may_be_a_person = len(labels) == 1 and all(label["name"].lower() in _ALSO_PEOPLE for label in labels.values())
    for index, label in sorted(labels.items()):
        number, cells = rows[index]
        filled = [place for place in places if cells[place] not in ("", "-", label.string)]
        is_at_foot = 0 < len(body) <= index
        if may_be_a_person or not is_at_foot or not all(_agrees(label["name"], cells[p], body, p) for p in filled):
            raise InputError(
                f"'{label.string}' may be a summary of other rows, or data; delete the row, or label it otherwise",
                f"row {number}",
            )
    return body


def _agrees(name: str, cell: Cell, body: Sequence[Row], place: int) -> bool:
    """Whether the cell is that statistic of its column, to the digits that it shows."""
    statistic = next(function for names, function in _STATISTICS.items() if re.fullmatch(names, name, re.IGNORECASE))
    column = [cell, *(cells[place] for _, cells in body)]
    decimal = decimal_mark(cell for cell in column if type(cell) is str)
    numbers = [split_number(text_of(cell))[0] for cell in column]
    marks = ["." if isinstance(cell, float | Shown) else decimal for cell in column]
    try:
        claimed, *values = map(parse_number, numbers, marks)
    except InputError:
        return False
    decimals = re.search(r"[.,](\d+)$", numbers[0])
    last_digit = 10.0 ** -len(decimals[1]) if decimals else 1.0
    return bool(np.isclose(np.array(statistic(values)), claimed, rtol=1e-9, atol=last_digit / 2))
