"""What every tumour domain declares about its patient and its treatments."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from pydantic import ValidationInfo, field_validator, model_validator

from bifmech import InputError, Lever, Parameters, Words, parameter
from bifmech_domains.treatments.amounts import in_absolute_units
from bifmech_domains.treatments.doses import DoseModel

ILLUSTRATIVE = "Illustrative, not measured"


class Intensity(Protocol):
    """A treatment with no dose model, as in a dish."""

    def lever(self, name: str) -> Lever: ...


class Adaptive(Parameters):
    marker: str | None = parameter(None, "What the adaptive arm measures; by default, the tumour's size")
    stop_below: float | None = parameter(None, "It pauses below this share of the marker's first value", above=0)
    resume_above: float | None = parameter(None, "It resumes above this share", above=0)
    review: float | None = parameter(None, "The time between its visits", unit="day", above=0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (self.stop_below is None) != (self.resume_above is None):
            raise InputError("is missing; give both thresholds", "resume_above" if self.stop_below else "stop_below")
        if self.stop_below and self.resume_above and self.stop_below > self.resume_above:
            raise InputError("is above resume_above; treatment pauses at the lower of the two", "stop_below")
        if self.stop_below and self.stop_below > 10:
            raise InputError(
                f'is a share of the first value; for a percentage write "{self.stop_below:g} %"', "stop_below"
            )
        return self


class Treated(Parameters):
    """A subclass declares `drugs` and `exposures`, each with what it does to its own kind of tumour."""

    time_unit: ClassVar[str] = "day"
    maximise: ClassVar[bool] = False

    body_mass: float | None = parameter(None, "Converts doses and volumes per kg", unit="kg", above=0)
    body_surface: float | None = parameter(None, "Converts doses and volumes per square metre", unit="m^2", above=0)
    adaptive: Adaptive | None = parameter(None, "Your own adaptive therapy, to compare with the plan")

    if TYPE_CHECKING:
        drugs: Mapping[str, DoseModel]
        exposures: Mapping[str, Intensity]

    @field_validator("drugs", mode="before", check_fields=False)
    @classmethod
    def _absolute_amounts(cls, drugs: Any, info: ValidationInfo) -> Any:
        if not isinstance(drugs, dict):
            return drugs
        return {
            name: in_absolute_units(name, drug, info.data) if isinstance(drug, dict) else drug
            for name, drug in drugs.items()
        }

    def levers(self) -> list[Lever]:
        body = {"body_mass": self.body_mass, "body_surface": self.body_surface}
        drugs = [drug.lever(name, body) for name, drug in self.drugs.items()]
        return drugs + [exposure.lever(name) for name, exposure in self.exposures.items()]

    def clinic_words(self, caveat: str, verdicts: Mapping[str, str], **others: Any) -> Words:
        """An oncologist's, with a domain's own added."""
        usual = {
            "delay": "Progression can be put off, but no course was found that prevents it.",
            "no-gain": "No benefit from treatment.",
            "hold": "Control only while on treatment: the tumour relapses when it stops.",
            "impossible": "No benefit: no regimen within these doses can switch this tumour.",
        }
        return Words(
            cap="maximum dose" if self.drugs else "maximum intensity",
            lever="treatment",
            effort="Total dose" if self.drugs else "Total exposure",
            member="patient",
            learners=False,
            verdicts=usual | dict(verdicts),
            caveats=[
                f"This is a research model, not clinical advice. {caveat}".strip(),
                "The values shipped with bifmech are illustrative and belong to no real drug or study.",
            ],
            **others,
        )
