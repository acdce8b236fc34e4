"""One population's game as a square of single numbers, [own][other], perhaps with the actions' names."""

from collections.abc import Sequence
from typing import Any

from bifmech.errors import InputError, located
from bifmech.files.cells import Cell, Page, Row, is_comment, text_of
from bifmech.files.grids import could_be_payoffs
from bifmech.files.numbers import decimal_mark, parse_number, split_number
from bifmech.files.tables import key, refuse_other_sheets
from bifmech.populations.tables import check_shape


def _is_number(cell: Cell) -> bool:
    if isinstance(cell, float):
        return True
    number, rest = split_number(cell)
    return bool(number) and rest in ("", "%")


def _has_numbers(cells: list[Cell]) -> bool:
    return sum(map(_is_number, cells)) > 1


def _fit(page: Page) -> int:
    """The right separator leaves most numbers, and least else, in the rows of numbers."""
    filled = [cell for _, cells in page.rows if _has_numbers(cells) for cell in cells if cell != ""]
    return sum(1 if _is_number(cell) else -1 for cell in filled)


def _cell(row: Row, place: int) -> Cell:
    return row[1][place] if place < len(row[1]) else ""


def _texts(row: Row, places: Sequence[int]) -> list[str]:
    return [text_of(_cell(row, place)) for place in places]


def _keys(names: Sequence[str]) -> list[str]:
    return sorted(map(key, names))


def read_matrix(pages: Sequence[Page]) -> dict[str, Any] | None:
    """The one table in `tables`, with the `actions` if they are named. None if there are no rows of numbers."""
    candidates = [page for page in pages if any(_has_numbers(cells) for _, cells in page.rows)]
    if not candidates:
        return None
    page = max(candidates, key=_fit)
    refuse_other_sheets(page, pages, could_be_payoffs)
    rows = [row for row in page.rows if not is_comment(row[1])]
    first = next(index for index, (_, cells) in enumerate(rows) if _has_numbers(cells))
    above, body = rows[:first], rows[first:]
    places = sorted({place for _, cells in body for place, cell in enumerate(cells) if cell != ""})
    page.check(body, places)

    names = [text_of(_cell(row, places[0])) for row in body]
    if not _is_number(names[0]) and _keys(names[1:]) == _keys(_texts(body[0], places[1:])):
        # The actions' names are numbers, so their heading looked like payoffs.
        above, body, names, places = [*above, body[0]], body[1:], names[1:], places[1:]
    elif not all(map(_is_number, names)) and (not any(map(_is_number, names)) or _heads(above, places[1:], names)):
        places = places[1:]
    else:
        names = []
    table = _numbers(body, places)
    if len(body) != len(places):
        raise InputError(
            f"has {len(body)} rows of {len(places)} single numbers, which may be pairs of payoffs or one table for "
            'each player; write both payoffs in each cell, such as "10; 2", or a square for one population'
        )
    # Split at spaces, a title has a word above each column too, but it runs on past them.
    is_title = not above or (not names and any(above[-1][1][places[-1] + 1 :]))
    if not is_title and all(heading := _texts(above[-1], places)):
        order = _column_order(heading, names, above.pop()[0])
        table = [[line[column] for column in order] for line in table]
    for number, cells in above:
        if could_be_payoffs(cells):
            raise InputError("holds numbers above the payoffs; delete them", f"row {number}")
    return {"tables": [table]} | ({"actions": [names]} if names and all(names) else {})


def _heads(above: Sequence[Row], places: Sequence[int], names: Sequence[str]) -> bool:
    return bool(above) and _keys(_texts(above[-1], places)) == _keys(names)


def _numbers(body: Sequence[Row], places: Sequence[int]) -> list[list[float]]:
    check_shape((len(body), len(places)), tables=1)
    decimal = decimal_mark(cell for row in body for place in places if type(cell := _cell(row, place)) is str)

    def number(row: Row, place: int) -> float:
        cell = _cell(row, place)
        if isinstance(cell, float):
            return cell
        with located(f"row {row[0]}, column {place + 1}"):
            return parse_number(cell, decimal if type(cell) is str else ".")

    return [[number(row, place) for place in places] for row in body]


def _column_order(heading: Sequence[str], names: Sequence[str], row: int) -> list[int]:
    """For each row's action, the column that it heads. Any other heading shows that this is not one population."""
    columns = [key(name) for name in heading]
    if _keys(heading) != _keys(names) or len(set(columns)) < len(columns):
        raise InputError(
            f"heads the columns {', '.join(heading):.80}; for one population, give the rows and the columns the same "
            'actions, each once, and for two players write both payoffs in each cell, such as "10; 2"',
            f"row {row}",
        )
    return [columns.index(key(name)) for name in names]
