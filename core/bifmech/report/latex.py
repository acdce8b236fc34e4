"""Tables as LaTeX that fits an A4 article's page and needs only booktabs.

With no package to do it while typesetting, the layout is worked out here, from upper estimates of the text's width.
Columns wrap, then the type shrinks, and then the table is cut into parts, each with the headings and the first columns.
Lengths are in ems of the table's type, unless they are named as points.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from bifmech.report.latex_text import ems, escaped, spelt_out
from bifmech.report.symbols import WithSymbols, typeset

_PAGE_WIDTH = 343.0  # points; the article class has 345 at 10 pt, and more at 11 and 12
_PART_HEIGHT = 480.0  # points, of 592 or more; the rest is for the caption and the rules
_SIZES = {9: 1.03, 8: 1.07}  # in points, each with how much wider than in proportion its letters are cut
_LEADING = 1.25
_GAP = 1.0  # between columns
_LONGEST_WORD = 8.0  # that a column must hold unbroken, unless it is a number
_READABLE = 9.0  # the least width of a column of sentences
_CAPTION_WORD = 22.0  # the longest that is left unbroken
_MOST_LINES = 24  # of a cell; more goes on in the next row, so that a page can break there
_COMFORTABLE = 0.85  # of a line; a table that needs more than this at its narrowest gets smaller type
_MOST_KEYS = 2  # first columns that every part repeats
# Before a part. Waiting floats may leave it no room on the next page or two, and each of those needs a place to break
# after something, which an empty rule is. The rising penalties make TeX use these places in turn.
_PAGE_BREAKS = r"\filbreak\bigskip" + "".join(rf"\hrule height0pt\vfil\penalty{turn}\vfilneg" for turn in (1, 2, 3))
_AFTER_PUNCTUATION = re.compile(r"(?<=[._/=-])(?=\D)")
_NUMBER = re.compile(r"[(+-]*\d[\d,.e+-]{0,24}[%),;:.]*")


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    is_text: bool


@dataclass(frozen=True)
class _Measured:
    """A column and its widths: the `least` that reads well, and that of its `widest` cell."""

    column: Column
    least: float
    widest: float


@dataclass(frozen=True)
class _Row:
    source: str
    lines: int


def _words(text: str) -> list[str]:
    return spelt_out(text).split()


def _pieces(word: str, width: float) -> list[str]:
    """Between these a line may break. A word that fits is one piece."""
    if ems(word) <= width:
        return [word]
    pieces = []
    for part in _AFTER_PUNCTUATION.split(word):
        pieces.append("")
        for letter in part:
            if ems(pieces[-1] + letter) > width:
                pieces.append("")
            pieces[-1] += letter
    return pieces


def _lines(text: str, width: float) -> list[str]:
    """The source of each line as estimated; joined, they are the text, and TeX finds the true breaks."""
    lines, used = [""], 0.0
    for place, word in enumerate(_words(text)):
        for number, piece in enumerate(_pieces(word, width)):
            joint = r"\allowbreak{}" if number else " " if place else ""
            used += ems(" " * (joint == " ") + piece)
            if used > width and lines[-1]:
                lines.append("")
                used = ems(piece)
            source = (
                typeset(piece, escaped, "${letter}_{{{index}}}$") if isinstance(text, WithSymbols) else escaped(piece)
            )
            lines[-1] += joint + source
    return lines


def _unbroken(text: str) -> float:
    widths = (ems(word) if _NUMBER.fullmatch(word) else min(ems(word), _LONGEST_WORD) for word in _words(text))
    return max(widths, default=0.0)


def _measure(column: Column) -> _Measured:
    texts = set(column.cells)
    widest = max((ems(spelt_out(text)) for text in texts), default=0.0)
    # A short cell may take three lines, and a heading four.
    wrapped = max(min(widest / 3, _READABLE), min(ems(spelt_out(column.heading)) / 4, _READABLE))
    return _Measured(column, max(1.0, wrapped, *map(_unbroken, {column.heading, *texts})), widest)


def _span(widths: Sequence[float]) -> float:
    return sum(widths) + _GAP * (len(widths) - 1)


def _fits(columns: Sequence[_Measured], room: float) -> bool:
    return _span([one.least for one in columns]) <= room


def _groups(columns: Sequence[_Measured], room: float) -> list[list[_Measured]]:
    """Columns that fit side by side. Each group opens with those that name the rows."""
    keys = [columns[0]]
    for one in columns[1:_MOST_KEYS]:
        names = keys[0].column.cells
        if one.column.is_text and len(set(names)) < len(names) and _fits([*keys, one], room / 2):
            keys.append(one)
    groups = [list(keys)]
    for one in columns[len(keys) :]:
        if not _fits([*groups[-1], one], room):
            groups.append(list(keys))
        groups[-1].append(one)
    return groups


def _widths(columns: Sequence[_Measured], room: float) -> list[float]:
    """What is spare goes first to the short cells, then to the long ones, and last to the headings."""
    widths = [one.least for one in columns]
    short = [one.widest if one.widest <= _READABLE else 0.0 for one in columns]
    for wanted in (short, [one.widest for one in columns], [ems(spelt_out(one.column.heading)) for one in columns]):
        lacking = [max(want - width, 0.0) for want, width in zip(wanted, widths, strict=True)]
        granted = min((room - _span(widths)) / sum(lacking), 1.0) if any(lacking) else 0.0
        widths = [width + granted * lack for width, lack in zip(widths, lacking, strict=True)]
    return [width + 1e-6 for width in widths]  # so that rounding never wraps the cell that set the width


@dataclass(frozen=True)
class _Grid:
    """One group of columns, laid out in a line of `room`."""

    columns: Sequence[_Measured]
    widths: Sequence[float]
    room: float

    def _length(self, width: float) -> str:
        return rf"{width / self.room:.3f}\linewidth"

    def _wraps(self, place: int) -> bool:
        return self.columns[place].widest > self.widths[place]

    def _ragged(self, place: int) -> str:
        return r"\raggedright " if self.columns[place].column.is_text else r"\raggedleft "

    def specification(self) -> str:
        kinds = [
            f"p{{{self._length(width)}}}" if self._wraps(place) else "l" if one.column.is_text else "r"
            for place, (one, width) in enumerate(zip(self.columns, self.widths, strict=True))
        ]
        return f"@{{}}{''.join(kinds)}@{{}}"

    def headings(self) -> _Row:
        cells, height = [], 1
        for place, (one, width) in enumerate(zip(self.columns, self.widths, strict=True)):
            lines = _lines(one.column.heading, width)
            source = "".join(lines)
            if len(lines) > 1 or self._wraps(place):
                length = r"\linewidth" if self._wraps(place) else self._length(width)  # there, it is the column's
                source = rf"\parbox[b]{{{length}}}{{{self._ragged(place)}{source}}}"
            cells.append(source)
            height = max(height, len(lines))
        return _Row(" & ".join(cells) + r" \\", height)

    def rows(self, row: int) -> Iterator[_Row]:
        cells = [_lines(one.column.cells[row], width) for one, width in zip(self.columns, self.widths, strict=True)]
        # In a column that wraps, \\ would end the cell's line and not the row.
        end = r" \tabularnewline" if self._wraps(len(cells) - 1) else r" \\"
        for first in range(0, max(map(len, cells)), _MOST_LINES):
            shown = [lines[first : first + _MOST_LINES] for lines in cells]
            sources = [self._ragged(place) * self._wraps(place) + "".join(lines) for place, lines in enumerate(shown)]
            yield _Row(" & ".join(sources) + end, max(map(len, shown)))

    def note(self, text: str) -> Iterator[_Row]:
        """Across all the columns."""
        lines = _lines(text, self.room)
        opening = rf"\multicolumn{{{len(self.columns)}}}{{@{{}}p{{\linewidth}}@{{}}}}"
        for first in range(0, len(lines), _MOST_LINES):
            shown = lines[first : first + _MOST_LINES]
            yield _Row(rf"{opening}{{\raggedright\itshape {''.join(shown)}}} \\ \addlinespace", len(shown) + 1)


def _pages(rows: Sequence[_Row], most_lines: float) -> Iterator[Sequence[_Row]]:
    while rows:
        count = max(1, sum(lines <= most_lines for lines in accumulate(row.lines for row in rows)))
        yield rows[:count]
        rows = rows[count:]


def _tabulars(columns: Sequence[Column], notes: Sequence[str]) -> Iterator[list[str]]:
    measured = [_measure(column) for column in columns]
    rooms = {size: _PAGE_WIDTH / (size * widening) for size, widening in _SIZES.items()}
    size = next((size for size, room in rooms.items() if _fits(measured, _COMFORTABLE * room)), min(_SIZES))
    for number, group in enumerate(_groups(measured, rooms[size])):
        grid = _Grid(group, _widths(group, rooms[size]), rooms[size])
        headings, rows = grid.headings(), list[_Row]()
        for row in range(len(columns[0].cells)):
            rows += grid.rows(row)
            if number == 0 and notes and notes[row]:
                rows += grid.note(notes[row])
        for page in list(_pages(rows, _PART_HEIGHT / (size * _LEADING) - headings.lines)) or [[]]:
            yield [
                rf"\fontsize{{{size}}}{{{size * _LEADING:g}}}\selectfont",
                rf"\setlength{{\tabcolsep}}{{{size * _GAP / 2:g}pt}}",
                rf"\begin{{tabular}}{{{grid.specification()}}}",
                r"\toprule",
                headings.source,
                r"\midrule",
                *(row.source for row in page),
                r"\bottomrule",
                r"\end{tabular}",
            ]


def latex_table(label: str, caption: str, columns: Sequence[Column], notes: Sequence[str] = ()) -> str:
    """A float or, if it takes several parts, those in the run of the text. `notes` has one for beneath each row."""
    source = [r"% Needs \usepackage{booktabs}, and no other package."]
    texts = [caption, *notes, *(text for column in columns for text in (column.heading, *column.cells))]
    if any(_words(text) != text.split() for text in set(texts)):
        source.append("% Characters that pdflatex cannot set are spelt in Latin letters; the CSV has the originals.")
    title = rf"\caption{{{''.join(_lines(caption, _CAPTION_WORD))}}}\label{{tab:{label}}}\smallskip"
    parts = list(_tabulars(columns, notes)) if columns else [[]]
    if len(parts) == 1:
        return "\n".join([*source, r"\begin{table}[htbp]", r"\centering\sloppy", title, *parts[0], r"\end{table}", ""])
    # Floats would do, but LaTeX stops when a few dozen of them are waiting.
    title = r"\expandafter\def\csname @captype\endcsname{table}" + title
    for part in parts:
        source.append(_PAGE_BREAKS)
        source += [r"\noindent\begin{minipage}{\linewidth}", r"\centering\sloppy", title, *part]
        source.append(r"\end{minipage}\par\bigskip")
        title = r"\tablename~\thetable, continued\par\smallskip"
    return "\n".join([*source, ""])
