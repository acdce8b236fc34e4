"""The one table reader, for CSV and xlsx. Every cell is used, or the file is refused with the cell's name."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from bifmech.errors import InputError, located, suggest
from bifmech.files.cells import MAX_ROWS, Cell, Page, Row, is_comment, kind, text_of
from bifmech.files.numbers import decimal_mark, parse_number
from bifmech.files.pages import read_pages
from bifmech.files.summaries import without_summaries

T = TypeVar("T")

_HEADER_WITHIN = 50  # rows
_LISTED = 14  # names in a message
_UNIT = re.compile(r"(.+?)\s*[(\[]([^\])]*[^\d\])][^\])]*)[\])]")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")
_REMARK = re.compile(r"#.*|(.*_)?(note|remark|comment)s?(_?\d+)?|(description|source|reference|phase)s?")
_UNIT_COLUMN = {"units?|uom": "write the unit in the heading of its numbers, in brackets, or after each number"}


def key(name: object) -> str:
    """A name without its case, spacing or accents' encoding."""
    return _key(str(name))


@lru_cache(maxsize=4096)  # the same few names are compared again and again
def _key(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).strip().lstrip("'").casefold())


@dataclass(frozen=True)
class _Names:
    """The columns that a table may have. Those whose key is in `cased` are told apart by their exact spelling."""

    names: Collection[str]
    cased: Collection[str]

    def key(self, name: str) -> str:
        return name if key(name) in self.cased else key(name)

    @cached_property
    def known(self) -> set[str]:
        return {self.key(name) for name in self.names}

    def heading(self, cell: Cell) -> tuple[str, str]:
        """A heading's key and unit."""
        text = text_of(cell)
        with_unit = (
            None if self.key(text) in self.known else _UNIT.fullmatch(" ".join(text.translate(_WIDE_BRACKETS).split()))
        )
        return (self.key(with_unit[1]), with_unit[2].strip()) if with_unit else (self.key(text), "")

    def count(self, cells: Iterable[Cell]) -> int:
        return len({self.heading(cell)[0] for cell in cells} & self.known)


@dataclass(frozen=True)
class Sheet:
    """The rows under a header. `columns` and `units` give, by `key`, a column's place and its heading's unit."""

    path: Path
    headings: list[str]
    columns: dict[str, int]
    units: dict[str, str]
    rows: list[Row]
    names: _Names

    def key(self, name: str) -> str:
        return self.names.key(name)

    @cached_property
    def decimal(self) -> str:
        places = self.columns.values()  # remarks say nothing about how the numbers are written
        return decimal_mark(cell for _, cells in self.rows for place in places if type(cell := cells[place]) is str)

    def mark(self, cell: Cell) -> str:
        """The decimal mark to read this cell by."""
        return self.decimal if type(cell) is str else "."

    def error(self, message: str, row: int | None = None, column: str = "") -> InputError:
        place = [f"row {row}"] * (row is not None) + [f"column {column}"] * bool(column)
        return InputError(message, ", ".join(place), str(self.path))

    def require(self, *names: str) -> None:
        for name in names:
            if self.key(name) not in self.columns:
                raise self.error(f"is missing; the header has {_listed(self.headings)}", column=name)

    def read(self, name: str, convert: Callable[[Cell], T]) -> list[T]:
        """One column, converted; an error names the row."""
        self.require(name)
        place, values = self.columns[self.key(name)], []
        for number, cells in self.rows:
            try:
                values.append(convert(cells[place]))
            except InputError as error:
                if self.names.count(cells) >= min(2, len(self.columns)):
                    raise self.error("is a second header; keep one table, under one header", number) from None
                raise self.error(error.message, number, name) from None
        return values

    def with_cells(self, name: str, column: Iterable[Cell]) -> "Sheet":
        """This sheet with other cells in one column."""
        place = self.columns[self.key(name)]
        rows = [
            (number, [*cells[:place], cell, *cells[place + 1 :]])
            for (number, cells), cell in zip(self.rows, column, strict=True)
        ]
        return replace(self, rows=rows)

    def without(self, name: str) -> "Sheet":
        return replace(self, columns={other: at for other, at in self.columns.items() if other != self.key(name)})

    def numbers(self, name: str) -> list[float]:
        scale = 100 if self.units.get(self.key(name)) == "%" else 1

        def number(cell: Cell) -> float:
            if isinstance(cell, float):
                return cell / scale
            return parse_number(cell, self.mark(cell)) / (1 if "%" in cell else scale)

        return self.read(name, number)

    def texts(self, name: str) -> list[str]:
        return self.read(name, lambda cell: str(text_of(cell)))


def read_table(
    path: Path,
    names: Collection[str],
    ignore: Collection[str] = (),
    cased: Collection[str] = (),
    instead: Mapping[str, str] | None = None,
) -> Sheet:
    """The table in a file, whose columns must be among `names`, be remarks, or be in `ignore`.

    Headings match in any letter case, except those whose `key` is in `cased`. `instead` has patterns for the
    words that mark an unknown column as changing what the numbers mean, each with what to write in its place.
    """
    expected = _Names(names, cased)
    with located(file=path):
        pages = read_pages(path)
        streams = [iter(page.rows) for page in pages]
        tops = [list(islice(stream, _HEADER_WITHIN)) for stream in streams]
        counts = {(p, r): expected.count(cells) for p, top in enumerate(tops) for r, (_, cells) in enumerate(top)}
        if not any(counts.values()):
            raise InputError(f"has none of the columns {_listed(names)}; {headings_found(path)}")
        chosen, at = max(counts, key=counts.__getitem__)  # the header is the row with most of the names
        page, top = pages[chosen], tops[chosen]
        sheet = _empty_sheet(path, top[at][1], expected, ignore, {**_UNIT_COLUMN, **(instead or {})})
        rows = _body(sheet, chain(top[at + 1 :], streams[chosen]))
        page.check(rows, sheet.columns.values())
        sheet = replace(sheet, rows=without_summaries(rows, sheet.columns.values()))
        _refuse_data_elsewhere(sheet, top[:at], page, pages)
        return sheet


def has_header(path: Path, names: Collection[str]) -> bool:
    expected = _Names(names, cased=())
    return any(expected.count(cells) for page in read_pages(path) for _, cells in islice(page.rows, _HEADER_WITHIN))


def headings_found(path: Path) -> str:
    """For a message: the widest of the file's first rows, which is most likely its header."""
    with located(file=path):
        tops = [[cells for _, cells in islice(page.rows, _HEADER_WITHIN)] for page in read_pages(path)]
    # The right separator splits even the last of these rows.
    top = next((top for top in tops if top and len(top[-1]) > 1), max(tops, key=len, default=[]))
    if not top:
        return "it is empty"
    widest = max(top, key=len)
    return f"its headings are {_listed(map(text_of, widest))}"


def _listed(names: Iterable[str]) -> str:
    shown = [f"{name:.40}" for name in names if name]
    return ", ".join(shown[:_LISTED]) + (", ..." if len(shown) > _LISTED else "")


def _empty_sheet(
    path: Path, header: list[Cell], expected: _Names, ignore: Collection[str], instead: Mapping[str, str]
) -> Sheet:
    sheet = Sheet(path, [text_of(cell) for cell in header], {}, {}, [], expected)
    ignored = {expected.key(name) for name in ignore}
    for place, heading in enumerate(sheet.headings):
        name, unit = expected.heading(heading)
        if not name or name in ignored or expected.key(heading) in ignored:
            continue
        if name in sheet.columns:
            raise sheet.error("appears twice; keep one", column=heading)
        if name in expected.known:
            sheet.columns[name] = place
            sheet.units[name] = unit
        elif not _REMARK.fullmatch(name):
            for words, fix in instead.items():
                if re.search(rf"(?<![a-z])({words})(?![a-z])", name):
                    message = f"is not known, and may change what the numbers mean; {fix}. Then remove the column"
                    raise sheet.error(message, column=heading)
            option = f'--ignore "{heading}"' if re.search(r"\W", heading) else f"--ignore {heading}"
            advice = f"{suggest(name, expected.names)} (or skip the column with {option})"
            raise sheet.error(f"is not known; {advice}. The header has {_listed(sheet.headings)}", column=heading)
    return sheet


def _body(sheet: Sheet, below: Iterable[Row]) -> list[Row]:
    """The rows that are no comments, each as wide as the header."""
    width = len(sheet.headings)
    headless = [place for place, heading in enumerate(sheet.headings) if not heading]
    rows = []
    for row in below:
        number, cells = row
        if isinstance(cells[0], str) and cells[0].startswith("#") and is_comment(cells):
            continue
        if len(cells) != width or headless:
            cells += [""] * (width - len(cells))
            for place in chain(headless, range(width, len(cells))):
                if cells[place] != "":
                    raise sheet.error(
                        f"has more cells than the header: '{text_of(cells[place]):.40}', in column {place + 1}, has "
                        "no heading. Head a column of remarks 'note'; with decimal commas, separate by semicolons",
                        number,
                    )
        rows.append(row)
        if len(rows) > MAX_ROWS:
            raise sheet.error(f"has more rows than the limit of {MAX_ROWS:,}")
    return rows


def _refuse_data_elsewhere(sheet: Sheet, above: Sequence[Row], page: Page, pages: Sequence[Page]) -> None:
    """Titles and sheets of notes are passed over, unless one of their rows could be the table's."""
    first_row = [kind(cells[place]) for _, cells in sheet.rows[:1] for place in sheet.columns.values()]
    values = [found for found in first_row if found != "text"] or ["number"]
    enough = min(2, len(values))  # one number beside a word, as in "Version, 3", is a note

    def could_be_data(cells: list[Cell]) -> bool:
        return sum(kind(cell) in values for cell in cells) >= enough

    for number, cells in above:
        if could_be_data(cells):
            raise sheet.error("holds data above the header; move it below, or delete it", number)
    refuse_other_sheets(page, pages, could_be_data)


def refuse_other_sheets(page: Page, pages: Sequence[Page], could_be_data: Callable[[list[Cell]], bool]) -> None:
    for other in pages:
        if other.title != page.title:
            for number, cells in other.rows:
                if could_be_data(cells):
                    raise InputError(
                        f"sheets '{page.title}' and '{other.title}' (row {number}) both hold data; "
                        "put it all on one sheet, or hide the sheet that is not meant"
                    )
