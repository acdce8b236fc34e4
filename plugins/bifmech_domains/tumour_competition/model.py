"""Cell types that compete as a tumour grows: `n_i' = n_i [g_i (1 - sum_j a_ij n_j / K) - d_i]`.

With one growth rate a type it is the Lotka-Volterra model of adaptive therapy (Strobl and others, 2021), and with a
table it is a measured game (Kaznatcheev and others, 2019).
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import BeforeValidator, ValidationInfo, model_validator

from bifmech import (
    InputError,
    Levels,
    Lever,
    Numbers,
    Parameters,
    Play,
    PopulationDomain,
    State,
    Stock,
    Table,
    Words,
    parameter,
    percent,
)
from bifmech_domains.tables import Matrix, as_matrix, check_names, one_for_each, size_of, weighted
from bifmech_domains.treatments.doses import DoseModel
from bifmech_domains.treatments.treated import Treated

STROBL = "Illustrative: after Strobl and others (2021)"
_SMALLEST = 1e-30  # size, far below one cell in any unit
_LARGEST = 1e30  # and far above any tumour
_MOST_TYPES = 50
_NO_OTHER = "(no other type)"  # a population needs two actions, so a tumour of one type has an empty second
_TREATED_GROWTH = "Growth at full effect: one rate a type, or a table [own type][neighbour]"
_EXAMPLE = {"drug": {"growth": ["-0.0135 / day", "0.027 / day"]}}


def _per_type(value: Any, info: ValidationInfo) -> tuple[Any, ...]:
    return one_for_each(value, info.data.get("types", ()), "types")


def _rates_or_table(value: Any) -> Any:
    if not isinstance(value, list):
        raise InputError('must be one rate for each type, such as ["0.03 / day", "0.02 / day"], or a table of rates')
    return as_matrix(value) if any(isinstance(row, list | dict) for row in value) else value


PerType: TypeAlias = Annotated[tuple[float, ...], BeforeValidator(_per_type)]
Growth: TypeAlias = Annotated[tuple[float, ...] | tuple[tuple[float, ...], ...], BeforeValidator(_rates_or_table)]


class Drug(DoseModel):
    growth: Growth = parameter(..., _TREATED_GROWTH, unit="1/day")
    effect: float = parameter(1, "The share of the full effect that it can reach", at_least=0, at_most=1)

    def response(self, amount: Numbers) -> Numbers:
        return self.effect * self.occupancy(amount)


class Exposure(Parameters):
    """A constant exposure, as in a dish: its level is its effect."""

    growth: Growth = parameter(..., _TREATED_GROWTH, unit="1/day")
    max_intensity: float = parameter(1, "The largest share of the full effect allowed", at_least=0, at_most=1)

    def lever(self, name: str) -> Lever:
        return Lever(name, self.max_intensity, unit="%", ceiling=1.0)

    def response(self, intensity: Numbers) -> Numbers:
        return intensity


def _growth_at(growth: Sequence[Any], shares: Sequence[Numbers]) -> list[Numbers]:
    return [weighted(own, shares) if isinstance(own, tuple) else own for own in growth]


class TumourCompetition(Treated, PopulationDomain):
    """Cell types that compete as a tumour grows, under treatments that change their growth."""

    name = "tumour-competition"
    plan_defaults: ClassVar = {
        "objective": "delay",
        "horizon": "1825 day",
        "event": "size > 120 %",
        "cure": "size < 1e-7 %",  # one cell is left of a tumour that was just big enough to find
    }

    types: tuple[str, ...] = parameter(["sensitive", "resistant"], "Names of the cell types")
    counts: PerType = parameter(
        [0.74925, 0.00075], "How much there is of each at first, in any one unit", at_least=0, source=STROBL
    )
    capacity: float | None = parameter(
        None, "The size at which growth stops; without it, there is no crowding", above=0
    )
    growth: Growth = parameter(
        ["0.027 / day", "0.027 / day"],
        "Untreated growth: one rate a type, or a table [own type][neighbour]",
        unit="1/day",
        source=STROBL,
    )
    death: PerType = parameter(
        "0 / day", "The rate at which cells die, whatever the crowding", unit="1/day", at_least=0
    )
    competition: Matrix | None = parameter(
        None, "How much each crowds each, [own type][other]; by default, 1", at_least=0
    )
    marker: PerType | None = parameter(None, "How much of a marker such as PSA a unit of each type makes", at_least=0)
    exposures: dict[str, Exposure] = parameter(_EXAMPLE, "Treatments of plain intensity, by name")
    drugs: dict[str, Drug] = parameter({}, "Drugs, by name")

    @model_validator(mode="before")
    @classmethod
    def _no_example_exposure_beside_drugs(cls, values: Any) -> Any:
        return {"exposures": {}, **values} if isinstance(values, dict) and values.get("drugs") else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        count = len(self.types)
        if not 1 <= count <= _MOST_TYPES:
            raise InputError(f"must name from 1 to {_MOST_TYPES} types", "types")
        check_names(self.types, "types")
        tables = {"growth": self.growth, "competition": self.competition}
        tables |= {f"{kind}.{name}.growth": one.growth for kind, name, one in self.treatments}
        for field, table in tables.items():
            self._check_size(field, table)
        size = sum(self.counts)
        if not 1e10 * _SMALLEST <= size <= _LARGEST / 1e10:
            raise InputError(f"add up to {size:g}; give a tumour of a size from 1e-20 to 1e20", "counts")
        if self.capacity and size > self.capacity:
            raise InputError(
                f"add up to {size:g}, above the capacity of {self.capacity:g}; give both in one unit", "counts"
            )
        if self.competition and not self.capacity:
            raise InputError("has no effect without crowding; add a capacity, or remove it", "competition")
        if not self.counts[-1] and sum(map(bool, self.counts)) > 1:
            raise InputError("has none of the last type; list a type that is present last", "counts")
        return self

    def _check_size(self, field: str, table: Sequence[Any] | None) -> None:
        count = len(self.types)
        if table is None:
            return
        if table and isinstance(table[0], tuple) and size_of(table) != f"{count}x{count}":
            raise InputError(
                f"is {size_of(table)}, but there are {count} types; give a row and a column for each", field
            )
        if len(table) != count:
            raise InputError(f"has {len(table)} rates, but there are {count} types; give one for each", field)

    @property
    def treatments(self) -> list[tuple[str, str, Drug | Exposure]]:
        """Each with the table that holds it, and its name."""
        drugs: list[tuple[str, str, Drug | Exposure]] = [("drugs", name, one) for name, one in self.drugs.items()]
        return drugs + [("exposures", name, one) for name, one in self.exposures.items()]

    def _padded(self, values: Sequence[Any], filler: Any) -> list[Any]:
        return [*values, filler] if len(self.types) == 1 else list(values)

    def populations(self) -> dict[str, list[str]]:
        return {"cells": self._padded(self.types, _NO_OTHER)}

    def stocks(self) -> list[Stock]:
        return [Stock("size", _SMALLEST, _LARGEST, "tumour size", background=True, logarithmic=True)]

    def known_start(self) -> dict[str, Any]:
        size = sum(self.counts)
        return {"cells": self._padded([count / size for count in self.counts], 0.0), "size": size}

    def growth_rates(self, level: Levels, shares: Sequence[Numbers]) -> list[Numbers]:
        """Before crowding and death. The changes that several treatments make add up."""
        untreated = rates = _growth_at(self.growth, shares)
        for _, name, treatment in self.treatments:
            effect = treatment.response(level[name])
            parts = zip(rates, _growth_at(treatment.growth, shares), untreated, strict=True)
            rates = [rate + effect * (treated - usual) for rate, treated, usual in parts]
        return rates

    def _room(self, shares: Sequence[Numbers], size: Numbers) -> list[Numbers]:
        """For each type, the part of its growth that crowding leaves."""
        if self.capacity is None:
            return [1] * len(shares)
        filled = size * (1 / self.capacity)
        if self.competition is None:
            return [1.0 - filled] * len(shares)
        return [1.0 - filled * weighted(own, shares) for own in self.competition]

    def _shares(self, state: State) -> list[Numbers]:
        return list(state["cells"])[: len(self.types)]

    def dynamics(self, level: Levels, state: State) -> dict[str, Any]:
        shares = self._shares(state)
        parts = zip(self.growth_rates(level, shares), self._room(shares, state["size"]), self.death, strict=True)
        net = [growth * room - death for growth, room, death in parts]
        return {"cells": Play(self._padded(net, 0.0), temperature=0.0), "size": weighted(net, shares)}

    def welfare(self, level: Levels, state: State) -> Numbers:
        size: Numbers = state["size"]
        return size

    def markers(self, state: State) -> Mapping[str, Numbers]:
        counts = [share * state["size"] for share in self._shares(state)]
        made = {} if self.marker is None else {"marker": weighted(self.marker, counts)}
        return made | {f"count.{name}": count for name, count in zip(self.types, counts, strict=True)}

    def describe(self, state: State) -> str:
        shares = [
            f"{percent(float(share))} {name}" for name, share in zip(self.types, self._shares(state), strict=True)
        ]
        return f"a tumour of size {Table.shown(float(state['size']))} ({', '.join(shares)})"

    def words(self) -> Words:
        verdicts = {
            "switch": "A limited course controls the tumour for good.",
            "not-found": "No regimen was found that helps, though none is ruled out.",
        }
        return self.clinic_words(
            "", verdicts, welfare="Tumour size", event="progression", share_phrase="{action} cells"
        )
