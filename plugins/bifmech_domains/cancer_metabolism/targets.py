"""What treatments act on in a tumour's metabolism: a drug with a dose model, or a plain intensity."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, model_validator

from bifmech import InputError, Lever, Numbers, Parameters, parameter
from bifmech_domains.treatments.doses import DoseModel

Target: TypeAlias = Literal["T_h", "T_o", "L", "G_h", "G_o"]
Targets: TypeAlias = Annotated[tuple[Target, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]

TEMPERATURES = ("T_h", "T_o")
_ACTS_ON = "The temperatures that it raises (T_h, T_o) or the payoffs that it lowers (L, G_h, G_o)"
_LARGEST_EFFECT = "The most that it adds to a temperature, or the share of a payoff it removes"


def _check_effect(acts_on: tuple[str, ...], largest: float, field: str) -> None:
    if not acts_on or len(set(acts_on)) < len(acts_on):
        raise InputError('must name each target once, as in "T_h" or ["T_h", "L"]', "acts_on")
    if largest > 1 and set(acts_on) - set(TEMPERATURES):
        raise InputError(f"must be at most 1 where a payoff is lowered, as 1 removes all of it; got {largest:g}", field)


class Drug(DoseModel):
    acts_on: Targets = parameter(..., _ACTS_ON)
    effect: float = parameter(..., _LARGEST_EFFECT, at_least=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_effect(self.acts_on, self.effect, "effect")
        return self

    def response(self, amount: Numbers) -> Numbers:
        """The effect of this many mg in the body."""
        return self.effect * self.occupancy(amount)


class Exposure(Parameters):
    """A constant exposure, as in a dish: its level is its effect."""

    acts_on: Targets = parameter(..., _ACTS_ON)
    max_intensity: float = parameter(..., _LARGEST_EFFECT, at_least=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_effect(self.acts_on, self.max_intensity, "max_intensity")
        return self

    def lever(self, name: str) -> Lever:
        ceiling = 1.0 if set(self.acts_on) - set(TEMPERATURES) else float("inf")
        return Lever(name, self.max_intensity, ceiling=ceiling)

    def response(self, intensity: Numbers) -> Numbers:
        return intensity
