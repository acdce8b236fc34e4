"""The contract that a domain must keep, and the mistakes that authors usually make."""

from collections.abc import Sequence

import numpy as np

from bifmech.domain.declaration import Conditions, Domain, Levels
from bifmech.domain.lever import Lever
from bifmech.errors import InputError, PluginError, blamed
from bifmech.files.tables import key
from bifmech.theory.arrays import Array, Numbers, rows

MAX_LEVERS = 8


def checked_levers(domain: Domain) -> list[Lever]:
    with blamed(domain.name):
        levers = list(domain.levers())
        if len(levers) > MAX_LEVERS:
            raise InputError(f"{len(levers)} levers is over the limit of {MAX_LEVERS}", "parameters")
        names = ["start", "end", "time", "x", "y", "welfare", *(key(lever.name) for lever in levers)]
        for lever in levers:
            if not key(lever.name) or names.count(key(lever.name)) > 1:
                raise InputError(
                    f"the lever name '{lever.name}' is empty, reserved or used twice; rename it", "parameters"
                )
            if fault := _lever_fault(lever):
                raise PluginError(f"plugin '{domain.name}': lever '{lever.name}' {fault}")
    return levers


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
    """The conditions, and the integrator's coefficients for them."""
    with blamed(domain.name), np.errstate(all="ignore"):
        conditions = domain.conditions(level)
        field = conditions.gains.field(conditions.temperature, conditions.speed)
    if not np.isfinite(field).all():
        raise PluginError(
            f"plugin '{domain.name}' returned NaN or an infinity from conditions(), within its levers' bounds"
        )
    if not all(np.min(value) > 0 for value in (*conditions.temperature, *conditions.speed)):
        raise PluginError(f"plugin '{domain.name}' returned a temperature or a speed that is not above zero")
    return conditions, field


def checked_welfare(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> Array:
    """Welfare and running cost, stacked."""
    with blamed(domain.name), np.errstate(all="ignore"):
        values = rows(domain.welfare(level, x, y), domain.running_cost(level, x, y), x)[:2]
    if not np.isfinite(values).all():
        raise PluginError(f"plugin '{domain.name}' returned NaN or an infinity from welfare() or running_cost()")
    return values


def checked_money(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> Array:
    with blamed(domain.name), np.errstate(all="ignore"):
        money = np.abs(domain.money_moved(level, x, y)) + np.zeros_like(x)
    if not np.isfinite(money).all():
        raise PluginError(f"plugin '{domain.name}' returned NaN or an infinity from money_moved()")
    return np.asarray(money)


def checked_parties(domain: Domain, level: Levels, x: Numbers, y: Numbers) -> dict[str, Array]:
    with blamed(domain.name), np.errstate(all="ignore"):
        parties = {name: flow + np.zeros_like(x) for name, flow in domain.payoffs_by_party(level, x, y).items()}
    if not all(np.isfinite(flow).all() for flow in parties.values()):
        raise PluginError(f"plugin '{domain.name}' returned NaN or an infinity from payoffs_by_party()")
    return parties


def peak_exposure(lever: Lever, level: Numbers) -> Numbers:
    """The most that reaches the game when the lever is left at this level."""
    return level if lever.interval is None else level / -np.expm1(-np.log(2) * lever.interval / lever.half_life)


def domain_faults(kind: type[Domain]) -> list[str]:
    """Try a domain at its defaults, over its levers' whole range."""
    faults = [
        f"parameter '{name}' has no description; declare it with bifmech.parameter"
        for name, field in kind.model_fields.items()
        if not field.description
    ]
    try:
        with blamed(kind.name):
            domain = kind.read({})
            levers = checked_levers(domain)
            domain.describe(0.2, 0.7)
            faults += _behaviour_faults(domain, levers) if levers else ["levers() returns no lever"]
    except InputError as error:
        arrays = "; use NumPy functions, as levels are arrays" if "array" in str(error) else ""
        faults.append(f"{error}{arrays}")
    return faults


def _behaviour_faults(domain: Domain, levers: Sequence[Lever]) -> list[str]:
    generator, faults = np.random.default_rng(0), []
    x, y = generator.random((2, 12))
    ranges = {lever.name: np.linspace(lever.low, peak_exposure(lever, lever.high), 17) for lever in levers}
    others = {name: generator.choice(values, 12) for name, values in ranges.items()}

    def behaviour(level: Levels, x: Numbers, y: Numbers) -> Array:
        conditions, field = checked_conditions(domain, level)
        if np.shape(conditions.row[1][1]) == (2,) or len(conditions.row) != 2 or len(conditions.column) != 2:
            raise PluginError("conditions() must give 2x2 tables")
        gains, (tx, ty) = conditions.gains, conditions.temperature
        welfare = checked_welfare(domain, level, x, y)
        return rows(gains.row_gain(y) / tx, gains.column_gain(x) / ty, *field, *welfare, *level.values())

    for name, values in ranges.items():
        along = behaviour(others | {name: values[:, None]}, x, y)
        alone = behaviour({other: level[3] for other, level in others.items()} | {name: values[5]}, x[3], y[3])
        if not np.allclose(along[:, 5, 3], alone):
            return ["conditions() or welfare() mixes the entries of an array; work entry by entry, without sum or max"]
        if values[0] < values[-1] and not np.ptp(along[:8], axis=1).any():
            faults.append(f"lever '{name}' changes nothing in conditions()")
        change = np.diff(along[:2], axis=1) / (np.abs(along[:2]).max() or 1)
        if domain.monotone and ((change.max(axis=1) > 1e-9) & (change.min(axis=1) < -1e-9)).any():
            faults.append(f"monotone is True, but the effect of lever '{name}' turns within its range; set it to False")
    return faults
