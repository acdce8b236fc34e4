"""What a domain of any shape declares: its populations and stocks, and how they move."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bifmech.domain.declaration import BaseDomain, Levels, percent
from bifmech.errors import suggest
from bifmech.kernels.arrays import Numbers

_MOST_NAMED = 4  # populations; more are described by their average
_COMMON = 0.2  # a share that a state's description mentions


@dataclass(frozen=True)
class Stock:
    """A quantity with an equation of its own, such as a fish stock.

    Its equation must keep it between `low` and `high`. Tolerances on it are shares of that range. A plan does not
    wait for a `background` stock to come within tolerance, which suits one that moves far more slowly than the shares.

    A `logarithmic` stock, such as a count of cells, keeps its precision over many powers of ten. `dynamics` gives its
    growth rate, as a share of itself, and that is slowed to a stop within a few times `low` or `high`.

    >>> Stock("fish", low=0, high=1).title
    'fish'
    """

    name: str
    low: float
    high: float
    label: str = ""
    background: bool = False
    logarithmic: bool = False

    @property
    def title(self) -> str:
        return self.label or self.name


@dataclass(frozen=True)
class Play:
    """What one population faces: a payoff for each of its actions, in their order.

    Attributes:
        payoffs: Each is a number, an array, or a smooth function of the state.
        temperature: How noisily it chooses, in payoff units. At 0 it follows the replicator equation.
        speed: `rate` for selection, and `rate / temperature` for learning.

    >>> Play([1.0, 0.0], temperature=0.5).speed
    1.0
    """

    payoffs: Sequence[Numbers]
    temperature: Numbers
    speed: Numbers = 1.0


class State:
    """The state, by name: `state["fishers"]` has a share for each action, and `state["fish"]` is that stock.

    `state.time` is the time since the start, and stops at the horizon. Shares come as a vector, so they may be
    unpacked, summed, or multiplied by a matrix.

    >>> state = State({"fish": 0.4}, time=2.0)
    >>> state["fish"], state.time
    (0.4, 2.0)
    """

    def __init__(self, values: Mapping[str, Any], time: Numbers) -> None:
        self._values = values
        self._time = time
        self.time_was_read = False

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise KeyError(f"'{name}' is no population or stock; {suggest(str(name), self._values)}")
        return self._values[name]

    @property
    def time(self) -> Numbers:
        self.time_was_read = True
        return self._time


class _Share(np.ndarray[Any, Any]):
    """An entry of a vector of shares. NumPy applies a function to such a vector by calling each entry's own method."""

    def exp(self) -> Numbers:
        return np.exp(self)

    def log(self) -> Numbers:
        return np.log(self)

    def sqrt(self) -> Numbers:
        return np.sqrt(self)

    def tanh(self) -> Numbers:
        return np.tanh(self)


def vector(shares: Sequence[Any]) -> Any:
    """One population's shares as a vector whose entries are symbols or whole arrays."""
    entries = np.empty(len(shares), dtype=object)
    for action, share in enumerate(shares):
        entries[action] = share.view(_Share) if isinstance(share, np.ndarray) else share
    return entries


def _described_together(groups: Mapping[str, Mapping[str, float]]) -> str:
    """Many populations, by the commonest action of each."""
    leads: dict[str, list[float]] = {}
    for shares in groups.values():
        action = max(shares, key=lambda name: shares[name])
        leads.setdefault(action, []).append(float(shares[action]))
    parts = [
        f"{len(found)} of {len(groups)} populations mostly on {action} ({percent(float(np.mean(found)))} on average)"
        for action, found in leads.items()
    ]
    return ", ".join(parts)


class PopulationDomain(BaseDomain):
    """A domain with any number of populations, actions and stocks. Write `levers`, `populations` and `dynamics`.

    In `dynamics`, levels, time and parameters are arrays, on which any NumPy works. The state is recorded rather than
    computed, so on it use only arithmetic, powers, `np.exp` and `np.log`. In the other methods it holds arrays too.

    >>> import bifmech
    >>> class Crowd(bifmech.PopulationDomain):
    ...     name = "crowd"
    ...
    ...     def levers(self):
    ...         return [bifmech.Lever("reward", high=3)]
    ...
    ...     def populations(self):
    ...         return {"people": ["join", "stay out"]}
    ...
    ...     def dynamics(self, level, state):
    ...         joined, out = state["people"]
    ...         return {"people": bifmech.Play([6 * joined + level["reward"], 4 * out], temperature=1)}
    >>> from bifmech.testing import check_domain
    >>> check_domain(Crowd)
    """

    @abstractmethod
    def populations(self) -> Mapping[str, Sequence[str]]:
        """Each population's name, with the names of its two or more actions."""

    def stocks(self) -> Sequence[Stock]:
        """By default, none."""
        return []

    def known_start(self) -> Mapping[str, Any]:
        """What the parameters fix of the start: a stock's amount, or a population's shares, by name.

        The scenario's `start` gives the rest.
        """
        return {}

    @abstractmethod
    def dynamics(self, level: Levels, state: State) -> Mapping[str, Any]:
        """A `Play` for each population and a rate of change for each stock, by name."""

    def welfare(self, level: Levels, state: State) -> Numbers:
        """By default, the sum of the populations' mean payoffs."""
        plays = self.dynamics(level, state)
        pairs = (pair for name in self.populations() for pair in zip(state[name], plays[name].payoffs, strict=True))
        return sum(share * payoff for share, payoff in pairs)

    def running_cost(self, level: Levels, state: State) -> Numbers:
        """Welfare that using the levers burns, per unit of time."""
        return 0.0

    def money_moved(self, level: Levels, state: State) -> Numbers:
        """What the levers pay out or raise per unit of time, each flow counted as positive."""
        return 0.0

    def payoffs_by_party(self, level: Levels, state: State) -> Mapping[str, Numbers]:
        """What each party is left with per unit of time, by name. They add up to welfare net of running cost."""
        return {}

    def markers(self, state: State) -> Mapping[str, Numbers]:
        """What else can be measured, by name, for rules, events and data. They depend on the state alone."""
        return {}

    def describe(self, state: State) -> str:
        """One state, as a phrase that can follow "from" or "to". By default, each population's commonest actions."""
        groups = {name: dict(zip(actions, state[name], strict=True)) for name, actions in self.populations().items()}
        if len(groups) > _MOST_NAMED:
            return _described_together(groups)
        parts = []
        for name, shares in groups.items():
            first, *others = sorted(shares, key=lambda action: -shares[action])
            parts.append(f"{percent(float(shares[first]))} of {name} on {first}")
            if len(shares) > 2:
                parts += [f"{percent(float(shares[one]))} on {one}" for one in others if shares[one] >= _COMMON]
        parts += [
            f"{stock.title} at {float(f'{state[stock.name]:.3g}'):g}" for stock in self.stocks() if not stock.background
        ]
        return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
