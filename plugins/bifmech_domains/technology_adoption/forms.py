"""The forms in which adoption's parameters give a value to each side and each technology."""

from difflib import get_close_matches
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, ValidationInfo

from bifmech import InputError
from bifmech_domains.tables import one_for_each

Values: TypeAlias = float | tuple[float, ...]


def _per_side(value: Any, info: ValidationInfo) -> tuple[Any, ...]:
    return one_for_each(value, info.data.get("sides", ()), "sides")


def _by_name(value: dict[str, Any], names: tuple[str, ...], info: ValidationInfo) -> dict[str, Any]:
    for name in value.keys() - set(names):
        if name in info.data.get("technologies", ()):
            raise InputError(f"is only for new technologies, and '{name}' is the incumbent, as it is listed last")
        close = get_close_matches(name, names, n=1)
        fix = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(names)}"
        raise InputError(f"'{name}' is not a technology; {fix}")
    return {name: _per_side(one, info) if isinstance(one, list | dict) else one for name, one in value.items()}


def _per_new_technology(value: Any, info: ValidationInfo) -> Any:
    sides, new = info.data.get("sides", ()), info.data.get("technologies", ())[:-1]
    if isinstance(value, dict):
        return _by_name(value, new, info)
    if len(sides) == 1:
        return one_for_each(value, new, "new technologies")
    if isinstance(value, list) and len(value) == len(sides) == len(new):
        raise InputError(f"may mean the sides or the technologies; write it by name, as in {{ {new[0]} = {value} }}")
    return _per_side(value, info)


def _per_named_technology(value: Any, info: ValidationInfo) -> Any:
    names = info.data.get("technologies", ("NAME",))
    if not isinstance(value, dict):
        raise InputError(f'must name the technologies that have one, as in {{ "{names[-1]}" = 2 }}')
    return _by_name(value, names, info)


PerSide: TypeAlias = Annotated[tuple[float, ...], BeforeValidator(_per_side)]
# One value; a list for the sides or, in one market, for the new technologies; or a table of either by technology.
PerNewTechnology: TypeAlias = Annotated[tuple[float, ...] | dict[str, Values], BeforeValidator(_per_new_technology)]
PerTechnology: TypeAlias = Annotated[dict[str, Values], BeforeValidator(_per_named_technology)]
