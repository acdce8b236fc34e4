"""Amounts per body size, and molar ones, as plain masses and volumes."""

from collections.abc import Mapping
from typing import Any

from bifmech import InputError, convert, is_in

DOSE_FORMS = {"mg/kg": "body_mass", "mg/m^2": "body_surface", "mmol": "molar_mass"}
_PER_BODY = ("mg/kg", "mg/m^2")
# For each field: its unit, and the other forms that it may take, each with the parameter that converts it.
_DOSE = ("mg", DOSE_FORMS)
_VOLUME = ("L", {"L/kg": "body_mass", "L/m^2": "body_surface"})
_FLOW = ("L/day", {"L/day/kg": "body_mass", "L/day/m^2": "body_surface"})
_CONCENTRATION = ("mg/L", {"mmol/L": "molar_mass"})
_SCALED_FORMS = {
    "max_dose": _DOSE,
    "max_total": _DOSE,
    "tablet": _DOSE,
    "dose_levels": _DOSE,
    "volume": _VOLUME,
    "peripheral_volume": _VOLUME,
    "clearance": _FLOW,
    "exchange": _FLOW,
    "ec50": _CONCENTRATION,
    "max_concentration": _CONCENTRATION,
}
_EXAMPLES = {
    "body_mass": '"70 kg" under [parameters]',
    "body_surface": '"1.8 m^2" under [parameters]',
    "molar_mass": '"300 g/mol" to the drug',
}


def lacking(size: str) -> str:
    return f"needs {size}; add {size} = {_EXAMPLES[size]}"


def _molar_mass(value: Any) -> float:
    try:
        return convert(value, "g/mol")
    except InputError as error:
        raise InputError(error.message, "molar_mass") from None


def _absolute(value: Any, field: str, sizes: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_absolute(item, field, sizes) for item in value]
    unit, forms = _SCALED_FORMS[field]
    for form, size in forms.items():
        if is_in(value, form):
            if sizes.get(size) is None:
                raise InputError(f"'{value}' {lacking(size)}")
            scale = _molar_mass(sizes[size]) if size == "molar_mass" else sizes[size]
            return f"{convert(value, form) * scale:.15g} {unit}"
    return value


def in_absolute_units(name: str, drug: Mapping[str, Any], body: Mapping[str, Any]) -> dict[str, Any]:
    """A drug's table as written, with its amounts converted and a note of what its doses are sized by."""
    sizes = {**body, "molar_mass": drug.get("molar_mass")}
    converted = dict(drug)
    for field in [field for field in _SCALED_FORMS if field in drug]:
        try:
            converted[field] = _absolute(drug[field], field, sizes)
        except InputError as error:
            raise InputError(error.message, f"{name}.{error.field or field}") from None
    levels = drug.get("dose_levels")
    dose = drug.get("max_dose") or (levels[0] if isinstance(levels, list) and levels else None)
    per_body = next((form for form in _PER_BODY if is_in(dose, form)), None)
    return {"dosed_per": per_body, **converted} if per_body else converted
