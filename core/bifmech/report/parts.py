"""What reports are made of. Plugins build these too."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from bifmech.files.output import csv_text
from bifmech.planning.wording import show_amount

_LONGEST_SLUG = 60
_ROWS_SAMPLED = 50  # to tell a column of text from one of numbers
_CROWDED = 480  # letters in the last column, times the columns that it would squeeze


def slug(name: str) -> str:
    """As in the name of a file or an anchor."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:_LONGEST_SLUG] or "unnamed"


def shown(value: object) -> str:
    """A cell as readers see it: a count in full, other numbers as in sentences, and words for truth values."""
    if value is None or value != value:
        return "\u2013"
    if type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return show_amount(float(value))
    return value if isinstance(value, str) else str(value)


@dataclass(frozen=True)
class Table:
    """A table in a report.

    Attributes:
        name: Names its CSV and LaTeX files.
        caption: Shown with it.
        columns: The headings.
        rows: Each with one cell for each column; None for an empty one.
        on_page: False for data that are only written as CSV, such as the points of a curve.
        in_full: Whether the page shows every row, however many, and unfolded.

    >>> table = Table("costs", "Cost by lever.", ["Lever", "Cost"], [["tax", 1.5], ["grant", 4.0]])
    >>> table.to_frame()["Cost"].tolist()
    [1.5, 4.0]
    """

    name: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    on_page: bool = True
    in_full: bool = False

    @classmethod
    def of_frame(cls, name: str, caption: str, frame: Any) -> "Table":
        return cls(name, caption, list(frame.columns), frame.to_numpy(dtype=object).tolist())

    @staticmethod
    def shown(value: object) -> str:
        """A value as a cell shows it, so that a sentence can give it in the same way.

        >>> Table.shown(12345.6), Table.shown(0.123456)
        ('12,350', '0.1235')
        """
        return shown(value)

    def is_text(self, column: int) -> bool:
        return all(row[column] is None or isinstance(row[column], str) for row in self.rows[:_ROWS_SAMPLED])

    @property
    def ends_in_prose(self) -> bool:
        """Whether the last column is so long that it is shown beneath each row, where it swamps no other."""
        longest = max((len(row[-1]) for row in self.rows if row and isinstance(row[-1], str)), default=0)
        return len(self.columns) > 2 and longest * (len(self.columns) - 1) > _CROWDED

    def to_csv(self) -> str:
        return csv_text(self.columns, self.rows)

    def to_latex(self) -> str:
        """A table that fits an A4 page, or several, and needs only the booktabs package."""
        from bifmech.report.latex import Column, latex_table

        columns = [
            Column(shown(heading), [shown(row[place]) for row in self.rows], self.is_text(place))
            for place, heading in enumerate(self.columns)
        ]
        notes = []
        if self.ends_in_prose:
            heading = columns.pop().heading
            notes = [f"{heading}: {shown(row[-1])}" if row[-1] else "" for row in self.rows]
        return latex_table(slug(self.name), self.caption, columns, notes)

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.columns))

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(index=False))


@dataclass(frozen=True)
class Figure:
    """A figure in a report.

    Attributes:
        name: Names its files.
        caption: Shown with it.
        draw: Takes an empty matplotlib figure in the report's style. To follow the time slider, it returns a list of
            (axes, x values, y values), with one value for each of the plan's `outcome.time`.
        size: Width and height, in inches. Long labels are wrapped, and it grows taller to hold them. Panels side by
            side are stacked on a phone; a single one reads well there if it is at most 6 inches wide.
        number: In place of its count on the page, such as "A1".

    >>> def draw(canvas):
    ...     canvas.subplots().plot([0, 1, 2], [0.1, 0.4, 0.9])
    >>> Figure("uptake", "Uptake by year.", draw).size
    (5.0, 3.5)
    """

    name: str
    caption: str
    draw: Callable[[Any], Any]
    size: tuple[float, float] = (5.0, 3.5)
    number: str = ""

    def _repr_svg_(self) -> str:
        from bifmech.report.drawing import render

        return render(self.draw, self.size, ["svg"]).files["svg"].decode()


@dataclass(frozen=True)
class Section:
    """A part of a report, as the hook `bifmech_report_sections` gives it.

    Attributes:
        name: Its key in summary.json.
        title: Its heading.
        text: Plain paragraphs.
        figures: Its `Figure`s.
        tables: Its `Table`s.
        facts: JSON data, which summary.json stores under `name`.

    >>> import bifmech
    >>> @bifmech.hookimpl
    ... def bifmech_report_sections(study):
    ...     count = len(study.levers)
    ...     yield Section("levers", "Levers", [f"There are {count}."], facts={"count": count})
    >>> next(bifmech_report_sections(bifmech.load("tax-two-sectors"))).facts
    {'count': 2}
    """

    name: str
    title: str
    text: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
