"""The paper's classes, efficiency ratios and characteristic temperatures, in the user's own labels."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bifmech.kernels.arrays import Array, Numbers, Point, sigmoid
from bifmech.theory.folds import BALANCED, folds_along_tx
from bifmech.theory.payoffs import Diagonal, paper_labels

GameClass: TypeAlias = Literal["coordination", "dominant strategy", "unique mixed", "degenerate"]
CORNERS = [(1.0, 1.0), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]


def game_class(gains: Diagonal[float]) -> GameClass:
    """Anti-coordination counts as coordination: it is the same game with one population's actions exchanged."""
    if 0 in gains:
        return "degenerate"
    row_dominant = (gains.a_x > 0) != (gains.b_x > 0)
    column_dominant = (gains.a_y > 0) != (gains.b_y > 0)
    if row_dominant or column_dominant:
        return "dominant strategy"
    return "coordination" if (gains.a_x > 0) == (gains.a_y > 0) else "unique mixed"


def appendix_class(gains: Diagonal[float]) -> str:
    """The case of Appendices C and D."""
    a_x, b_x, a_y, b_y = paper_labels(gains).diagonal(gains)
    if a_x == 0:
        return "none: the row is always indifferent"
    if b_x < 0:
        return "2: the row has a dominant action (Theorem A6)"
    if a_y + b_y > 0:
        return "1a: each population follows the other (Theorems 1 to 3, A4)"
    if a_y + b_y < 0:
        return "1b: one follows and one avoids, so the QRE is unique (Theorem A5)"
    return "1c: the column ignores the row, so the QRE is unique (Theorem A5)"


@dataclass(frozen=True)
class Efficiency:
    """Definition 4's ratios; see `Game.efficiency` for an example.

    Attributes:
        price_of_anarchy: The highest welfare of any state over `worst`; None unless that is positive.
        price_of_stability: Likewise over `best`.
        worst: The lowest welfare of an equilibrium.
        best: The highest.
        note: Why a ratio is None, if one is.
    """

    price_of_anarchy: float | None
    price_of_stability: float | None
    worst: float
    best: float
    note: str


def efficiency(welfare: Callable[[float, float], float], states: Iterable[Point]) -> Efficiency:
    """The ratios over these equilibria. Welfare is bilinear, so its optimum is at a corner."""
    optimum = max(float(welfare(*corner)) for corner in CORNERS)
    values = [float(welfare(*state)) for state in states]
    worst, best = min(values), max(values)
    note = "" if worst > 0 else "a price is undefined where the equilibrium's welfare is not positive"
    anarchy = optimum / worst if worst > 0 else None
    stability = optimum / best if best > 0 else None
    return Efficiency(anarchy, stability, worst, best, note)


@dataclass(frozen=True)
class Thresholds:
    """The paper's characteristic values of T_y; see `Game.thresholds` for an example.

    Each is None where the row has no two best replies, and infinite where `a_X = b_X` never lets one pass.

    Attributes:
        inverting: T_I, at which the principal branch changes side.
        branch: T_B; above it, no QRE has the row on its weaker action.
        appearing: T_A; below it, no QRE has the row on its stronger action.
    """

    inverting: float | None
    branch: float | None
    appearing: float | None


def thresholds(gains: Diagonal[float]) -> Thresholds:
    """Each is a gain of the column's over `log(a_x / b_x)`, in the paper's labels."""
    a_x, b_x, a_y, b_y = paper_labels(gains).diagonal(gains)
    if b_x <= 0:
        return Thresholds(None, None, None)

    def scaled(gain: float) -> float:
        if gain <= 0:
            return 0.0
        return gain / math.log1p((a_x - b_x) / b_x) if a_x > b_x else math.inf

    return Thresholds(inverting=scaled((b_y - a_y) / 2), branch=scaled(b_y), appearing=scaled(-a_y))


def second_form(gains: Diagonal[float], x: Array, ty: Array) -> tuple[Numbers, Numbers]:
    """Eq. 6 and 7: the T_x and y that make x part of a QRE at this T_y."""
    y = sigmoid(gains.column_gain(x) / ty)
    return gains.temperatures_at(x, y)[0], y


def principal_side(gains: Diagonal[float], ty: float) -> int:
    """1 if the principal branch has x above one half, -1 if below, and 0 if it is the line x = 1/2."""
    gain = float(gains.row_gain(sigmoid(gains.column_gain(0.5) / ty)))
    if abs(gain) <= BALANCED * abs(gains.a_x + gains.b_x):
        return 0
    return 1 if gain > 0 else -1


@dataclass(frozen=True)
class CriticalTemperatures:
    """The two meanings of T_C at one T_y, each 0 where there is no such fold; see `Game.critical_temperatures`.

    Attributes:
        off_principal: Theorem 2.5's: beyond it, no QRE is left on the other side from the principal branch.
        unique: Section 4.3's: beyond it, the QRE is unique.
    """

    off_principal: float
    unique: float


def critical_temperatures(gains: Diagonal[float], ty: float) -> CriticalTemperatures:
    """The last fold in T_x off the principal branch's side, and the last of all."""
    folds = folds_along_tx(gains, ty)
    side = principal_side(gains, ty)
    off_principal = [fold for fold in folds if side * (fold.x - 0.5) <= 0]
    return CriticalTemperatures(
        off_principal=max((fold.parameter for fold in off_principal), default=0.0),
        unique=max((fold.parameter for fold in folds), default=0.0),
    )
