"""The picture of a state space that fits its shape: a phase line, a triangle, or a portrait."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.report.charts import label_share
from bifmech.report.colours import COLOURS, PALE
from bifmech.report.wrapping import wrapped

_UNSETTLED = "#EEEEEE"
_LINE_POINTS = 801
_GRID_POINTS = 121  # along each side
_INSET = 1e-3  # a state on the very edge would stay there
_CORNERS = np.array([[0.5, 0.0, 1.0], [np.sqrt(0.75), 0.0, 0.0]])  # of the triangle: top, left, right


def can_draw(layout: Layout) -> bool:
    return layout.dimensions <= 2


def is_triangle(layout: Layout) -> bool:
    return layout.actions == (3,) and not layout.stocks


def _ranges(layout: Layout) -> list[tuple[float, float]]:
    return [(0.0, 1.0)] * layout.free_shares + list(layout.stocks)


def grid_of_states(layout: Layout) -> Array:
    """Coordinates (d, m) that cover the picture."""
    if layout.dimensions == 1:
        return np.linspace(_INSET, 1 - _INSET, _LINE_POINTS)[None]
    axis = np.linspace(_INSET, 1 - _INSET, _GRID_POINTS)
    across, up = np.array(np.meshgrid(axis, axis)).reshape(2, -1)
    if is_triangle(layout):  # a square with its top edge drawn together
        return np.array([up, (1 - up) * (1 - across)])
    return np.array(
        [low + (high - low) * part for (low, high), part in zip(_ranges(layout), (across, up), strict=True)]
    )


def on_page(layout: Layout, coordinates: Array) -> Array:
    """Where coordinates (d, m) are drawn, (2, m)."""
    if layout.dimensions == 1:
        return np.array([coordinates[0], np.zeros(coordinates.shape[1])])
    return np.asarray(_CORNERS @ layout.shares(coordinates)[0]) if is_triangle(layout) else coordinates


def draw_states(
    axes: Any,
    layout: Layout,
    names: Sequence[str],
    equilibria: Array,
    stable: Array,
    basins: Array | None = None,
    path: Array | None = None,
) -> None:
    """Equilibria (d, k), each basin in a colour of its own, and a path (d, m).

    `names` label the coordinates or, for a triangle, the three actions. `basins` numbers the stable state that each of
    `grid_of_states` leads to, and is negative where there is none.
    """
    if basins is not None:
        _draw_basins(axes, layout, basins)
    if path is not None:
        axes.plot(*on_page(layout, path), color=COLOURS[1], label="Path")
    places = on_page(layout, equilibria)
    for chosen, face, label in ((stable, "black", "Stable"), (~stable, "white", "Unstable")):
        if chosen.any():
            axes.plot(
                *places[:, chosen], "o", color="black", markerfacecolor=face, label=label, clip_on=False, zorder=5
            )
    _draw_frame(axes, layout, names)


def _draw_basins(axes: Any, layout: Layout, basins: Array) -> None:
    across, up = on_page(layout, grid_of_states(layout))
    if layout.dimensions == 1:
        across, up, basins = np.array([across, across]), np.array([up - 1, up + 1]), np.array([basins, basins])
    else:
        across, up, basins = (values.reshape(_GRID_POINTS, -1) for values in (across, up, basins))
    for basin in np.unique(basins.clip(-1)):
        colour = _UNSETTLED if basin < 0 else PALE[basin % len(PALE)]
        axes.contourf(across, up, (basins.clip(-1) == basin).astype(float), [0.5, 2], colors=[colour])
    if np.mean(basins < 0) > 0.01:
        axes.fill([], [], color=_UNSETTLED, label="Never settles")


def _draw_frame(axes: Any, layout: Layout, names: Sequence[str]) -> None:
    if is_triangle(layout):
        axes.fill(*_CORNERS, facecolor="none", edgecolor="black", linewidth=1)
        for corner, name, (rise, anchor) in zip(
            _CORNERS.T, names, ((8, "bottom"), (-8, "top"), (-8, "top")), strict=False
        ):
            axes.annotate(wrapped(name, 20), corner, (0, rise), textcoords="offset points", ha="center", va=anchor)
        axes.set(aspect="equal", xlim=(-0.15, 1.15), ylim=(-0.12, 0.98))
        axes.set_axis_off()
        return
    for row, (axis, (low, high)) in enumerate(zip((axes.xaxis, axes.yaxis), _ranges(layout), strict=False)):
        if row < layout.free_shares:
            label_share(axis, names[row])
        else:
            axis.set_label_text(names[row])
        axis.set_view_interval(low - 0.02 * (high - low), high + 0.02 * (high - low), ignore=True)
    if layout.dimensions == 1:
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(ylim=(-1, 1), yticks=[])
        axes.spines.left.set_visible(False)
    axes.set_autoscale_on(False)
