"""Draws figures in the one style, without touching pyplot's global state."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import AutoLocator, Formatter, LogFormatterMathtext, LogitFormatter, ScalarFormatter

from bifmech.kernels.arrays import Array
from bifmech.planning.wording import show_amount
from bifmech.report.colours import COLOURS
from bifmech.report.long_names import fit_text
from bifmech.report.stacking import Piece, label_each_panel, pieces

_SEABORN = ("seaborn-v0_8-ticks", "seaborn-v0_8-paper")  # as matplotlib ships them; seaborn takes a second to load
_STYLE: Any = {
    **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize", "legend.title_fontsize"), 11.04),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), 10.12),
    "axes.linewidth": 1.0,
    "lines.markeredgewidth": 1.0,  # hollow markers are nothing but their edge
    "lines.markersize": 4.8,
    "patch.linewidth": 0.8,
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 3.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 4.8),
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.8,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "bifmech",  # so that the same run gives the same bytes
    "text.parse_math": False,  # a dollar sign in a user's label is a dollar sign
}
_NO_DATE = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_MOST_TICKS = 6  # ticks are most of the time that a figure takes
_LARGE = 1e4  # from which ticks have thousands marks; smaller ones may be calendar years
_TICK_DIGITS = 12
_DIGIT_WIDTH = 0.1  # inches


@dataclass(frozen=True)
class Rendered:
    """The files by format, and each slider track (times, 2) in percent from the figure's top left corner."""

    files: dict[str, bytes]
    tracks: list[Array]
    size: tuple[float, float]
    pieces: list[Piece]


def _tick_label(value: float, _: float | None = None) -> str:
    return Formatter.fix_minus(show_amount(value, digits=_TICK_DIGITS))


class _PlainNumbers(Formatter):
    """Labels the ticks that a log axis would, but without math markup, which this style prints as it stands."""

    def __init__(self, original: Formatter) -> None:
        self.original = original

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _tick_label(x)

    def format_ticks(self, values: list[float]) -> list[str]:
        labels = self.original.format_ticks(values)
        return [self(value) if label else "" for value, label in zip(values, labels, strict=True)]


def _tidy_ticks(axis: Axis) -> None:
    largest, count = max(map(abs, axis.get_view_interval())), _MOST_TICKS
    if largest >= _LARGE and type(axis.get_major_formatter()) is ScalarFormatter:
        axis.set_major_formatter(_tick_label)
        if axis is axis.axes.xaxis:
            room = axis.axes.bbox.width / axis.axes.figure.dpi
            count = int(np.clip(room / (_DIGIT_WIDTH * len(f"-{largest:,.0f} ")), 2, count))
    if isinstance(locator := axis.get_major_locator(), AutoLocator):
        locator.set_params(nbins=count, steps=[1, 2, 5, 10])
    for formatter, replace in (
        (axis.get_major_formatter(), axis.set_major_formatter),
        (axis.get_minor_formatter(), axis.set_minor_formatter),
    ):
        if isinstance(formatter, LogFormatterMathtext | LogitFormatter):
            replace(_PlainNumbers(formatter))
        elif isinstance(formatter, ScalarFormatter):
            formatter.set_useMathText(False)


def render(draw: Callable[[Any], Any], size: tuple[float, float], formats: Sequence[str]) -> Rendered:
    # "default" sets aside the user's matplotlibrc, so that a report looks the same everywhere.
    with style.context(["default", *_SEABORN, _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws SVG text with its own fonts
        canvas, files = Canvas(size, layout="constrained"), {}
        FigureCanvasAgg(canvas)  # one renderer, so that text is measured once
        followed = draw(canvas)
        for axes in canvas.axes:
            for panel in (axes, *axes.child_axes):  # insets and secondary axes too
                _tidy_ticks(panel.xaxis)
                _tidy_ticks(panel.yaxis)
        label_each_panel(canvas)
        fit_text(canvas)
        # Laid out once here, or savefig would draw everything twice for each format.
        ConstrainedLayoutEngine().execute(canvas)
        canvas.set_layout_engine(None)
        for kind in formats:
            buffer = io.BytesIO()
            canvas.savefig(buffer, format=kind, metadata=_NO_DATE[kind])
            files[kind] = buffer.getvalue()
        tracks = [
            (axes.transData + canvas.transFigure.inverted()).transform(np.column_stack([x, y])) * [100, -100] + [0, 100]
            for axes, x, y in (followed if isinstance(followed, list) else [])
        ]
        return Rendered(files, tracks, (size[0], canvas.get_figheight()), pieces(canvas))
