"""Tries a domain over its levers' whole range, for the mistakes that one call cannot show."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from bifmech.domain.calls import broken
from bifmech.domain.checks import Moment, checked_welfare
from bifmech.domain.contract import check_contract, check_parties, read_domain
from bifmech.domain.declaration import BaseDomain
from bifmech.domain.lever import Lever
from bifmech.domain.plan_table import check_time_unit, read_plan
from bifmech.domain.probing import motion, motion_method
from bifmech.domain.recording import shape_of
from bifmech.errors import InputError, PluginError, place_in_plugin, place_of
from bifmech.kernels.arrays import Array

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
        faults.append(str(error))
    return faults


def _behaviour_faults(domain: BaseDomain, levers: Sequence[Lever]) -> Iterator[PluginError]:
    kind, shape = type(domain), shape_of(domain)
    method = motion_method(domain)
    generator = np.random.default_rng(0)
    ranges = {lever.name: np.linspace(lever.low, lever.steady_peak(lever.high), _LEVELS) for lever in levers}
    others = {name: np.tile(generator.choice(values, _STATES), _LEVELS) for name, values in ranges.items()}
    coordinates = np.tile(shape.some_states(_STATES), _LEVELS)
    check_parties(domain, shape, Moment(others, coordinates, 0.0))

    for name, values in ranges.items():
        along = Moment(others | {name: values.repeat(_STATES)}, coordinates, 0.0)
        checked_welfare(domain, shape, along)
        drive, decay = (part.reshape(-1, _LEVELS, _STATES) for part in motion(domain, shape, along))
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
