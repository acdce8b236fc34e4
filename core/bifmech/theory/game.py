"""`Game`: the validating front of the theory."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import (
    Array,
    Numbers,
    Point,
    check_size,
    logit,
    numbers,
    shares,
    sigmoid,
    temperatures,
)
from bifmech.kernels.integrator import TOLERANCE
from bifmech.theory import achievable, analysis, branches, dynamics, learners
from bifmech.theory.basins import Landscape
from bifmech.theory.equilibria import Equilibrium, EquilibriumGrid, qre_list, qre_shares
from bifmech.theory.folds import Fold, FoldCurves, can_fold, fold_curves, folds_along_tx, folds_along_ty
from bifmech.theory.mechanisms import Mechanism, mechanism
from bifmech.theory.nash import Box, nash_equilibria
from bifmech.theory.payoffs import Diagonal, expected

Axis: TypeAlias = Literal["tx", "ty", "both"]

MAX_PAYOFF = 1e100
_COMMON_TEMPERATURES = np.append(np.geomspace(1e-12, 1e-3, 60, endpoint=False), np.geomspace(1e-3, 0.51, 300))


def _table(value: ArrayLike, field: str) -> Array:
    table = numbers(value, field).copy()
    if table.shape != (2, 2):
        raise InputError(f"must be a 2x2 table such as [[10, 0], [0, 5]]; got shape {table.shape}", field)
    if not (np.abs(table) <= MAX_PAYOFF).all():
        raise InputError(f"payoffs must be finite numbers, at most {MAX_PAYOFF:g} in size", field)
    table.flags.writeable = False
    return table


def _temperature(value: float, field: str) -> float:
    if isinstance(value, (int, float)) and 0 < value < np.inf:
        return float(value)
    array = temperatures(value, field)
    if array.ndim:
        raise InputError("must be one number; qre_grid takes arrays", field)
    return float(array)


def _state(value: ArrayLike) -> Point:
    state = shares(value, "start")
    if state.ndim != 1:
        raise InputError("must be one state (x, y)", "start")
    return float(state[0]), float(state[1])


class Game:
    """A 2x2 game. Both tables are indexed [row action][column action]; x and y are the first actions' shares."""

    def __init__(self, row: ArrayLike, column: ArrayLike) -> None:
        self.row, self.column = _table(row, "row"), _table(column, "column")
        self.diagonal = Diagonal.of(self.row.tolist(), self.column.tolist())
        self._gains = self.diagonal.packed()

    def __repr__(self) -> str:
        return f"Game(row={self.row.tolist()}, column={self.column.tolist()})"

    def payoffs(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        """Each population's expected payoff."""
        return expected(self.row, x, y), expected(self.column, x, y)

    def welfare(self, x: Numbers, y: Numbers) -> Numbers:
        """Definition 3: the sum of the two expected payoffs."""
        return sum(self.payoffs(x, y))

    def nash(self) -> list[Box]:
        """Every Nash equilibrium, each a point or a continuum."""
        return nash_equilibria(self.diagonal)

    def qre(self, tx: float, ty: float) -> list[Equilibrium]:
        """Every quantal response equilibrium, by x."""
        return qre_list(self._gains, _temperature(tx, "tx"), _temperature(ty, "ty"))

    def qre_grid(self, tx: ArrayLike, ty: ArrayLike) -> EquilibriumGrid:
        """`qre` over arrays of temperatures, which broadcast."""
        heat = temperatures(tx, "tx"), temperatures(ty, "ty")
        try:
            grid = np.broadcast(*heat)
        except ValueError:
            raise InputError(f"shapes {heat[0].shape} and {heat[1].shape} do not broadcast", "tx, ty") from None
        check_size(grid.size, "grid points")
        flat = (
            one.flatten() if one.size in (1, grid.size) else np.broadcast_to(one, grid.shape).flatten() for one in heat
        )
        values, stable = qre_shares(self._gains, *flat)
        x, y = values.reshape(2, *grid.shape, 3)
        return EquilibriumGrid(x, y, stable.reshape(x.shape))

    def simulate(
        self,
        start: ArrayLike,
        steps: dynamics.Steps,
        *,
        clock: dynamics.Clock = "selection",
        rate: ArrayLike = 1.0,
        samples: int = 1,
        tolerance: float = TOLERANCE,
    ) -> dynamics.Trajectory:
        """Run steps (duration, T_x, T_y) from one start or n, recording `samples` states a step.

        A temperature is a number, n numbers, or a NumPy function of time. Speeds are `rate` on Eq. 2's selection
        clock and `rate / T` on the learning clock. `tolerance` bounds each step's error in the logits.
        """
        return dynamics.simulate(self.diagonal, start, steps, clock, rate, samples, tolerance)

    def learn(
        self,
        start: ArrayLike,
        steps: dynamics.Steps,
        *,
        update: learners.Update = "both",
        step_size: float = 0.01,
        pairs: int = 100,
        seed: int = 0,
    ) -> dynamics.Trajectory:
        """Independent pairs of stochastic Q-learners. A round takes `step_size` of time on the learning clock."""
        if not 0 < step_size <= 1:
            raise InputError("must be above 0 and at most 1", "step_size")
        first = np.array(_state(start))
        ends = np.cumsum(dynamics.step_durations(steps)) / step_size
        if not len(ends) or ends[-1] < 1:
            raise InputError("must last at least one round", "steps")
        learners.check_rounds(ends[-1], pairs)
        rounds = np.split(np.arange(round(ends[-1])), np.rint(ends[:-1]).astype(int))
        read = [dynamics.step_temperatures(step, now * step_size) for step, now in zip(steps, rounds, strict=True)]
        heat = temperatures(np.hstack(read), "steps")
        rewards = np.array([self.row, self.column]) / heat.T[:, :, None, None]
        record = np.unique(np.linspace(0, len(rewards) - 1, 200).astype(int))
        moves = np.full((len(rewards), 2), float(step_size))
        path = sigmoid(learners.learn(logit(first), rewards[0], rewards, moves, record, pairs, update, seed))
        states = np.concatenate([np.broadcast_to(first, (1, pairs, 2)), path.transpose(0, 2, 1)])
        return dynamics.Trajectory(np.append(0, record + 1) * step_size, states)

    def folds(self, ty: float) -> list[Fold]:
        """The folds in T_x at this T_y, ascending."""
        return folds_along_tx(self.diagonal, _temperature(ty, "ty"))

    def bifurcation(
        self, along: Axis = "tx", at: float = 1.0, *, span: Point | None = None, points: int = 400
    ) -> branches.Diagram:
        """Every branch and fold along T_x or T_y with the other held `at`, or along `both` together."""
        if along not in ("tx", "ty", "both"):
            raise InputError("must be 'tx', 'ty' or 'both'", "along")
        check_size(points, "points")
        gains, at = self.diagonal, _temperature(at, "at")

        def path(values: Array) -> tuple[Diagonal, Numbers, Numbers]:
            return gains, at if along == "ty" else values, at if along == "tx" else values

        scale = max(map(abs, gains)) or 1.0
        if along == "both":  # the loop gain is below 1 from half the largest gain
            found = branches.find_folds(path, scale * _COMMON_TEMPERATURES) if can_fold(gains) else []
        else:
            found = (folds_along_tx if along == "tx" else folds_along_ty)(gains, at)
        reach = 1.6 * found[-1].parameter if found else scale
        low, high = (_temperature(end, "span") for end in span or (reach * 1e-3, reach))
        if low >= high:
            raise InputError("must be (low, high) with low below high", "span")
        return branches.diagram(path, low, high, found, points)

    def fold_curves(self, span: Point | None = None, points: int = 400) -> FoldCurves:
        """The border of the bistable region in the (T_x, T_y) plane, with its cusps, over a span of T_y."""
        check_size(points, "points", 1_000_000)
        scale = max(map(abs, self.diagonal[2:])) or 1.0
        low, high = (_temperature(end, "span") for end in span or (1e-3 * scale, 10 * scale))
        return fold_curves(self.diagonal, low, high, points)

    def _landscape(self, tx: float, ty: float, speed: Point) -> Landscape:
        if not all(0 < one < np.inf for one in speed):
            raise InputError("both speeds must be finite and above zero", "speed")
        return Landscape.of(self.diagonal, (_temperature(tx, "tx"), _temperature(ty, "ty")), speed)

    def basin(self, start: ArrayLike, tx: float, ty: float, speed: Point = (1.0, 1.0)) -> Array:
        """For each start, the index in `qre(tx, ty)` of the equilibrium that it reaches; -1 for a pure start."""
        states = shares(start, "start")
        return self._landscape(tx, ty, speed).destination(logit(states.reshape(-1, 2).T)).reshape(states.shape[:-1])

    def separatrix(self, tx: float, ty: float, speed: Point = (1.0, 1.0)) -> Array:
        """Rows (x, y) along the border between the two basins."""
        return self._landscape(tx, ty, speed).separatrix()

    def mechanism(self, start: ArrayLike) -> Mechanism:
        """Theorem 4 or 5: steps from `start` to the best stable state that temperatures can reach from it."""
        return mechanism(self.diagonal, self.welfare, _state(start))

    @property
    def kind(self) -> analysis.GameClass:
        """Coordination, dominant strategy, unique mixed or degenerate."""
        return analysis.game_class(self.diagonal)

    @property
    def appendix_class(self) -> str:
        """The game's case in Appendices C and D."""
        return analysis.appendix_class(self.diagonal)

    def social_optimum(self) -> list[Point]:
        """The pure states of highest welfare; no mixed state does better."""
        best = max(self.welfare(*corner) for corner in analysis.CORNERS)
        return [corner for corner in analysis.CORNERS if self.welfare(*corner) == best]

    def efficiency(self, over: Literal["nash", "qre"] | Point = "nash") -> analysis.Efficiency:
        """Prices of anarchy and stability over Nash equilibria, all QREs, or the QREs at one (T_x, T_y)."""
        if not isinstance(over, str):
            return analysis.efficiency(self.welfare, [(found.x, found.y) for found in self.qre(*over)])
        if over not in ("nash", "qre"):
            raise InputError("must be 'nash', 'qre' or two temperatures", "over")
        boxes = self.nash() if over == "nash" else self.achievable_set()
        return analysis.efficiency(self.welfare, [corner for box in boxes for corner in box.corners])

    def first_form(self, x: ArrayLike, y: ArrayLike) -> tuple[Numbers, Numbers]:
        """Eq. 5: the (T_x, T_y) at which (x, y) is a QRE."""
        return self.diagonal.temperatures_at(numbers(x, "x"), numbers(y, "y"))

    def second_form(self, x: ArrayLike, ty: ArrayLike) -> tuple[Numbers, Numbers]:
        """Eq. 6 and 7: the (T_x, y) at which x is part of a QRE at this T_y."""
        return analysis.second_form(self.diagonal, numbers(x, "x"), temperatures(ty, "ty"))

    def thresholds(self) -> analysis.Thresholds:
        """T_I, T_B and T_A, as `.inverting`, `.branch` and `.appearing`."""
        return analysis.thresholds(self.diagonal)

    def critical_temperatures(self, ty: float) -> analysis.CriticalTemperatures:
        """Both meanings of T_C, as `.off_principal` and `.unique`."""
        return analysis.critical_temperatures(self.diagonal, _temperature(ty, "ty"))

    def principal(self, tx: float, ty: float) -> Equilibrium:
        """Definition 7: the QRE on the principal branch, which is the one nearest x = 1/2 on that branch's side."""
        side = analysis.principal_side(self.diagonal, _temperature(ty, "ty"))
        return min(self.qre(tx, ty), key=lambda found: (side * (found.x - 0.5) < 0, abs(found.x - 0.5)))

    def achievable_set(self) -> list[Box]:
        """Definition 8's states, as rectangles."""
        return achievable.achievable_boxes(self.diagonal)

    def achievable(self, x: ArrayLike, y: ArrayLike, *, stable: bool = False) -> Numbers:
        """Whether each state is achievable or, with `stable`, achievable as a stable QRE."""
        test = achievable.is_stably_achievable if stable else achievable.is_achievable
        return test(self.diagonal, numbers(x, "x"), numbers(y, "y"))
