"""Tries a domain over its levers' whole range, for the mistakes that one call cannot show."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from bifmech.domain.checks import broken, checked_conditions, checked_welfare, peak_exposure
from bifmech.domain.contract import check_contract, check_parties, read_domain
from bifmech.domain.declaration import Domain, Levels
from bifmech.domain.lever import Lever
from bifmech.domain.plan_table import check_time_unit, read_plan
from bifmech.errors import InputError, PluginError, place_in_plugin, place_of
from bifmech.kernels.arrays import Array, Numbers, rows


def required_parameters(kind: type[Domain]) -> list[str]:
    return [name for name, field in kind.model_fields.items() if field.is_required()]


def domain_faults(subject: type[Domain] | Domain) -> list[str]:
    """The mistakes of a class at its defaults, or of an instance at its own values."""
    kind = subject if isinstance(subject, type) else type(subject)
    faults = [
        str(
            broken(kind, name, f"has a fault: parameter '{name}' has no description; declare it with bifmech.parameter")
        )
        for name, field in kind.model_fields.items()
        if not field.description
    ]
    try:
        domain = read_domain(kind, {}) if isinstance(subject, type) else subject
        levers = check_contract(domain)
        if not levers:  # a scenario may leave none, but the values that a domain is tried at should not
            raise broken(kind, "levers", "returned no lever from levers()")
        check_time_unit(kind)
        read_plan(domain, levers, {})
        faults += map(str, _behaviour_faults(domain, levers))
    except InputError as error:
        logging.getLogger("bifmech").debug("In '%s':", kind.name, exc_info=True)
        error.file = error.file or place_in_plugin(error) or place_of(kind)
        on_arrays = "array" in str(error.__cause__)
        faults.append(f"{error}; use NumPy functions, as levels are arrays" if on_arrays else str(error))
    return faults


def _behaviour_faults(domain: Domain, levers: Sequence[Lever]) -> Iterator[PluginError]:
    kind = type(domain)
    generator = np.random.default_rng(0)
    x, y = generator.random((2, 12))
    ranges = {lever.name: np.linspace(lever.low, peak_exposure(lever, lever.high), 17) for lever in levers}
    others = {name: generator.choice(values, 12) for name, values in ranges.items()}
    check_parties(domain, others, x, y)

    def behaviour(level: Levels, x: Numbers, y: Numbers) -> Array:
        conditions, field = checked_conditions(domain, level)
        gains, (tx, ty) = conditions.gains, conditions.temperature
        welfare = checked_welfare(domain, level, x, y)
        return rows(gains.row_gain(y) / tx, gains.column_gain(x) / ty, *field, *welfare, *level.values())

    for name, values in ranges.items():
        along = behaviour(others | {name: values[:, None]}, x, y)
        alone = behaviour({other: level[3] for other, level in others.items()} | {name: values[5]}, x[3], y[3])
        if not np.allclose(along[:, 5, 3], alone):
            fault = (
                "mixes the entries of an array in conditions() or welfare(); work entry by entry, without sum or max"
            )
            raise broken(kind, "conditions", fault)
        if values[0] < values[-1] and not np.ptp(along[:8], axis=1).any():
            yield broken(kind, "conditions", f"has a lever '{name}' that changes nothing in conditions()")
        change = np.diff(along[:2], axis=1) / (np.abs(along[:2]).max() or 1)
        if domain.monotone and ((change.max(axis=1) > 1e-9) & (change.min(axis=1) < -1e-9)).any():
            fault = f"says that monotone is True, but the effect of lever '{name}' turns in its range; set it to False"
            yield broken(kind, "monotone", fault)
