"""The paper's classes, efficiency ratios and characteristic temperatures, in the user's own labels."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bifmech.kernels.arrays import Numbers, Point, sigmoid
from bifmech.theory.folds import folds_along_tx
from bifmech.theory.payoffs import Diagonal, paper_labels

GameClass: TypeAlias = Literal["coordination", "dominant strategy", "unique mixed", "degenerate"]
CORNERS = [(1.0, 1.0), (1.0, 0.0), (0.0, 1.0), (0.0, 0.0)]


def game_class(gains: Diagonal) -> GameClass:
    """Anti-coordination counts as coordination: it is the same game with one population's actions exchanged."""
    a_x, b_x, a_y, b_y = (gain > 0 for gain in gains)
    if 0 in gains:
        return "degenerate"
    if a_x != b_x or a_y != b_y:
        return "dominant strategy"
    return "coordination" if a_x == a_y else "unique mixed"


def appendix_class(gains: Diagonal) -> str:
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
    """Definition 4. A ratio is None, and `note` says why, where the welfare that it divides by is not positive."""

    price_of_anarchy: float | None
    price_of_stability: float | None
    worst: float
    best: float
    note: str


def efficiency(welfare: Callable[[float, float], float], states: Iterable[Point]) -> Efficiency:
    optimum = max(welfare(*corner) for corner in CORNERS)
    values = [float(welfare(*state)) for state in states]
    worst, best = min(values), max(values)
    note = "" if worst > 0 else "a price is undefined where the equilibrium's welfare is not positive"
    return Efficiency(optimum / worst if worst > 0 else None, optimum / best if best > 0 else None, worst, best, note)


@dataclass(frozen=True)
class Thresholds:
    """Values of T_y; None where the row has no two best replies, and infinite where `a_X = b_X` never lets one pass."""

    inverting: float | None  # T_I: the principal branch changes side
    branch: float | None  # T_B: above it, no QRE has the row on its weaker action
    appearing: float | None  # T_A: below it, no QRE has the row on its stronger action


def thresholds(gains: Diagonal) -> Thresholds:
    a_x, b_x, a_y, b_y = paper_labels(gains).diagonal(gains)
    if b_x <= 0:
        return Thresholds(None, None, None)

    def scaled(gain: float) -> float:
        if gain <= 0:
            return 0.0
        return gain / math.log1p((a_x - b_x) / b_x) if a_x > b_x else math.inf

    return Thresholds(scaled((b_y - a_y) / 2), scaled(b_y), scaled(-a_y))


def second_form(gains: Diagonal, x: Numbers, ty: Numbers) -> tuple[Numbers, Numbers]:
    """Eq. 6 and 7: the T_x and y that make x part of a QRE at this T_y."""
    y = sigmoid(gains.column_gain(x) / ty)
    return gains.temperatures_at(x, y)[0], y


def principal_side(gains: Diagonal, ty: float) -> int:
    """1 if the principal branch has x above one half, -1 if below, and 0 if it is the line x = 1/2."""
    gain = gains.row_gain(sigmoid(gains.column_gain(0.5) / ty))
    return 0 if abs(gain) <= 1e-14 * abs(gains.a_x + gains.b_x) else 1 if gain > 0 else -1


@dataclass(frozen=True)
class CriticalTemperatures:
    """The two meanings of T_C at one T_y; each is 0 where there is no such fold."""

    off_principal: float  # Theorem 2.5: beyond it, no QRE is left on the other side from the principal branch
    unique: float  # Section 4.3: beyond it, the QRE is unique


def critical_temperatures(gains: Diagonal, ty: float) -> CriticalTemperatures:
    folds, side = folds_along_tx(gains, ty), principal_side(gains, ty)
    off = [fold.parameter for fold in folds if side * (fold.x - 0.5) <= 0]
    return CriticalTemperatures(max(off, default=0.0), max((fold.parameter for fold in folds), default=0.0))
