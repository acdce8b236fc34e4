"""Checks what a domain's methods return. The search calls them thousands of times, so it is kept cheap."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bifmech.domain.calls import broken, calling, returned
from bifmech.domain.declaration import BaseDomain, Conditions, Domain, Levels
from bifmech.domain.lever import Lever
from bifmech.domain.shapes import Shape
from bifmech.errors import InputError
from bifmech.files.tables import key
from bifmech.kernels.arrays import Array, Numbers, rows

MAX_LEVERS = 50
_RESERVED = ("start", "end", "time", "x", "y", "welfare")  # the other columns of schedules and trajectories
_NUMBERS = (np.ndarray, float, int, np.generic)


class Moment(NamedTuple):
    """Where welfare is asked for. The levels, each row of `coordinates` and the time broadcast together."""

    level: Levels
    coordinates: Array
    time: Numbers


@dataclass(frozen=True)
class Paired(Conditions):
    """Conditions whose temperature and speed are given for each population."""

    temperature: Sequence[Numbers]
    speed: Sequence[Numbers]


def checked_levers(domain: BaseDomain) -> list[Lever]:
    kind = type(domain)
    levers = returned(domain, "levers", Iterable, "a list of bifmech.Lever")
    with calling(kind, "levers"):
        levers = list(levers)
        for lever in levers:
            if not isinstance(lever, Lever):
                raise broken(kind, "levers", f"must return only bifmech.Lever from levers(); got {lever!r:.60}")
            if fault := _lever_fault(lever):
                raise broken(kind, "levers", f"has a lever '{lever.name}' that {fault}")
        _check_lever_names(domain, [lever.name for lever in levers])
    return levers


def _check_lever_names(domain: BaseDomain, names: list[str]) -> None:
    def refusal(fault: str, culprits: list[str]) -> InputError:
        """A scenario can name levers itself, and then it is the scenario that must change."""
        given = repr([getattr(domain, name) for name in domain.model_fields_set])
        if any(repr(name) in given for name in culprits):
            return InputError(fault, "parameters")
        return broken(type(domain), "levers", f"has a fault in levers(): {fault}")

    if len(names) > MAX_LEVERS:
        raise refusal(f"{len(names)} levers is over the limit of {MAX_LEVERS}", names)
    keys = [*_RESERVED, *map(key, names)]
    for name in names:
        if not key(name) or keys.count(key(name)) > 1:
            alike = [other for other in names if key(other) == key(name)]
            raise refusal(f"the lever name '{name}' is empty, reserved or used twice; rename it", alike)


def _lever_fault(lever: Lever) -> str:
    if not np.all((lever.low <= lever.baseline) & (lever.baseline <= lever.high) & np.isfinite(lever.high - lever.low)):
        return "needs finite bounds with low <= baseline <= high"
    if not all(
        value is None or np.all(value > 0) for value in (lever.half_life, lever.interval, lever.increment, lever.weight)
    ):
        return "needs its half_life, interval, increment and weight above zero"
    if lever.interval is not None and (not lever.lags or np.any(lever.baseline) or np.any(lever.low)):
        return "has a dosing interval, so it needs a half_life or kinetics, and zero for low and baseline"
    if lever.interval is None and (lever.kinetics or len(lever.cycle) > 1):
        return "has kinetics or a cycle, which only doses have, so it needs an interval"
    if not any(lever.cycle):
        return "has a cycle that allows no dose"
    if lever.kinetics and (lever.half_life is not None or not np.all(lever.kinetics.modes.rates > 0)):
        return "has kinetics, so it needs no half_life, and rates above zero"
    if (
        lever.kinetics
        and lever.kinetics.infusion is not None
        and np.any(np.greater(lever.kinetics.infusion, lever.interval or 0))
    ):
        return "has an infusion that outlasts its interval"
    return ""


def checked_conditions(domain: Domain, level: Levels) -> tuple[Paired, Array]:
    """The conditions, and the integrator's coefficients for them."""
    kind = type(domain)
    with calling(kind, "conditions"), np.errstate(all="ignore"):
        given = returned(domain, "conditions", Conditions, "bifmech.Conditions", level)
        for name, table in (("row", given.row), ("column", given.column)):
            if not _is_two_by_two(table):
                fault = f"returned a {name} table from conditions() that is not 2x2, as in [[a, b], [c, d]]"
                raise broken(kind, "conditions", fault)
        temperature = _pair(domain, level, "temperature", given.temperature)
        speed = _pair(domain, level, "speed", given.speed)
        conditions = Paired(given.row, given.column, temperature, speed)
        field = conditions.gains.field(temperature, speed)
    if not np.isfinite(field).all():
        raise broken(kind, "conditions", "returned NaN or an infinity from conditions(), within its levers' bounds")
    if not all(_least(value) > 0 for value in (*temperature, *speed)):
        raise broken(kind, "conditions", "returned a temperature or a speed that is not above zero")
    return conditions, field


def _least(value: Numbers) -> Numbers:
    """Several times faster than `np.min` on a plain number or a small array."""
    return value.item(value.argmin()) if isinstance(value, np.ndarray) else value


def _is_two_by_two(table: Any) -> bool:
    try:
        return len(table) == len(table[0]) == len(table[1]) == 2
    except (TypeError, KeyError):
        return False


def _pair(domain: Domain, level: Levels, name: str, value: Any) -> Any:
    """A temperature or speed for each population, from two values or from one for both."""
    if isinstance(value, list | tuple) and len(value) == 2:
        return value
    if not isinstance(value, _NUMBERS):
        fault = f"must give one {name}, or two (row, column), in conditions(); got {value!r:.60}"
        raise broken(type(domain), "conditions", fault)
    sample = value
    if _has_two(value) and any(map(_has_two, level.values())):
        # Two entries may be the two populations' or the two levels'. One level alone tells which.
        sample = getattr(domain.conditions({lever: np.ravel(values)[0] for lever, values in level.items()}), name)
    return tuple(np.asarray(value)) if _has_two(value) and _has_two(sample) else (value, value)


def _has_two(value: ArrayLike) -> bool:
    return np.shape(value)[:1] == (2,)


def _arguments(domain: BaseDomain, shape: Shape, coordinates: Array, time: Numbers) -> tuple[Any, ...]:
    """A state as this kind of domain takes it."""
    return tuple(coordinates) if isinstance(domain, Domain) else (shape.state(coordinates, time),)


def described(domain: BaseDomain, shape: Shape, coordinates: Array, time: float) -> str:
    return str(returned(domain, "describe", str, "a text", *_arguments(domain, shape, coordinates, time)))


def checked_flow(domain: BaseDomain, method: str, shape: Shape, moment: Moment) -> Numbers:
    """The result of `welfare`, `running_cost` or `money_moved`."""
    arguments = _arguments(domain, shape, moment.coordinates, moment.time)
    with calling(type(domain), method), np.errstate(all="ignore"):
        flow = returned(domain, method, _NUMBERS, "a number or an array", moment.level, *arguments)
        if not np.isfinite(flow).all():
            raise broken(type(domain), method, f"returned NaN or an infinity from {method}()")
    return np.asarray(flow)


def checked_welfare(domain: BaseDomain, shape: Shape, moment: Moment) -> Array:
    """Welfare and running cost, stacked."""
    welfare = checked_flow(domain, "welfare", shape, moment)
    cost = checked_flow(domain, "running_cost", shape, moment)
    return rows(welfare, cost, moment.coordinates[0])[:2]


def checked_money(domain: BaseDomain, shape: Shape, moment: Moment) -> Array:
    money = checked_flow(domain, "money_moved", shape, moment)
    return np.asarray(np.abs(money) + np.zeros_like(moment.coordinates[0]))


def checked_parties(domain: BaseDomain, shape: Shape, moment: Moment) -> dict[str, Array]:
    kind, method = type(domain), "payoffs_by_party"
    arguments = _arguments(domain, shape, moment.coordinates, moment.time)
    with calling(kind, method), np.errstate(all="ignore"):
        flows = returned(domain, method, Mapping, "a dict of payoffs by name", moment.level, *arguments)
        parties = {name: np.asarray(flow) + np.zeros_like(moment.coordinates[0]) for name, flow in flows.items()}
        if not all(np.isfinite(flow).all() for flow in parties.values()):
            raise broken(kind, method, f"returned NaN or an infinity from {method}()")
    return parties


def checked_markers(domain: BaseDomain, shape: Shape, coordinates: Array) -> Mapping[str, Numbers]:
    arguments = _arguments(domain, shape, coordinates, 0.0)
    markers: Mapping[str, Numbers] = returned(domain, "markers", Mapping, "a dict of values by name", *arguments)
    return markers
