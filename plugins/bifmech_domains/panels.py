"""Lays out a figure with one panel for each of any number of things."""

import math
from typing import Any

MOST_PANELS = 12  # more would be too small to read; tables have the rest
_WIDE = 8.0  # inches
_NARROW = 5.0
_ROW_HEIGHT = 2.4
_LEGEND_HEIGHT = 0.9


def _grid(count: int) -> tuple[int, int]:
    columns = count if count <= 3 else 2 if count == 4 else 3
    return math.ceil(count / columns), columns


def size_for(count: int) -> tuple[float, float]:
    rows, columns = _grid(min(count, MOST_PANELS))
    return _WIDE if columns > 1 else _NARROW, rows * _ROW_HEIGHT + _LEGEND_HEIGHT


def panels_for(canvas: Any, titles: list[str]) -> list[Any]:
    """Axes that share their vertical scale, for up to MOST_PANELS of the titles."""
    titles = titles[:MOST_PANELS]
    panels = list(canvas.subplots(*_grid(len(titles)), sharey=True, squeeze=False).flat)
    for spare in panels[len(titles) :]:
        spare.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set_title(title)
    return panels[: len(titles)]


def left_out(count: int) -> str:
    """For a caption."""
    return f" The first {MOST_PANELS} of {count} are drawn." if count > MOST_PANELS else ""
