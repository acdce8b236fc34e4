"""Everything that the paper defines for one game, as plain data."""

import math
from dataclasses import asdict
from typing import Any

from bifmech.domain.settings import FORMAT
from bifmech.theory.game import Game


def analyse(game: Game, tx: float, ty: float) -> dict[str, Any]:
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
            one._asdict() | {"principal": one == principal, "welfare": float(game.welfare(one.x, one.y))}
            for one in game.qre(tx, ty)
        ],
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
            axis: [{"temperature": f.temperature, "x": f.x, "y": f.y, "kind": f.kind} for f in found]
            for axis, found in folds.items()
        },
    }
