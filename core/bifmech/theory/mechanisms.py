"""Theorems 4 and 5 as finite steps: which state to aim at, and which of the paper's cases that is.

`routes` finds the steps. Private functions take the paper's labels (`a_x >= b_x > 0`).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Point, logit
from bifmech.kernels.fates import PURE_START
from bifmech.theory.achievable import achievable_boxes
from bifmech.theory.analysis import game_class
from bifmech.theory.nash import Box
from bifmech.theory.payoffs import Diagonal, paper_labels
from bifmech.theory.routes import Route, find_route, hysteresis

Welfare: TypeAlias = Callable[[float, float], float]

_INSET = 2e-4  # how far inside the achievable set the target sits; its edge needs a temperature of 0 or infinity
# Beside an edge where a population is indifferent, stability needs the other share far closer to its own edge.
_INSET_SCALES = ((1, 1), (1e-4, 1), (1, 1e-4), (1e-7, 1), (1, 1e-7))
_FIRM = 0.2  # a loop gain below this keeps the saddle well away from a target beside a corner
_STABLE = 0.9  # one below this is enough on the grid, where the best states are the least stable
_GRID_CELLS = 25  # each way across a rectangle, so at most 0.02 of a share
_SAME_STATE = 0.01  # a target this close to the paper's is the same one, but for the inset


@dataclass(frozen=True)
class Mechanism:
    """Steps of temperature that end within 1e-3 of a stable QRE; see `Game.mechanism` for an example.

    Attributes:
        steps: Each (duration, T_x, T_y), as `Game.simulate` takes them.
        names: What each step does.
        target: The QRE (x, y).
        welfare: Its welfare.
        theorem: 4 if the social optimum is a Nash equilibrium, and else 5.
        case: The theorem's case, such as "C1".
        paper_target: The state that the paper selects.
        paper_welfare: Its welfare.
        note: Why the two states differ, where that matters.
    """

    steps: list[tuple[float, float, float]]
    names: list[str]
    target: Point
    welfare: float
    theorem: int
    case: str
    paper_target: Point
    paper_welfare: float
    note: str


class _Aim(NamedTuple):
    ideal: Point  # by whose welfare aims are ranked
    target: Point  # the stable QRE beside it


def mechanism(gains: Diagonal[float], welfare: Welfare, start: Point) -> Mechanism:
    """See `Game.mechanism`. `welfare(x, y)` and the states are in the labels of `gains`."""
    if (kind := game_class(gains)) != "coordination":
        raise InputError(
            f"Theorems 4 and 5 need a coordination game, and this game's class is '{kind}'; "
            "use the planner instead: `bifmech plan SCENARIO`, or `bifmech.load(...).plan()`"
        )
    if min(start) == 0 or max(start) == 1:
        raise InputError(PURE_START, "start")
    labels = paper_labels(gains)
    gains = labels.diagonal(gains)
    signs = [-1 if labels.row else 1, -1 if labels.column else 1]  # exchanging two actions negates their logit
    logits = logit(np.array(start)) * signs

    def worth(x: float, y: float) -> float:
        return float(welfare(*labels.state((x, y))))

    target, route = _best_reachable(gains, worth, logits)
    theorem, case, paper_target = _paper_case(gains, worth, logits, target)
    note = ""
    if case == "unreachable":
        note = "No temperatures lead from this start to the social optimum; this is the best state they do lead to."
    elif math.dist(target, paper_target) > _SAME_STATE and worth(*target) > worth(*paper_target):
        note = "This state is better than the one that the paper selects."
    return Mechanism(
        steps=[(duration, setting.tx, setting.ty) for setting, duration in route],
        names=[setting.name for setting, _ in route],
        target=labels.state(target),
        welfare=worth(*target),
        theorem=theorem,
        case=case,
        paper_target=labels.state(paper_target),
        paper_welfare=worth(*paper_target),
        note=note,
    )


def hysteresis_settings(gains: Diagonal[float], toward: Point) -> list[tuple[str, float, float]]:
    """Theorem 4's (name, T_x, T_y), which take any state to the pure equilibrium on `toward`'s side, if any do."""
    labels = paper_labels(gains)
    x, _ = labels.state(toward)
    return list(hysteresis(labels.diagonal(gains), high=x > 0.5))


def _best_reachable(gains: Diagonal[float], worth: Welfare, start: Array) -> tuple[Point, Route]:
    """The best target that has a route from the logits `start` (2,), and that route."""
    for aim in sorted(_aims(gains), key=lambda aim: -worth(*aim.ideal)):
        if route := find_route(gains, start, aim.target):
            return aim.target, route
    raise InputError("the payoffs differ by too many orders of magnitude for the mechanism to be replayed")


def _aims(gains: Diagonal[float]) -> Iterator[_Aim]:
    """States worth aiming at.

    Welfare is bilinear, so it peaks at a corner of the achievable set, unless that corner is the mixed equilibrium,
    which is unstable. The best stable state near that one is taken from a grid.
    """
    for box in achievable_boxes(gains):
        for corner in box.corners:
            if beside := _stable_beside(gains, box, corner):
                yield _Aim(corner, beside)
        left, _ = box.x
        _, top = box.y
        if left == top == 0.5:  # its opposite corner is the mixed equilibrium
            yield from (_Aim(state, state) for state in _stable_rim(gains, box))


def _stable_rim(gains: Diagonal[float], box: Box) -> Iterator[Point]:
    """The lowest and the highest stable state in each column of a grid inside the box."""
    across = np.linspace(*box.x, _GRID_CELLS + 1)[1:-1]
    up = np.linspace(*box.y, _GRID_CELLS + 1)[1:-1]
    for x in across:
        stable = up[gains.loop_gain(x, up, *gains.temperatures_at(x, up)) < _STABLE]
        if len(stable):
            yield float(x), float(stable[0])
            yield float(x), float(stable[-1])


def _stable_beside(gains: Diagonal[float], box: Box, corner: Point) -> Point | None:
    """A stable QRE just inside a corner of the box, if there is one."""

    def inside(edges: Point, at: float, inset: float) -> float:
        low, high = edges
        step = inset * min(1.0, 2 * (high - low))  # less in a box that is narrower than one half
        return at + step if at == low else at - step

    corner_x, corner_y = corner
    most_gain = 1 if corner == (0.5, 0.5) else _FIRM
    for across, up in _INSET_SCALES:
        x = inside(box.x, corner_x, across * _INSET)
        y = inside(box.y, corner_y, up * _INSET)
        if gains.loop_gain(x, y, *gains.temperatures_at(x, y)) < most_gain:
            return x, y
    return None


def _paper_case(gains: Diagonal[float], worth: Welfare, start: Array, target: Point) -> tuple[int, str, Point]:
    """The theorem and case that apply, and the state that the paper selects."""
    a_x, b_x, a_y, b_y = gains
    agree = a_y >= b_y  # both populations lean to the first action
    # Whether (1, 1) is the better pure equilibrium; in a tie, whether the target is on its side.
    high = target[0] > 0.5 if worth(1, 1) == worth(0, 0) else worth(1, 1) > worth(0, 0)
    best = (1.0, 1.0) if high else (0.0, 0.0)

    if worth(*best) >= max(worth(0, 1), worth(1, 0)):
        if math.dist(target, best) > _SAME_STATE:
            return 4, "unreachable", best
        if agree:
            return 4, "C1" if high else "no push needed", best
        return 4, "D2" if high else "D1", best

    mixed_x = b_y / (a_y + b_y)  # the mixed equilibrium
    mixed_y = b_x / (a_x + b_x)
    selected = {
        "A1": (0.5, 1.0),
        "A2": (1.0, 0.5),
        "A3": (0.0, mixed_y),
        "A4": (mixed_x, 0.0),
        "B1": (mixed_x, 1.0),
        "B2": (1.0, 0.5),
        "B3": (0.0, mixed_y),
        "B4": (0.5, 0.0),
    }
    if agree and not high and not find_route(gains, start, (_INSET * mixed_x, _INSET * mixed_y)):
        return 5, "A3'", (0.5, 1.0)
    optimum_has_x_high = worth(1, 0) > worth(0, 1)
    numbers = {(True, False): 1, (True, True): 2, (False, False): 3, (False, True): 4}
    number = numbers[high, optimum_has_x_high]
    case = f"A{number}" if agree else f"B{number}"
    return 5, case, selected[case]
