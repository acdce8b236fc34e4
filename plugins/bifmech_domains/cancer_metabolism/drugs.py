"""Treatments: a drug with one-compartment kinetics and a Hill effect, or a plain intensity."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, model_validator

from bifmech import InputError, Lever, Numbers, Parameters, convert, is_in, parameter

Target: TypeAlias = Literal["T_h", "T_o", "L", "G_h", "G_o"]
Targets: TypeAlias = Annotated[tuple[Target, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]

TEMPERATURES = ("T_h", "T_o")
_ACTS_ON = "The temperatures that it raises (T_h, T_o) or the payoffs that it lowers (L, G_h, G_o)"
# For each field: its unit, and the other forms that it may take, each with the parameter that converts it.
_DOSE_FORMS = {"mg/kg": "body_mass", "mg/m^2": "body_surface", "mmol": "molar_mass"}
_DOSE = ("mg", _DOSE_FORMS)
_SCALED_FORMS = {
    "max_dose": _DOSE,
    "max_total": _DOSE,
    "tablet": _DOSE,
    "volume": ("L", {"L/kg": "body_mass", "L/m^2": "body_surface"}),
    "ec50": ("mg/L", {"mmol/L": "molar_mass"}),
}
_EXAMPLES = {
    "body_mass": '"70 kg" under [parameters]',
    "body_surface": '"1.8 m^2" under [parameters]',
    "molar_mass": '"300 g/mol" to the drug',
}


def _lacking(size: str) -> str:
    return f"needs {size}; add {size} = {_EXAMPLES[size]}"


def dose_form(max_dose: Any) -> str:
    """The unit per body size that a dose is written in, or nothing."""
    return next((form for form in ("mg/kg", "mg/m^2") if is_in(max_dose, form)), "")


def _check_effect(acts_on: tuple[str, ...], largest: float, field: str) -> None:
    if not acts_on or len(set(acts_on)) < len(acts_on):
        raise InputError('must name each target once, as in "T_h" or ["T_h", "L"]', "acts_on")
    if largest > 1 and set(acts_on) - set(TEMPERATURES):
        raise InputError(f"must be at most 1 where a payoff is lowered, as 1 removes all of it; got {largest:g}", field)


class Drug(Parameters):
    acts_on: Targets = parameter(..., _ACTS_ON)
    effect: float = parameter(
        ..., "The most that it adds to a temperature, or the share of a payoff it removes", at_least=0
    )
    ec50: float = parameter(..., "The concentration with half of that effect", unit="mg/L", above=0)
    hill: float = parameter(1, "The steepness of the Hill curve", at_least=0.3, at_most=20)
    half_life: float = parameter(
        ..., "The time in which the concentration halves", unit="day", at_least=5e-4, at_most=1000
    )
    volume: float = parameter(..., "The volume that a dose spreads through", unit="L", above=0)
    interval: float = parameter(..., "The time between doses; the plan doses at its multiples", unit="day", above=0)
    max_dose: float = parameter(..., "The largest single dose", unit="mg", at_least=0)
    max_total: float | None = parameter(None, "The largest cumulative dose", unit="mg", at_least=0)
    tablet: float | None = parameter(None, "Doses come in whole tablets of this size", unit="mg", above=0)
    molar_mass: float | None = parameter(None, "Converts a molar concentration or dose", unit="g/mol", above=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_effect(self.acts_on, self.effect, "effect")
        if self.tablet and self.tablet > self.max_dose > 0:
            raise InputError(f"one tablet is more than max_dose ({self.max_dose:g} mg); change either", "tablet")
        return self

    def lever(self, name: str, body: Mapping[str, float | None], dosed_per: str) -> Lever:
        """`body` has body_mass and body_surface, where they are known."""
        sizes = {**body, "molar_mass": self.molar_mass}
        scales = {
            form: _lacking(size) if (scale := sizes[size]) is None else scale for form, size in _DOSE_FORMS.items()
        }
        return Lever(
            name,
            self.max_dose,
            unit="mg",
            half_life=self.half_life,
            interval=self.interval,
            increment=self.tablet,
            max_total=self.max_total,
            dose_scales=scales,
            dosed_per=dosed_per,
        )

    def response(self, amount: Numbers) -> Numbers:
        """The effect of this many mg in the body."""
        bound = (amount / (self.volume * self.ec50)) ** self.hill
        return self.effect * bound / (1 + bound)


class Exposure(Parameters):
    """A constant exposure, as in a dish: its level is its effect."""

    acts_on: Targets = parameter(..., _ACTS_ON)
    max_intensity: float = parameter(
        ..., "The most that it adds to a temperature, or the share of a payoff it removes", at_least=0
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_effect(self.acts_on, self.max_intensity, "max_intensity")
        return self

    def lever(self, name: str) -> Lever:
        ceiling = 1.0 if set(self.acts_on) - set(TEMPERATURES) else float("inf")
        return Lever(name, self.max_intensity, ceiling=ceiling)

    def response(self, intensity: Numbers) -> Numbers:
        return intensity


def in_absolute_units(name: str, drug: dict[str, Any], body: dict[str, Any]) -> dict[str, Any]:
    """Rewrite amounts per body size, and molar ones, as plain masses and volumes."""
    drug, field = dict(drug), ""
    try:
        for field, (unit, forms) in _SCALED_FORMS.items():
            value = drug.get(field)
            for form, size in forms.items() if isinstance(value, str) else ():
                if is_in(value, form):
                    if (scale := drug.get(size, body.get(size))) is None:
                        raise InputError(f"'{value}' {_lacking(size)}")
                    drug[field] = (
                        f"{convert(value, form) * (_molar_mass(scale) if size == 'molar_mass' else scale):.15g} {unit}"
                    )
    except InputError as error:
        raise InputError(error.message, f"{name}.{error.field or field}") from None
    return drug


def _molar_mass(value: Any) -> float:
    try:
        return convert(value, "g/mol")
    except InputError as error:
        raise InputError(error.message, "molar_mass") from None
