"""The parts of a scenario that are the same for every domain."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BeforeValidator, PlainValidator

from bifmech.domain.parameters import Declaration, Parameters, parameter
from bifmech.errors import InputError, suggest
from bifmech.kernels.arrays import Numbers

FORMAT = 1


def _place(value: Any) -> Any:
    if isinstance(value, str):
        if value.lower() not in ("best", "worst"):
            raise InputError(f"'{value}' is not a choice; {suggest(value, ['best', 'worst', '[x, y]'])}")
        return value.lower()
    if isinstance(value, dict):
        return {name: float(Declaration().read(amount, "")) for name, amount in flattened(value)}
    if not hasattr(value, "__len__") or any(isinstance(share, list | dict) for share in value):
        raise InputError('must be "best", "worst", shares such as [0.05, 0.14], or a table of shares by name')
    return tuple(map(float, Declaration().read(list(value), "")))


def _groups(value: Any) -> Any:
    return [value] if isinstance(value, list) and value and isinstance(value[0], str) else value


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `a.b = 1` as a nested table; this gives the dotted names back."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _dotted(value: Any) -> Any:
    if not isinstance(value, dict):
        raise InputError('must give shares by name, as in { x = "50 %" }')
    return dict(flattened(value))


Place: TypeAlias = Annotated[Any, PlainValidator(_place)]
Names: TypeAlias = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class PlanSettings(Parameters):
    """The [plan] table."""

    target: Place = parameter(
        "best", 'The "best" or "worst" stable equilibrium, or the one nearest a state such as [x, y]'
    )
    reach: Annotated[dict[str, float], BeforeValidator(_dotted)] = parameter(
        {}, "Instead of a target, the least shares or stocks to reach by the horizon, by name"
    )
    objective: Literal["effort", "time", "money", "welfare", "delay"] = parameter(
        "effort", 'Least "effort", "time" to arrive or "money"; the most "welfare"; or the longest "delay" of an event'
    )
    event: str = parameter("", 'What a delay puts off and a trial times, such as "size > 120 %"')
    cure: str = parameter("", "Once this holds, the event never comes")
    horizon: float = parameter(
        ...,
        "The time by which the goal is met, and after which nothing more is done",
        unit="{time}",
        above=0,
        at_most=1e9,
    )
    tolerance: float = parameter(0.01, "How near the target counts as there", at_least=1e-6, below=1)
    margin: float = parameter(
        0.1, "The plan allows for all that it does being this much weaker or stronger", at_least=0, below=1
    )
    min_gain: float = parameter(
        0.01, "The share of welfare that a hold must add, or of the time that a delay must", at_least=0
    )
    budget: float | None = parameter(
        None,
        "The most to spend: money if written with the currency or if the objective is money, and otherwise effort",
        unit="{budget}",
        at_least=0,
    )
    min_step: float | None = parameter(None, "Levels change only at multiples of this time", unit="{time}", above=0)
    review: float | None = parameter(
        None, "The plan is a rule, applied to what is measured this often", unit="{time}", above=0
    )
    watch: str = parameter("", "What the rule measures; by default, whatever serves best")
    measurement_error: float | None = parameter(
        None, "The share of itself by which a reading may be off; by default, half the margin", at_least=0, below=1
    )
    welfare_floor: float | None = parameter(
        None, "The worst welfare allowed on the way (the highest, where low is good)"
    )
    lock: Names = parameter([], "Those that stay at baseline")
    tie: Annotated[tuple[Names, ...], BeforeValidator(_groups)] = parameter([], "Groups that share one level")
    weights: dict[str, float] = parameter({}, "What a unit of each one's effort counts in the cost", above=0)
    discount_rate: float = parameter(
        ..., "Continuous rate at which later welfare counts less", unit="1/{time}", at_least=0
    )
    effort_price: float = parameter(
        0, "Welfare that one unit of effort is worth, if it has a price beyond the domain's own costs", at_least=0
    )

    def reading_error(self, margin: Numbers) -> Numbers:
        """The error in a rule's readings that goes with levers that are off by this margin."""
        return np.minimum(margin, self.margin) / 2 if self.measurement_error is None else self.measurement_error


class Document(Parameters):
    """The top level of a scenario file."""

    format: int = parameter(FORMAT, "The version of the file format", at_least=1)
    title: str = parameter("", "The report's heading")
    domain: str = parameter(..., "The name of an installed domain; `bifmech plugins` lists them")
    start: Place = parameter("worst", 'The "worst" or "best" stable equilibrium at baseline, or a state such as [x, y]')
    seed: int = parameter(
        0, "Seeds learners, cohorts and sensitivity; the plan does not depend on it", at_least=0, below=2**32
    )
    schedule: Any = parameter(None, "Your own schedule to compare: a file, or [[schedule]] tables")
    reforms: Any = parameter([], "Named schedules and rules to compare, as [[reforms]] tables")
    start_year: int | None = parameter(
        None, "The calendar year that begins at time 0, to show schedules by date", at_least=1000, at_most=3000
    )
    ignore: Names = parameter([], "Columns to skip in the tables that the scenario names")
    parameters: dict[str, Any] = parameter({}, "The domain's parameters")
    plan: dict[str, Any] = parameter({}, "What to plan for")
    sources: dict[str, Any] = parameter({}, "Where parameters come from, by name; the rest are reported as assumed")
    sweep: dict[str, Any] | None = parameter(None, "Adds a sweep to the report")
    cohort: dict[str, Any] | None = parameter(None, "Adds a cohort to the report")
    sensitivity: dict[str, Any] | None = parameter(None, "Adds a sensitivity analysis to the report")
    trial: dict[str, Any] | None = parameter(None, "Adds a virtual trial to the report")
    fit: dict[str, Any] | None = parameter(None, "Adds a fit of temperatures to the report")
    calibrate: dict[str, Any] | None = parameter(None, "Time series to estimate parameters from")
