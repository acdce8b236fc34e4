"""Assembles sections into one offline page, with every figure and table as a file beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from rich.cells import cell_len

from bifmech.errors import InputError
from bifmech.files.output import json_data, json_text
from bifmech.kernels.arrays import Array
from bifmech.planning.wording import show_amount
from bifmech.report.exhibits import ROWS_SHOWN, Exhibits
from bifmech.report.parts import Section, Table, shown
from bifmech.report.symbols import WithSymbols, typeset
from bifmech.version import __version__

FORMATS = ("svg", "pdf", "png")
_SLIDER_STOPS = 240


@dataclass(frozen=True)
class Opening:
    """The first screen."""

    verdict: str
    headline: str
    answer: Mapping[str, str]
    tables: Sequence[Table]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    opening: Opening | None = None
    faults: Sequence[str] = ()
    time: Array = field(default_factory=lambda: np.zeros(1))  # that figures' slider tracks run over
    time_unit: str = ""
    scenario: str = ""
    seed: int | None = None
    caveats: Sequence[str] = ()


def check_formats(formats: Sequence[str]) -> None:
    if unknown := set(formats) - set(FORMATS):
        raise InputError(f"'{min(unknown)}' is not a figure format; choose from {', '.join(FORMATS)}", "figures")


def page_files(page: Page, name: str, formats: Sequence[str] = ()) -> dict[str, str | bytes]:
    """The page as `name`, its figures as SVG and in the other formats, and its tables as CSV and LaTeX."""
    check_formats(formats)
    # Stops are spread evenly over the samples, which lie closer together while things move.
    stops = np.unique(np.linspace(0, len(page.time) - 1, _SLIDER_STOPS).astype(int))
    exhibits = Exhibits(formats, stops)
    for table in page.opening.tables if page.opening else ():
        exhibits.add_table(table)
    for section in page.sections:
        exhibits.add_section(section)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": _as_html, "cell_len": cell_len}
    html = environment.get_template("page.html").render(
        page=page,
        faults=[*page.faults, *exhibits.faults],
        exhibits=exhibits,
        rows_shown=ROWS_SHOWN,
        times=[show_amount(time) for time in page.time[stops]],
        version=__version__,
    )
    return exhibits.files | {name: html}


def _as_html(value: object) -> str:
    text = shown(value)
    return Markup(typeset(text, escape, "<i>{letter}</i><sub>{index}</sub>")) if isinstance(text, WithSymbols) else text


def summary_text(head: dict[str, Any], sections: Sequence[Section]) -> str:
    facts = {section.name: data for section in sections if (data := json_data(section.facts))}
    return json_text({**head, "version": __version__, "sections": facts})
