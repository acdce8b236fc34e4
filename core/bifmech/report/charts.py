"""Drawings that several reports share. Each takes matplotlib axes."""

from collections.abc import Callable
from textwrap import fill
from typing import Any

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, Numbers
from bifmech.report.colours import COLOURS, PALE
from bifmech.simulation.systems.base import Diagram
from bifmech.simulation.tipping import TippingMap


def as_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")


def label_share(axis: Any, name: str) -> None:
    as_percent(axis)
    axis.set_label_text(fill(name, 34))


def label_lever(axis: Any, lever: Lever, suffix: str = "") -> None:
    if lever.unit == "%":
        as_percent(axis)
    axis.set_label_text(fill(lever.title + suffix + (f" ({lever.unit})" if lever.unit not in ("", "%") else ""), 44))


def legend_below(canvas: Any, *panels: Any, columns: int = 3) -> None:
    """One legend for the panels, with each label once."""
    entries = {
        label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    canvas.legend(entries.values(), entries, loc="outside lower center", ncols=columns, columnspacing=1.2)


def draw_branches(axes: Any, diagram: Diagram, height: Callable[..., Numbers]) -> None:
    """Stable branches solid, unstable ones dashed, and folds marked, at `height(parameter, x, y)`.

    In a domain of another shape, `height` gets all the coordinates in place of `x, y`.
    """
    for branch in diagram.branches:
        style, label = ("-", "Stable") if branch.stable else ("--", "Unstable")
        axes.plot(branch.parameter, height(branch.parameter, *branch.coordinates), style, color=COLOURS[0], label=label)
    for fold in diagram.folds:
        level = height(fold.parameter, *fold.coordinates)
        axes.plot(
            fold.parameter,
            level,
            "*" if "cycles" in fold.kind else "D",
            color="black",
            markersize=5,
            label=fold.kind.capitalize(),
        )


def draw_tipping_map(axes: Any, tipping: TippingMap, lever: Lever, time_unit: str) -> None:
    """The levels and durations that switch for good, and their border."""
    lasts = tipping.lasts.astype(float)
    axes.contourf(tipping.durations, tipping.levels, lasts, [-1, 0.5, 2], colors=(PALE[1], PALE[0]))
    if 0 < lasts.mean() < 1:
        axes.contour(tipping.durations, tipping.levels, lasts, [0.5], colors="black", linewidths=1.2)
    for colour, label in zip(PALE[:2], ("Switches for good", "Falls back"), strict=True):
        axes.fill([], [], color=colour, label=label)
    axes.set_xlabel(f"Duration ({time_unit}s)")
    label_lever(axes.yaxis, lever)


def draw_basins(axes: Any, equilibria: Array, separatrix: Array) -> None:
    """Equilibria (2, 3), NaN where there is one, and the border between their basins."""
    if len(separatrix):
        axes.plot(*separatrix.T, "--", color="black", linewidth=1.2, label="Tipping boundary")
        axes.plot(*equilibria[:, 1], "o", color="black", markerfacecolor="white", label="Unstable", clip_on=False)
    stable = equilibria[:, ::2]
    axes.plot(*stable[:, np.isfinite(stable[0])], "o", color="black", label="Stable", clip_on=False, zorder=5)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
