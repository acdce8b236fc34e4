"""Each parameter is declared once; validation, templates and the reference tables all come from that."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Any, Self, TypeAlias, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from bifmech.domain.units import Converted, convert, spell
from bifmech.errors import InputError, suggest
from bifmech.files.numbers import split_number

_BOUNDS = {"above": operator.gt, "at least": operator.ge, "below": operator.lt, "at most": operator.le}


@dataclass(frozen=True, eq=False)
class Declaration:
    unit: str = ""
    bounds: tuple[tuple[str, float], ...] = ()
    source: str = ""  # of the default

    def read(self, value: Any, unit: str) -> Any:
        """Convert and check every number in a value."""
        if type(value) in (str, int, float):
            return _remembered(self, value, unit)
        if isinstance(value, Converted):
            return self.number(value, unit)
        if hasattr(value, "tolist") and not hasattr(value, "units"):
            value = value.tolist()
        if isinstance(value, list | tuple):
            return [self.read(item, unit) for item in value]
        if isinstance(value, dict):
            return {name: self.read(item, unit) for name, item in value.items()}
        return self.number(value, unit)

    def number(self, value: Any, unit: str) -> float:
        number = convert(value, unit)
        for word, bound in self.bounds:
            if not _BOUNDS[word](number, bound):
                allowed = " and ".join(f"{word} {spell(bound, unit)}" for word, bound in self.bounds)
                is_bare = not split_number(str(value))[1]
                may_be_percent = is_bare and (bound, unit) == (1, "") and 1 < number < 100
                percent = f'; for a percentage write "{number:g} %"' if may_be_percent else ""
                raise InputError(f"must be {allowed}; got {value}{percent}")
        return number


# Every member of a cohort is validated, and they share most of their values.
_remembered = lru_cache(maxsize=1024, typed=True)(Declaration.number)


def parameter(
    default: Any,
    description: str,
    *,
    unit: str = "",
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    source: str = "",
) -> Any:
    """Declare a field of a `Domain` or of other `Parameters`. The field holds floats in `unit`.

    Args:
        default: Written as a scenario would, or `...` for none.
        description: Shown in templates, reference tables and errors.
        unit: What values are converted to. With one, a bare number is refused.
        above: A bound, in `unit`, on every number in the value. So are `at_least`, `below` and `at_most`.
        source: Where the default comes from.

    >>> class Drug(Parameters):
    ...     half_life: float = parameter("12 hour", "Time for half to clear", unit="day", above=0)
    >>> Drug().half_life
    0.5
    """
    limits = zip(_BOUNDS, (above, at_least, below, at_most), strict=True)
    declared: dict[str, Any] = {
        "unit": unit,
        "bounds": {word: bound for word, bound in limits if bound is not None},
        "source": source,
    }
    return Field(default, description=description, json_schema_extra={"declared": declared})


def _declaration(field: FieldInfo) -> Declaration:
    """What `parameter` recorded. A field made in another way has no unit and no bounds."""
    extra: Any = field.json_schema_extra
    if not isinstance(extra, dict) or "declared" not in extra:
        return Declaration()
    declared = extra["declared"]
    return Declaration(declared["unit"], tuple(declared["bounds"].items()), declared["source"])


def _pair(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise InputError(f"must be one value, or two (row, column); got {len(value)}")
    return value if isinstance(value, list | tuple) else (value, value)


def _table(value: Any) -> Any:
    if not (isinstance(value, list) and [len(row) if isinstance(row, list) else 0 for row in value] == [2, 2]):
        raise InputError("must be a 2x2 table, indexed [row action][column action], such as [[10, 0], [0, 5]]")
    return value


Pair: TypeAlias = Annotated[tuple[float, float], BeforeValidator(_pair)]
Payoffs: TypeAlias = Annotated[tuple[tuple[float, float], tuple[float, float]], BeforeValidator(_table)]


def _leaves(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _leaves(argument)


def nested_model(annotation: Any) -> "type[Parameters] | None":
    return next((t for t in _leaves(annotation) if isinstance(t, type) and issubclass(t, Parameters)), None)


@cache
def numeric_fields(model: type[BaseModel]) -> dict[str, Declaration]:
    return {
        name: _declaration(field)
        for name, field in model.model_fields.items()
        if any(leaf is float or leaf is int for leaf in _leaves(field.annotation))
    }


class Parameters(BaseModel):
    """A frozen group of parameters: subclass it, and declare each field with `parameter`. Groups may be nested.

    >>> class Tax(Parameters):
    ...     rate: float = parameter(0.2, "The share that is taken", at_least=0, at_most=1)
    >>> Tax.read({"rate": "35 %"}).rate
    0.35
    >>> Tax.read({"rat": 0.35})
    Traceback (most recent call last):
    bifmech.errors.InputError: rat: is not a known key; did you mean 'rate'?
    """

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _convert(cls, value: Any, info: ValidationInfo) -> Any:
        declared = numeric_fields(cls).get(info.field_name or "")
        if declared is None or value is None:
            return value
        return declared.read(value, declared.unit.format_map(info.context) if info.context else declared.unit)

    @classmethod
    def read(cls, values: Mapping[str, Any], at: str = "", units: dict[str, str] | None = None) -> Self:
        """Validate, naming the field and the fix. `units` fills in declared units such as "{time}"."""
        try:
            return cls.model_validate(values, context=units)
        except ValidationError as failure:
            # A misspelt key also makes the right one go missing, and is the more useful of the two errors.
            error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            cause, path = error.get("ctx", {}).get("error"), [at, *map(str, error["loc"])]
            if isinstance(cause, InputError):
                message, path = cause.message, [*path, cause.field]
            elif error["type"] == "extra_forbidden":
                message = f"is not a known key; {suggest(path[-1], cls._owner(path[1:-1]).model_fields)}"
            elif error["type"] == "missing" and (field := cls._owner(path[1:-1]).model_fields.get(path[-1])):
                message = f"is missing; add it ({field.description})"
            elif error["type"] == "literal_error":
                choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
                message = f"'{error['input']}' is not a choice; {suggest(str(error['input']), choices)}"
            else:
                message = str(cause or f"{error['msg'].replace('Input should', 'must')}; got {error['input']!r:.60}")
            raise InputError(message, ".".join(filter(None, path))) from None

    @classmethod
    def _owner(cls, path: list[str]) -> "type[Parameters]":
        model = cls
        for part in path:
            if part in model.model_fields:
                model = nested_model(model.model_fields[part].annotation) or model
        return model

    def entries(self, prefix: str = "") -> Iterator["Entry"]:
        """Every parameter, those of nested groups too."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if nested_model(field.annotation) and value is not None:
                for label, group in _labelled(value):
                    yield from group.entries(f"{prefix}{name}.{label}")
            else:
                declared = numeric_fields(type(self)).get(name)
                yield Entry(prefix + name, value, field.description or "", declared, name in self.model_fields_set)


def _labelled(groups: Any) -> list[tuple[str, Parameters]]:
    """One group, or a table or list of them, each with the part of a dotted name that leads into it."""
    if isinstance(groups, Parameters):
        return [("", groups)]
    pairs = groups.items() if isinstance(groups, dict) else enumerate(groups)
    return [(f"{label}.", group) for label, group in pairs]


@dataclass(frozen=True)
class Entry:
    path: str
    value: Any
    description: str
    declared: Declaration | None  # None where it is not a number
    given: bool
