"""Table 1: hypoxic and oxygenated tumour cells, each burning glucose or lactate."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from pydantic import model_validator

from bifmech import (
    Conditions,
    Domain,
    Levels,
    Numbers,
    Pair,
    Parameters,
    Play,
    PopulationDomain,
    State,
    Stock,
    Words,
    parameter,
    percent,
)
from bifmech_domains.cancer_metabolism.targets import TEMPERATURES, Drug, Exposure
from bifmech_domains.tables import weighted
from bifmech_domains.treatments.treated import ILLUSTRATIVE, Treated

POPULATIONS = ("Hypoxic cells", "Oxygenated cells")
_FUELS = ("glucose", "lactate")
_SIZE_RANGE = 1e12  # times the first size, either way
_SWITCHER = {
    "acts_on": "T_h", "effect": 1.0, "ec50": "0.2 mg/L", "hill": 1, "half_life": "12 hour", "volume": "50 L",
    "interval": "12 hour", "max_dose": "10 mg",
}  # fmt: skip
_MEASURES = {"tumour-atp": "Tumour ATP", "hypoxic-atp": "Hypoxic cells' ATP", "lactate-use": "ATP from lactate"}


class Size(Parameters):
    growth: float = parameter(
        "0.002 / day",
        "Assumed: the growth rate for each unit of ATP above maintenance",
        unit="1/day",
        above=0,
        source=ILLUSTRATIVE,
    )
    maintenance: float = parameter(
        24, "Assumed: the ATP at which the tumour keeps its size", at_least=0, source=ILLUSTRATIVE
    )


class Metabolism(Treated):
    """The model, with or without a size."""

    name: ClassVar[str] = "cancer-metabolism"
    temperature_parameters: ClassVar[Sequence[str]] = TEMPERATURES

    G_h: float = parameter(2, "ATP that a hypoxic cell gets from one glucose", above=0, source=ILLUSTRATIVE)
    G_o: float = parameter(36, "ATP that an oxygenated cell gets from one glucose", above=0, source=ILLUSTRATIVE)
    L: float = parameter(34, "ATP from the two lactates that one glucose yields", at_least=0, source=ILLUSTRATIVE)
    T_h: float = parameter(
        1.8, "The hypoxic cells' temperature: phenotype switching against selection", above=0, source=ILLUSTRATIVE
    )
    T_o: float = parameter(0.5, "The oxygenated cells' temperature", above=0, source=ILLUSTRATIVE)
    selection_rate: Pair = parameter(
        "1 / day",
        "Selection for each unit of ATP; turns model time into days",
        unit="1/day",
        above=0,
        source=ILLUSTRATIVE,
    )
    minimise: Literal["tumour-atp", "hypoxic-atp", "lactate-use"] = parameter(
        "tumour-atp", 'What therapy wants low: "tumour-atp", "hypoxic-atp" or "lactate-use"'
    )
    size: Size | None = parameter(None, "Adds a size, whose growth is assumed to follow ATP")
    exposures: dict[str, Exposure] = parameter({}, "Treatments of plain intensity, by name")
    drugs: dict[str, Drug] = parameter({"switcher": _SWITCHER}, "Drugs, by name")

    @model_validator(mode="before")
    @classmethod
    def _no_example_drug_beside_exposures(cls, values: Any) -> Any:
        return {"drugs": {}, **values} if isinstance(values, dict) and values.get("exposures") else values

    @property
    def treatments(self) -> list[tuple[str, Drug | Exposure]]:
        return [*self.drugs.items(), *self.exposures.items()]

    def treated(self, level: Levels) -> dict[str, Numbers]:
        """The five model parameters under treatment. Effects add on a temperature and multiply on a payoff."""
        values: dict[str, Numbers] = {"G_h": self.G_h, "G_o": self.G_o, "L": self.L, "T_h": self.T_h, "T_o": self.T_o}
        for name, treatment in self.treatments:
            effect = treatment.response(level[name])
            for target in treatment.acts_on:
                values[target] = values[target] + effect if target in TEMPERATURES else values[target] * (1 - effect)
        return values

    def conditions(self, level: Levels) -> Conditions:
        now = self.treated(level)
        hypoxic: list[list[Numbers]] = [[now["G_h"] / 2, now["G_h"]], [0, 0]]
        oxygenated: list[list[Numbers]] = [[now["G_o"] / 2, now["L"]], [now["G_o"], 0]]
        return Conditions(hypoxic, oxygenated, (now["T_h"], now["T_o"]), self.selection_rate)

    def measure(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        """What therapy wants low."""
        conditions = self.conditions(level)
        if self.minimise == "lactate-use":
            return x * (1 - y) * conditions.column[0][1]
        hypoxic, oxygenated = conditions.payoffs(x, y)
        return hypoxic if self.minimise == "hypoxic-atp" else hypoxic + oxygenated

    def off_drug(self, x: Numbers, y: Numbers) -> dict[str, Numbers]:
        """The marker that adaptive therapy follows: the measure, without any drug's own passing effect on it."""
        return {"ATP": self.measure({name: 0.0 for name, _ in self.treatments}, x, y)}

    def words(self) -> Words:
        no_symbiosis = (
            f"With L = {self.L:g} at or below G_o/2 = {self.G_o / 2:g}, lactate never pays oxygenated cells more than "
            "shared glucose does, so there is no symbiosis to break. L counts the two lactates from one glucose: "
            "double a figure that is per lactate."
        )
        verdicts = {
            "switch": "A short course gives a durable switch that outlasts the drug.",
            "fragile": "A short course gives a durable switch, but small errors in exposure would undo it.",
            "not-found": "No durable regimen was found, though none is ruled out.",
        }
        return self.clinic_words(
            "Its size is assumed to follow its ATP." if self.size else "ATP is not tumour burden.",
            verdicts,
            populations=POPULATIONS,
            actions=_FUELS,
            welfare=_MEASURES[self.minimise],
            welfare_unit="per glucose",
            event="progression" if self.size else "relapse",
            remark=no_symbiosis if self.G_o / 2 >= self.L else "",
        )


def _phase(y: float) -> str:
    return f"{'symbiosis' if y < 0.5 else 'competition for glucose'} ({percent(1 - y)} of oxygenated cells on lactate)"


class Unsized(Metabolism, Domain):
    """The paper's case."""

    plan_defaults: ClassVar = {"horizon": "60 day", "event": "y < 50 %"}
    monotone = True  # a gain over a temperature is a ratio of two functions that are linear in each effect

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        return self.measure(level, x, y)

    def markers(self, x: Numbers, y: Numbers) -> Mapping[str, Numbers]:
        return self.off_drug(x, y)

    def describe(self, x: float, y: float) -> str:
        return _phase(y)


def _on_glucose(state: State) -> tuple[Numbers, Numbers]:
    hypoxic, oxygenated = POPULATIONS
    return state[hypoxic][0], state[oxygenated][0]


class CancerMetabolism(Metabolism, PopulationDomain):
    """Drugs that break a tumour's glucose-lactate symbiosis."""

    plan_defaults: ClassVar = {"horizon": "60 day", "event": "size > 120 %"}

    def special_case(self) -> "CancerMetabolism | Unsized":
        return self if self.size else Unsized.model_construct(self.model_fields_set, **vars(self))

    def populations(self) -> dict[str, Sequence[str]]:
        return dict.fromkeys(POPULATIONS, _FUELS)

    def stocks(self) -> list[Stock]:
        return [Stock("size", 1 / _SIZE_RANGE, _SIZE_RANGE, "assumed size", background=True, logarithmic=True)]

    def known_start(self) -> dict[str, float]:
        return {"size": 1.0}

    def growth_rate(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        assert self.size is not None  # without one, the special case is used
        return self.size.growth * (sum(self.conditions(level).payoffs(x, y)) - self.size.maintenance)

    def dynamics(self, level: Levels, state: State) -> dict[str, Any]:
        hypoxic, oxygenated = POPULATIONS
        now, game = self.treated(level), self.conditions(level)
        of_hypoxic = [weighted(against, state[oxygenated]) for against in game.row]
        of_oxygenated = [weighted(against, state[hypoxic]) for against in zip(*game.column, strict=True)]
        return {
            hypoxic: Play(of_hypoxic, now["T_h"], self.selection_rate[0]),
            oxygenated: Play(of_oxygenated, now["T_o"], self.selection_rate[1]),
            "size": self.growth_rate(level, *_on_glucose(state)),
        }

    def welfare(self, level: Levels, state: State) -> Numbers:
        return self.measure(level, *_on_glucose(state))

    def markers(self, state: State) -> Mapping[str, Numbers]:
        return self.off_drug(*_on_glucose(state))

    def describe(self, state: State) -> str:
        return _phase(float(_on_glucose(state)[1]))
