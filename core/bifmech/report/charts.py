"""Drawings that several reports share. Each takes matplotlib axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rich.cells import cell_len

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, Numbers
from bifmech.planning.wording import show_amount
from bifmech.report.colours import COLOURS, PALE
from bifmech.simulation.problem import Problem
from bifmech.simulation.systems.base import Diagram
from bifmech.simulation.tipping import TippingMap

_LEGEND_LETTERS = 64  # that fit side by side in the legend of the narrowest figure
_KEY_LETTERS = 7  # the room that a label's line or mark takes
_NO_CHANGE = 0.01  # of a quantity's size: a curve that moves less shows nothing


def is_flat(values: Any, size: float | None = None) -> bool:
    """Whether a figure of these would be a level line. `size` is the height of its axis, if that is fixed."""
    return bool(np.ptp(values) <= _NO_CHANGE * (np.abs(values).max() if size is None else size))


def as_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _: f"{show_amount(100 * value)}%")


def label_share(axis: Any, name: str) -> None:
    """Label an axis of shares, and show its ticks as percentages.

    Args:
        axis: `axes.xaxis` or `axes.yaxis`.
        name: The label.

    >>> from matplotlib.figure import Figure
    >>> axes = Figure().subplots()
    >>> label_share(axes.yaxis, "Adopters")
    >>> axes.get_ylabel(), axes.yaxis.get_major_formatter()(0.25)
    ('Adopters', '25%')
    """
    as_percent(axis)
    axis.set_label_text(name)


def label_lever(axis: Any, lever: Lever, suffix: str = "") -> None:
    """Label an axis with a lever's title and unit.

    Args:
        axis: `axes.xaxis` or `axes.yaxis`.
        lever: If its unit is "%", the ticks become percentages.
        suffix: Follows the title.

    >>> from matplotlib.figure import Figure
    >>> axes = Figure().subplots()
    >>> label_lever(axes.xaxis, Lever("drug", high=10, unit="mg"), " in the body")
    >>> axes.get_xlabel()
    'drug in the body (mg)'
    """
    if lever.unit == "%":
        as_percent(axis)
    axis.set_label_text(lever.title + suffix + (f" ({lever.unit})" if lever.unit not in ("", "%") else ""))


def label_time(axis: Any, problem: Problem) -> None:
    """Label an axis of time since the start; in calendar years, where the scenario counts years from one."""
    unit, first = problem.units["time"], problem.start_year
    if first and unit == "year":
        axis.set_major_formatter(lambda time, _: f"{first + time:.10g}")
        axis.set_label_text("Start of year")
    else:
        axis.set_label_text(f"Time ({unit}s)")


def legend_below(canvas: Any, *panels: Any, columns: int = 3) -> None:
    """One legend for the panels, with each label once.

    Args:
        canvas: A matplotlib figure with constrained layout, such as a report's `Figure` draws on.
        panels: The axes whose labels it shows.
        columns: The most that the legend has; with long labels, it has fewer.

    >>> from matplotlib.figure import Figure
    >>> canvas = Figure(layout="constrained")
    >>> panels = canvas.subplots(1, 2)
    >>> lines = [axes.plot([0, 1], label="Plan") for axes in panels]
    >>> legend_below(canvas, *panels)
    >>> [text.get_text() for text in canvas.legends[0].texts]
    ['Plan']
    """
    entries = {
        label: handle for axes in panels for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    lengths = [cell_len(label) + _KEY_LETTERS for label in entries]
    while columns > 1 and sum(max(part, default=0) for part in np.array_split(lengths, columns)) > _LEGEND_LETTERS:
        columns -= 1
    canvas.legend(entries.values(), entries, loc="outside lower center", ncols=columns, columnspacing=1.2)


def draw_branches(axes: Any, diagram: Diagram, height: Callable[..., Numbers]) -> None:
    """Draw a bifurcation diagram: stable branches solid, unstable ones dashed, and folds marked.

    Args:
        axes: Matplotlib axes.
        diagram: From `Study.bifurcation`.
        height: What to plot, as `height(parameter, x, y)`. In a domain of another shape, it gets all the coordinates
            in place of `x, y`.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> from matplotlib.figure import Figure
    >>> axes = Figure().subplots()
    >>> draw_branches(axes, study.bifurcation("tax_column"), lambda tax, x, y: x)
    >>> sorted({line.get_label() for line in axes.lines})
    ['Fold', 'Stable', 'Unstable']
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
    """The levels and durations that switch for good, and their border.

    Args:
        axes: Matplotlib axes.
        tipping: From `Study.tipping_map`, with at least two levels and two durations.
        lever: Labels the levels.
        time_unit: Labels the durations.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> from matplotlib.figure import Figure
    >>> axes = Figure().subplots()
    >>> tipping = study.tipping_map("tax_column", levels=[0.2, 0.8], durations=[1, 15])
    >>> draw_tipping_map(axes, tipping, study.lever("tax_column"), "year")
    >>> axes.get_xlabel()
    'Duration (years)'
    """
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
