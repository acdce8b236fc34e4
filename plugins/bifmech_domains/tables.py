"""Forms that several domains' parameters take: tables of any size, and one value for each of several things."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator

from bifmech import InputError, Numbers


def as_matrix(value: Any) -> Any:
    is_table = isinstance(value, list) and all(isinstance(row, list) for row in value)
    if not is_table or any(isinstance(cell, list | dict) for row in value for cell in row):
        raise InputError("must be a table of numbers, one list a row, such as [[10, 0], [0, 5]]")
    lengths = [len(row) for row in value]
    if len(set(lengths)) > 1:
        raise InputError(f"has rows of {', '.join(map(str, lengths)):.60} numbers; make them all as long")
    if len(value) < 2 or lengths[0] < 2:
        raise InputError("must be a table of at least 2x2, such as [[10, 0], [0, 5]]")
    return value


Matrix: TypeAlias = Annotated[tuple[tuple[float, ...], ...], BeforeValidator(as_matrix)]


def size_of(table: Sequence[Sequence[Any]]) -> str:
    return f"{len(table)}x{len(table[0])}"


def one_for_each(value: Any, names: Sequence[str], what: str) -> tuple[Any, ...]:
    """One number for all, or a list with one for each of these names. `what` they are is a plural, for errors."""
    if not isinstance(value, list | dict):
        return (value,) * len(names)
    if isinstance(value, dict) or len(value) != len(names) or any(isinstance(item, list | dict) for item in value):
        raise InputError(f"must be one value, or a list of {len(names)} for the {what} ({', '.join(names):.200})")
    return tuple(value)


def check_names(names: Sequence[str], field: str) -> None:
    folded = [name.strip().casefold() for name in names]
    if not all(folded) or len(set(folded)) < len(folded):
        raise InputError("has a name that is empty or used twice; give each its own", field)


def weighted(values: Sequence[Numbers], shares: Sequence[Numbers]) -> Numbers:
    """The mean of the values over the shares. Any of them may be arrays, or the recorded state."""
    total: Numbers = sum(value * share for value, share in zip(values, shares, strict=True))
    return total
