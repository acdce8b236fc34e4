"""The analysis of a game that is not 2x2: its equilibria in words and tables, its branches, and its basins."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bifmech.files.games import NamedGame
from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.planning.wording import show_amount
from bifmech.populations.cooling import PopulationDiagram
from bifmech.populations.game import PopulationGame
from bifmech.report.charts import is_flat, label_share, legend_below
from bifmech.report.colours import COLOURS
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.report.shapes import can_draw, draw_states, grid_of_states

_SHARE_COLUMNS = 10  # a terminal has room for so many; beyond, each population's most played actions stand in
_DIGITS = 7  # of a temperature
_MOST_PLAYED = 3
_RARE = 0.005  # a share that would be printed as 0.00
_TERMINAL_ROWS = 60  # a longer table is not printed
_ACTIONS_DRAWN = 6  # in one figure, each in a colour of its own
_MARKERS = {"fold": "D", "branch point": "s", "onset of cycles": "^"}


def population_section(
    named: NamedGame, game: PopulationGame, facts: dict[str, Any], diagram: PopulationDiagram
) -> Section:
    """`facts` is what `bifmech solve --json` prints."""
    figures = [
        Figure(
            f"branches-{name}",
            f"{name}: equilibria along a temperature that all populations share.",
            partial(_draw_branches, game, diagram, own, named.actions[own], facts["temperature"]),
        )
        for own, name in enumerate(named.populations)
        if game.actions[own] > 1 and (diagram.special_points or _moves(game, diagram, own))
    ]
    if len(facts["equilibria"]) > 1 and can_draw(game.layout):
        caption = "Equilibria and their basins, at equal speeds."
        figures.insert(0, Figure("basins", caption, partial(_draw_basins, named, game, facts)))
    tables = [*_equilibrium_tables(named, facts), *_special_point_tables(facts)]
    return Section("analysis", "Equilibria and bifurcations", _sentences(game, facts, diagram), figures, tables, facts)


def _moves(game: PopulationGame, diagram: PopulationDiagram, own: int) -> bool:
    shares = np.hstack([game.layout.shares(branch.coordinates)[own] for branch in diagram.branches])
    return not all(is_flat(action, size=1 / len(shares)) for action in shares)


def _sentences(game: PopulationGame, facts: dict[str, Any], diagram: PopulationDiagram) -> list[str]:
    found = facts["equilibria"]
    stable = sum(one["stable"] for one in found)
    players = game.tables[0].ndim
    if len(game.tables) > 1:
        shape = f"{players} populations, with {' x '.join(map(str, game.actions))} actions."
    else:
        meeting = {1: "with no opponent", 2: "that plays itself"}.get(players, f"that meets in groups of {players}")
        shape = f"One population {meeting}."
    proof = (
        "The list is proved complete." if facts["complete"] else "The list is not proved complete: there may be more."
    )
    sentences = [f"{shape} Equilibria found: {len(found)}. Stable at equal speeds: {stable}. {proof}"]
    if not stable and facts["complete"]:
        sentences.append("No equilibrium is stable, so the state does not settle: it cycles, regularly or not.")
    elif not stable:
        sentences.append("None of these is stable. Unless another is, or these sit on a bifurcation, the state cycles.")
    if not any(one["from_uniform"] for one in found):
        sentences.append("The branch from uniform play, which Gambit follows, is lost in rounding at this temperature.")
    if len(found) > _TERMINAL_ROWS:
        sentences.append("All of them are listed by --json, and on the page that -o writes.")
    low, high = facts["span"]
    if not diagram.searched:
        sentences.append("The game is too large to search for branches, so only that from uniform play is followed.")
    if not facts["special_points"]:
        sentences.append(f"No bifurcation was found at common temperatures from {shown(low)} to {shown(high)}.")
    return sentences


def _most_played(actions: Sequence[str], shares: Array) -> str:
    chosen = [action for action in np.argsort(-shares, kind="stable") if shares[action] >= _RARE]
    listed = [f"{actions[action]}: {shares[action]:.2f}" for action in chosen[:_MOST_PLAYED]]
    return ", ".join(listed + ["..."] * (len(chosen) > _MOST_PLAYED or not chosen))


def _equilibrium_tables(named: NamedGame, facts: dict[str, Any]) -> list[Table]:
    found = facts["equilibria"]
    every_action = [
        (name, action) for name, own in zip(named.populations, named.actions, strict=True) for action in own
    ]
    is_narrow = len(every_action) <= _SHARE_COLUMNS
    if is_narrow:
        columns = [action if len(named.populations) == 1 else f"{name} on {action}" for name, action in every_action]
    else:
        columns = [f"{name}, most played" for name in named.populations]
    columns = ["Number", *columns, "Stable", "From uniform play", "Welfare"]
    rows = []
    for number, one in enumerate(found, 1):
        cells = np.concatenate(one["shares"]).tolist() if is_narrow else map(_most_played, named.actions, one["shares"])
        rows.append([number, *cells, one["stable"], one["from_uniform"], one["welfare"]])
    heat = facts["temperature"]
    at = (
        f"temperature {show_amount(heat[0], digits=_DIGITS)}"
        if len(set(heat)) == 1
        else "temperatures " + ", ".join(show_amount(one, digits=_DIGITS) for one in heat)
    )
    caption = f"Quantal response equilibria at {at}. Gambit's is the one from uniform play."
    tables = [Table("qre", caption, columns, rows)]
    if len(rows) > _TERMINAL_ROWS:
        chief = [row for row, one in zip(rows, found, strict=True) if one["stable"] or one["from_uniform"]]
        tables.insert(0, Table("stable", f"The stable equilibria at {at}, and that from uniform play.", columns, chief))
    if not is_narrow:
        shares = [
            [number, *action, share]
            for number, one in enumerate(found, 1)
            for action, share in zip(every_action, np.concatenate(one["shares"]).tolist(), strict=True)
        ]
        tables.append(Table("shares", "Every share.", ["Equilibrium", "Population", "Action", "Share"], shares))
    return tables


def _special_point_tables(facts: dict[str, Any]) -> list[Table]:
    rows = [
        [
            point["kind"].capitalize(),
            show_amount(point["temperature"], digits=_DIGITS),
            show_amount(1 / point["temperature"], digits=_DIGITS),
        ]
        for point in facts["special_points"]
    ]
    low, high = facts["span"]
    caption = f"Bifurcations found at common temperatures from {shown(low)} to {shown(high)}."
    return [Table("special-points", caption, ["Kind", "Temperature", "1 / temperature"], rows)] if rows else []


def _draw_basins(named: NamedGame, game: PopulationGame, facts: dict[str, Any], canvas: Any) -> None:
    axes = canvas.subplots()
    choosers = [own for own, count in enumerate(game.actions) if count > 1]
    layout = Layout(tuple(game.actions[own] for own in choosers))
    names = named.actions[choosers[0]] if layout.actions == (3,) else facts["coordinates"]
    equilibria = np.array([one["coordinates"] for one in facts["equilibria"]]).T
    stable = np.array([one["stable"] for one in facts["equilibria"]])
    reached = game.basin(grid_of_states(layout).T, facts["temperature"])
    among_stable = np.where(reached < 0, reached, stable.cumsum()[reached.clip(0)] - 1)
    draw_states(axes, layout, names, equilibria, stable, among_stable)
    legend_below(canvas, axes)


def _draw_branches(
    game: PopulationGame,
    diagram: PopulationDiagram,
    own: int,
    actions: Sequence[str],
    heat: Sequence[float],
    canvas: Any,
) -> None:
    """One population's shares: the first of two, or else those of the actions that are ever played most."""
    axes = canvas.subplots()
    shares = [game.layout.shares(branch.coordinates)[own] for branch in diagram.branches]
    most_played = np.argsort(-np.hstack(shares).max(axis=1), kind="stable")[:_ACTIONS_DRAWN]
    drawn = [0] if len(actions) == 2 else sorted(most_played)
    for action, colour in zip(drawn, COLOURS, strict=False):
        for branch, along in zip(diagram.branches, shares, strict=True):
            style, width = ("-", 1.8) if branch.stable else ("--", 0.9)
            axes.plot(branch.parameter, along[action], style, color=colour, linewidth=width)
        if len(drawn) > 1:
            axes.plot([], [], color=colour, label=actions[action])
    axes.plot([], [], "-", color="black", label="Stable")
    axes.plot([], [], "--", color="black", linewidth=0.9, label="Unstable")
    for point in diagram.special_points:
        heights = game.layout.shares(np.array(point.coordinates))[own][drawn]
        label = point.kind.capitalize()
        axes.plot([point.parameter] * len(drawn), heights, _MARKERS[point.kind], color="black", ms=3.5, label=label)
    if len(set(heat)) == 1 and diagram.span[0] <= heat[0] <= diagram.span[1]:
        axes.axvline(heat[0], color=COLOURS[-1], linestyle=":", linewidth=1.2, label="This temperature")
    axes.set(xscale="log", xlabel="Temperature")
    axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    label_share(axes.yaxis, "Share" if len(drawn) > 1 else f"Share on {actions[0]}")
    legend_below(canvas, axes, columns=4)
