"""What a scenario says of a market: its sides, technologies, payoffs and instruments."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import field_validator, model_validator

from bifmech import InputError, parameter
from bifmech_domains.economy import Economy
from bifmech_domains.links import Links, action_counts
from bifmech_domains.tables import Matrix, check_names, size_of
from bifmech_domains.technology_adoption.forms import PerNewTechnology, PerSide, PerTechnology
from bifmech_domains.welfare import NOISE, Noise

TABLE_2 = "Illustrative: gives Table 2 of Yang, Basanta and Piliouras (2018)"
_NETWORK = ("network_benefit", "incumbent_benefit")


class Declared(Economy):
    name: ClassVar[str] = "technology-adoption"

    sides: tuple[str, ...] = parameter(["Side A", "Side B"], "Names of the market's sides; with payoffs, there is one")
    technologies: tuple[str, ...] = parameter(
        ["the new technology", "the incumbent"], "Names of the new technologies, and last the incumbent"
    )
    standalone_value: PerNewTechnology = parameter(0, "What a new technology pays each year, whatever others do")
    switching_cost: PerNewTechnology = parameter(
        0, "The yearly cost of being on a new technology, such as its annuity", at_least=0
    )
    network_benefit: PerNewTechnology | None = parameter(
        [10, 2], "The further payoff when the other sides are on it too", source=TABLE_2
    )
    incumbent_benefit: PerSide | None = parameter([5, 4], "The payoff when all are on the incumbent", source=TABLE_2)
    payoffs: Matrix | None = parameter(None, "Instead of those two, in one market: a table [own technology][others']")
    links: Links = parameter([], "Instead of those two, for several sides: one for each pair that interacts")
    value_trend: PerNewTechnology = parameter("0 / year", "What a standalone value gains each year", unit="1/year")
    cost_decline: PerNewTechnology = parameter(
        "0 / year", "The continuous rate at which a switching cost falls with time", unit="1/year", at_least=0
    )
    cost_per_doubling: PerNewTechnology = parameter(
        0, "The share by which it falls each time that cumulative adoption doubles", at_least=0, below=1
    )
    cost_floor: PerNewTechnology = parameter(0, "The share of it that never goes", at_least=0, at_most=1)
    experience: float = parameter(
        "1 year", "Cumulative adoption so far, as the time that the whole market would take", unit="year", above=0
    )
    forgetting: float = parameter(
        "5 % / year", "The rate at which new experience loses its use", unit="1/year", at_least=0.001
    )
    outside_cost: PerTechnology = parameter({}, "What others lose each year if a whole side is on it, such as carbon")
    base_temperature: PerSide = parameter(1, "How noisily a side chooses, in payoff units", above=0)
    learning_rate: PerSide = parameter(
        "1 / year", "How fast a side revises its view of the payoffs", unit="1/year", above=0
    )
    max_subsidy: PerNewTechnology = parameter(4, "The largest yearly subsidy to adopters, in payoff units", at_least=0)
    standing_subsidy: PerNewTechnology = parameter(0, "The subsidy before and after the reform", at_least=0)
    min_subsidy: PerNewTechnology | None = parameter(
        None, "The least allowed; by default, the standing one", at_least=0
    )
    max_trial: PerSide = parameter(
        0, "The most that a trial or information programme adds to a temperature", at_least=0
    )
    max_rate: PerSide = parameter(0, "The highest flat tax rate allowed", at_least=0, below=1)
    trial_cost: PerSide = parameter(0, "The yearly cost of a programme, for each unit of temperature", at_least=0)
    cost_of_funds: float = parameter(0, "Welfare lost for each unit of money spent or raised", at_least=0, at_most=1)
    noise: Noise = parameter("taste", NOISE)
    currency: str = parameter("payoff units", 'What payoffs are counted in, such as "EUR million"')

    @model_validator(mode="before")
    @classmethod
    def _no_example_beside_tables(cls, values: Any) -> Any:
        if not isinstance(values, dict) or (values.get("payoffs") is None and not values.get("links")):
            return values
        one_market = {} if values.get("links") else {"sides": ["buyers"]}
        return dict.fromkeys(_NETWORK) | one_market | values

    @model_validator(mode="before")
    @classmethod
    def _example_only_for_two_sides(cls, values: Any) -> Any:
        if isinstance(values, dict) and not (values.get("payoffs") or values.get("links")):
            sides = values.get("sides")
            for name in (name for name in _NETWORK if name not in values):
                if isinstance(sides, list) and len(sides) not in (0, 2):
                    raise InputError("is missing, and its default is for two sides; give a value, or a guess", name)
        return values

    @field_validator("sides", "technologies")
    @classmethod
    def _enough_names(cls, names: tuple[str, ...], info: Any) -> tuple[str, ...]:
        if len(names) < (least := 1 if info.field_name == "sides" else 2):
            raise InputError(f"must have at least {least} name{'s, with the incumbent last' * (least > 1)}")
        return names

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_tables()
        for side, technology in self.pairs():
            standing, cap = (self.of(values, side, technology) for values in (self.standing_subsidy, self.max_subsidy))
            if standing > cap:
                raise InputError(f"is {standing:g}, above max_subsidy ({cap:g}); raise that", "standing_subsidy")
            if self.min_subsidy is not None and self.of(self.min_subsidy, side, technology) > standing:
                raise InputError(f"must be at most standing_subsidy ({standing:g}); lower it", "min_subsidy")
        has_cost = self.is_set(self.switching_cost)
        for field in ("cost_decline", "cost_per_doubling"):
            if self.is_set(getattr(self, field)) and not has_cost:
                raise InputError("lowers switching_cost, which is 0; give the cost that is to fall there", field)
        return self

    def _check_tables(self) -> None:
        count = len(self.technologies)
        forms = [name for name in ("payoffs", "links", *_NETWORK) if getattr(self, name) not in (None, ())]
        if forms != list(_NETWORK) and forms not in (["payoffs"], ["links"]):
            fix = "give payoffs, or links, or both network_benefit and incumbent_benefit"
            raise InputError(
                f"cannot stand beside {forms[0]}; {fix}" if len(forms) > 1 else fix, (forms or _NETWORK)[-1]
            )
        if self.payoffs and len(self.sides) > 1:
            raise InputError("is for one market, but sides names several; give those [[parameters.links]]", "payoffs")
        if self.payoffs and size_of(self.payoffs) != f"{count}x{count}":
            fault = f"is {size_of(self.payoffs)}, but technologies names {count}"
            raise InputError(f"{fault}; give a row and a column for each technology, in that order", "payoffs")
        if self.links:
            check_names(self.sides, "sides")
            for side, found in zip(self.sides, action_counts(self.links, self.sides, "sides"), strict=True):
                if found != count:
                    fault = f"give '{side}' {found} technologies, but technologies names {count}"
                    raise InputError(f"{fault}; give each table a row and a column for each", "links")

    @property
    def groups(self) -> list[tuple[str, Sequence[str]]]:
        return [(side, self.technologies) for side in self.sides]

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Each side with each new technology, by their places."""
        return ((side, new) for side in range(len(self.sides)) for new in range(len(self.technologies) - 1))

    def of(self, values: PerNewTechnology, side: int, technology: int) -> float:
        """One side's value for one technology, in whichever form it was written. What is not named is 0."""
        if not isinstance(values, dict):
            return values[technology if len(self.sides) == 1 else side]
        own = values.get(self.technologies[technology], 0.0)
        return own[side] if isinstance(own, tuple) else own

    def is_set(self, values: PerNewTechnology) -> bool:
        return any(np.any(self.of(values, side, technology)) for side, technology in self.pairs())
