"""The [calibrate] table."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, PlainValidator, model_validator

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.settings import Names
from bifmech.domain.units import convert
from bifmech.errors import InputError

FREE = "free"


def _scale(value: Any) -> Any:
    if value == FREE:
        return value
    if isinstance(value, list | tuple) and len(value) == 2:
        low, high = map(convert, value)
        if 0 <= low < high:
            return float(low), float(high)
    elif isinstance(value, int | float) and convert(value) > 0:
        return float(value)
    raise InputError(f'must be a number above 0, "free", or bounds such as [0.1, 10]; got {value!r:.60}')


def _together(value: Any) -> Any:
    if not isinstance(value, bool | str):
        raise InputError("must be true, or the name of a column")
    return value


Scale: TypeAlias = Annotated[Any, PlainValidator(_scale)]  # a number, FREE, or (low, high)


class LeverColumn(Parameters):
    """One entry of `levers`."""

    column: str = parameter(..., "The column of levels or doses; each holds until the next row")
    scale: Scale = parameter(1, 'The level for each unit of the column: a number, "free", or bounds')
    backward: bool = parameter(False, "Whether a level held since the row before instead, as with a month's totals")


class Observed(Parameters):
    """One entry of `observe`."""

    column: str = parameter(..., "The column of measurements")
    of: str | None = parameter(None, "The column of totals, where a share is given as two columns")
    error: Literal["normal", "lognormal", "logit-normal", "binomial"] = parameter(
        "normal", 'How measurements err: "normal", "lognormal", "logit-normal" or "binomial"'
    )
    scale: Scale = parameter(1, 'What is measured for each unit in the model: a number, "free", or bounds')
    limit: float | None = parameter(None, "The detection limit: of a value at or below it, only that much is known")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.error == "binomial" and self.of is None:
            raise InputError("is missing; binomial errors need the column of trials here", "of")
        if self.error == "binomial" and self.limit is not None:
            raise InputError("has no meaning for counts of successes; remove it", "limit")
        if self.is_for_shares and self.scale != 1:
            raise InputError(f"cannot go with {self.error} errors, which are for shares; remove it", "scale")
        return self

    @property
    def is_for_shares(self) -> bool:
        return self.error in ("logit-normal", "binomial")


class Estimated(Parameters):
    """One entry of `estimate`."""

    bounds: Any = parameter(..., "The lowest and the highest value to consider")
    also: Names = parameter([], "Parameters that take the same value")
    each: bool = parameter(False, "Whether series that are fitted together each have their own value")


def _entries(table: Mapping[str, Any], keys: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted name as nested tables; an entry's own table is known by its `keys`."""
    for name, entry in table.items():
        if isinstance(entry, dict) and entry and entry.keys().isdisjoint(keys):
            yield from _entries(entry, keys, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", entry


def _by_name(kind: type[Parameters]) -> BeforeValidator:
    """Reads entries by dotted name. One that is no table is the value of its first key."""
    first_key = next(iter(kind.model_fields))

    def read(table: Any) -> Any:
        if not isinstance(table, Mapping):
            raise InputError(f"must give entries by name, as in NAME = {{ {first_key} = ... }}")
        entries = _entries(table, kind.model_fields)
        return {name: entry if isinstance(entry, dict) else {first_key: entry} for name, entry in entries}

    return BeforeValidator(read)


class CalibrateSettings(Parameters):
    """The [calibrate] table."""

    data: Annotated[str, BeforeValidator(str)] = parameter(..., "A CSV or xlsx file, with one row for each visit")
    time: str = parameter(..., "The column of times or dates; each series starts at its first row")
    time_unit: str = parameter("", "The unit of bare times; by default, that of the heading, or else the domain's")
    series: str | None = parameter(None, "The column that tells series apart; each gets a fit of its own")
    together: Annotated[Any, PlainValidator(_together)] = parameter(
        False, "True for one fit to all series, or a column for one fit to the series of each of its values"
    )
    levers: Annotated[dict[str, LeverColumn], _by_name(LeverColumn)] = parameter(
        {}, "For each lever that was used, its column; the others stay at baseline"
    )
    observe: Annotated[dict[str, Observed], _by_name(Observed)] = parameter(
        ..., "For each share, stock or marker that was measured, its column"
    )
    estimate: Annotated[dict[str, Estimated], _by_name(Estimated)] = parameter(
        ..., "For each parameter to estimate, or start.NAME, its bounds"
    )
    plan_for: Annotated[str | None, BeforeValidator(lambda name: name if name is None else str(name))] = parameter(
        None, "The series to plan for, where there are several"
    )
    plan_from: Literal["first", "last"] = parameter(
        "first", 'The row of that series at which the plan of `run` begins: "first" or "last"'
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("observe", "estimate"):
            if not getattr(self, name):
                raise InputError(f"is empty; add an entry ({type(self).model_fields[name].description})", name)
        if self.together and self.series is None:
            raise InputError("is missing; `together` needs the column that tells series apart", "series")
        return self
