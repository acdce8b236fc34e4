"""Finds where to cut a figure whose panels are side by side, so that a phone can stack them.

The page shows the one picture through several windows, which costs neither a second drawing nor a second copy.
"""

from dataclasses import dataclass
from typing import Any

from matplotlib.transforms import Bbox

_MARGIN = 0.03  # inches around a piece; less than half of the layout's gap between two


@dataclass(frozen=True)
class Piece:
    """In shares of the figure, from its top left corner."""

    left: float
    top: float
    width: float
    height: float


def _cells(canvas: Any) -> list[list[Any]]:
    """The axes in each cell of the grid, in reading order; none unless some cells are side by side."""
    cells: dict[Any, list[Any]] = {}
    for axes in canvas.axes:
        if axes.get_subplotspec() and (axes.axison or axes.has_data() or axes.texts):
            cells.setdefault(axes.get_subplotspec(), []).append(axes)
    if len({cell.colspan.start for cell in cells}) < 2:
        return []
    return [cells[cell] for cell in sorted(cells, key=lambda cell: (cell.rowspan.start, cell.colspan.start))]


def label_each_panel(canvas: Any) -> None:
    """Gives panels that are side by side the labels that they shared, so that each can be read alone."""
    panels = [first for first, *_ in _cells(canvas)]
    if not panels:
        return
    for name, common in (("x", canvas.get_supxlabel()), ("y", canvas.get_supylabel())):
        for axes in panels:
            sharing = getattr(axes, f"get_shared_{name}_axes")().get_siblings(axes)
            labels = [getattr(one, f"get_{name}label")() for one in (axes, *sorted(sharing, key=canvas.axes.index))]
            axes.set(**{f"{name}label": next(filter(None, labels), common)})
            if len(sharing) > 1:
                axes.tick_params(name, label1On=True)
        if common:
            getattr(canvas, f"sup{name}label")("")


def pieces(canvas: Any) -> list[Piece]:
    """Of a figure that has been laid out: any heading, each panel with its colour bar, and any legend."""
    cells = _cells(canvas)
    if not cells:
        return []
    boxes = [[axes.get_tightbbox() for axes in cell] for cell in cells]
    for bar in (axes for axes in canvas.axes if not axes.get_subplotspec()):
        box = bar.get_tightbbox()
        nearest = min(boxes, key=lambda own: abs(own[0].x1 - box.x0) + abs(own[0].y0 - box.y0))
        nearest.append(box)
    headings = [text.get_window_extent() for text in canvas.texts if text.get_text()]
    legends = [legend.get_window_extent() for legend in canvas.legends]
    found = []
    for box in [*headings, *map(Bbox.union, boxes), *legends]:
        share = box.padded(_MARGIN * canvas.dpi).transformed(canvas.transFigure.inverted())
        found.append(Piece(*(round(float(side), 4) for side in (share.x0, 1 - share.y1, share.width, share.height))))
    return found
