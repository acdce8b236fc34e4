"""Planning problems of any shape: the four references, random ones, their bifmech plugin, and a replay by SciPy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, permutations, product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime, root
from scipy.special import softmax

import bifmech
from bifmech import parameter

Array = NDArray[np.float64]
Instrument = Literal["tax", "subsidy"]

TOLERANCE = 0.01
SLACK = 1e-6  # on the tolerance, for the error of the replay itself
FOR_GOOD = 50  # years after the horizon for which a replay must stay within the tolerance
DISTINCT = 1e-4  # rest points nearer than this are one
NEARLY_PURE = 8  # the lead in score of the favoured action, at the starts from which stable states are sought


class Shape(NamedTuple):
    """Each population has a tax on all its payoffs, or a subsidy on each of its actions but the last."""

    actions: tuple[int, ...]
    instrument: Instrument
    has_stock: bool = False

    def __str__(self) -> str:
        game = "x".join(map(str, self.actions)) if len(self.actions) > 1 else f"{self.actions[0]} actions"
        return f"{game}{' and a stock' if self.has_stock else ''}, {self.instrument}"

    @property
    def populations(self) -> list[range]:
        """Where each population's actions are in the list of all actions."""
        return [range(begin, end) for begin, end in pairwise(accumulate(self.actions, initial=0))]

    @property
    def levers(self) -> dict[str, list[int]]:
        """Each lever's name, with the actions that it bears on."""
        if self.instrument == "tax":
            return {f"tax_{place}": list(actions) for place, actions in enumerate(self.populations)}
        return {f"subsidy_{action}": [action] for actions in self.populations for action in actions[:-1]}

    @property
    def incidence(self) -> Array:
        """(actions, levers): 1 where the lever bears on the action."""
        actions = np.arange(sum(self.actions))
        return np.array([np.isin(actions, touched) for touched in self.levers.values()], dtype=float).T


class Piece(NamedTuple):
    """A spell of a schedule, with a level for each lever."""

    start: float
    end: float
    levels: Array


@dataclass(frozen=True)
class Problem:
    """From the worst stable state to within the tolerance of the best, on the learning clock at rate 1.

    With `x` the shares of all actions, payoffs are `(table + stock * stock_table) @ x`, and the stock grows at
    `stock * (growth * (1 - stock) - harvest @ x)`. Welfare is the stock if there is one, or else the sum of payoffs.
    A state here is a score for each action, whose softmax gives the shares, and then the logarithm of any stock.
    """

    shape: Shape
    table: Array
    temperature: float
    cap: float
    horizon: float
    stock_table: Array | None = None
    harvest: Array | None = None
    growth: float = 0.0

    def amounts(self, state: Array) -> Array:
        """Every share, and then any stock."""
        shares = [softmax(state[actions], axis=0) for actions in self.shape.populations]
        return np.concatenate([*shares, np.exp(state[len(self.table) :])])

    def coordinates(self, state: Array) -> list[float]:
        """As bifmech takes them: without each population's last share."""
        return np.delete(self.amounts(state), [actions[-1] for actions in self.shape.populations]).tolist()

    def slopes(self, time: float, state: Array, on_actions: Array | float = 0.0) -> Array:
        """`on_actions` is the level of the lever that bears on each action."""
        count = len(self.table)
        shares, stock = np.split(self.amounts(state), [count])
        payoffs, regrowth = self.table @ shares, np.empty(0)
        if self.shape.has_stock:
            payoffs = payoffs + stock * (self.stock_table @ shares)
            regrowth = self.growth * (1 - stock) - self.harvest @ shares
        payoffs = (1 - on_actions) * payoffs if self.shape.instrument == "tax" else payoffs + on_actions
        return np.concatenate([payoffs / self.temperature - state[:count], regrowth])

    def welfare(self, state: Array) -> float:
        amounts = self.amounts(state)
        return float(amounts[-1] if self.shape.has_stock else amounts @ self.table @ amounts)

    @cached_property
    def stable_states(self) -> list[Array]:
        """Those that attract a start at which each population nearly all plays one action, worst first."""
        found: list[Array] = []
        for favoured in product(*self.shape.populations):
            start = np.zeros(len(self.table) + self.shape.has_stock)
            start[list(favoured)] = NEARLY_PURE
            near = solve_ivp(self.slopes, (0, FOR_GOOD), start).y[:, -1]
            rest = root(lambda state: self.slopes(0, state), near, tol=1e-11)
            growth_rates = np.linalg.eigvals(approx_fprime(rest.x, lambda state: self.slopes(0, state))).real
            is_new = all(np.abs(rest.x - known).max() > DISTINCT for known in found)
            if np.abs(rest.fun).max() < 1e-9 and growth_rates.max() < 0 and is_new:
                found.append(rest.x)
        return sorted(found, key=self.welfare)

    @property
    def start(self) -> Array:
        return self.stable_states[0]

    @property
    def target(self) -> Array:
        return self.stable_states[-1]

    def is_solved_by(self, schedule: Sequence[Piece]) -> bool:
        """Whether a schedule keeps the caps and has the state near the target from the horizon on, by SciPy."""
        if any(piece.levels.min() < 0 or piece.levels.max() > self.cap * (1 + 1e-12) for piece in schedule):
            return False
        if any(piece.end > self.horizon for piece in schedule):
            return False
        exactly = {"method": "DOP853", "rtol": 1e-11, "atol": 1e-12}
        times = sorted({0, self.horizon, *(piece.start for piece in schedule), *(piece.end for piece in schedule)})
        incidence, state = self.shape.incidence, self.start
        for begin, end in pairwise(times):
            on_actions = sum(incidence @ piece.levels for piece in schedule if piece.start <= begin < piece.end)
            state = solve_ivp(self.slopes, (begin, end), state, args=(on_actions,), **exactly).y[:, -1]
        later = solve_ivp(self.slopes, (0, FOR_GOOD), state, t_eval=np.linspace(0, FOR_GOOD, 1001), **exactly).y
        return bool(np.abs(self.amounts(later).T - self.amounts(self.target)).max() <= TOLERANCE + SLACK)

    def scenario(self) -> dict[str, Any]:
        parameters = {
            "actions": self.shape.actions,
            "instrument": self.shape.instrument,
            "table": self.table,
            "temperature": self.temperature,
            "cap": self.cap,
        }
        if self.shape.has_stock:
            parameters |= {"stock_table": self.stock_table, "harvest": self.harvest, "growth": self.growth}
        plan = {
            "objective": "effort",
            "target": self.coordinates(self.target),
            "horizon": f"{self.horizon} year",
            "margin": 0,
            "tolerance": TOLERANCE,
        }
        return {"domain": "any-shape", "start": self.coordinates(self.start), "parameters": parameters, "plan": plan}


def _weighted(weights: Sequence[float], shares: Sequence[Any]) -> Any:
    return sum(weight * share for weight, share in zip(weights, shares, strict=True) if weight)


class AnyShape(bifmech.PopulationDomain):
    """A `Problem`, as a user would write it for bifmech."""

    name = "any-shape"
    monotone = True
    actions: tuple[int, ...] = parameter(..., "How many each population has")
    instrument: Instrument = parameter(..., "What the levers are")
    table: tuple[tuple[float, ...], ...] = parameter(..., "Payoffs [own action][other action], over all populations")
    temperature: float = parameter(..., "How noisily all choose", above=0)
    cap: float = parameter(..., "Of every lever", above=0)
    stock_table: tuple[tuple[float, ...], ...] = parameter([], "What a full stock adds to the table")
    harvest: tuple[float, ...] = parameter([], "The rate at which each action takes the stock; empty for no stock")
    growth: float = parameter(0, "The stock's growth rate when it is scarce")

    @property
    def shape(self) -> Shape:
        return Shape(self.actions, self.instrument, bool(self.harvest))

    def levers(self) -> list[bifmech.Lever]:
        return [bifmech.Lever(name, high=self.cap) for name in self.shape.levers]

    def populations(self) -> dict[str, list[str]]:
        return {f"group_{place}": [f"action_{i}" for i in own] for place, own in enumerate(self.shape.populations)}

    def stocks(self) -> list[bifmech.Stock]:
        return [bifmech.Stock("stock", low=0, high=1)] if self.harvest else []

    def dynamics(self, level: Mapping[str, Any], state: bifmech.State) -> dict[str, Any]:
        shares = [share for name in self.populations() for share in state[name]]
        payoffs = [_weighted(row, shares) for row in self.table]
        motion = {}
        if self.harvest:
            stock = state["stock"]
            for action, row in enumerate(self.stock_table):
                payoffs[action] = payoffs[action] + stock * _weighted(row, shares)
            motion["stock"] = stock * (self.growth * (1 - stock) - _weighted(self.harvest, shares))
        for lever, actions in self.shape.levers.items():
            for action in actions:
                payoff = payoffs[action]
                payoffs[action] = (1 - level[lever]) * payoff if self.instrument == "tax" else payoff + level[lever]
        for name, actions in zip(self.populations(), self.shape.populations, strict=True):
            own = [payoffs[action] for action in actions]
            motion[name] = bifmech.Play(own, self.temperature, speed=1 / self.temperature)
        return motion


@bifmech.hookimpl
def bifmech_domains() -> list[type[AnyShape]]:
    return [AnyShape]


def references() -> Iterator[tuple[str, Problem, float]]:
    """Each with its name and best known cost."""
    none = np.zeros((3, 3))
    table = np.block([[none, np.diag([12, 8, 5])], [np.diag([3, 3.5, 4]), none]])
    yield "3x3 taxes", Problem(Shape((3, 3), "tax"), table, temperature=0.8, cap=0.85, horizon=30), 3.0996

    none, a, b, c = np.zeros((2, 2)), np.diag([5, 2.5]), np.diag([4, 2.5]), np.diag([1, 2])
    table = np.block([[none, a, a], [b, none, b], [c, c, none]])
    yield "Three sectors", Problem(Shape((2, 2, 2), "tax"), table, temperature=1, cap=0.8, horizon=25), 6.0445

    table = np.array([[10.0, 5, -4], [4, 7, 2], [0, 2, 6]])
    yield "Three technologies", Problem(Shape((3,), "subsidy"), table, temperature=1, cap=3, horizon=30), 4.2952

    # A fine on overfishing moves the fishers just as that subsidy on restraint does.
    commons = Problem(
        Shape((2,), "subsidy", has_stock=True),
        table=np.array([[0, -0.5], [0, 0]]),
        temperature=0.25,
        cap=1,
        horizon=60,
        stock_table=np.array([[2.0, -1], [0, 0]]),
        harvest=np.array([0.05, 0.5]),
        growth=0.5,
    )
    yield "The commons", commons, 1.478


SHAPES = (
    Shape((3, 3), "tax"),
    Shape((3, 3), "subsidy"),
    Shape((2, 3), "tax"),
    Shape((2, 3), "subsidy"),
    Shape((2, 2, 2), "tax"),
    Shape((2, 2, 2), "subsidy"),
    Shape((3,), "subsidy"),
    Shape((4,), "subsidy"),
    Shape((2,), "subsidy", has_stock=True),
    Shape((2, 2), "tax", has_stock=True),
)


def _coordination(own: int, other: int, generator: np.random.Generator) -> Array:
    """A table that pays for matching the other's action. Actions that the other lacks match its last."""
    last = min(own, other) - 1
    matches = np.equal.outer(np.arange(own).clip(max=last), np.arange(other).clip(max=last))
    return matches * generator.uniform(1.5, 10, (own, 1)) + generator.uniform(-1, 1, (own, other))


def draw(shape: Shape, generator: np.random.Generator) -> Problem:
    """A noisy coordination game between each pair of populations, or of a lone one with itself."""
    count, populations = sum(shape.actions), shape.populations
    table = np.zeros((count, count))
    for own, other in list(permutations(populations, 2)) or [(populations[0], populations[0])]:
        table[np.ix_(own, other)] = _coordination(len(own), len(other), generator)
    table /= max(len(populations) - 1, 1)
    cap = generator.uniform(0.5, 0.95) if shape.instrument == "tax" else generator.uniform(2, 8)
    problem = Problem(shape, table, generator.uniform(0.7, 1.3), cap, horizon=generator.uniform(10, 35))
    if not shape.has_stock:
        return problem
    # Each population's first action spares the stock, and gains from it.
    spares = np.isin(np.arange(count), [actions[0] for actions in populations])
    growth = generator.uniform(0.4, 1)
    takes = np.where(spares, generator.uniform(0, 0.2, count), generator.uniform(0.5, 0.9, count))
    return replace(
        problem,
        stock_table=spares[:, None] * generator.uniform(0, 3, (count, count)) / len(populations),
        harvest=growth * takes / len(populations),
        growth=growth,
        horizon=2 * problem.horizon,  # a stock recovers slowly
    )
