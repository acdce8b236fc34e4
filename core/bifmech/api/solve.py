"""What `bifmech solve` finds for one game, as plain data."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bifmech.domain.settings import FORMAT
from bifmech.errors import InputError
from bifmech.files.games import NamedGame
from bifmech.kernels.arrays import temperatures
from bifmech.populations.cooling import PopulationDiagram
from bifmech.populations.game import PopulationGame, nearest
from bifmech.theory.game import Game


def temperatures_for(named: NamedGame, given: Sequence[float]) -> list[float]:
    """One for each population, from the command line's."""
    temperatures(given, "--temperature")
    count = len(named.populations)
    if len(given) not in (1, count):
        each = f", or one for each of the {count} populations" if count > 1 else ", as the game has one population"
        raise InputError(f"must be one number{each}; got {len(given)}", "--temperature")
    return list(given) * (count // len(given))


def _place_from_uniform(game: PopulationGame, heat: Sequence[float], listed: Sequence[Any]) -> int | None:
    """Which of the `listed` coordinates is Gambit's equilibrium; None where its branch cannot be followed so far."""
    if len(listed) == 1:
        return 0
    try:
        return nearest(listed, game.from_uniform(heat).coordinates)[0]
    except InputError:
        return None


def analyse_populations(
    named: NamedGame, game: PopulationGame, heat: Sequence[float]
) -> tuple[dict[str, Any], PopulationDiagram]:
    """The facts about a game that is not 2x2, and the diagram that its special points come from."""
    found = game.qre(heat)
    gambits = _place_from_uniform(game, heat, [one.coordinates for one in found])
    diagram = game.bifurcation()
    facts = {
        "format": FORMAT,
        "title": named.title,
        "populations": named.populations,
        "actions": named.actions,
        "coordinates": [
            f"{population} on {action}"
            for population, actions in zip(named.populations, named.actions, strict=True)
            for action in actions[:-1]
        ],
        "temperature": heat,
        "equilibria": [asdict(one) | {"from_uniform": place == gambits} for place, one in enumerate(found)],
        "complete": found.complete,
        "span": diagram.span,
        "special_points": [
            {"kind": one.kind, "temperature": one.parameter, "coordinates": one.coordinates, "precision": one.precision}
            for one in diagram.special_points
        ],
    }
    return facts, diagram


def analyse(game: Game, tx: float, ty: float) -> dict[str, Any]:
    """Everything that the paper defines for a 2x2 game."""
    found = game.qre(tx, ty)
    general = PopulationGame.from_tables(game.row, game.column)
    gambits = _place_from_uniform(general, (tx, ty), [(one.x, one.y) for one in found])
    principal, limits, critical = game.principal(tx, ty), game.thresholds(), game.critical_temperatures(ty)
    thresholds = {"T_I": limits.inverting, "T_B": limits.branch, "T_A": limits.appearing}
    folds = {
        "T_x": game.folds(ty),
        "T_y": game.bifurcation("ty", tx).folds,
        "a common T": game.bifurcation("both").folds,
    }
    prices = {
        "Nash": game.efficiency("nash"),
        "all_QRE": game.efficiency("qre"),
        "these_QRE": game.efficiency((tx, ty)),
    }
    return {
        "format": FORMAT,
        "row": game.row.tolist(),
        "column": game.column.tolist(),
        "temperature": [tx, ty],
        "equilibria": [
            one._asdict()
            | {"principal": one == principal, "welfare": float(game.welfare(one.x, one.y))}
            | {"shares": [[one.x, 1 - one.x], [one.y, 1 - one.y]], "coordinates": [one.x, one.y]}
            | {"from_uniform": place == gambits}
            for place, one in enumerate(found)
        ],
        "complete": True,
        "nash": [{"x": list(box.x), "y": list(box.y)} for box in game.nash()],
        "class": game.kind,
        "appendix_class": game.appendix_class,
        "diagonal": game.diagonal._asdict(),
        "social_optimum": game.social_optimum(),
        "optimal_welfare": float(game.welfare(*game.social_optimum()[0])),
        "efficiency": {over: asdict(price) for over, price in prices.items()},
        # JSON has no infinity.
        "thresholds": {name: "infinite" if value == math.inf else value for name, value in thresholds.items()}
        | {"T_C_off_principal": critical.off_principal, "T_C_unique": critical.unique},
        "folds": {
            axis: [{"temperature": f.temperature, "x": f.x, "y": f.y, "kind": f.kind} for f in along]
            for axis, along in folds.items()
        },
    }
