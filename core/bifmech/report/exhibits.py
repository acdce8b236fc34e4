"""A page's figures and tables: their numbers, their files, and the copies that the page carries for download."""

import base64
import gzip
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace

from bifmech.errors import InputError, blamed
from bifmech.kernels.arrays import Array
from bifmech.report.drawing import render
from bifmech.report.parts import Figure, Section, Table, slug

ROWS_SHOWN = 300  # of a table, on the page and in LaTeX; its CSV has them all
_COMPRESSION = 6  # gzip's usual level; the highest takes several times as long to save a hundredth


@dataclass(frozen=True)
class Exhibit:
    """`path` has no extension. `data` is in base 64 by extension: a figure as it is, and a table compressed."""

    label: str
    path: str
    data: dict[str, str]
    size: tuple[float, float] = (0.0, 0.0)
    tracks: Sequence[object] = ()
    pieces: Sequence[object] = ()

    @property
    def anchor(self) -> str:
        return slug(self.label)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


@dataclass
class Exhibits:
    """Numbers things in the order that they are added. `stops` are the samples at which the slider stops."""

    formats: Sequence[str]
    stops: Array
    files: dict[str, str | bytes] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    _added: dict[int, Exhibit] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def of(self, part: Figure | Table) -> Exhibit | None:
        """None for what the page leaves out."""
        return self._added.get(id(part))

    def add_section(self, section: Section) -> None:
        for figure in section.figures:
            try:
                with blamed(section.name):
                    self._add_figure(figure)
            except InputError as error:
                self.faults.append(f"The figure '{figure.name}' could not be drawn: {error}")
        for table in section.tables:
            self.add_table(table)

    def add_table(self, table: Table) -> None:
        texts = {"csv": table.to_csv()}
        path = self._free_path("tables", table.name, "csv")
        if table.on_page:
            texts["tex"] = replace(table, name=path.removeprefix("tables/"), rows=table.rows[:ROWS_SHOWN]).to_latex()
        self.files |= {f"{path}.{kind}": text for kind, text in texts.items()}
        if len(table.rows):
            data = {kind: _base64(gzip.compress(text.encode(), _COMPRESSION, mtime=0)) for kind, text in texts.items()}
            self._added[id(table)] = Exhibit(self._label("Table" if table.on_page else "Data"), path, data)

    def _add_figure(self, figure: Figure) -> None:
        drawn = render(figure.draw, figure.size, list(dict.fromkeys(["svg", *self.formats])))
        tracks = [track[self.stops].round(1).tolist() for track in drawn.tracks]
        path = self._free_path("figures", figure.name, "svg")
        self.files |= {f"{path}.{kind}": content for kind, content in drawn.files.items()}
        label, data = self._label("Figure", figure.number), {"svg": _base64(drawn.files["svg"])}
        self._added[id(figure)] = Exhibit(label, path, data, drawn.size, tracks, list(map(astuple, drawn.pieces)))

    def _label(self, kind: str, number: str = "") -> str:
        self._counts[kind] += not number
        return f"{kind} {number or self._counts[kind]}"

    def _free_path(self, folder: str, name: str, extension: str) -> str:
        path = f"{folder}/{slug(name)}"
        while f"{path}.{extension}" in self.files:
            path += "-2"
        return path
