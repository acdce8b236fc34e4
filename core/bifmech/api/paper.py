"""Figures 1 to 13 and A1 to A4 of the paper, redrawn from `Game` alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.text import Text

from bifmech.report.charts import label_share, legend_below
from bifmech.report.colours import COLOURS, PALE
from bifmech.report.game_sections import draw_achievable, draw_diagram
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.report.symbols import WithSymbols
from bifmech.theory.branches import Diagram
from bifmech.theory.game import Game

_SHARES = ("Row on action 1, $x$", "Column on action 1, $y$")
_HEATS = ("Row's temperature, $T_x$", "Column's temperature, $T_y$")
_BAND = "#F7DC8F"
_EXAMPLE_1 = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
_EPSILON, _EPSILON_PRIME = 0.2, 0.1  # the paper leaves them open
_EXAMPLE_2 = Game([[_EPSILON, 1], [0, 1 + _EPSILON_PRIME]], [[1 + _EPSILON, 1], [0, _EPSILON_PRIME]])
_NAMED_2 = f"Example 2, with ε = {_EPSILON} and ε\u2032 = {_EPSILON_PRIME}"


def _diagonal(*gains: float) -> tuple[Game, str]:
    return Game(np.diag(gains[:2]), np.diag(gains[2:])), f"our own game with (a_X, b_X, a_Y, b_Y) = {gains}".replace(
        "-", "\u2212"
    )


def _figure(number: str, caption: str, draw: Callable[[Any], None], size: tuple[float, float] = (5.0, 3.7)) -> Figure:
    """No text here is a user's, so what is between dollar signs is mathematics."""

    def typeset(canvas: Any) -> None:
        draw(canvas)
        for text in canvas.findobj(Text):
            text.set_parse_math("$" in text.get_text())

    return Figure(f"figure-{number}", WithSymbols(caption), typeset, size, number)


def _mark_principal(axes: Any, game: Game, diagram: Diagram, ty: float) -> None:
    """A band beneath all that lies on the principal equilibrium's side of x = 1/2, any unstable stretch included."""
    is_above = game.principal(1, ty).x > 0.5
    for branch in diagram.branches:
        if (branch.x.mean() > 0.5) == is_above:
            axes.plot(branch.parameter, branch.x, color=_BAND, linewidth=7, zorder=1, label="Principal branch")


def _branches(number: str, about: str, named: tuple[Game, str], ty: float, top: float, sweep: str = "") -> Figure:
    game, name = named

    def draw(canvas: Any) -> None:
        diagram = game.bifurcation("tx", ty, span=(top / 1000, top))
        axes = draw_diagram(canvas, diagram, _HEATS[0], _SHARES[0])
        _mark_principal(axes, game, diagram, ty)
        if sweep:
            first, peak = game.qre(top / 100, ty)[0 if sweep == "up" else -1], 0.9 * top

            def ramp(time: Any) -> Any:
                return top / 100 + peak * (1 - np.abs(time / 300 - 1))

            run = game.simulate(
                (min(max(first.x, 1e-9), 1 - 1e-9), min(first.y, 1 - 1e-9)), [(600, ramp, ty)], samples=400
            )
            axes.plot(ramp(run.times), run.states[:, 0], color=COLOURS[1], linewidth=1, label="Heated, then cooled")
        legend_below(canvas, axes, columns=3)

    return _figure(number, f"{about}: {name}, at T_y = {shown(ty)}.", draw)


def _achievable(number: str, named: tuple[Game, str], *, stable: bool = False) -> Figure:
    caption = f"{'Stable achievable' if stable else 'Achievable'} states: {named[1]}."
    return _figure(number, caption, lambda canvas: draw_achievable(canvas, named[0], _SHARES, stable=stable))


def _welfare_on_principal_branch(canvas: Any) -> None:
    left, right = canvas.subplots(1, 2)
    heats = np.geomspace(1e-3, 2, 50)
    welfare = np.array(
        [[_EXAMPLE_2.welfare((one := _EXAMPLE_2.principal(tx, ty)).x, one.y) for tx in heats] for ty in heats]
    )
    canvas.colorbar(left.contourf(heats, heats, welfare, 14, cmap="cividis"), label="Welfare")
    left.set(xlabel=_HEATS[0], ylabel=_HEATS[1], xlim=(0, 0.3))
    right.plot(heats, welfare[:, 0], label="$T_x$ near 0")
    right.axhline(_EXAMPLE_2.efficiency().best, color=COLOURS[7], linestyle=":", label="Best Nash equilibrium")
    right.set(xlabel=_HEATS[1], ylabel="Welfare")
    legend_below(canvas, right)


def _welfare_of_states(canvas: Any) -> None:
    axes, grid = canvas.subplots(), np.linspace(0, 1, 41)
    canvas.colorbar(
        axes.contourf(grid, grid, _EXAMPLE_2.welfare(grid, grid[:, None]), 14, cmap="cividis"), label="Welfare"
    )
    label_share(axes.xaxis, _SHARES[0])
    label_share(axes.yaxis, _SHARES[1])


def _interactions(canvas: Any) -> None:
    axes = canvas.subplots()
    axes.set_axis_off()

    def node(name: str, x: float, y: float, colour: str) -> Any:
        return axes.text(x, y, name, ha="center", va="center", bbox={"boxstyle": "round,pad=0.5", "facecolor": colour})

    glucose = node("Glucose", 0.5, 0.9, "white")
    hypoxic = node("Hypoxic\ncells", 0.14, 0.5, PALE[0])
    oxygenated = node("Oxygenated\ncells", 0.85, 0.5, PALE[1])
    lactate = node("Lactate", 0.5, 0.1, "white")
    links = [
        (glucose, hypoxic, "$G_h$"),
        (glucose, oxygenated, "$G_o$"),
        (hypoxic, lactate, "secrete"),
        (lactate, oxygenated, "$L$"),
    ]
    for source, sink, label in links:
        start, end = source.get_position(), sink.get_position()
        ends = {"patchA": source.get_bbox_patch(), "patchB": sink.get_bbox_patch()}
        axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": "black", **ends})
        axes.text(*np.mean([start, end], axis=0), label, ha="center", va="center", backgroundcolor="white")


def _numbers() -> Table:
    low, _, high = _EXAMPLE_1.qre(1, 2)
    best = _EXAMPLE_2.mechanism((0.99, 0.99))
    nash = _EXAMPLE_2.efficiency()
    rows = [
        ["Example 1: x at the start", 0.05, low.x],
        ["Example 1: y at the start", 0.14, low.y],
        ["Example 1: x at the end", 0.997, _EXAMPLE_1.simulate((0.05, 0.14), [(10, 5, 2), (10, 1, 2)]).end[0]],
        ["Section 6.2: equilibria at temperatures (5, 2)", 1, len(_EXAMPLE_1.qre(5, 2))],
        ["Section 6.2: x at the upper equilibrium", 0.997, high.x],
        ["Example 2: welfare of the best Nash equilibrium, 1 + 2ε", 1 + 2 * _EPSILON, nash.best],
        ["Example 2: welfare of the social optimum", 2, _EXAMPLE_2.welfare(*_EXAMPLE_2.social_optimum()[0])],
        ["Example 2: x of the state to hold", 1, best.target[0]],
        ["Example 2: y of the state to hold", 0.5, best.target[1]],
    ]
    rows = [[WithSymbols(quantity), *numbers] for quantity, *numbers in rows]
    return Table("paper-numbers", "The paper's numbers beside ours.", ["Quantity", "The paper", "bifmech"], rows)


def _figure_1_ty() -> float:
    """The T_y at which Example 1 folds at T_x = 6, as the paper's unnamed game does."""
    return _EXAMPLE_1.bifurcation("ty", 6).folds[0].temperature


def paper_sections() -> list[Section]:
    one, two, split, uneven = (
        (_EXAMPLE_1, "Example 1"),
        (_EXAMPLE_2, _NAMED_2),
        _diagonal(10, 5, 2, 4),
        _diagonal(9, 1, 2, 4),
    )
    figures = [
        _branches("1", "Hysteresis, with the fold placed at the paper's 6", one, _figure_1_ty(), 10, "down"),
        _branches("2", "The principal branch below one half", one, 0.5, 10),
        _branches("3", "The principal branch above one half", one, 2, 6, "up"),
        _branches("4", "a_Y < b_Y and a low T_y", uneven, 0.3, 10),
        _branches("5", "a_Y < b_Y and a high T_y, with an unstable stretch on the principal branch", uneven, 0.5, 10),
        _figure("6", f"Welfare on the principal branch: {_NAMED_2}.", _welfare_on_principal_branch, (8.0, 3.6)),
        _achievable("7", two),
        _figure("8", f"Welfare of every state: {_NAMED_2}.", _welfare_of_states),
        _achievable("9", split),
        _achievable("10", _diagonal(10, 5, 4, 2), stable=True),
        _branches("11", "Case B3, phase 1", split, 1, 8, "down"),
        _branches("12", "Case B3, phase 2, where the lower branch survives only at a low T_x", split, 4, 2),
        _figure(
            "13",
            "How the cells interact, drawn from the paper's description. Hypoxic cells burn glucose and secrete "
            "lactate. Oxygenated cells that burn the lactate leave them the glucose; otherwise the two share it. "
            "G_h, G_o and L are the ATP that each way yields.",
            _interactions,
        ),
        _branches("A1", "a_Y + b_Y < 0 and a low T_y", _diagonal(10, 5, -4, -2), 0.5, 10),
        _branches("A2", "a_Y + b_Y < 0 and a high T_y", _diagonal(10, 5, -4, -2), 4, 10),
        _branches("A3", "A dominant action and a_Y + b_Y < 0", _diagonal(10, -2, -4, -2), 1, 10),
        _branches("A4", "A dominant action, a_Y + b_Y > 0 and a_Y < b_Y", _diagonal(10, -1, 2, 6), 0.4, 10),
    ]
    text = (
        "After Yang, Basanta and Piliouras, Bifurcation Mechanism Design, Games, 2018. Where the paper names no "
        "game, the caption states ours. The principal branch is the one that exists at every T_x."
    )
    return [
        Section("paper", "Figures", [WithSymbols(text)], figures),
        Section("numbers", "Numbers", tables=[_numbers()]),
    ]
