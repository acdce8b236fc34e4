"""The report's section on what happens: time courses for every model, and the pictures that fit its shape."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.domain.shapes import Shape
from bifmech.kernels.arrays import Array
from bifmech.planning.planner import Plan
from bifmech.planning.wording import used_levers
from bifmech.report.charts import draw_branches, is_flat, label_lever, label_share, label_time, legend_below
from bifmech.report.colours import COLOURS, PALE
from bifmech.report.parts import Figure, Section
from bifmech.report.plan_sections import welfare_label
from bifmech.report.shapes import draw_states, is_triangle, on_page
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.portrait import Branches, Portrait

_LINE_STYLES = ("-", "--", ":", "-.")
_MOST_LINES = 8  # in one panel; of more shares or stocks, those that move most are drawn
_FIRST_LEVER_COLOUR = 2
_WIDTH = 5.0  # inches
_PANEL_HEIGHT = 1.8
_SHORT_PATH = 0.05  # of a side of the portrait: little more than the dot that it ends at
_CLEARLY_MORE = 1.3  # by which a later coordinate must move more than the first, to be drawn in its place


def course(plan: Plan, idle: Outcome, portrait: Portrait | None, branches: Branches | None) -> Section:
    model = plan.outcome.problem.model
    text, figures = [], [_timeline(plan, idle)]
    amounts = model.shape.amounts(plan.outcome.coordinates)
    if not plan.schedule and all(map(is_flat, [*amounts, plan.outcome.welfare])):
        text, figures = ["Nothing is done, and nothing changes by more than 1% up to the horizon."], []
    when = ", under the conditions at the horizon" if model.system.drifts else ""
    if portrait and _shows_something(plan, portrait):
        caption = f"Where each state leads once nothing more is done{when}, and the path taken."
        if np.count_nonzero(portrait.stable) > 2:
            caption += " Each colour leads to the stable state within it."
        height = 1.8 if model.layout.dimensions == 1 else 3.7
        figures.append(Figure("phase-portrait", caption, partial(_draw_portrait, plan, portrait), (_WIDTH, height)))
    if branches and (branches.diagram.folds or _equilibria_move(plan, branches)):
        lever = branches.lever
        levers = plan.outcome.problem.levers
        held = "".join(
            f", with {_acting(one, branches.others[one.name])}" for one in levers if one.name in branches.others
        )
        along = f"amount of {lever.title} in the body" if lever.interval else f"level of {lever.title}"
        caption = f"Equilibria at each {along}{held}{when}. Past a fold, an equilibrium is gone."
        figures.append(Figure("bifurcation", caption, partial(_draw_bifurcation, plan, branches), (_WIDTH, 3.7)))
    return Section("course", "What happens", text, figures)


def _shows_something(plan: Plan, portrait: Portrait) -> bool:
    """With one equilibrium there is only the path to see, which on a line says less than the time course does."""
    if len(portrait.stable) > 1:
        return True
    return plan.outcome.problem.model.layout.dimensions > 1 and bool(_movement(plan).max() > _SHORT_PATH)


def _equilibria_move(plan: Plan, branches: Branches) -> bool:
    if not branches.diagram.branches:
        return False
    shape = plan.outcome.problem.model.shape
    points = np.hstack([one.coordinates for one in branches.diagram.branches])
    return not is_flat(shape.scaled(shape.amounts(points))[main_row(plan, shape)], size=1)


def _acting(lever: Lever, amount: float) -> str:
    if lever.interval:
        return f"{lever.show(amount)} of {lever.title} in the body, its peak as doses build up"
    return f"{lever.title} held at {lever.show(amount)}"


def _movement(plan: Plan) -> Array:
    """How far each share and stock moves, over its range, the way to the target included."""
    shape = plan.outcome.problem.model.shape
    visited = np.column_stack([plan.outcome.coordinates, plan.target or plan.end])
    return np.asarray(np.ptp(shape.scaled(shape.amounts(visited)), axis=1))


def main_row(plan: Plan, shape: Shape) -> int:
    """The amount that shows best what happens."""
    movement = _movement(plan)
    if max(shape.layout.actions) > 2:  # the share that falls is the same for every state that could be reached
        start, end = shape.amounts(np.array([plan.start, plan.target or plan.end]).T).T
        movement = np.where(end < start, movement / 2, movement)
    first, most = shape.shown_rows[0], max(shape.shown_rows, key=lambda row: movement[row])
    return most if movement[most] > _CLEARLY_MORE * movement[first] else first


def _timeline(plan: Plan, idle: Outcome) -> Figure:
    done = plan.outcome
    shape, levers = done.problem.model.shape, done.problem.levers
    used = used_levers(levers, plan.schedule) or levers[:1]
    by_unit = {lever.unit: [one for one in used if one.unit == lever.unit] for lever in used}
    movement = _movement(plan)
    drawn = sorted(sorted(shape.shown_rows, key=lambda row: -movement[row])[:_MOST_LINES])
    groups = [[row for row in drawn if shape.is_share(row)], *([row] for row in drawn if not shape.is_share(row))]
    groups = [rows for rows in groups if rows]
    count = len(by_unit) + len(groups) + 1

    def draw(canvas: Any) -> list[Any]:
        panels = iter(canvas.subplots(count, sharex=True))
        tracks = []
        for alike in by_unit.values():
            tracks += draw_levers(next(panels), done, alike)
        for rows in groups:
            tracks += draw_amounts(next(panels), done, rows, max(rows, key=lambda row: movement[row]))
        return tracks + _draw_welfare(next(panels), plan, idle)

    measure = done.problem.model.domain.words().welfare.replace("Welfare", "welfare")
    what = "the shares, the stocks" if shape.stocks else "the shares"
    some = f" Of {len(shape.shown_rows)}, the {_MOST_LINES} that move most are drawn." * (drawn != shape.shown_rows)
    height = max(7.4, _PANEL_HEIGHT * count + 0.4)
    return Figure("timeline", f"The schedule, {what} and {measure} over time.{some}", draw, (_WIDTH, height))


def legend_above(axes: Any, columns: int = 1) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.97), ncols=columns, borderpad=0, labelspacing=0.2)


def draw_levers(axes: Any, done: Outcome, alike: Sequence[Lever]) -> list[Any]:
    """Levers of one unit. Like its neighbours, it returns the tracks that the time slider follows."""
    for index, lever in enumerate(alike):
        style, colour = _LINE_STYLES[index % len(_LINE_STYLES)], COLOURS[(_FIRST_LEVER_COLOUR + index) % len(COLOURS)]
        axes.plot(done.time, done.levels[lever.name], style, color=colour, label=lever.title)
    first = alike[0]
    axes.update_datalim([(0, first.baseline)])
    label_lever(axes.yaxis, first)
    label = ("Dose" if first.interval else "Level") + (f" ({first.unit})" if first.unit else "")
    axes.set_ylabel("Level" if first.unit == "%" else label)
    legend_above(axes)
    return [(axes, done.time, done.levels[lever.name]) for lever in alike]


def draw_amounts(axes: Any, done: Outcome, rows: Sequence[int], followed: int) -> list[Any]:
    shape = done.problem.model.shape
    amounts = shape.amounts(done.coordinates)
    for index, row in enumerate(rows):
        style = _LINE_STYLES[index % len(_LINE_STYLES)]
        axes.plot(done.time, amounts[row], style, color=COLOURS[index], label=shape.labels[row])
    if shape.is_share(rows[0]):
        label_share(axes.yaxis, "Share")
        axes.set_ylim(-0.04, 1.04)
        legend_above(axes)
    else:
        axes.set_ylabel(shape.labels[rows[0]])
    return [(axes, done.time, amounts[followed])]


def _draw_welfare(axes: Any, plan: Plan, idle: Outcome) -> list[Any]:
    done = plan.outcome
    axes.plot(done.time, done.welfare, color="black", label="With the plan" if plan.schedule else "Left alone")
    if plan.schedule:
        axes.plot(idle.time, idle.welfare, ":", color=COLOURS[-1], label="Left alone")
    words = done.problem.model.domain.words()
    axes.set_ylabel(welfare_label(words))
    label_time(axes.xaxis, done.problem)
    legend_above(axes, columns=2)
    return [(axes, done.time, done.welfare)]


def _draw_portrait(plan: Plan, portrait: Portrait, canvas: Any) -> list[Any]:
    model, path = plan.outcome.problem.model, plan.outcome.coordinates
    shape, axes = model.shape, canvas.subplots()
    names = shape.actions[0] if is_triangle(model.layout) else [shape.labels[row] for row in shape.coordinate_rows]
    # The target's basin takes the first colour, and those numbered before it move up by one.
    target = model.target_slot[0]
    before_target = (portrait.basins >= 0) & (portrait.basins < target)
    basins = portrait.basins.copy()
    basins[before_target] += 1
    basins[portrait.basins == target] = 0
    draw_states(axes, model.layout, names, portrait.equilibria, portrait.stable, basins, path)
    if model.has_target:
        axes.fill([], [], color=PALE[0], label="Leads to the target")
    if len(portrait.separatrix):
        axes.plot(*portrait.separatrix.T, "--", color="black", linewidth=1.2, label="Tipping boundary")
    legend_below(canvas, axes)
    return [(axes, *on_page(model.layout, path))]


def _draw_bifurcation(plan: Plan, branches: Branches, canvas: Any) -> list[Any]:
    done, lever, axes = plan.outcome, branches.lever, canvas.subplots()
    shape = done.problem.model.shape
    row = main_row(plan, shape)
    height = shape.amounts(done.coordinates)[row]
    draw_branches(axes, branches.diagram, lambda _, *coordinates: shape.amounts(np.array(coordinates))[row])
    axes.plot(done.exposure[lever.name], height, color=COLOURS[1], linewidth=1.2, label="Path")
    label_lever(axes.xaxis, lever, " in the body" if lever.interval else " acting" if lever.lags else "")
    if shape.is_share(row):
        label_share(axes.yaxis, shape.labels[row])
    else:
        axes.set_ylabel(shape.labels[row])
    legend_below(canvas, axes, columns=4)
    return [(axes, done.exposure[lever.name], height)]
