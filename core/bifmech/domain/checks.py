"""Calls a domain's methods and checks what they return. The search does so thousands of times, so it is kept cheap."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bifmech.domain.declaration import Conditions, Domain, Levels
from bifmech.domain.lever import Lever
from bifmech.errors import InputError, PluginError, place_of, plugin_failure
from bifmech.files.tables import key
from bifmech.kernels.arrays import Array, Numbers, rows

MAX_LEVERS = 8
_RESERVED = ("start", "end", "time", "x", "y", "welfare")  # the other columns of schedules and trajectories
_NUMBERS = (np.ndarray, float, int, np.generic)


def _place(kind: type[Domain], member: str) -> str:
    """The line of a method that the plugin wrote, or else of its class."""
    code = getattr(kind, member, None)
    return place_of(code if callable(code) and code is not getattr(Domain, member, None) else kind)


def broken(kind: type[Domain], member: str, fault: str) -> PluginError:
    """The error for a method or attribute that breaks the contract."""
    return PluginError(f"plugin '{kind.name}' {fault}", file=_place(kind, member))


@contextmanager
def calling(kind: type[Domain], member: str = "") -> Iterator[None]:
    """Errors here are the plugin's, except an InputError that names the field that the user is to change."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, PluginError) or (isinstance(error, InputError) and error.field):
            raise
        raise plugin_failure(kind.name, error, _place(kind, member)) from error


def returned(domain: Domain, method: str, wanted: type | tuple[type, ...], what: str, *arguments: Any) -> Any:
    """The result of a method, if it has the wanted type, which `what` describes."""
    with calling(type(domain), method):
        value = getattr(domain, method)(*arguments)
    if not isinstance(value, wanted):
        raise broken(type(domain), method, f"must return {what} from {method}(); got {value!r:.60}")
    return value


def checked_levers(domain: Domain) -> list[Lever]:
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


def _check_lever_names(domain: Domain, names: list[str]) -> None:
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
    if lever.interval is not None and (lever.half_life is None or np.any(lever.baseline) or np.any(lever.low)):
        return "has a dosing interval, so it needs a half_life, and zero for low and baseline"
    return ""


def checked_conditions(domain: Domain, level: Levels) -> tuple[Conditions, Array]:
    """The conditions, with temperature and speed as pairs, and the integrator's coefficients for them."""
    kind = type(domain)
    with calling(kind, "conditions"), np.errstate(all="ignore"):
        given = returned(domain, "conditions", Conditions, "bifmech.Conditions", level)
        for name, table in (("row", given.row), ("column", given.column)):
            if not _is_two_by_two(table):
                fault = f"returned a {name} table from conditions() that is not 2x2, as in [[a, b], [c, d]]"
                raise broken(kind, "conditions", fault)
        temperature = _pair(domain, level, "temperature", given.temperature)
        speed = _pair(domain, level, "speed", given.speed)
        conditions = Conditions(given.row, given.column, temperature, speed)
        field = conditions.gains.field(temperature, speed)
    if not np.isfinite(field).all():
        raise broken(kind, "conditions", "returned NaN or an infinity from conditions(), within its levers' bounds")
    if not all(np.min(value) > 0 for value in (*temperature, *speed)):
        raise broken(kind, "conditions", "returned a temperature or a speed that is not above zero")
    return conditions, field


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


def _has_two(value: Numbers) -> bool:
    return np.shape(value)[:1] == (2,)


def checked_flow(domain: Domain, method: str, level: Levels, x: Numbers, y: Numbers) -> Numbers:
    """The result of `welfare`, `running_cost` or `money_moved`."""
    with calling(type(domain), method), np.errstate(all="ignore"):
        flow = returned(domain, method, _NUMBERS, "a number or an array", level, x, y)
        if not np.isfinite(flow).all():
            raise broken(type(domain), method, f"returned NaN or an infinity from {method}()")
    return flow


def checked_welfare(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> Array:
    """Welfare and running cost, stacked."""
    welfare = checked_flow(domain, "welfare", level, x, y)
    cost = checked_flow(domain, "running_cost", level, x, y)
    return rows(welfare, cost, x)[:2]


def checked_money(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> Array:
    return np.asarray(np.abs(checked_flow(domain, "money_moved", level, x, y)) + np.zeros_like(x))


def checked_parties(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> dict[str, Array]:
    kind, method = type(domain), "payoffs_by_party"
    with calling(kind, method), np.errstate(all="ignore"):
        flows = returned(domain, method, Mapping, "a dict of payoffs by name", level, x, y)
        parties = {name: flow + np.zeros_like(x) for name, flow in flows.items()}
        if not all(np.isfinite(flow).all() for flow in parties.values()):
            raise broken(kind, method, f"returned NaN or an infinity from {method}()")
    return parties


def peak_exposure(lever: Lever, level: Numbers) -> Numbers:
    """The most that reaches the game when the lever is left at this level."""
    return level if lever.interval is None else level / -np.expm1(-np.log(2) * lever.interval / lever.half_life)
