"""Makes room in any figure for long names: wraps its text, and adds the height that this takes.

It runs before the layout, when each panel has matplotlib's default place, a little smaller than its final one. Lengths
are in inches.
"""

from collections import defaultdict
from typing import Any

from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from rich.cells import cell_len

from bifmech.report.wrapping import wrapped

_LEAST_ROOM = 1.0  # for a line of text, however small its panel
_FEWEST_LETTERS = 8  # in a line
_LONGEST_WORD = 14  # letters that are never broken
_MOST_LINES = 6  # of one label; the middle of a longer one is left out
_LETTER = 0.5  # ems: a browser draws a character that our font lacks this wide, or twice that if it is a wide one
_PAST_THE_PANEL = 1.1  # a label may be so much longer than its panel's default side
_MOST_OF_FIGURE = 0.68  # but no more of the height than is left by the time axis and a legend
_WIDEST_LEGEND = 5.4  # so that it can be read on a phone
_LEGEND_LINES = 0.5  # the height that a figure's own size is taken to allow for a legend: two lines
_NAMES_SHARE = 0.3  # of the figure's width, for names at a panel's side
_INSIDE_SHARE = 0.6  # of a panel's width or height; a legend that takes more would hide the data


def _size(artist: Any) -> tuple[float, float]:
    box, dpi = artist.get_window_extent(), artist.figure.dpi
    return box.width / dpi, box.height / dpi


def _length_and_depth(text: Any) -> tuple[float, float]:
    """Along its lines and across them."""
    if not text.get_text():
        return 0.0, 0.0
    width, height = _size(text)
    length, depth = (height, width) if text.get_rotation() % 180 == 90 else (width, height)
    if not text.get_text().isascii():
        length = max(length, _letters(text) * _LETTER * text.get_fontsize() / 72)
    return length, depth


def _letters(text: Any) -> int:
    return max(map(cell_len, text.get_text().split("\n")))


def _wrap(text: Any, room: float) -> float:
    """Returns how much deeper it has become."""
    length, depth_before = _length_and_depth(text)
    room, whole, letters = max(room, _LEAST_ROOM), text.get_text(), _letters(text)
    words = [cell_len(word) for word in whole.split() if cell_len(word) <= _LONGEST_WORD]
    fewest = max([_FEWEST_LETTERS, *words])
    while length > room and letters > fewest and not text.get_parse_math():
        letters = max(min(int(_letters(text) * room / length), letters - 1), fewest)
        lines = wrapped(whole, letters).split("\n")
        if len(lines) > _MOST_LINES:
            lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]
        text.set_text("\n".join(lines))
        length, _ = _length_and_depth(text)
    return _length_and_depth(text)[1] - depth_before


def _wrap_legend(legend: Any, room: float) -> None:
    """The longest labels give way first."""
    labels = [(text, text.get_text()) for text in legend.get_texts()]
    longest = max((_length_and_depth(text)[0] for text, _ in labels), default=0.0)
    while (width := _size(legend)[0]) > room and longest > _LEAST_ROOM:
        longest *= min(room / width, 0.9)
        for text, whole in labels:
            text.set_text(whole)
            _wrap(text, longest)


def _wrap_names(axis: Any, room: float) -> float:
    """Ticks that name things, as in a bar chart. Returns the length of the longest."""
    if not (isinstance(axis.get_major_locator(), FixedLocator) or axis.have_units()):
        return 0.0
    labels = axis.get_ticklabels()
    deepened = [_wrap(label, room / len(labels) if axis.axis_name == "x" else room) for label in labels]
    if any(deepened):
        axis.set_ticks(axis.get_ticklocs(), [label.get_text() for label in labels])
    return max((_length_and_depth(label)[0] for label in labels), default=0.0)


def _fit_own_legend(axes: Any, width: float, height: float) -> float:
    """Returns the height that it needs beyond the usual."""
    legend, frame = axes.get_legend(), axes.get_window_extent()
    anchor = legend.get_bbox_to_anchor()
    if anchor.x0 >= frame.x1 - 1:  # beside the panel
        _wrap_legend(legend, _NAMES_SHARE * axes.figure.get_figwidth())
        return max(_size(legend)[1] - height, 0.0)
    _wrap_legend(legend, width)
    across, down = _size(legend)
    if anchor.bounds == frame.bounds:  # inside it
        if across < _INSIDE_SHARE * width and down < _INSIDE_SHARE * height:
            return 0.0
        legend.set_loc("lower left")
        legend.set_bbox_to_anchor((0, 1))
        if title := axes.get_title():
            axes.set_title(title, pad=72 * down + axes.title.get_fontsize())
        return down
    return max(down - _LEGEND_LINES, 0.0)


def _fit_panel(axes: Any) -> float:
    """Returns the height that it needs beyond the usual."""
    width, height = _size(axes)
    width -= _wrap(axes.yaxis.label, min(_PAST_THE_PANEL * height, _MOST_OF_FIGURE * axes.figure.get_figheight()))
    width -= _wrap_names(axes.yaxis, _NAMES_SHARE * axes.figure.get_figwidth())
    _wrap_names(axes.xaxis, width)
    added = _wrap(axes.xaxis.label, width)
    for child in axes.get_children():
        if isinstance(child, Text) and child not in axes.texts:  # the titles, left, middle and right
            added += _wrap(child, width)
    if axes.get_legend():
        added += _fit_own_legend(axes, width, height)
    return added


def fit_text(canvas: Any) -> None:
    width, height = canvas.get_size_inches()
    added_by_row: dict[float, float] = defaultdict(float)
    for axes in canvas.axes:
        row = round(axes.get_position().y0, 2)
        added_by_row[row] = max(added_by_row[row], _fit_panel(axes))
    added = sum(added_by_row.values())
    for text in canvas.texts:
        if text.get_rotation() % 180 == 90:
            _wrap(text, height)
        else:
            added += _wrap(text, width)
    for legend in canvas.legends:
        _wrap_legend(legend, min(width - 0.1, _WIDEST_LEGEND))
        added += max(_size(legend)[1] - _LEGEND_LINES, 0.0)
    canvas.set_figheight(height + added)
