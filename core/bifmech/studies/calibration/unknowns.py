"""What is to be estimated, and within which bounds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.domain.recording import known_start, shape_of
from bifmech.domain.scenario import Scenario
from bifmech.domain.units import Converted, convert
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import Array, Numbers
from bifmech.studies.calibration.measurements import Group
from bifmech.studies.calibration.settings import FREE, CalibrateSettings, Estimated

START = "start."
_WIDE = 10  # positive bounds this many times apart are searched in logarithms
_MOST_CORRECTION = 50.0  # the factor by which a free scale may differ from the one that fits best
_INSIDE = 0.4142  # of a range; not its middle, which is often 0 and so a special case


class Kind(Enum):
    PARAMETER = auto()
    START = auto()
    LEVER_SCALE = auto()
    SCALE = auto()  # of a measurement
    CORRECTION = auto()  # a factor on the free scale that fits a set best, which keeps it apart from the others


@dataclass(frozen=True)
class Unknown:
    """`targets` are what takes its value: addresses, a name in the start, a lever, or what is observed."""

    name: str
    kind: Kind
    targets: tuple[str, ...]
    low: float
    high: float
    unit: str = ""
    each: bool = False

    @property
    def logarithmic(self) -> bool:
        return self.low > 0 and self.high >= _WIDE * self.low

    def at(self, part: Numbers) -> Array:
        """Its value at this part of its range, from 0 to 1."""
        if self.logarithmic:
            return np.asarray(np.clip(self.low ** (1 - part) * self.high**part, self.low, self.high))
        return np.asarray(np.clip(self.low * (1 - part) + self.high * part, self.low, self.high))


def by_address(unknowns: Sequence[Unknown], values: Mapping[str, float]) -> dict[str, Converted]:
    """Of values by unknown, those of parameters, as `Scenario.with_values` takes them."""
    parameters = (one for one in unknowns if one.kind is Kind.PARAMETER)
    return {address: Converted(values[one.name]) for one in parameters for address in one.targets}


def inside(scenario: Scenario, unknowns: Sequence[Unknown]) -> Scenario:
    """The scenario with values inside the bounds, so that a parameter that it leaves at 0 makes no special case."""
    return scenario.with_values(by_address(unknowns, {one.name: float(one.at(_INSIDE)) for one in unknowns}))


def _bounds(estimated: Estimated, unit: str) -> tuple[float, float]:
    if not isinstance(estimated.bounds, list | tuple) or len(estimated.bounds) != 2:
        raise InputError("must be [low, high], or { bounds = [low, high], also = ... }")
    low, high = (float(convert(bound, unit)) for bound in estimated.bounds)
    if not low < high:
        raise InputError(f"needs its low bound first, and below its high one; got {low:g} and {high:g}")
    return low, high


def _start(scenario: Scenario, name: str, estimated: Estimated) -> Unknown:
    shape = shape_of(scenario.domain)
    targets = tuple(one.removeprefix(START) for one in (name, *estimated.also))
    low, high = _bounds(estimated, "")
    fixed = ~np.isnan(known_start(scenario.domain, shape, 1)[:, 0])
    for target in targets:
        if fixed[shape.rows_named(target)].any():
            raise InputError("is set by the domain's parameters; estimate those instead")
        shape.named({target: low})
        shape.named({target: high})
    return Unknown(name, Kind.START, targets, low, high, each=estimated.each)


def _parameter(scenario: Scenario, name: str, estimated: Estimated) -> Unknown:
    try:
        first, *others = map(scenario.address, (name, *estimated.also))
    except InputError as error:
        raise InputError(f"'{error.field}' {error.message}") from None
    for address in (first, *others):
        if address.keys[0] == "plan":
            raise InputError(f"'{address.name}' is a setting of the plan, which no data can show; remove it")
        if address.unit != first.unit:
            raise InputError(f"cannot share its value with {address.name}, which has another unit")
    targets = tuple(address.name for address in (first, *others))
    return Unknown(name, Kind.PARAMETER, targets, *_bounds(estimated, first.unit), first.unit, estimated.each)


def _refuse_overlaps(unknowns: Sequence[Unknown]) -> None:
    owners: dict[str, str] = {}
    for one in unknowns:
        for target in one.targets:
            for other, owner in owners.items():
                if f"{target}.".startswith(f"{other}.") or other.startswith(f"{target}."):
                    message = f"sets {target}, as estimate.{owner} does; keep one"
                    raise InputError(message, f"calibrate.estimate.{one.name}")
            owners[target] = one.name


def _check_bounds(scenario: Scenario, unknowns: Sequence[Unknown]) -> None:
    """Each bound by itself, and then all low and all high: the sets between them are not validated one by one."""
    usual = {one.name: float(one.at(_INSIDE)) for one in unknowns}
    trials = [(f".{one.name}", usual | {one.name: bound}) for one in unknowns for bound in (one.low, one.high)]
    trials += [("", {one.name: float(one.at(end)) for one in unknowns}) for end in (0.0, 1.0)]
    kind = scenario.registry.domain(scenario.document.domain)
    for name, values in trials:
        try:
            kind.read(scenario.raw_with(by_address(unknowns, values))["parameters"])
        except InputError as error:
            message = f"has bounds that allow what the domain refuses ({error}); narrow them"
            raise InputError(message, f"calibrate.estimate{name}") from None


def estimated_unknowns(scenario: Scenario, settings: CalibrateSettings) -> list[Unknown]:
    unknowns = []
    for name, estimated in settings.estimate.items():
        with located(f"calibrate.estimate.{name}"):
            unknowns.append((_start if name.startswith(START) else _parameter)(scenario, name, estimated))
    _refuse_overlaps(unknowns)
    _check_bounds(scenario, [one for one in unknowns if one.kind is Kind.PARAMETER])
    return unknowns


def scale_unknowns(
    settings: CalibrateSettings, levers: Mapping[str, Lever], groups: Sequence[Group]
) -> Iterator[Unknown]:
    """A lever's free scale may be any that keeps it within its cap."""
    for name, mapped in settings.levers.items():
        if isinstance(mapped.scale, float):
            continue
        field = f"levers.{name}.scale"
        largest = max(np.abs(series.levels[name]).max() for group in groups for series in group.series)
        if not largest:
            raise InputError(f"cannot be estimated, as {mapped.column} is always 0; remove it", f"calibrate.{field}")
        most = float(levers[name].high / largest)
        low, high = (0.0, most) if mapped.scale == FREE else mapped.scale
        if high > most:
            fault = f"would take {name} above its cap; raise that, or lower the bound to {most:g}"
            raise InputError(fault, f"calibrate.{field}")
        yield Unknown(field, Kind.LEVER_SCALE, (name,), low, high)
    for name, observed in settings.observe.items():
        field = f"observe.{name}.scale"
        if observed.scale == FREE:
            yield Unknown(field, Kind.CORRECTION, (name,), 1 / _MOST_CORRECTION, _MOST_CORRECTION, each=True)
        elif isinstance(observed.scale, tuple):
            yield Unknown(field, Kind.SCALE, (name,), *observed.scale)
