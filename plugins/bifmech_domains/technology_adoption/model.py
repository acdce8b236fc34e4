"""Two sides of a market, each choosing between a new technology and the incumbent."""

from typing import ClassVar

import numpy as np

from bifmech import Conditions, Domain, Levels, Lever, Numbers, Pair, Words, parameter
from bifmech_domains.flat_tax import tax_lever, taxed_learners
from bifmech_domains.welfare import NOISE, Noise, other_reading, party_names, taste

SIDES = ("row", "column")
TABLE_2 = "Illustrative: gives Table 2 of Yang, Basanta and Piliouras (2018)"


class TechnologyAdoption(Domain):
    """Subsidies, trials and taxes against lock-in."""

    name = "technology-adoption"
    plan_defaults: ClassVar = {"objective": "welfare", "horizon": "20 year", "discount_rate": "3 % / year"}
    monotone = True
    temperature_parameters = ("base_temperature.0", "base_temperature.1")

    standalone_value: Pair = parameter(0, "What the new technology pays a side each year, whatever the other does")
    switching_cost: Pair = parameter(
        0, "The yearly cost of being on the new technology, such as its annuity", at_least=0
    )
    network_benefit: Pair = parameter([10, 2], "The further payoff when the other side is on it too", source=TABLE_2)
    incumbent_benefit: Pair = parameter([5, 4], "The payoff when both sides are on the incumbent", source=TABLE_2)
    base_temperature: Pair = parameter(1, "How noisily a side chooses, in payoff units", above=0)
    learning_rate: Pair = parameter(
        "1 / year", "How fast a side revises its view of the payoffs", unit="1/year", above=0
    )
    max_subsidy: Pair = parameter(4, "The largest yearly subsidy to adopters, in payoff units", at_least=0)
    max_trial: Pair = parameter(0, "The most that a trial or information programme adds to a temperature", at_least=0)
    max_rate: Pair = parameter(0, "The highest flat tax rate allowed", at_least=0, below=1)
    trial_cost: Pair = parameter(0, "The yearly cost of a programme, for each unit of temperature", at_least=0)
    cost_of_funds: float = parameter(0, "Welfare lost for each unit of money spent or raised", at_least=0, at_most=1)
    noise: Noise = parameter("taste", NOISE)
    sides: tuple[str, str] = parameter(["Side A", "Side B"], "Names of the row and the column side")
    technologies: tuple[str, str] = parameter(
        ["the new technology", "the incumbent"], "Names of the new technology and the incumbent"
    )
    currency: str = parameter("payoff units", 'What payoffs are counted in, such as "EUR million"')

    def levers(self) -> list[Lever]:
        """Only those with a cap above zero."""
        levers = []
        for side, (key, who) in enumerate(zip(SIDES, self.sides, strict=True)):
            levers += [
                Lever(
                    f"subsidy_{key}", self.max_subsidy[side], label=f"Subsidy to {who}", unit=f"{self.currency} a year"
                ),
                Lever(f"trial_{key}", self.max_trial[side], label=f"Trial programme for {who}"),
                tax_lever(f"tax_{key}", who, self.max_rate[side], weight=self._tax_weight(side)),
            ]
        return [lever for lever in levers if np.any(lever.high)]

    def _tax_weight(self, side: int) -> Numbers:
        """Beside levers in payoff units, a rate counts as the most that it takes off the side's reason to choose."""
        if not (np.any(self.max_subsidy) or np.any(self.max_trial)):
            return 1.0
        alone = self.standalone_value[side] - self.switching_cost[side]
        with_adopters = np.abs(alone + self.network_benefit[side])
        with_none = np.abs(alone - self.incumbent_benefit[side])
        return np.maximum(np.maximum(with_adopters, with_none), self.base_temperature[side])

    def tables(self, subsidy: Numbers = (0.0, 0.0)) -> tuple[Numbers, Numbers]:
        alone = [self.standalone_value[side] - self.switching_cost[side] + subsidy[side] for side in (0, 1)]
        row = [[alone[0] + self.network_benefit[0], alone[0]], [0, self.incumbent_benefit[0]]]
        column = [[alone[1] + self.network_benefit[1], 0], [alone[1], self.incumbent_benefit[1]]]
        return row, column

    def conditions(self, level: Levels) -> Conditions:
        temperature = [base + trial for base, trial in zip(self.base_temperature, both(level, "trial"), strict=True)]
        return taxed_learners(*self.tables(both(level, "subsidy")), temperature, both(level, "tax"), self.learning_rate)

    def accounts(self, level: Levels, x: Numbers, y: Numbers) -> dict[str, list[Numbers]]:
        """The treasury's yearly flows with each side. Only adopters are paid, and a subsidy is taxed too."""
        subsidies = [rate * share for rate, share in zip(both(level, "subsidy"), (x, y), strict=True)]
        programmes = [cost * trial for cost, trial in zip(self.trial_cost, both(level, "trial"), strict=True)]
        revenue: list[Numbers] = [0.0, 0.0]
        if any(f"tax_{side}" in level for side in SIDES):
            taxable = self.conditions(level).payoffs(x, y)
            revenue = [rate * payoff for rate, payoff in zip(both(level, "tax"), taxable, strict=True)]
        return {"subsidies": subsidies, "programmes": programmes, "revenue": revenue}

    def _surpluses(self, x: Numbers, y: Numbers) -> list[Numbers]:
        """Each side's, before subsidies and taxes."""
        payoffs = Conditions(*self.tables(), None, None).payoffs(x, y)
        return [
            payoff + taste(self.noise, heat, share)
            for payoff, heat, share in zip(payoffs, self.base_temperature, (x, y), strict=True)
        ]

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """Subsidies and taxes are transfers, so they are left out."""
        return sum(self._surpluses(x, y))

    def money_moved(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        return sum(np.abs(flow) for flows in self.accounts(level, x, y).values() for flow in flows)

    def running_cost(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        programmes = sum(cost * trial for cost, trial in zip(self.trial_cost, both(level, "trial"), strict=True))
        if not np.any(self.cost_of_funds):
            return programmes
        return programmes + self.cost_of_funds * self.money_moved(level, x, y)

    def payoffs_by_party(self, level: Levels, x: Numbers, y: Numbers) -> dict[str, Numbers]:
        books = self.accounts(level, x, y)
        transfers = [paid - taxed for paid, taxed in zip(books["subsidies"], books["revenue"], strict=True)]
        sides = [surplus + transfer for surplus, transfer in zip(self._surpluses(x, y), transfers, strict=True)]
        treasury = -sum(transfers) - self.running_cost(level, x, y)
        return dict(zip(party_names(self.sides), [*sides, treasury], strict=True))

    def other_readings(self) -> dict[str, dict[str, object]]:
        return other_reading(self.noise)

    def words(self) -> Words:
        return Words(
            self.sides,
            (self.technologies, self.technologies),
            welfare_unit=f"{self.currency} a year",
            currency=self.currency or "payoff units",
            verdicts={
                "switch": "The market is locked in, and temporary support breaks the lock for good.",
                "fragile": (
                    "The market is locked in; temporary support breaks the lock, but with little room for error."
                ),
                "hold": "Support raises welfare only for as long as it runs.",
                "no-gain": "No support is called for.",
                "impossible": "The market is locked in, and support within these caps cannot break the lock.",
                "reach": "Support brings adoption to the level that you ask for by the horizon.",
            },
        )


def both(level: Levels, kind: str) -> list[Numbers]:
    """One kind of lever on the two sides; zero where the scenario has none."""
    return [level.get(f"{kind}_{side}", 0.0) for side in SIDES]
