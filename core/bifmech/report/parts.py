"""What reports are made of. Plugins build these too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from bifmech.files.output import csv_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
)


def shown(value: object) -> str:
    """A cell as readers see it: four digits, and words for truth values."""
    if value is None or value != value:
        return "\u2013"
    if type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, Real):
        return (
            f"{value:,.0f}"
            if isinstance(value, Integral) or 1e4 <= abs(float(value)) < 1e15
            else f"{float(value) + 0.0:.4g}"
        )
    return str(value)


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

    def is_text(self, column: int) -> bool:
        return all(row[column] is None or isinstance(row[column], str) for row in self.rows[:50])

    def to_csv(self) -> str:
        return csv_text(self.columns, self.rows)

    def to_latex(self) -> str:
        """A table for the booktabs package."""

        def line(cells: Sequence[Any]) -> str:
            return " & ".join(shown(cell).translate(_LATEX) for cell in cells) + r" \\"

        alignment = "".join("l" if self.is_text(column) else "r" for column in range(len(self.columns)))
        opening = [
            r"\begin{table}",
            rf"\caption{{{self.caption.translate(_LATEX)}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
        ]
        body = [r"\toprule", line(self.columns), r"\midrule", *map(line, self.rows), r"\bottomrule"]
        return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table}", ""])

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
        size: Width and height, in inches.

    >>> def draw(canvas):
    ...     canvas.subplots().plot([0, 1, 2], [0.1, 0.4, 0.9])
    >>> Figure("uptake", "Uptake by year.", draw).size
    (5.0, 3.5)
    """

    name: str
    caption: str
    draw: Callable[[Any], Any]
    size: tuple[float, float] = (5.0, 3.5)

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
