"""Assembles sections into one offline page, with every figure and table as a file beside it."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bifmech.errors import InputError, blamed
from bifmech.files.output import json_data, json_text
from bifmech.kernels.arrays import Array
from bifmech.report.drawing import render
from bifmech.report.parts import Section, Table, shown
from bifmech.version import __version__

FORMATS = ("svg", "pdf", "png")
_ROWS_SHOWN = 300  # of a table, on the page and in LaTeX; its CSV has them all
_SLIDER_STOPS = 240


@dataclass(frozen=True)
class Opening:
    """The first screen."""

    verdict: str
    headline: str
    details: str
    price: Sequence[str]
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
    files: dict[str, str | bytes] = {}
    pictures: dict[int, Any] = {}
    faults = list(page.faults)
    # Stops are spread evenly over the samples, which lie closer together while things move.
    stops = np.unique(np.linspace(0, len(page.time) - 1, _SLIDER_STOPS).astype(int))

    def stem(folder: str, wanted: str, extension: str) -> str:
        path = f"{folder}/{re.sub(r'[^a-z0-9]+', '-', wanted.lower()).strip('-')[:60] or 'unnamed'}"
        while f"{path}.{extension}" in files:
            path += "-2"
        return path

    for section in page.sections:
        for figure in section.figures:
            try:
                with blamed(section.name):
                    drawn = render(figure.draw, figure.size, list(dict.fromkeys(["svg", *formats])))
                    tracks = [track[stops].round(1).tolist() for track in drawn.tracks]
            except InputError as error:
                faults.append(f"The figure '{figure.name}' could not be drawn: {error}")
                continue
            path = stem("figures", figure.name, "svg")
            files |= {f"{path}.{kind}": content for kind, content in drawn.files.items()}
            pictures[id(figure)] = {"svg": base64.b64encode(drawn.files["svg"]).decode(), "tracks": tracks}
    for table in [
        *(page.opening.tables if page.opening else ()),
        *(t for section in page.sections for t in section.tables),
    ]:
        path, top = (
            stem("tables", table.name, "csv"),
            Table(table.name, table.caption, table.columns, table.rows[:_ROWS_SHOWN]),
        )
        files[f"{path}.csv"] = table.to_csv()
        if table.on_page:
            files[f"{path}.tex"] = top.to_latex()
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    files[name] = environment.get_template("page.html").render(
        page=page,
        faults=faults,
        picture=lambda figure: pictures.get(id(figure)),
        shown=shown,
        rows_shown=_ROWS_SHOWN,
        times=[f"{time:.3g}" if time < 100 else f"{time:.0f}" for time in page.time[stops]],
        version=__version__,
    )
    return files


def summary_text(head: dict[str, Any], sections: Sequence[Section]) -> str:
    facts = {section.name: data for section in sections if (data := json_data(section.facts))}
    return json_text({**head, "version": __version__, "sections": facts})
