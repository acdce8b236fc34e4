"""What both economic domains share: taxed learners, in an economy of any shape or in its exact 2x2 special case."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from bifmech import (
    Conditions,
    Domain,
    Levels,
    Lever,
    Numbers,
    Outcome,
    Parameters,
    PayoffTable,
    Play,
    PopulationDomain,
    State,
)

Special = TypeVar("Special", bound="TwoByTwo")

_PURE_SHARES = ((1, 0), (0, 1))


def lever_name(*parts: str) -> str:
    """Such as tax_Car_makers, which a scenario can write without quotes."""
    return re.sub(r"\W+", "_", "_".join(filter(None, parts))).strip("_")


def tax_lever(name: str, who: str, cap: float, floor: float = 0.0, standing: float = 0.0, weight: float = 1.0) -> Lever:
    return Lever(name, cap, floor, standing, label=f"Tax on {who}", unit="%", weight=weight, ceiling=1.0)


@dataclass(frozen=True)
class Situation:
    """The levers' levels, each population's `shares`, and the time and stocks where a domain has any."""

    level: Levels
    shares: Sequence[Sequence[Numbers]]
    time: Numbers = 0.0
    stocks: Sequence[Numbers] = field(default_factory=tuple)


class Learner(NamedTuple):
    temperature: Numbers
    speed: Numbers

    @classmethod
    def taxed(cls, temperature: Numbers, tax: Numbers, rate: float) -> "Learner":
        """A Q-learner paid net of a flat tax: keeping `1 - tax` of every payoff is a temperature of `T / (1 - tax)`."""
        heat = temperature / (1 - tax)
        return cls(heat, rate / heat)


class Economy(Parameters):
    """An economic model, written once for all shapes. `TwoByTwo` and `AnyShape` hand it to bifmech."""

    plan_defaults: ClassVar[Mapping[str, object]] = {
        "objective": "welfare",
        "horizon": "20 year",
        "discount_rate": "3 % / year",
    }
    monotone: ClassVar[bool] = True
    temperature_parameters: ClassVar[Sequence[str]] = ("base_temperature.0", "base_temperature.1")

    @property
    @abstractmethod
    def groups(self) -> list[tuple[str, Sequence[str]]]:
        """Each population's name, with those of its actions."""

    @property
    def drifts(self) -> bool:
        """Whether payoffs change with time."""
        return False

    @abstractmethod
    def payoffs_in(self, now: Situation) -> list[list[Numbers]]:
        """Each population's payoff for each action, before tax."""

    @abstractmethod
    def learners(self, level: Levels) -> list[Learner]: ...

    @abstractmethod
    def welfare_in(self, now: Situation) -> Numbers: ...

    @abstractmethod
    def running_cost_in(self, now: Situation) -> Numbers: ...

    @abstractmethod
    def money_in(self, now: Situation) -> Numbers: ...

    @abstractmethod
    def parties_in(self, now: Situation) -> dict[str, Numbers]: ...

    def pair_names(self) -> dict[str, Any]:
        """For `Words`, which names the populations and actions only of a 2x2 game."""
        names, actions = zip(*self.groups, strict=True)
        return {"populations": names, "actions": actions} if list(map(len, actions)) == [2, 2] else {}

    def situation(self, level: Levels, coordinates: Any, time: Numbers = 0.0) -> Situation:
        """At coordinates: each population's shares except its last, and then the stocks."""
        left = list(coordinates)
        shares = []
        for _, actions in self.groups:
            free, left = left[: len(actions) - 1], left[len(actions) - 1 :]
            shares.append([*free, np.maximum(1 - sum(free), 0)])
        return Situation(level, shares, time, left)

    def along(self, outcome: Outcome) -> Situation:
        """At each of an outcome's times."""
        return self.situation(outcome.exposure, outcome.coordinates, outcome.time)


class TwoByTwo(Economy, Domain):
    """Two populations with two actions each, and nothing that drifts: the paper's exact theory applies."""

    def tables(self, level: Levels) -> tuple[PayoffTable, PayoffTable]:
        """Payoffs are linear in the other population's shares, so those against each pure action make the tables."""
        against = [self.payoffs_in(Situation(level, (pure, pure))) for pure in _PURE_SHARES]
        row = list(zip(*(of_row for of_row, _ in against), strict=True))
        column = [of_column for _, of_column in against]
        return row, column

    def conditions(self, level: Levels) -> Conditions:
        row, column = self.tables(level)
        learners = self.learners(level)
        return Conditions(row, column, [one.temperature for one in learners], [one.speed for one in learners])

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        return self.welfare_in(_at(level, x, y))

    def running_cost(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        return self.running_cost_in(_at(level, x, y))

    def money_moved(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        return self.money_in(_at(level, x, y))

    def payoffs_by_party(self, level: Levels, x: Numbers, y: Numbers) -> dict[str, Numbers]:
        return self.parties_in(_at(level, x, y))


def _at(level: Levels, x: Numbers, y: Numbers) -> Situation:
    return Situation(level, ((x, 1 - x), (y, 1 - y)))


class AnyShape(Economy, PopulationDomain):
    @property
    def is_two_by_two(self) -> bool:
        return [len(actions) for _, actions in self.groups] == [2, 2] and not (self.drifts or self.stocks())

    def recast(self, kind: type[Special]) -> Special:
        """The same checked values, as the special case."""
        return kind.model_construct(self.model_fields_set, **vars(self))

    def populations(self) -> dict[str, Sequence[str]]:
        return dict(self.groups)

    def _in(self, level: Levels, state: State) -> Situation:
        shares = [list(state[name]) for name, _ in self.groups]
        stocks = [state[stock.name] for stock in self.stocks()]
        return Situation(level, shares, state.time if self.drifts else 0.0, stocks)

    def stock_rates(self, now: Situation) -> dict[str, Numbers]:
        return {}

    def dynamics(self, level: Levels, state: State) -> dict[str, Any]:
        now = self._in(level, state)
        parts = zip(self.groups, self.payoffs_in(now), self.learners(level), strict=True)
        plays = {name: Play(payoffs, learner.temperature, learner.speed) for (name, _), payoffs, learner in parts}
        return {**plays, **self.stock_rates(now)}

    def welfare(self, level: Levels, state: State) -> Numbers:
        return self.welfare_in(self._in(level, state))

    def running_cost(self, level: Levels, state: State) -> Numbers:
        return self.running_cost_in(self._in(level, state))

    def money_moved(self, level: Levels, state: State) -> Numbers:
        return self.money_in(self._in(level, state))

    def payoffs_by_party(self, level: Levels, state: State) -> dict[str, Numbers]:
        return self.parties_in(self._in(level, state))
