"""Table 1: hypoxic and oxygenated tumour cells, each burning glucose or lactate."""

from typing import Any, ClassVar, Literal, Self

from pydantic import PrivateAttr, ValidationInfo, field_validator, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from bifmech import Conditions, Domain, Levels, Lever, Numbers, Pair, Words, parameter, percent
from bifmech_domains.cancer_metabolism.drugs import TEMPERATURES, Drug, Exposure, dose_form, in_absolute_units

ILLUSTRATIVE = "Illustrative, not measured"
_SWITCHER = {
    "acts_on": "T_h", "effect": 1.0, "ec50": "0.2 mg/L", "hill": 1, "half_life": "12 hour", "volume": "50 L",
    "interval": "12 hour", "max_dose": "10 mg",
}  # fmt: skip
_MEASURES = {"tumour-atp": "Tumour ATP", "hypoxic-atp": "Hypoxic cells' ATP", "lactate-use": "ATP from lactate"}


class CancerMetabolism(Domain):
    """Drugs that break a tumour's glucose-lactate symbiosis."""

    name = "cancer-metabolism"
    time_unit = "day"
    plan_defaults: ClassVar = {"horizon": "60 day"}
    maximise = False
    monotone = True  # a gain over a temperature is a ratio of two functions that are linear in each effect
    temperature_parameters = TEMPERATURES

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
    body_mass: float | None = parameter(None, "Converts doses and volumes per kg", unit="kg", above=0)
    body_surface: float | None = parameter(None, "Converts doses and volumes per square metre", unit="m^2", above=0)
    exposures: dict[str, Exposure] = parameter({}, "Treatments of plain intensity, each a lever of its name")
    drugs: dict[str, Drug] = parameter({"switcher": _SWITCHER}, "Drugs, each a lever of its name")

    _dosed_per: dict[str, str] = PrivateAttr({})  # how each max_dose was written, which its value in mg does not show

    @model_validator(mode="wrap")
    @classmethod
    def _remember_dose_forms(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        domain = validate(values)
        written = values.get("drugs", {}) if isinstance(values, dict) else {}
        domain._dosed_per = {
            name: dose_form(drug["max_dose"]) for name, drug in written.items() if isinstance(drug, dict)
        }
        return domain

    @model_validator(mode="before")
    @classmethod
    def _no_example_drug_beside_exposures(cls, values: Any) -> Any:
        return {"drugs": {}, **values} if isinstance(values, dict) and values.get("exposures") else values

    @field_validator("drugs", mode="before")
    @classmethod
    def _absolute_amounts(cls, drugs: Any, info: ValidationInfo) -> Any:
        if not isinstance(drugs, dict):
            return drugs
        return {
            name: in_absolute_units(name, drug, info.data) if isinstance(drug, dict) else drug
            for name, drug in drugs.items()
        }

    @property
    def treatments(self) -> list[tuple[str, Drug | Exposure]]:
        return [*self.drugs.items(), *self.exposures.items()]

    def levers(self) -> list[Lever]:
        body = {"body_mass": self.body_mass, "body_surface": self.body_surface}
        drugs = [drug.lever(name, body, self._dosed_per.get(name, "")) for name, drug in self.drugs.items()]
        return drugs + [exposure.lever(name) for name, exposure in self.exposures.items()]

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

    def welfare(self, level: Levels, x: Numbers, y: Numbers) -> Numbers:
        conditions = self.conditions(level)
        if self.minimise == "lactate-use":
            return x * (1 - y) * conditions.column[0][1]
        hypoxic, oxygenated = conditions.payoffs(x, y)
        return hypoxic if self.minimise == "hypoxic-atp" else hypoxic + oxygenated

    def describe(self, x: float, y: float) -> str:
        return (
            f"{'symbiosis' if y < 0.5 else 'competition for glucose'} ({percent(1 - y)} of oxygenated cells on lactate)"
        )

    def words(self) -> Words:
        no_symbiosis = (
            f"With L = {self.L:g} at or below G_o/2 = {self.G_o / 2:g}, lactate never pays oxygenated cells more than "
            "shared glucose does, so there is no symbiosis to break. L counts the two lactates from one glucose: "
            "double a figure that is per lactate."
        )
        return Words(
            ("Hypoxic cells", "Oxygenated cells"),
            (("glucose", "lactate"), ("glucose", "lactate")),
            welfare=_MEASURES[self.minimise],
            welfare_unit="per glucose",
            cap="maximum dose" if self.drugs else "maximum intensity",
            verdicts={
                "switch": "A short course gives a durable switch that outlasts the drug.",
                "fragile": "A short course gives a durable switch, but small errors in exposure would undo it.",
                "hold": "Control only while on treatment: the tumour relapses when it stops.",
                "no-gain": "No benefit from treatment.",
                "impossible": "No benefit: no regimen within these doses can switch this tumour.",
                "not-found": "No durable regimen was found, though none is ruled out.",
            },
            remark=no_symbiosis if self.G_o / 2 >= self.L else "",
            caveats=[
                "This is a research model, not clinical advice. ATP is not tumour burden.",
                "The values shipped with bifmech are illustrative and belong to no real drug or study.",
            ],
        )
