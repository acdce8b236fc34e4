"""The analysis of one 2x2 game, and drawings of its theory."""

from functools import partial
from typing import Any

import numpy as np

from bifmech.files.games import NamedGame
from bifmech.planning.wording import show_amount
from bifmech.report.charts import draw_basins, draw_branches, is_flat, label_share, legend_below
from bifmech.report.colours import COLOURS, PALE
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.report.symbols import WithSymbols
from bifmech.theory.branches import Diagram
from bifmech.theory.game import Game

Names = tuple[str, str]

_DIGITS = 7  # of a temperature


def draw_diagram(canvas: Any, diagram: Diagram, along: str, share: str, side: int = 0) -> Any:
    axes = canvas.subplots()
    draw_branches(axes, diagram, lambda _, x, y: (x, y)[side])
    axes.set(xlabel=along, ylim=(-0.03, 1.03))
    label_share(axes.yaxis, share)
    return axes


def draw_achievable(canvas: Any, game: Game, shares: Names, *, stable: bool) -> None:
    axes, grid = canvas.subplots(), np.linspace(0, 1, 401)
    for only_stable, colour, label in [(False, PALE[0], "Achievable"), *[(True, COLOURS[5], "And stable")] * stable]:
        axes.contourf(
            grid,
            grid,
            game.achievable(grid, grid[:, None], stable=only_stable).astype(float),
            [0.5, 2],
            colors=[colour],
        )
        axes.fill([], [], color=colour, label=label)
    label_share(axes.xaxis, shares[0])
    label_share(axes.yaxis, shares[1])
    legend_below(canvas, axes)


def _range(ends: list[float]) -> str:
    return shown(ends[0]) if ends[0] == ends[1] else f"any from {shown(ends[0])} to {shown(ends[1])}"


def analysis_section(named: NamedGame, game: Game, facts: dict[str, Any]) -> Section:
    """`facts` is what `bifmech solve --json` prints."""
    tx, ty = facts["temperature"]
    shares = (f"{named.populations[0]} on {named.actions[0][0]}", f"{named.populations[1]} on {named.actions[1][0]}")
    heats = [f"Temperature of {name}" for name in named.populations]
    shown_heats = [show_amount(heat, digits=_DIGITS) for heat in (tx, ty)]
    optimum = "; ".join(
        f"{named.actions[0][int(1 - x)]}, {named.actions[1][int(1 - y)]}" for x, y in facts["social_optimum"]
    )
    rows = [
        ["Class", facts["class"]],
        ["Appendix class", facts["appendix_class"]],
        ["Diagonal form (a_X, b_X, a_Y, b_Y)", "; ".join(map(shown, facts["diagonal"].values()))],
        ["Social optimum", f"{optimum} (welfare {shown(facts['optimal_welfare'])})"],
    ]
    for over, prices in facts["efficiency"].items():
        ratios = (
            "undefined, as welfare is not positive" if prices[name] is None else shown(prices[name])
            for name in ("price_of_anarchy", "price_of_stability")
        )
        rows.append([f"Price of anarchy; of stability ({over.replace('_', ' ')})", "; ".join(ratios)])
    rows += [
        [
            name.replace("T_C_", "T_C, ").replace("_principal", " the principal branch"),
            "undefined" if value is None else shown(value),
        ]
        for name, value in facts["thresholds"].items()
    ]
    rows += [
        [f"Folds in {axis}", "; ".join(show_amount(fold["temperature"], digits=_DIGITS) for fold in folds) or "none"]
        for axis, folds in facts["folds"].items()
    ]
    qre = [[f"{e['x']:.9g}", f"{e['y']:.9g}", e["stable"], e["principal"], e["welfare"]] for e in facts["equilibria"]]
    tables = [
        Table(
            "qre",
            f"Quantal response equilibria at temperatures {shown_heats[0]} and {shown_heats[1]}.",
            [*shares, "Stable", "Principal", "Welfare"],
            qre,
        ),
        Table("nash", "Nash equilibria.", shares, [[_range(box["x"]), _range(box["y"])] for box in facts["nash"]]),
        Table(
            "analysis",
            WithSymbols("The paper's quantities. T_C and the folds are at the other population's temperature."),
            ["Quantity", "Value"],
            [[WithSymbols(quantity), value] for quantity, value in rows],
        ),
    ]

    diagrams, curves = (game.bifurcation("tx", ty), game.bifurcation("ty", tx)), game.fold_curves()

    def along(side: int) -> Figure:
        def draw(canvas: Any) -> None:
            legend_below(canvas, draw_diagram(canvas, diagrams[side], heats[side], shares[side], side))

        return Figure(
            f"bifurcation-{('row', 'column')[side]}",
            f"Equilibria by the temperature of {named.populations[side]}, with the other at {shown_heats[1 - side]}.",
            draw,
        )

    def plane(canvas: Any) -> None:
        axes = canvas.subplots()
        # A curve may run off along an axis, so the view is set by the payoffs.
        sizes = np.abs(game.diagonal).reshape(2, 2).max(axis=1)
        far = np.vstack([*curves.curves, [tx, ty]]).max(axis=0)
        reach = 1.1 * np.maximum(np.minimum(far, 1.5 * sizes), (tx, ty))
        for curve in curves.curves:
            axes.plot(*curve.T, color=COLOURS[0], label="Folds")
        for cusp in curves.cusps:
            axes.plot(cusp.tx, cusp.ty, "D", color="black", label="Cusp")
        axes.plot(tx, ty, "*", color=COLOURS[1], markersize=11, label="These temperatures")
        axes.set(xlabel=heats[0], ylabel=heats[1], xlim=(0, reach[0]), ylim=(0, reach[1]))
        legend_below(canvas, axes)

    def basins(canvas: Any) -> None:
        axes, found = canvas.subplots(), game.qre_grid(tx, ty)
        draw_basins(axes, np.array([found.x, found.y]), game.separatrix(tx, ty))
        label_share(axes.xaxis, shares[0])
        label_share(axes.yaxis, shares[1])
        legend_below(canvas, axes)

    moves = [
        not is_flat(np.hstack([branch.coordinates[side] for branch in diagram.branches]), size=1)
        for side, diagram in enumerate(diagrams)
    ]
    figures = [along(side) for side in (0, 1) if moves[side]]
    if curves.curves:
        caption = "The border of the temperatures at which there are three equilibria."
        figures.append(Figure("fold-curves", caption, plane))
    if len(facts["equilibria"]) > 1:
        figures.append(Figure("basins", "Equilibria and the border between their basins, on Eq. 2's clock.", basins))
    if np.any(game.diagonal):  # with nothing to gain, only uniform play is an equilibrium
        caption = "States that some temperatures make an equilibrium."
        figures.append(Figure("achievable", caption, partial(draw_achievable, game=game, shares=shares, stable=True)))
    text = [
        f"Cooling both populations together from uniform play, as Gambit does, leads to {one['x']:.9g} for "
        f"{shares[0]} and {one['y']:.9g} for {shares[1]}."
        for one in facts["equilibria"]
        if one["from_uniform"]
    ]
    return Section("analysis", "Equilibria and bifurcations", text, figures, tables)
