"""Theorems 4 and 5 as finite steps, each replayed through Eq. 2.

Inside, actions carry the paper's labels (`a_x >= b_x > 0`); temperatures and durations do not depend on labels.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Point, logit, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.theory.achievable import achievable_boxes
from bifmech.theory.analysis import critical_temperatures, game_class, thresholds
from bifmech.theory.dynamics import PURE_START
from bifmech.theory.nash import Box
from bifmech.theory.payoffs import EQ_2, Diagonal, paper_labels

Setting: TypeAlias = tuple[str, float, float]  # a name, T_x and T_y
Welfare: TypeAlias = Callable[[float, float], float]

_INSET = 2e-4  # how far inside the achievable set the target sits
_ARRIVED = 3e-4


@dataclass(frozen=True)
class Mechanism:
    """`steps` are (duration, T_x, T_y), named in `names`, and end within 1e-3 of the stable QRE `target`."""

    steps: list[tuple[float, float, float]]
    names: list[str]
    target: Point
    welfare: float
    theorem: int
    case: str
    paper_target: Point
    paper_welfare: float
    note: str


def mechanism(gains: Diagonal, welfare: Welfare, start: Point) -> Mechanism:
    if (kind := game_class(gains)) != "coordination":
        raise InputError(
            f"Theorems 4 and 5 need a coordination game, and this game's class is '{kind}'; "
            "use the planner instead: `bifmech plan SCENARIO`, or `bifmech.load(...).plan()`"
        )
    if min(start) == 0 or max(start) == 1:
        raise InputError(PURE_START, "start")
    labels = paper_labels(gains)
    gains = labels.diagonal(gains)
    logits = logit(np.array(start)) * [-1 if labels.row else 1, -1 if labels.column else 1]

    def worth(x: float, y: float) -> float:
        return float(welfare(*labels.state((x, y))))

    aims = sorted(_aims(gains), key=lambda aim: -worth(*aim[0]))
    reached = ((state, route) for _, state in aims if (route := _route(gains, logits, state)))
    target, route = next(reached, (None, None))
    if target is None or route is None:
        raise InputError("the payoffs differ by too many orders of magnitude for the mechanism to be replayed")
    theorem, case, paper_target = _paper_case(gains, worth, logits, target)
    note = ""
    if case == "unreachable":
        note = "No temperatures lead from this start to the social optimum; this is the best state they do lead to."
    elif math.dist(target, paper_target) > 0.01 and worth(*target) > worth(*paper_target):
        note = "This state is better than the one that the paper selects."
    names, steps = [name for name, _ in route], [step for _, step in route]
    return Mechanism(
        steps, names, labels.state(target), worth(*target), theorem, case, labels.state(paper_target),
        worth(*paper_target), note,
    )  # fmt: skip


def hysteresis_settings(gains: Diagonal, toward: Point) -> list[Setting]:
    """Theorem 4's temperatures, which take any state to the pure equilibrium on the side of `toward`, if any do."""
    labels = paper_labels(gains)
    return _hysteresis(labels.diagonal(gains), high=labels.state(toward)[0] > 0.5)


def _cold(gains: Diagonal) -> Point:
    return gains.b_x / 20, min(gains.a_y, gains.b_y) / 20


def _hysteresis(gains: Diagonal, *, high: bool) -> list[Setting]:
    a_x, b_x, a_y, b_y = gains
    if a_y >= b_y and (not high or (a_x == b_x and a_y == b_y)):
        return []
    inverting, (cold_x, cold_y) = thresholds(gains).inverting or 0.0, _cold(gains)
    if a_y >= b_y:
        ty, name = (a_y + b_y) / 4, "raise T_x above T_C"
    elif high:
        ty, name = max(2 * inverting, (a_y + b_y) / 4), "keep T_y above T_I and raise T_x above T_C"
    else:
        ty, name = min(inverting / 2, (a_y + b_y) / 4), "keep T_y below T_I and raise T_x above T_C"
    hot = max(2 * critical_temperatures(gains, ty).unique, a_x)
    # The row must turn on whatever pull the column gives it at one half, however faint.
    pull = abs(gains.row_gain(float(sigmoid(gains.column_gain(0.5) / ty))))
    return [(name, hot, ty), ("reduce T_x", min(cold_x, pull / 20), ty), ("reduce T_y", cold_x, cold_y)]


def _aims(gains: Diagonal) -> Iterator[tuple[Point, Point]]:
    """States worth aiming at, each with the stable QRE beside it.

    Welfare is bilinear, so it peaks at a corner of the achievable set, unless that corner is the mixed equilibrium,
    which is unstable. The best stable state near that one is taken from a grid.
    """
    for box in achievable_boxes(gains):
        for corner in box.corners:
            if beside := _stable_beside(gains, box, corner):
                yield corner, beside
        if box.x[0] == box.y[1] == 0.5:
            across, up = np.linspace(*box.x, 26)[1:-1], np.linspace(*box.y, 26)[1:-1]
            for x in across:
                stable = up[gains.loop_gain(x, up, *gains.temperatures_at(x, up)) < 0.9]
                yield from (((float(x), float(y)),) * 2 for y in (*stable[:1], *stable[-1:]))


def _stable_beside(gains: Diagonal, box: Box, corner: Point) -> Point | None:
    def inside(edges: Point, at: float, inset: float) -> float:
        step = inset * min(1.0, 2 * (edges[1] - edges[0]))
        return at + step if at == edges[0] else at - step

    # Beside an edge where a population is indifferent, stability needs the other share far closer to its own edge.
    for across, up in ((1, 1), (1e-4, 1), (1, 1e-4), (1e-7, 1), (1, 1e-7)):
        state = inside(box.x, corner[0], across * _INSET), inside(box.y, corner[1], up * _INSET)
        if gains.loop_gain(*state, *gains.temperatures_at(*state)) < (1 if corner == (0.5, 0.5) else 0.2):
            return state
    return None


def _trapped(gains: Diagonal, logits: Array, target: Point) -> bool:
    """Whether the start lies in a quarter of the square that no temperatures lead out of, and the target does not."""
    a_x, b_x, a_y, b_y = gains
    upper = a_y >= b_y and logits.min() >= 0 and min(target) < 0.499
    return bool(upper or (a_x == b_x and a_y == b_y and logits.max() <= 0 and max(target) > 0.501))


def _route(gains: Diagonal, logits: Array, target: Point) -> list[tuple[str, tuple[float, float, float]]] | None:
    """The shortest list of named steps whose replay ends at the target."""
    if _trapped(gains, logits, target):
        return None
    tx, ty = (float(value) for value in gains.temperatures_at(*target))
    cold_x, cold_y = _cold(gains)
    hold = ("hold the target's temperatures", tx, ty)
    cool = ("cool both populations", min(tx, cold_x), min(ty, cold_y))
    freeze = ("cool both populations far", 1e-4 * cold_x, 1e-4 * cold_y)
    high = sum(target) > 1
    plans = [[hold], [cool, hold]]
    plans += [[*first[:2], cool, hold] for side in (high, not high) if (first := _hysteresis(gains, high=side))]
    # Where Theorem 4 offers no way, a flash of heat can still wipe out the one share that leans the wrong way.
    wrong = (logits < 0) == high
    hot = 1e4 * sum(gains)
    flash = ("heat briefly", hot if wrong[0] else freeze[1], hot if wrong[1] else freeze[2])
    plans += [[freeze, cool, hold], [flash, freeze, cool, hold]]
    for plan in plans:
        for settled in (1e-3, 1e-12):
            state, steps = logits, []
            for setting in plan:
                duration, state = _wait(
                    gains, state, setting, target if setting is hold else None, settled, setting is flash
                )
                steps.append((setting[0], (duration, setting[1], setting[2])))
            if np.abs(sigmoid(state) - target).max() <= _ARRIVED:
                return steps
    return None


def _wait(
    gains: Diagonal, logits: Array, setting: Setting, target: Point | None, settled: float, brief: bool
) -> tuple[float, Array]:
    """How long a setting must last for the state to reach the target or else to settle, and the state by then."""
    heat = setting[1:]
    fastest = max(*heat, *gains)
    last = 20 / fastest if brief else min(1e8 / min(heat), 1e17 / fastest)
    times = np.array([float(f"{time:.2g}") for time in 1.3 ** np.arange(*np.log([0.1 / fastest, last]) / np.log(1.3))])
    field = np.broadcast_to(gains.field(heat, (1.0, 1.0))[:, None, None], (len(times), 6, 1, 1))
    path = integrate(EQ_2, logits[:, None], field, np.diff(times, prepend=0.0)[:, None])[:, :, 0]
    shares = sigmoid(path)
    goal = shares[-1] if target is None else np.array(target)
    # Settling is relative to the share's own size, down to `settled`, and never finer than the integrator.
    near = settled + 1e-7 * np.minimum(goal, 1 - goal) if target is None else _ARRIVED
    away = np.flatnonzero((np.abs(shares - goal) > near).any(axis=1))
    stop = min(away[-1] + 1, len(times) - 1) if len(away) else 0
    return float(times[stop]), path[stop]


def _paper_case(gains: Diagonal, worth: Welfare, logits: Array, target: Point) -> tuple[int, str, Point]:
    """The theorem and case that apply, and the state that the paper selects."""
    a_x, b_x, a_y, b_y = gains
    agree, turn_x, turn_y = a_y >= b_y, b_y / (a_y + b_y), b_x / (a_x + b_x)
    high = (worth(1, 1), target[0] > 0.5) > (worth(0, 0), target[0] < 0.5)
    best = (1.0, 1.0) if high else (0.0, 0.0)
    if worth(*best) >= max(worth(0, 1), worth(1, 0)):
        if math.dist(target, best) > 0.01:
            return 4, "unreachable", best
        return 4, "C1" if agree and high else "D2" if high else "no push needed" if agree else "D1", best
    number = (1 if high else 3) + (worth(1, 0) > worth(0, 1))
    if not agree:
        return 5, f"B{number}", [(turn_x, 1.0), (1.0, 0.5), (0.0, turn_y), (0.5, 0.0)][number - 1]
    if not high and not _route(gains, logits, (_INSET * turn_x, _INSET * turn_y)):
        return 5, "A3'", (0.5, 1.0)
    return 5, f"A{number}", [(0.5, 1.0), (1.0, 0.5), (0.0, turn_y), (turn_x, 0.0)][number - 1]
