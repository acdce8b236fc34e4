"""`Game`: the validating front of the theory."""

import math
from typing import Literal, TypeAlias, overload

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

MAX_PAYOFF = 1e100  # a product of three such numbers still fits in a float

_RECORDED_ROUNDS = 200  # of learning, evenly spread; enough for a smooth chart
_MAX_CURVE_POINTS = 1_000_000  # each is a root search of its own
_PAST_LAST_FOLD = 1.6  # a diagram's default span goes this many times as far, to show the branch that is left
_COLD_END = 1e-3  # of a default span, against its scale; every branch has all but reached its Nash equilibrium
_HOT_END = 10  # of the fold curves' default span, against the column's gains; its shares are then near one half
# Where folds are looked for along a common temperature, in units of the largest gain: sparsely where they are rare,
# and up to one half, from which the loop gain is below 1.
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


def _flat(array: Array, shape: tuple[int, ...]) -> Array:
    """An array broadcast to a shape and flattened. One number stays one, which the solver broadcasts for nothing."""
    if array.size in (1, math.prod(shape)):
        return array.flatten()
    return np.broadcast_to(array, shape).flatten()


class Game:
    """A 2x2 game between two populations of Boltzmann Q-learners.

    A state (x, y) holds the shares of the row's and the column's first action. Equations, definitions and theorems are
    those of Yang, Piliouras and Basanta, "Bifurcation Mechanism Design". Bad input raises `InputError`.

    Args:
        row: The row's payoffs, indexed [row action][column action].
        column: The column's payoffs, indexed the same way.

    Example:
        >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
        >>> game.kind, len(game.qre(tx=1, ty=1))
        ('coordination', 3)
    """

    def __init__(self, row: ArrayLike, column: ArrayLike) -> None:
        self.row = _table(row, "row")
        self.column = _table(column, "column")
        self.diagonal = Diagonal(*map(float, Diagonal.of(self.row.tolist(), self.column.tolist())))
        self._gains = self.diagonal.packed()

    def __repr__(self) -> str:
        return f"Game(row={self.row.tolist()}, column={self.column.tolist()})"

    @overload
    def payoffs(self, x: float, y: float) -> tuple[float, float]: ...
    @overload
    def payoffs(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]: ...
    def payoffs(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        """Each population's expected payoff.

        Args:
            x: The share of the row's first action, or an array of them.
            y: The column's, likewise.

        Returns:
            The row's and the column's.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> [float(payoff) for payoff in game.payoffs(0.5, 0.5)]
            [3.75, 1.5]
        """
        return expected(self.row, x, y), expected(self.column, x, y)

    @overload
    def welfare(self, x: float, y: float) -> float: ...
    @overload
    def welfare(self, x: Numbers, y: Numbers) -> Numbers: ...
    def welfare(self, x: Numbers, y: Numbers) -> Numbers:
        """Definition 3: the sum of the two expected payoffs.

        Args:
            x: The share of the row's first action, or an array of them.
            y: The column's, likewise.

        Returns:
            The welfare of each state.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> float(game.welfare(1, 1))
            12.0
        """
        row, column = self.payoffs(x, y)
        return row + column

    def nash(self) -> list[Box]:
        """Every Nash equilibrium.

        Returns:
            A `Box` for each point or continuum, by x.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> [(round(box.x[0], 2), round(box.y[0], 2)) for box in game.nash()]
            [(0.0, 0.0), (0.67, 0.33), (1.0, 1.0)]
        """
        return nash_equilibria(self.diagonal)

    def qre(self, tx: float, ty: float) -> list[Equilibrium]:
        """Every quantal response equilibrium (QRE).

        Args:
            tx: The row's temperature, above zero.
            ty: The column's temperature, above zero.

        Returns:
            One `Equilibrium` or three, by x.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> [(round(found.x, 2), found.stable) for found in game.qre(1, 2)]
            [(0.05, True), (0.39, False), (1.0, True)]
        """
        return qre_list(self._gains, _temperature(tx, "tx"), _temperature(ty, "ty"))

    def qre_grid(self, tx: ArrayLike, ty: ArrayLike) -> EquilibriumGrid:
        """`qre` over arrays of temperatures.

        Args:
            tx: The row's temperatures, above zero.
            ty: The column's, which broadcast with them.

        Returns:
            An `EquilibriumGrid` of arrays (..., 3), padded with NaN where the QRE is unique.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.qre_grid([1, 10], 2).x.round(2).tolist()
            [[0.05, 0.39, 1.0], [0.52, nan, nan]]
        """
        tx = temperatures(tx, "tx")
        ty = temperatures(ty, "ty")
        try:
            grid = np.broadcast(tx, ty)
        except ValueError:
            raise InputError(f"shapes {tx.shape} and {ty.shape} do not broadcast", "tx, ty") from None
        check_size(grid.size, "grid points")
        values, stable = qre_shares(self._gains, _flat(tx, grid.shape), _flat(ty, grid.shape))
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
        """Follow Eq. 2 through steps of temperature.

        Args:
            start: One state (x, y), or n of them, (n, 2).
            steps: Each (duration, T_x, T_y). A temperature is a number, n numbers, or a NumPy function of time.
            clock: On Eq. 2's "selection" clock, speeds are `rate`; on the "learning" clock, `rate / T`.
            rate: One number, or the row's and the column's.
            samples: How many states to record in each step.
            tolerance: The most error in the logits for each step of the integrator.

        Returns:
            A `Trajectory` that begins with the start.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> run = game.simulate((0.05, 0.14), [(20, 10, 2), (20, 1, 2)])
            >>> run.states.round(2).tolist()
            [[0.05, 0.14], [0.52, 0.39], [1.0, 0.73]]
        """
        return dynamics.simulate(self._gains, start, steps, clock, rate, samples, tolerance)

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
        """Run independent pairs of Appendix A's stochastic Q-learners.

        Args:
            start: The state (x, y) at which every pair begins.
            steps: Each (duration, T_x, T_y). A temperature is a number or a NumPy function of time.
            update: Whether a round updates the values of "both" actions, or only the one "played".
            step_size: How far a round moves a value towards its reward, and its duration on the learning clock.
            pairs: How many pairs learn.
            seed: Of the random choices.

        Returns:
            A `Trajectory` with states (times, pairs, 2): the start, and up to 200 rounds.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> run = game.learn((0.9, 0.9), [(10, 1, 1)], pairs=20)
            >>> run.end.mean(axis=0).round(1).tolist()
            [1.0, 0.9]
        """
        if not 0 < step_size <= 1:
            raise InputError("must be above 0 and at most 1", "step_size")
        first = np.array(_state(start))
        step_ends = np.cumsum(dynamics.step_durations(steps)) / step_size  # in rounds
        if not len(step_ends) or step_ends[-1] < 1:
            raise InputError("must last at least one round", "steps")
        learners.check_rounds(step_ends[-1], pairs)
        rounds = round(step_ends[-1])
        times_by_step = np.split(np.arange(rounds) * step_size, np.rint(step_ends[:-1]).astype(int))
        heat_by_step = [
            dynamics.step_temperatures(step, times) for step, times in zip(steps, times_by_step, strict=True)
        ]
        heat = temperatures(np.hstack(heat_by_step), "steps")  # (2, rounds)
        rewards = np.array([self.row, self.column]) / heat.T[:, :, None, None]
        moves = np.full((rounds, 2), float(step_size))
        record = np.unique(np.linspace(0, rounds - 1, _RECORDED_ROUNDS).astype(int))
        logits = learners.learn(logit(first), rewards[0], rewards, moves, record, pairs, update, seed)
        later = sigmoid(logits).transpose(0, 2, 1)
        states = np.concatenate([np.broadcast_to(first, (1, pairs, 2)), later])
        return dynamics.Trajectory(np.append(0, record + 1) * step_size, states)

    def folds(self, ty: float) -> list[Fold]:
        """The folds in T_x at one T_y.

        Args:
            ty: The column's temperature, above zero.

        Returns:
            Each `Fold`, by ascending T_x.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> [round(fold.temperature, 3) for fold in game.folds(ty=2)]
            [1.512]
        """
        return folds_along_tx(self.diagonal, _temperature(ty, "ty"))

    def bifurcation(
        self, along: Axis = "tx", at: float = 1.0, *, span: Point | None = None, points: int = 400
    ) -> branches.Diagram:
        """Every branch of QREs, and every fold, along a temperature.

        Args:
            along: "tx", "ty", or "both" for a temperature that the populations share.
            at: The temperature that is held, unless both move.
            span: The lowest and highest temperature; by default, from near zero to past the last fold.
            points: About how many temperatures to sample.

        Returns:
            A `Diagram`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> found = game.bifurcation("tx", at=2)
            >>> len(found.branches), round(found.folds[0].temperature, 3)
            (4, 1.512)
        """
        if along not in ("tx", "ty", "both"):
            raise InputError("must be 'tx', 'ty' or 'both'", "along")
        check_size(points, "points")
        gains = self.diagonal
        at = _temperature(at, "at")

        def path(values: Array) -> tuple[Diagonal[float], Numbers, Numbers]:
            tx = at if along == "ty" else values
            ty = at if along == "tx" else values
            return gains, tx, ty

        scale = max(map(abs, gains)) or 1.0
        if along == "tx":
            found = folds_along_tx(gains, at)
        elif along == "ty":
            found = folds_along_ty(gains, at)
        else:
            found = branches.find_folds(path, scale * _COMMON_TEMPERATURES) if can_fold(gains) else []
        reach = _PAST_LAST_FOLD * found[-1].parameter if found else scale
        low, high = (_temperature(end, "span") for end in span or (_COLD_END * reach, reach))
        if low >= high:
            raise InputError("must be (low, high) with low below high", "span")
        return branches.diagram(path, low, high, found, points)

    def fold_curves(self, span: Point | None = None, points: int = 400) -> FoldCurves:
        """The border of the bistable region in the (T_x, T_y) plane.

        Args:
            span: The lowest and highest T_y; by default, 0.001 to 10 times the column's larger gain.
            points: About how many values of T_y to sample.

        Returns:
            `FoldCurves`, with the cusps at which they meet.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> [(round(cusp.tx, 2), round(cusp.ty, 2)) for cusp in game.fold_curves().cusps]
            [(3.64, 1.46)]
        """
        check_size(points, "points", _MAX_CURVE_POINTS)
        scale = max(abs(self.diagonal.a_y), abs(self.diagonal.b_y)) or 1.0
        low, high = (_temperature(end, "span") for end in span or (_COLD_END * scale, _HOT_END * scale))
        return fold_curves(self.diagonal, low, high, points)

    def _landscape(self, tx: float, ty: float, speed: Point) -> Landscape:
        if not all(0 < one < np.inf for one in speed):
            raise InputError("both speeds must be finite and above zero", "speed")
        return Landscape.of(self.diagonal, (_temperature(tx, "tx"), _temperature(ty, "ty")), speed)

    def basin(self, start: ArrayLike, tx: float, ty: float, speed: Point = (1.0, 1.0)) -> Array:
        """Which QRE each start reaches at constant temperatures.

        Args:
            start: One state (x, y), or n of them, (n, 2).
            tx: The row's temperature, above zero.
            ty: The column's temperature, above zero.
            speed: How fast the row and the column move.

        Returns:
            For each start, an index into `qre(tx, ty)`; -1 for a pure start, which reaches none.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.basin([(0.1, 0.1), (0.9, 0.9), (0, 0.5)], 1, 2).tolist()
            [0, 2, -1]
        """
        states = shares(start, "start")
        logits = logit(states.reshape(-1, 2).T)
        return self._landscape(tx, ty, speed).destination(logits).reshape(states.shape[:-1])

    def separatrix(self, tx: float, ty: float, speed: Point = (1.0, 1.0)) -> Array:
        """The border between the two basins.

        Args:
            tx: The row's temperature, above zero.
            ty: The column's temperature, above zero.
            speed: How fast the row and the column move.

        Returns:
            Rows (x, y) along it; none where the QRE is unique.

        Example:
            >>> game = Game([[1, 0], [0, 1]], [[1, 0], [0, 1]])
            >>> border = game.separatrix(0.2, 0.2)
            >>> bool(np.allclose(border.sum(axis=1), 1))
            True
        """
        return self._landscape(tx, ty, speed).separatrix()

    def mechanism(self, start: ArrayLike) -> Mechanism:
        """Theorem 4 or 5: steps to the best stable state that temperatures can reach in a coordination game.

        Args:
            start: The state (x, y), with neither share exactly 0 or 1.

        Returns:
            A `Mechanism`, whose steps `simulate` replays.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> found = game.mechanism((0.05, 0.14))
            >>> found.theorem, found.case
            (4, 'D2')
            >>> game.simulate((0.05, 0.14), found.steps).end.round(2).tolist()
            [1.0, 1.0]
        """
        return mechanism(self.diagonal, self.welfare, _state(start))

    @property
    def kind(self) -> analysis.GameClass:
        """The game's class: "coordination", "dominant strategy", "unique mixed" or "degenerate".

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.kind
            'coordination'
        """
        return analysis.game_class(self.diagonal)

    @property
    def appendix_class(self) -> str:
        """The game's case in Appendices C and D, in words.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.appendix_class
            '1a: each population follows the other (Theorems 1 to 3, A4)'
        """
        return analysis.appendix_class(self.diagonal)

    def social_optimum(self) -> list[Point]:
        """The pure states of highest welfare; no mixed state does better.

        Returns:
            One state (x, y), or several that tie.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.social_optimum()
            [(1.0, 1.0)]
        """
        best = max(self.welfare(*corner) for corner in analysis.CORNERS)
        return [corner for corner in analysis.CORNERS if self.welfare(*corner) == best]

    def efficiency(self, over: Literal["nash", "qre"] | Point = "nash") -> analysis.Efficiency:
        """Definition 4: the prices of anarchy and stability.

        Args:
            over: The equilibria that count: "nash", "qre" for those at any temperatures, or one pair (T_x, T_y).

        Returns:
            An `Efficiency`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> found = game.efficiency()
            >>> round(found.price_of_anarchy, 2), round(found.price_of_stability, 2)
            (2.57, 1.0)
        """
        if not isinstance(over, str):
            return analysis.efficiency(self.welfare, [(found.x, found.y) for found in self.qre(*over)])
        if over not in ("nash", "qre"):
            raise InputError("must be 'nash', 'qre' or two temperatures", "over")
        boxes = self.nash() if over == "nash" else self.achievable_set()
        return analysis.efficiency(self.welfare, [corner for box in boxes for corner in box.corners])

    def first_form(self, x: ArrayLike, y: ArrayLike) -> tuple[Numbers, Numbers]:
        """Eq. 5: the temperatures at which a state is a QRE.

        Args:
            x: The share of the row's first action, or an array of them.
            y: The column's, likewise.

        Returns:
            (T_x, T_y). If either is not positive, the state is never a QRE.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> np.round(game.first_form(0.9, 0.8), 2).tolist()
            [3.19, 1.01]
        """
        return self.diagonal.temperatures_at(numbers(x, "x"), numbers(y, "y"))

    def second_form(self, x: ArrayLike, ty: ArrayLike) -> tuple[Numbers, Numbers]:
        """Eq. 6 and 7: the T_x and y that make x part of a QRE.

        Args:
            x: The share of the row's first action, or an array of them.
            ty: The column's temperature, above zero, or an array of them.

        Returns:
            (T_x, y). If T_x is not positive, there is no such QRE.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> np.round(game.second_form(0.9, ty=2), 2).tolist()
            [2.29, 0.67]
        """
        return analysis.second_form(self.diagonal, numbers(x, "x"), temperatures(ty, "ty"))

    def thresholds(self) -> analysis.Thresholds:
        """The paper's characteristic values of T_y.

        Returns:
            T_I, T_B and T_A, as `.inverting`, `.branch` and `.appearing`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> round(game.thresholds().inverting, 3)
            1.443
        """
        return analysis.thresholds(self.diagonal)

    def critical_temperatures(self, ty: float) -> analysis.CriticalTemperatures:
        """Both meanings of the critical T_x, T_C.

        Args:
            ty: The column's temperature, above zero.

        Returns:
            `CriticalTemperatures`, with `.off_principal` and `.unique`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> round(game.critical_temperatures(ty=2).unique, 3)
            1.512
        """
        return analysis.critical_temperatures(self.diagonal, _temperature(ty, "ty"))

    def principal(self, tx: float, ty: float) -> Equilibrium:
        """Definition 7: the QRE on the principal branch, which is the one nearest x = 1/2 on that branch's side.

        Args:
            tx: The row's temperature, above zero.
            ty: The column's temperature, above zero.

        Returns:
            One of `qre(tx, ty)`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> round(game.principal(1, 2).x, 2)
            1.0
        """
        side = analysis.principal_side(self.diagonal, _temperature(ty, "ty"))
        every = self.qre(tx, ty)
        on_side = [found for found in every if side * (found.x - 0.5) >= 0]
        return min(on_side or every, key=lambda found: abs(found.x - 0.5))  # rounding can put it just off its side

    def achievable_set(self) -> list[Box]:
        """Definition 8: the states that are a QRE at some temperatures, or the limit of such states.

        Returns:
            Closed rectangles, each a `Box`.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.achievable_set()[0]
            Box(x=(0.0, 0.5), y=(0.0, 0.3333333333333333))
        """
        return achievable.achievable_boxes(self.diagonal)

    def achievable(self, x: ArrayLike, y: ArrayLike, *, stable: bool = False) -> Array | np.bool_:
        """Whether states lie in `achievable_set`.

        Args:
            x: The share of the row's first action, or an array of them.
            y: The column's, likewise.
            stable: Whether to count only stable QREs and their limits.

        Returns:
            True or False for each state.

        Example:
            >>> game = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
            >>> game.achievable([0.9, 0.1], [0.9, 0.9]).tolist()
            [True, False]
        """
        test = achievable.is_stably_achievable if stable else achievable.is_achievable
        return test(self.diagonal, numbers(x, "x"), numbers(y, "y"))
