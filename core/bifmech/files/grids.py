"""A game laid out as in a textbook: a row for each action of one player, and both payoffs in each cell."""

import re
from collections.abc import Sequence
from typing import Any

from bifmech.errors import InputError
from bifmech.files.cells import Cell, Page, Row, is_comment, kind, text_of
from bifmech.files.numbers import parse_number, split_number
from bifmech.files.tables import refuse_other_sheets
from bifmech.populations.tables import check_shape

_PAIR = re.compile(r"[(\[]?\s*([-+\u2212.\d][^;|]*?)\s*(?:[;|]|, |,(?!.*(?:[;|]|, )))\s*([-+\u2212.\d].*?)\s*[)\]]?")
_DECIMAL_COMMA = re.compile(r"[-+\u2212]?\d+,\d+")
_LONGEST_PAIR = 100  # characters; the pattern is slow on long texts


class AmbiguousCommasError(InputError):
    """The commas in a file may part two players' payoffs, or mark the decimals of one population's."""

    def __init__(self, cell: str) -> None:
        super().__init__(
            f"'{cell}' may be a pair of payoffs, or one payoff with a decimal comma; for two players write each cell "
            f'as in "({cell.replace(",", "; ")})", and for one population as in {cell.replace(",", ".")}'
        )


def _pair(cell: Cell) -> tuple[str, str] | None:
    found = _PAIR.fullmatch(cell) if isinstance(cell, str) and len(cell) <= _LONGEST_PAIR else None
    if found and all(split_number(part)[1] in ("", "%") and part.count(",") < 2 for part in found.groups()):
        return found[1], found[2]
    return None


def _pairs(cells: Sequence[Cell]) -> dict[int, tuple[str, str]]:
    return {place: pair for place, cell in enumerate(cells) if (pair := _pair(cell))}


def could_be_payoffs(cells: list[Cell]) -> bool:
    return bool(_pairs(cells)) or sum(kind(cell) == "number" for cell in cells) > 1


def _shows_a_grid(cells: list[Cell]) -> bool:
    """A lone pair counts only in brackets, or every row of two numbers would be one."""
    places = list(_pairs(cells))
    return len(places) > 1 or any(text_of(cells[place]).startswith(("(", "[")) for place in places)


def read_grid(pages: Sequence[Page]) -> dict[str, Any] | None:
    """The row's and the column's `tables`, with the `actions` if they are named. None if there is no grid."""
    grids = [page for page in pages if any(_shows_a_grid(cells) for _, cells in page.rows)]
    if not grids:
        return None
    page = max(grids, key=lambda page: sum(len(_pairs(cells)) for _, cells in page.rows))
    refuse_other_sheets(page, pages, could_be_payoffs)
    rows = [row for row in page.rows if not is_comment(row[1])]
    first = next((index for index, (_, cells) in enumerate(rows) if _pairs(cells)), 0)
    above, body = rows[:first], rows[first:]
    places = sorted({place for _, cells in body for place in _pairs(cells)})
    page.check(body, places)
    for row in body:
        _check_row(row, places)
    check_shape((len(body), len(places)), tables=2)
    written = [text_of(cells[place]) for _, cells in body for place in places]
    if all(_DECIMAL_COMMA.fullmatch(cell) for cell in written):
        raise AmbiguousCommasError(written[0])
    pairs = [_pairs(cells).values() for _, cells in body]
    tables = [[[parse_number(pair[player]) for pair in line] for line in pairs] for player in (0, 1)]
    game: dict[str, Any] = {"tables": tables}
    row_actions = ["".join(map(text_of, cells[: places[0]])) for _, cells in body]
    heading = above[-1][1] if above else []
    column_actions = [text_of(heading[place]) for place in places if place < len(heading)]
    if len(column_actions) == len(places) and all(row_actions + column_actions):
        game["actions"] = [row_actions, column_actions]
        above = above[:-1]
    for number, cells in above:
        if could_be_payoffs(cells):
            raise InputError("holds numbers above the payoffs; delete them, or write them as pairs", f"row {number}")
    return game


def _check_row(row: Row, places: list[int]) -> None:
    """A row is one pair in each column of the grid, perhaps after its action's name."""
    number, cells = row
    cells = cells + [""] * (places[-1] + 1 - len(cells))
    filled = [place for place, cell in enumerate(cells) if cell != "" or place in places]
    if filled[0] < places[0]:
        del filled[0]  # the action's name
    for place in filled:
        if not _pair(cells[place]):
            message = f"'{text_of(cells[place]):.40}' is not a pair of payoffs such as \"10; 2\"; correct or delete it"
            raise InputError(message, f"row {number}, column {place + 1}")
