"""One market or several sides, each choosing among new technologies and an incumbent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bifmech import Levels, Lever, Numbers, Stock, Words
from bifmech_domains.economy import AnyShape, Learner, Situation, TwoByTwo, lever_name, tax_lever
from bifmech_domains.links import linked_payoffs
from bifmech_domains.tables import check_names, weighted
from bifmech_domains.technology_adoption.declared import Declared
from bifmech_domains.welfare import other_reading, party_names, taste


def mean_share(shares: Sequence[Sequence[Numbers]], technology: int) -> Numbers:
    """Over the sides."""
    return shares[0][technology] if len(shares) == 1 else sum(side[technology] for side in shares) / len(shares)


_PAID_TO_ADOPTERS = "A subsidy goes only to those who have adopted, so it costs its level times their share."


class AdoptionModel(Declared):
    @property
    def side_keys(self) -> Sequence[str]:
        """What lever names call the sides."""
        if len(self.sides) == 1:
            return [""]
        return ("row", "column") if len(self.sides) == 2 and not self.links else self.sides

    def subsidy_name(self, side: int, technology: int) -> str:
        is_named = len(self.sides) == 1 or len(self.technologies) > 2
        return lever_name("subsidy", self.side_keys[side], self.technologies[technology] if is_named else "")

    def _subsidy_lever(self, side: int, technology: int) -> Lever:
        to_whom = f" to {self.sides[side]}" if len(self.sides) > 1 else ""
        on_what = f" on {self.technologies[technology]}" if len(self.technologies) > 2 or not to_whom else ""
        return Lever(
            self.subsidy_name(side, technology),
            high=self.of(self.max_subsidy, side, technology),
            low=self.of(self.standing_subsidy if self.min_subsidy is None else self.min_subsidy, side, technology),
            baseline=self.of(self.standing_subsidy, side, technology),
            label=f"Subsidy{to_whom}{on_what}",
            unit=f"{self.currency} a year",
        )

    def levers(self) -> list[Lever]:
        """Only those with a cap above zero."""
        levers = []
        for side, (key, who) in enumerate(zip(self.side_keys, self.sides, strict=True)):
            levers += [self._subsidy_lever(side, new) for new in range(len(self.technologies) - 1)]
            levers.append(Lever(lever_name("trial", key), self.max_trial[side], label=f"Trial programme for {who}"))
            if np.any(self.max_rate[side]):
                levers.append(
                    tax_lever(lever_name("tax", key), who, self.max_rate[side], weight=self._tax_weight(side))
                )
        return [lever for lever in levers if np.any(lever.high)]

    def _tax_weight(self, side: int) -> Any:
        """Beside levers in payoff units, a rate counts as the most that it takes off the side's reason to choose."""
        if not (self.is_set(self.max_subsidy) or any(map(np.any, self.max_trial))):
            return 1.0
        weight: Any = self.base_temperature[side]  # an array in a cohort, as any parameter is
        for pure in np.eye(len(self.technologies)).tolist():
            all_on_one = Situation({}, [pure] * len(self.sides), stocks=[0.0] * len(self.learning))
            *new, incumbent = self._market_payoffs(all_on_one)[side]
            for payoff in new:
                weight = np.maximum(weight, np.abs(payoff - incumbent))
        return weight

    def _each_side(self, level: Levels, kind: str) -> list[Numbers]:
        """One kind of lever; zero where the scenario has none."""
        return [level.get(lever_name(kind, key), 0.0) for key in self.side_keys]

    @property
    def drifts(self) -> bool:
        return self.is_set(self.cost_decline) or self.is_set(self.value_trend)

    @property
    def learning(self) -> list[int]:
        """The technologies whose cost falls with cumulative adoption. Each has a stock of experience."""
        return sorted({new for side, new in self.pairs() if np.any(self.of(self.cost_per_doubling, side, new))})

    def cost(self, now: Situation, side: int, technology: int) -> Numbers:
        """The switching cost, as far as time and experience have lowered it."""
        first = self.of(self.switching_cost, side, technology)
        left: Numbers = np.exp(-self.of(self.cost_decline, side, technology) * now.time)
        if now.stocks and technology in self.learning:
            # The stock is the adoption since the start that is not yet forgotten, over the most that it can be.
            since_start = now.stocks[self.learning.index(technology)] * (1 / self.forgetting)
            exponent = np.log2(1 - self.of(self.cost_per_doubling, side, technology))
            left = left * np.exp(exponent * np.log(1 + since_start * (1 / self.experience)))
        floor = self.of(self.cost_floor, side, technology)
        return first * floor + first * (1 - floor) * left

    def _network_payoffs(self, shares: Sequence[Sequence[Numbers]]) -> list[list[Numbers]]:
        if self.payoffs:
            return [[weighted(against, shares[0]) for against in self.payoffs]]
        if self.network_benefit is None or self.incumbent_benefit is None:
            return linked_payoffs(self.links, self.sides, shares)
        payoffs = []
        for side, staying in enumerate(self.incumbent_benefit):
            others = [*shares[:side], *shares[side + 1 :]] or shares
            benefits = [self.of(self.network_benefit, side, new) for new in range(len(self.technologies) - 1)]
            payoffs.append([benefit * mean_share(others, place) for place, benefit in enumerate([*benefits, staying])])
        return payoffs

    def _market_payoffs(self, now: Situation) -> list[list[Numbers]]:
        """Before any subsidy."""
        payoffs = self._network_payoffs(now.shares)
        for side, new in self.pairs():
            alone = self.of(self.standalone_value, side, new) - self.cost(now, side, new)
            alone = alone + self.of(self.value_trend, side, new) * now.time
            payoffs[side][new] = payoffs[side][new] + alone
        return payoffs

    def payoffs_in(self, now: Situation) -> list[list[Numbers]]:
        payoffs = self._market_payoffs(now)
        for side, new in self.pairs():
            payoffs[side][new] = payoffs[side][new] + now.level.get(self.subsidy_name(side, new), 0)
        return payoffs

    def learners(self, level: Levels) -> list[Learner]:
        trials, taxes = self._each_side(level, "trial"), self._each_side(level, "tax")
        parts = zip(self.base_temperature, trials, taxes, self.learning_rate, strict=True)
        return [Learner.taxed(base + trial, tax, rate) for base, trial, tax, rate in parts]

    def subsidy_changes(self, now: Situation) -> dict[tuple[int, int], Numbers]:
        """By how much each side's subsidy on each new technology is above the standing one."""
        changes = {}
        for side, new in self.pairs():
            if (name := self.subsidy_name(side, new)) in now.level:
                changes[side, new] = now.level[name] - self.of(self.standing_subsidy, side, new)
        return changes

    def _programmes(self, level: Levels) -> list[Numbers]:
        return [cost * trial for cost, trial in zip(self.trial_cost, self._each_side(level, "trial"), strict=True)]

    def _revenue(self, now: Situation) -> list[Numbers]:
        if not any(lever_name("tax", key) in now.level for key in self.side_keys):
            return [0.0] * len(self.sides)
        parts = zip(self._each_side(now.level, "tax"), self.payoffs_in(now), now.shares, strict=True)
        return [rate * weighted(payoffs, shares) for rate, payoffs, shares in parts]

    def accounts(self, now: Situation) -> dict[str, list[Numbers]]:
        """The treasury's yearly flows with each side. Only adopters are paid, and a subsidy is taxed too."""
        subsidies: list[Numbers] = [0.0] * len(self.sides)
        for side, new in self.pairs():
            subsidies[side] = subsidies[side] + now.level.get(self.subsidy_name(side, new), 0) * now.shares[side][new]
        return {"subsidies": subsidies, "programmes": self._programmes(now.level), "revenue": self._revenue(now)}

    def _surpluses(self, now: Situation) -> list[Numbers]:
        """Each side's, before subsidies and taxes."""
        parts = zip(self._market_payoffs(now), self.base_temperature, now.shares, strict=True)
        return [weighted(payoffs, shares) + taste(self.noise, heat, shares) for payoffs, heat, shares in parts]

    def harm(self, now: Situation) -> Numbers:
        """The yearly cost to those outside the market."""
        places = [self.technologies.index(name) for name in self.outside_cost]
        sides = enumerate(now.shares)
        return sum(
            self.of(self.outside_cost, side, place) * shares[place] for side, shares in sides for place in places
        )

    def welfare_in(self, now: Situation) -> Numbers:
        """Subsidies and taxes are transfers, so they are left out."""
        return sum(self._surpluses(now)) - self.harm(now)

    def money_in(self, now: Situation) -> Numbers:
        """What the reform pays, raises or withdraws; the standing subsidy is no part of it."""
        subsidies = [change * now.shares[side][new] for (side, new), change in self.subsidy_changes(now).items()]
        moved: Numbers = sum(np.abs(flow) for flow in (*subsidies, *self._programmes(now.level), *self._revenue(now)))
        return moved

    def running_cost_in(self, now: Situation) -> Numbers:
        programmes = sum(self._programmes(now.level))
        if not np.any(self.cost_of_funds):
            return programmes
        funded: Numbers = sum(np.abs(flow) for flows in self.accounts(now).values() for flow in flows)
        return programmes + self.cost_of_funds * funded

    def parties_in(self, now: Situation) -> dict[str, Numbers]:
        books = self.accounts(now)
        transfers = [paid - taxed for paid, taxed in zip(books["subsidies"], books["revenue"], strict=True)]
        sides = [surplus + transfer for surplus, transfer in zip(self._surpluses(now), transfers, strict=True)]
        others = {"Treasury": -sum(transfers) - self.running_cost_in(now)}
        if self.outside_cost:
            others["Everyone else"] = -self.harm(now)
        return dict(zip(party_names(self.sides, *others), [*sides, *others.values()], strict=True))

    def other_readings(self) -> dict[str, dict[str, object]]:
        return other_reading(self.noise)

    def words(self) -> Words:
        return Words(
            **self.pair_names(),
            welfare_unit=f"{self.currency} a year",
            currency=self.currency or "payoff units",
            lever="instrument",
            money_note=_PAID_TO_ADOPTERS if self.is_set(self.max_subsidy) else "",
            verdicts={
                "switch": "The market is locked in, and temporary support breaks the lock for good.",
                "fragile": (
                    "The market is locked in; temporary support breaks the lock, but with little room for error."
                ),
                "hold": "A lasting change in support raises welfare, but only for as long as it runs.",
                "no-gain": "No further support is called for."
                if self.is_set(self.standing_subsidy)
                else "No support is called for.",
                "impossible": "The market is locked in, and support within these caps cannot break the lock.",
                "reach": "Support brings adoption to the level that you ask for by the horizon.",
            },
        )


class TwoSides(AdoptionModel, TwoByTwo):
    """Two sides, one new technology, and costs that stay as they are."""


class TechnologyAdoption(AdoptionModel, AnyShape):
    """Subsidies, trials and taxes against lock-in."""

    def special_case(self) -> "TechnologyAdoption | TwoSides":
        if self.is_two_by_two:
            return self.recast(TwoSides)
        check_names(self.sides, "parameters.sides")
        check_names(self.technologies, "parameters.technologies")
        return self

    def stocks(self) -> list[Stock]:
        names = [self.technologies[new] for new in self.learning]
        return [
            Stock(lever_name("experience", name), 0, 1, f"experience with {name}", background=True) for name in names
        ]

    def known_start(self) -> dict[str, float]:
        return {stock.name: 0.0 for stock in self.stocks()}

    def stock_rates(self, now: Situation) -> dict[str, Numbers]:
        parts = zip(self.stocks(), self.learning, now.stocks, strict=True)
        return {stock.name: self.forgetting * (mean_share(now.shares, new) - amount) for stock, new, amount in parts}
