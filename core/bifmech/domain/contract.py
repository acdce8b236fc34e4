"""What a domain must get right to be used at all. It is checked whenever a scenario is loaded."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from inspect import isfunction
from typing import Any, Literal, get_args, get_origin

import numpy as np
from pydantic import ValidationError

from bifmech.domain.addresses import addresses_of, plain_name
from bifmech.domain.calls import broken, calling, returned
from bifmech.domain.checks import (
    Moment,
    checked_conditions,
    checked_flow,
    checked_levers,
    checked_markers,
    checked_parties,
    checked_welfare,
    described,
)
from bifmech.domain.declaration import BaseDomain, Domain, Words
from bifmech.domain.lever import Lever
from bifmech.domain.populations import PopulationDomain
from bifmech.domain.probing import FLOWS, check_entry_by_entry, check_stocks
from bifmech.domain.recording import recorded, shape_of
from bifmech.domain.shapes import Shape
from bifmech.errors import InputError, suggest
from bifmech.kernels.arrays import Numbers

# Not two points, so that an axis of populations or of actions cannot pass for the axis of points.
_PUSH = np.array([0.0, 0.1, 0.2, 0.3, 0.4])  # of the way from a lever's baseline to its top
_OPTIONAL = (*FLOWS, "payoffs_by_party", "other_readings", "describe", "stocks", "words", "known_start", "markers")
_NEARLY_THE_SAME = 0.92  # as difflib measures it: one slip in a name of seven letters
_ROUNDING = 1e-6  # of the largest payoff: far above rounding, and far below a forgotten flow


def check_attributes(kind: type[BaseDomain]) -> None:
    if not (isinstance(kind.time_unit, str) and kind.time_unit.strip()):
        raise broken(kind, "time_unit", f'needs a time_unit such as "day" or "year"; got {kind.time_unit!r}')
    if not (isinstance(kind.plan_defaults, Mapping) and all(isinstance(name, str) for name in kind.plan_defaults)):
        raise broken(kind, "plan_defaults", f"needs a dict of [plan] keys as plan_defaults; got {kind.plan_defaults!r}")
    for name in ("maximise", "monotone"):
        if getattr(kind, name) not in (True, False):
            raise broken(kind, name, f"must set {name} to True or False; got {getattr(kind, name)!r}")
    _check_spelling(kind)


def _check_spelling(kind: type[BaseDomain]) -> None:
    """A misspelt method would leave the default in its place, and so give another model's answers."""
    left_at_default = [
        name for name in _OPTIONAL if getattr(getattr(kind, name, None), "__module__", "").startswith("bifmech.")
    ]
    own = [name for name, member in vars(kind).items() if isfunction(member) and name not in _OPTIONAL]
    for name in own:
        if meant := get_close_matches(name, left_at_default, cutoff=_NEARLY_THE_SAME):
            raise broken(kind, name, f"has a method {name}() that bifmech never calls; did you mean {meant[0]}()?")


def read_domain(kind: type[BaseDomain], parameters: Mapping[str, Any]) -> BaseDomain:
    """The domain with these parameters. A default that is not valid is the plugin's fault."""
    with calling(kind):
        try:
            return kind.read(parameters, "parameters").special_case()
        except InputError as error:
            name = error.field.removeprefix("parameters.").partition(".")[0]
            if name not in parameters and name in _invalid_defaults(kind):
                raise broken(kind, name, f"has a bad default for '{name}': {error.message}") from error
            raise


def _invalid_defaults(kind: type[BaseDomain]) -> set[object]:
    try:
        kind.model_validate({})
    except ValidationError as failure:
        return {error["loc"][0] for error in failure.errors() if error["loc"] and error["type"] != "missing"}
    except Exception:  # a validator that counts on a required parameter, which says nothing about the defaults
        pass
    return set()


def check_contract(domain: BaseDomain) -> list[Lever]:
    """Call every method once, so that a fault shows before any work is done. Returns the levers."""
    check_attributes(type(domain))
    returned(domain, "words", Words, "bifmech.Words")
    shape = shape_of(domain)
    coordinates = shape.some_states(len(_PUSH))
    described(domain, shape, coordinates[:, 0], 0.0)
    levers = checked_levers(domain)
    level = {lever.name: lever.baseline + _PUSH * (lever.high - lever.baseline) for lever in levers}
    moment = Moment(level, coordinates, np.zeros(len(_PUSH)))
    if isinstance(domain, Domain):
        conditions = checked_conditions(domain, level)[0]
        payoffs = [payoff for table in (conditions.row, conditions.column) for line in table for payoff in line]
        _check_one_each(domain, "conditions", [*payoffs, *conditions.temperature, *conditions.speed])
        _check_temperature_parameters(domain)
    if isinstance(domain, PopulationDomain):
        _check_one_each(domain, "dynamics", recorded(domain, shape, level, moment.time).stacked())
    for method in FLOWS:
        _check_one_each(domain, method, [checked_flow(domain, method, shape, moment)])
    check_entry_by_entry(domain, shape, moment)
    _check_one_each(domain, "markers", checked_markers(domain, shape, coordinates).values())
    check_stocks(domain, shape, levers)
    check_parties(domain, shape, moment)
    _check_readings(domain, shape, moment)
    return levers


def _check_one_each(domain: BaseDomain, method: str, values: Iterable[Numbers]) -> None:
    for value in values:
        if np.shape(value) not in ((), (1,), _PUSH.shape):
            fault = f"returned shape {np.shape(value)} from {method}() where one number for each level belongs"
            raise broken(type(domain), method, f"{fault}; tables have one payoff in each cell")


def check_parties(domain: BaseDomain, shape: Shape, moment: Moment) -> None:
    parties = list(checked_parties(domain, shape, moment).values())
    if not parties:
        return
    welfare, cost = checked_welfare(domain, shape, moment)
    net = (welfare if domain.maximise else -welfare) - cost
    with calling(type(domain), "payoffs_by_party"):
        gap = np.abs(sum(parties) - net).max()
    if gap > _ROUNDING * max(np.abs(flow).max() for flow in (*parties, welfare, cost)):
        fault = f"has payoffs_by_party() that do not add up to welfare net of running cost: they are {gap:.3g} off"
        raise broken(type(domain), "payoffs_by_party", f"{fault}; list every party, also whoever pays for the levers")


def _check_temperature_parameters(domain: Domain) -> None:
    kind, names = type(domain), domain.temperature_parameters
    if not names:
        return
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) != 2:
        fault = f"needs two names in temperature_parameters, the row's and the column's; got {names!r}"
        raise broken(kind, "temperature_parameters", fault)
    known = addresses_of(domain.entries())
    for name in map(str, names):
        if plain_name(name) not in known:
            fault = f"has '{name}' in temperature_parameters, which is no numeric parameter; {suggest(name, known)}"
            raise broken(kind, "temperature_parameters", fault)


def _check_readings(domain: BaseDomain, shape: Shape, moment: Moment) -> None:
    kind, method = type(domain), "other_readings"
    for phrase, parameters in returned(domain, method, Mapping, "a dict of parameters by phrase").items():
        if not isinstance(parameters, Mapping):
            raise broken(kind, method, f"must give a dict of parameters for '{phrase}' in {method}()")
        for name, value in parameters.items():
            if name not in kind.model_fields:
                fix = suggest(str(name), kind.model_fields)
                raise broken(kind, method, f"has '{name}' in {method}(), which is no parameter; {fix}")
            annotation = kind.model_fields[name].annotation
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                raise broken(kind, method, f"sets '{name}' to {value!r} in {method}(), which is not one of its choices")
        checked_welfare(domain.model_copy(update=parameters), shape, moment)
