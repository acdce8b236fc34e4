"""Sectors that learn from their payoffs net of a flat tax (Section 6.2): two, or a network of them."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, ValidationInfo, model_validator

from bifmech import InputError, Levels, Lever, Numbers, PayoffTable, Words, parameter
from bifmech_domains.economy import AnyShape, Economy, Learner, Situation, TwoByTwo, lever_name, tax_lever
from bifmech_domains.links import Link, Links, action_counts, check_same_size, linked_payoffs
from bifmech_domains.tables import Matrix, check_names, one_for_each, weighted
from bifmech_domains.welfare import NOISE, Noise, other_reading, party_names, taste

TABLE_2 = "Illustrative: Table 2 of Yang, Basanta and Piliouras (2018)"
_ROW_AND_COLUMN = ("tax_row", "tax_column")


def _per_sector(value: Any, info: ValidationInfo) -> Any:
    return one_for_each(value, info.data.get("sectors", ()), "sectors")


def _action_names(value: Any) -> Any:
    def are_names(items: Any) -> bool:
        return isinstance(items, list | tuple) and all(isinstance(name, str) for name in items)

    if not (are_names(value) or (isinstance(value, list | tuple) and all(map(are_names, value)))):
        raise InputError('must be a list of names such as ["New", "Old"], or one such list for each sector')
    return value


PerSector: TypeAlias = Annotated[tuple[float, ...], BeforeValidator(_per_sector)]
ActionNames: TypeAlias = Annotated[tuple[str, ...] | tuple[tuple[str, ...], ...], BeforeValidator(_action_names)]


class TaxModel(Economy):
    name: ClassVar[str] = "taxation"

    sectors: tuple[str, ...] = parameter(
        ["Sector A", "Sector B"], "Names of the row and the column sector, or of all those in the links"
    )
    actions: ActionNames = parameter([], "Names of the technologies, or a list for each sector; by default, numbers")
    row: Matrix | None = parameter([[10, 0], [0, 5]], "The row sector's yearly payoff before tax", source=TABLE_2)
    column: Matrix | None = parameter(
        [[2, 0], [0, 4]], "The column sector's, also [row action][column action]", source=TABLE_2
    )
    links: Links = parameter([], "Instead of row and column: one for each pair of sectors that interact")
    base_temperature: PerSector = parameter(1, "How noisily an untaxed sector chooses, in payoff units", above=0)
    learning_rate: PerSector = parameter(
        "1 / year", "How fast a sector revises its view of the payoffs", unit="1/year", above=0
    )
    max_rate: PerSector = parameter(0.8, "The highest tax rate allowed", at_least=0, below=1)
    min_rate: PerSector = parameter(0, "The lowest tax rate allowed", at_least=0, below=1)
    baseline_rate: PerSector = parameter(0, "The standing tax rate, before and after the reform", at_least=0, below=1)
    rebate: Literal["payer", "equal", "none"] = parameter(
        "payer", 'Revenue returns as a lump sum to the sector that paid ("payer"), in "equal" parts, or to "none"'
    )
    cost_of_funds: float = parameter(0, "Welfare lost for each unit of revenue raised", at_least=0, at_most=1)
    noise: Noise = parameter("error", NOISE)
    currency: str = parameter("payoff units", 'What payoffs are counted in, such as "EUR million"')

    @model_validator(mode="before")
    @classmethod
    def _no_example_tables_beside_links(cls, values: Any) -> Any:
        return {"row": None, "column": None, **values} if isinstance(values, dict) and values.get("links") else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for low, standing, high in zip(self.min_rate, self.baseline_rate, self.max_rate, strict=True):
            if not low <= standing <= high:
                fault = f"{standing:g} must lie between min_rate ({low:g}) and max_rate ({high:g})"
                raise InputError(fault, "baseline_rate")
        if self.links and (self.row or self.column):
            raise InputError(
                "cannot stand beside links; move it into a link, or remove it", "row" if self.row else "column"
            )
        if not self.links and len(self.sectors) != 2:
            fault = "must be two names, the row's and the column's; for more sectors, add [[parameters.links]]"
            raise InputError(fault, "sectors")
        if self.links:
            check_names(self.sectors, "sectors")
            action_counts(self.links, self.sectors, "sectors")
        elif self.row is None or self.column is None:
            raise InputError("needs both row and column, or links", "row")
        else:
            check_same_size(self.row, self.column)
        self._check_actions()
        return self

    def _check_actions(self) -> None:
        if self.actions and not isinstance(self.actions[0], str) and len(self.actions) != len(self.sectors):
            raise InputError(f"must have one list for each of the {len(self.sectors)} sectors", "actions")
        for (sector, names), count in zip(self.groups, self._counts, strict=True):
            if len(names) != count:
                fault = f"names {len(names)} for {sector}, whose tables have {count}"
                raise InputError(f"{fault}; name them all, with a list for each sector if they differ", "actions")

    @property
    def _counts(self) -> list[int]:
        if self.row:
            return [len(self.row), len(self.row[0])]
        return action_counts(self.links, self.sectors, "sectors")

    @property
    def groups(self) -> list[tuple[str, Sequence[str]]]:
        names: Sequence[Any] = self.actions
        if not names:
            names = [[f"Technology {number + 1}" for number in range(count)] for count in self._counts]
        elif isinstance(names[0], str):
            names = [names] * len(self.sectors)
        return list(zip(self.sectors, names, strict=True))

    @property
    def tax_names(self) -> Sequence[str]:
        return [lever_name("tax", sector) for sector in self.sectors] if self.links else _ROW_AND_COLUMN

    def levers(self) -> list[Lever]:
        parts = zip(self.tax_names, self.sectors, self.max_rate, self.min_rate, self.baseline_rate, strict=True)
        return [tax_lever(*of_sector) for of_sector in parts]

    def payoffs_in(self, now: Situation) -> list[list[Numbers]]:
        if self.links:
            return linked_payoffs(self.links, self.sectors, now.shares)
        only_link = Link.model_construct(between=_ROW_AND_COLUMN, row=self.row, column=self.column)
        return linked_payoffs([only_link], _ROW_AND_COLUMN, now.shares)

    def learners(self, level: Levels) -> list[Learner]:
        parts = zip(self.base_temperature, self.tax_names, self.learning_rate, strict=True)
        return [Learner.taxed(temperature, level[tax], rate) for temperature, tax, rate in parts]

    def _gross(self, now: Situation) -> list[Numbers]:
        return [weighted(payoffs, shares) for payoffs, shares in zip(self.payoffs_in(now), now.shares, strict=True)]

    def accounts(self, now: Situation) -> dict[str, list[Numbers]]:
        """Each sector's yearly gross payoff, tax paid, rebate received, and what it is left with."""
        gross = self._gross(now)
        tax = [now.level[name] * payoff for name, payoff in zip(self.tax_names, gross, strict=True)]
        # A refund on a loss has to be funded too, so it costs as much as revenue does.
        left: list[Numbers] = [paid - self.cost_of_funds * np.abs(paid) for paid in tax]
        rebates: dict[str, list[Numbers]] = {
            "payer": left,
            "equal": [sum(left) / len(left)] * len(left),
            "none": [0 * paid for paid in tax],
        }
        rebate = rebates[self.rebate]
        net = [payoff - paid + returned for payoff, paid, returned in zip(gross, tax, rebate, strict=True)]
        return {"gross": gross, "tax": tax, "rebate": rebate, "net": net}

    def _tastes(self, now: Situation) -> list[Numbers]:
        return [taste(self.noise, heat, shares) for heat, shares in zip(self.base_temperature, now.shares, strict=True)]

    def welfare_in(self, now: Situation) -> Numbers:
        """Before tax, which is a transfer."""
        return sum(self._gross(now)) + sum(self._tastes(now))

    def _moved(self, now: Situation, rates_before: Sequence[float]) -> Numbers:
        parts = zip(self.tax_names, rates_before, self._gross(now), strict=True)
        moved: Numbers = sum(np.abs((now.level[name] - before) * payoff) for name, before, payoff in parts)
        return moved

    def running_cost_in(self, now: Situation) -> Numbers:
        return self.cost_of_funds * self._moved(now, [0.0] * len(self.sectors)) if np.any(self.cost_of_funds) else 0.0

    def money_in(self, now: Situation) -> Numbers:
        """What the change of rates raises or forgoes; the standing taxes are no part of the reform."""
        return self._moved(now, self.baseline_rate)

    def parties_in(self, now: Situation) -> dict[str, Numbers]:
        books = self.accounts(now)
        sectors = [net + liking for net, liking in zip(books["net"], self._tastes(now), strict=True)]
        treasury = sum(books["tax"]) - sum(books["rebate"]) - self.running_cost_in(now)
        return dict(zip(party_names(self.sectors, "Treasury"), [*sectors, treasury], strict=True))

    def other_readings(self) -> dict[str, dict[str, object]]:
        return other_reading(self.noise)

    def words(self) -> Words:
        return Words(
            **self.pair_names(),
            welfare_unit=f"{self.currency} a year",
            currency=self.currency or "payoff units",
            lever="tax change",
            money="Tax raised or forgone, against the standing rates" if np.any(self.baseline_rate) else "Tax raised",
            verdicts={
                "switch": "A temporary tax change moves the economy to the target for good.",
                "fragile": "A temporary tax change moves the economy to the target, but with little room for error.",
                "hold": "A permanent tax change raises welfare; the gain ends when it does.",
                "no-gain": "No tax change is called for.",
                "impossible": "No tax schedule within these rates can move the economy to the target.",
                "reach": "A tax change brings the economy to the level that you ask for by the horizon.",
            },
        )


class TwoSectors(TaxModel, TwoByTwo):
    """The paper's case."""

    def tables(self, level: Levels) -> tuple[PayoffTable, PayoffTable]:
        """Taxes change no payoff before tax, so tables that are given as such serve as they are."""
        return (self.row, self.column) if self.row and self.column else super().tables(level)


class Taxation(TaxModel, AnyShape):
    """Flat taxes on sectors that must coordinate."""

    def special_case(self) -> "Taxation | TwoSectors":
        if self.is_two_by_two:
            return self.recast(TwoSectors)
        check_names(self.sectors, "parameters.sectors")
        for _, actions in self.groups:
            check_names(actions, "parameters.actions")
        return self
