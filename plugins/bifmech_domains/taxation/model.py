"""Two sectors that learn from their payoffs net of a flat tax (Section 6.2)."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from bifmech import Conditions, Domain, InputError, Levels, Lever, Numbers, Pair, Payoffs, Words, parameter
from bifmech_domains.flat_tax import tax_lever, taxed_learners
from bifmech_domains.welfare import NOISE, Noise, other_reading, party_names, taste

TABLE_2 = "Illustrative: Table 2 of Yang, Basanta and Piliouras (2018)"
LEVERS = ("tax_row", "tax_column")


class Taxation(Domain):
    """Flat taxes on two sectors that must coordinate."""

    name = "taxation"
    plan_defaults: ClassVar = {"objective": "welfare", "horizon": "20 year", "discount_rate": "3 % / year"}
    monotone = True
    temperature_parameters = ("base_temperature.0", "base_temperature.1")

    row: Payoffs = parameter([[10, 0], [0, 5]], "The row sector's yearly payoff before tax", source=TABLE_2)
    column: Payoffs = parameter(
        [[2, 0], [0, 4]], "The column sector's, also [row action][column action]", source=TABLE_2
    )
    base_temperature: Pair = parameter(1, "How noisily an untaxed sector chooses, in payoff units", above=0)
    learning_rate: Pair = parameter(
        "1 / year", "How fast a sector revises its view of the payoffs", unit="1/year", above=0
    )
    max_rate: Pair = parameter(0.8, "The highest tax rate allowed", at_least=0, below=1)
    min_rate: Pair = parameter(0, "The lowest tax rate allowed", at_least=0, below=1)
    baseline_rate: Pair = parameter(0, "The standing tax rate, before and after the reform", at_least=0, below=1)
    rebate: Literal["payer", "equal", "none"] = parameter(
        "payer", 'Revenue returns as a lump sum to the sector that paid ("payer"), half to each ("equal"), or "none"'
    )
    cost_of_funds: float = parameter(0, "Welfare lost for each unit of revenue raised", at_least=0, at_most=1)
    noise: Noise = parameter("error", NOISE)
    sectors: tuple[str, str] = parameter(["Sector A", "Sector B"], "Names of the row and the column sector")
    actions: tuple[str, str] = parameter(["Technology 1", "Technology 2"], "Names of the two actions")
    currency: str = parameter("payoff units", 'What payoffs are counted in, such as "EUR million"')

    @model_validator(mode="after")
    def _baseline_within_bounds(self) -> Self:
        for low, standing, high in zip(self.min_rate, self.baseline_rate, self.max_rate, strict=True):
            if not low <= standing <= high:
                raise InputError(
                    f"{standing:g} must lie between min_rate ({low:g}) and max_rate ({high:g})", "baseline_rate"
                )
        return self

    def levers(self) -> list[Lever]:
        return [
            tax_lever(name, self.sectors[side], self.max_rate[side], self.min_rate[side], self.baseline_rate[side])
            for side, name in enumerate(LEVERS)
        ]

    def conditions(self, level: Levels) -> Conditions:
        rates = [level[name] for name in LEVERS]
        return taxed_learners(self.row, self.column, self.base_temperature, rates, self.learning_rate)

    def accounts(self, level: Levels, x: Numbers, y: Numbers) -> dict[str, list[Numbers]]:
        """Each sector's yearly gross payoff, tax paid, rebate received, and what it is left with."""
        gross = list(self.conditions(level).payoffs(x, y))
        tax = [level[name] * payoff for name, payoff in zip(LEVERS, gross, strict=True)]
        # A refund on a loss has to be funded too, so it costs as much as revenue does.
        left = [paid - self.cost_of_funds * np.abs(paid) for paid in tax]
        rebate = {"payer": left, "equal": [sum(left) / 2] * 2, "none": [0 * paid for paid in tax]}[self.rebate]
        net = [gross[side] - tax[side] + rebate[side] for side in (0, 1)]
        return {"gross": gross, "tax": tax, "rebate": rebate, "net": net}

    def _tastes(self, x: Numbers, y: Numbers) -> list[Numbers]:
        return [taste(self.noise, heat, share) for heat, share in zip(self.base_temperature, (x, y), strict=True)]

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """Before tax, which is a transfer."""
        return sum(self.conditions(level).payoffs(x, y)) + sum(self._tastes(x, y))

    def running_cost(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        if not np.any(self.cost_of_funds):
            return 0.0
        gross = self.conditions(level).payoffs(x, y)
        taxes = (level[name] * payoff for name, payoff in zip(LEVERS, gross, strict=True))
        return self.cost_of_funds * sum(np.abs(tax) for tax in taxes)

    def money_moved(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """What the change of rates raises or forgoes; the standing taxes are no part of the reform."""
        gross = self.conditions(level).payoffs(x, y)
        changes = (level[name] - standing for name, standing in zip(LEVERS, self.baseline_rate, strict=True))
        return sum(np.abs(change * payoff) for change, payoff in zip(changes, gross, strict=True))

    def payoffs_by_party(self, level: Levels, x: Numbers, y: Numbers) -> dict[str, Numbers]:
        books = self.accounts(level, x, y)
        sectors = [net + liking for net, liking in zip(books["net"], self._tastes(x, y), strict=True)]
        treasury = sum(books["tax"]) - sum(books["rebate"]) - self.running_cost(level, x, y)
        return dict(zip(party_names(self.sectors), [*sectors, treasury], strict=True))

    def other_readings(self) -> dict[str, dict[str, object]]:
        return other_reading(self.noise)

    def words(self) -> Words:
        return Words(
            self.sectors,
            (self.actions, self.actions),
            welfare_unit=f"{self.currency} a year",
            currency=self.currency or "payoff units",
            verdicts={
                "switch": "A temporary tax change moves the economy to the target for good.",
                "fragile": "A temporary tax change moves the economy to the target, but with little room for error.",
                "hold": "A permanent tax change raises welfare; the gain ends when it does.",
                "no-gain": "No tax change is called for.",
                "impossible": "No tax schedule within these rates can move the economy to the target.",
                "reach": "A tax change brings the economy to the level that you ask for by the horizon.",
            },
        )
