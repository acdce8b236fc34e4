"""Tries a domain over its levers' whole range, for the mistakes that one call cannot show."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from bifmech.domain.calls import broken
from bifmech.domain.checks import Moment, checked_conditions, checked_welfare, peak_exposure
from bifmech.domain.contract import check_contract, check_parties, read_domain
from bifmech.domain.declaration import BaseDomain, Domain, Levels
from bifmech.domain.lever import Lever
from bifmech.domain.plan_table import check_time_unit, read_plan
from bifmech.domain.populations import PopulationDomain
from bifmech.domain.recording import recorded, shape_of
from bifmech.domain.shapes import Shape
from bifmech.errors import InputError, PluginError, place_in_plugin, place_of
from bifmech.kernels.arrays import Array, rows
from bifmech.theory.payoffs import Field

_STATES = 12  # tried, each with its own levels of the other levers
_LEVELS = 17  # of each lever, across its range
_ROUNDING = 1e-9


def required_parameters(kind: type[BaseDomain]) -> list[str]:
    return [name for name, field in kind.model_fields.items() if field.is_required()]


def domain_faults(subject: type[BaseDomain] | BaseDomain) -> list[str]:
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


def _motion(domain: BaseDomain, shape: Shape, level: Levels, coordinates: Array) -> tuple[Array, Array]:
    """What drives each coordinate and how fast each logit decays, (rows, n), at levels (n,) and states (d, n)."""
    count = coordinates.shape[1]
    if isinstance(domain, Domain):
        field = Field.of(rows(*checked_conditions(domain, level)[1], np.zeros(count))[:-1])
        return field.pull * coordinates[::-1] + field.offset, field.decay
    from bifmech.populations.tape import decays, linearised

    assert isinstance(domain, PopulationDomain)
    record, coefficients, _ = recorded(domain, shape, level, np.zeros(count), np.zeros(count))
    states = shape.layout.state(coordinates)
    drive = linearised(record, coefficients, states)[0]
    decay = decays(record, coefficients, states)
    drive[: len(decay)] += decay * states[: len(decay)]
    return drive, decay


def _behaviour_faults(domain: BaseDomain, levers: Sequence[Lever]) -> Iterator[PluginError]:
    kind, shape = type(domain), shape_of(domain)
    method = "conditions" if isinstance(domain, Domain) else "dynamics"
    generator = np.random.default_rng(0)
    ranges = {lever.name: np.linspace(lever.low, peak_exposure(lever, lever.high), _LEVELS) for lever in levers}
    others = {name: np.tile(generator.choice(values, _STATES), _LEVELS) for name, values in ranges.items()}
    coordinates = np.tile(shape.some_states(_STATES), _LEVELS)
    check_parties(domain, shape, Moment(others, coordinates, 0.0))

    def behaviour(level: Levels, coordinates: Array) -> Array:
        welfare = checked_welfare(domain, shape, Moment(level, coordinates, 0.0))
        return np.vstack([*_motion(domain, shape, level, coordinates), welfare])

    for name, values in ranges.items():
        level = others | {name: values.repeat(_STATES)}
        one = [5 * _STATES + 3]  # any entry will do
        alone = behaviour({lever: levels[one] for lever, levels in level.items()}, coordinates[:, one])
        if not np.allclose(behaviour(level, coordinates)[:, one], alone):
            fault = f"mixes the entries of an array in {method}() or welfare(); work entry by entry, without sum or max"
            raise broken(kind, method, fault)
        drive, decay = (part.reshape(-1, _LEVELS, _STATES) for part in _motion(domain, shape, level, coordinates))
        if values[0] < values[-1] and not (np.ptp(drive, axis=1).any() or np.ptp(decay, axis=1).any()):
            yield broken(kind, method, f"has a lever '{name}' that changes nothing in {method}()")
        if domain.monotone and _turns(drive, decay):
            fault = f"says that monotone is True, but the effect of lever '{name}' turns in its range; set it to False"
            yield broken(kind, "monotone", fault)


def _turns(drive: Array, decay: Array) -> bool:
    """Whether any coordinate's pull both rises and falls along the levels, which are the second axis."""
    pull = drive.copy()
    pull[: len(decay)] /= np.where(decay > 0, decay, 1)
    change = np.diff(pull, axis=1) / (np.abs(pull).max() or 1)
    return bool(((change.max(axis=1) > _ROUNDING) & (change.min(axis=1) < -_ROUNDING)).any())
