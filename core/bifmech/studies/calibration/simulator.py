"""Runs many parameter sets through the series of one fit. The *members* of a batch are each set's series in turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel

from bifmech.domain.contract import read_domain
from bifmech.domain.declaration import BaseDomain
from bifmech.domain.lever import Lever
from bifmech.domain.recording import known_start, shape_of, worded_as
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.simulation.gauges import Gauge, Meter
from bifmech.simulation.model import Model
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import Step, to_timetable
from bifmech.simulation.timetable import Timetable
from bifmech.studies.calibration.measurements import Series
from bifmech.studies.calibration.settings import CalibrateSettings
from bifmech.studies.calibration.unknowns import Kind, Unknown, by_address

Values: TypeAlias = Mapping[str, Array]  # by unknown, one for each member

_TOLERANCE = 1e-7  # of a step of the integrator: far finer than any measurement, and quicker than the usual
_AGREEMENT = 1e-4  # between a batch and a member alone, which follow drift and doses in different pieces
_PROBES = 3  # sets on which that is checked
_MOST_STATES = 1_000_000  # in the paths of one batch, to bound memory
_LEAST_SHARE = 1e-12  # left to a population's other actions, so that every logit is finite


def _with_array(holder: Any, path: Sequence[str | int], values: Array) -> Any:
    """A copy with the values at this path, or in every entry of a tuple there."""
    if not path:
        return tuple(values for _ in holder) if isinstance(holder, tuple) else values
    step, *rest = path
    if isinstance(holder, BaseModel):
        return holder.model_copy(update={str(step): _with_array(getattr(holder, str(step)), rest, values)})
    if isinstance(holder, dict):
        return holder | {step: _with_array(holder[step], rest, values)}
    return tuple(_with_array(item, rest, values) if at == int(step) else item for at, item in enumerate(holder))


def _steps(series: Series, levers: Sequence[Lever]) -> list[Step]:
    """Rows that change nothing begin no step, so a visit does not move the times of doses."""
    steps: list[Step] = []
    for row in np.flatnonzero(np.diff(series.times)):
        start, end = series.times[row : row + 2]
        levels = {lever.name: lever.baseline for lever in levers}
        levels |= {name: column[row] for name, column in series.levels.items()}
        if steps and steps[-1].levers == levels:
            start = steps.pop().start
        steps.append(Step(start, end, levels))
    return steps


class Simulator:
    """`scenario` has values inside the bounds. `times` (rows, series) repeats the last time of a shorter series."""

    def __init__(
        self, scenario: Scenario, settings: CalibrateSettings, unknowns: Sequence[Unknown], series: Sequence[Series]
    ) -> None:
        self.scenario = scenario
        self.settings = settings
        self.unknowns = unknowns
        self.shape = shape_of(scenario.domain)
        rows = max(len(one.times) for one in series)
        self.times = np.array([np.pad(one.times, (0, rows - len(one.times)), "edge") for one in series]).T
        self.horizon = float(self.times.max())
        table = to_timetable([_steps(one, scenario.levers) for one in series], scenario.levers, self.horizon)
        self.table = replace(table, knots=np.minimum(table.knots, self.times[-1])).with_times(self.times)
        model = Model(scenario.domain, self.shape.layout.state(self.shape.some_states(1)), None, self.horizon)
        self.gauges = [Gauge.named(name, model) for name in settings.observe]
        self._worded = worded_as(scenario.domain, scenario.domain)
        self._first_batch: Model | None = None
        self.takes_arrays = self._batch_agrees()
        is_open = isinstance(scenario.document.start, str) and np.isnan(known_start(model.domain, self.shape, 1)).any()
        solves_start = is_open and model.system.paper is None and all(one.kind is not Kind.START for one in unknowns)
        self.is_slow = solves_start or not self.takes_arrays  # then members are dealt with one by one

    def _batch_agrees(self) -> bool:
        """Whether arrays put into the domain act as validated numbers do; it may branch on them, or derive others."""
        generator = np.random.default_rng(0)
        count = len(self.times.T)
        values = {one.name: one.at(generator.uniform(0.25, 0.75, _PROBES * count)) for one in self.unknowns}
        checked = [count * probe + probe % count for probe in range(_PROBES)]
        with suppress(Exception):
            together = self._read(self._batch(values), values, np.arange(_PROBES * count) % count)
            alone = np.concatenate([self._read_alone(values, member) for member in checked], axis=2)
            return bool(np.allclose(together[..., checked], alone, rtol=_AGREEMENT, atol=_LEAST_SHARE))
        return False

    def _batch(self, values: Values) -> Model:
        domain = self._worded
        for one in self.unknowns:
            for target in one.targets if one.kind is Kind.PARAMETER else ():
                address = self.scenario.addresses[target]
                domain = _with_array(domain, [*address.keys[1:], *address.index], values[one.name])
        if self._first_batch is None:
            self._first_batch = self._model(domain, values)
        return self._first_batch.only_to_run(domain, self._start(domain, values), _size(values))

    def alone(self, values: Values, member: int) -> Model:
        """One member, validated as a scenario's own values are."""
        own = {name: column[member : member + 1] for name, column in values.items()}
        raw = self.scenario.raw_with(by_address(self.unknowns, {name: value[0] for name, value in own.items()}))
        kind = self.scenario.registry.domain(self.scenario.document.domain)
        return self._model(read_domain(kind, raw["parameters"]), own)

    def models(self, values: Values) -> Iterator[Model]:
        """All members, in as few models as the domain allows."""
        if self.takes_arrays:
            yield self._batch(values)
        else:
            yield from (self.alone(values, member) for member in range(_size(values)))

    def _model(self, domain: BaseDomain, values: Values) -> Model:
        model = Model(domain, self._start(domain, values), None, self.horizon, _size(values))
        model.tolerance = _TOLERANCE
        return model

    def _start(self, domain: BaseDomain, values: Values) -> Any:
        """The scenario's start with what is estimated of it. A population's other shares keep their proportions."""
        shape, written, size = self.shape, self.scenario.document.start, _size(values)
        starts = [one for one in self.unknowns if one.kind is Kind.START]
        if not starts:
            return written
        amounts = known_start(domain, shape, size)
        if not isinstance(written, str):
            amounts = shape.whole_place(written, amounts)
        estimated = {row: values[one.name] for one in starts for name in one.targets for row in shape.rows_named(name)}
        others = [[row for row in range(b.start, b.stop) if row not in estimated] for b in shape.amount_blocks]
        amounts[[rows[0] for rows in others if len(rows) == 1]] = 1.0  # it takes what is left, whatever it had
        if np.isnan(np.delete(amounts, list(estimated), axis=0)).any():
            resting = shape.amounts(Model(domain, written, None, self.horizon, size).start_coordinates)
            amounts = np.where(np.isnan(amounts), resting, amounts)
        for row, amount in estimated.items():
            amounts[row] = amount
        for block, rows in zip(shape.amount_blocks, others, strict=True):
            left = 1 - sum(amounts[row] for row in range(block.start, block.stop) if row in estimated)
            if np.any(left < 0) or not rows:
                raise InputError("must leave a share of each population for an action that is not estimated")
            amounts[rows] *= np.maximum(left, _LEAST_SHARE) / amounts[rows].sum(axis=0)
        return shape.state_of(amounts)

    def _timetable(self, model: Model, values: Values, series: Array) -> Timetable:
        table = self.table.take(series)
        places = {lever.name: place for place, lever in enumerate(self.scenario.levers)}
        push = np.zeros((len(model.levers), *table.push.shape[1:]))
        phase = None if table.phase is None else np.zeros_like(push)
        for row, lever in enumerate(model.levers):
            if mapped := self.settings.levers.get(lever.name):
                place = places[lever.name]
                scale = values.get(f"levers.{lever.name}.scale", mapped.scale)
                push[row] = scale * (self.scenario.levers[place].baseline + table.push[place]) - lever.baseline
                if phase is not None and table.phase is not None:
                    phase[row] = table.phase[place]
        return Timetable(table.knots, push, phase)

    def _read(self, model: Model, values: Values, series: Array) -> Array:
        """Readings (gauges, rows, members) of members that follow these series, which repeat in a cycle."""
        done = run(model, self._timetable(model, values, series), washout=False)
        cycle = series[: len(self.times.T)]
        knots = [np.searchsorted(done.table.knots[:, at], self.times[:, own]) for at, own in enumerate(cycle)]
        places = np.tile(np.transpose(knots), len(series) // len(cycle))
        states = done.path.swapaxes(0, 1)[:, places, np.arange(len(series))]
        return Meter(model, self.gauges).read(model.layout.coordinates(states))

    def states(self, values: Values, *, at_the_end: bool) -> Array:
        """States (d, sets) at the first row of the only series, or at its last."""
        found = []
        for place, model in enumerate(self.models(values)):
            own = {name: column[place : place + model.size] for name, column in values.items()}
            table = self._timetable(model, own, np.zeros(model.size, dtype=int))
            found.append(run(model, table, washout=False).path[-1] if at_the_end else model.start)
        return np.hstack(found)

    def _read_alone(self, values: Values, member: int) -> Array:
        own = {name: column[member : member + 1] for name, column in values.items()}
        return self._read(self.alone(values, member), own, np.array([member % len(self.times.T)]))

    def read(self, values: Values) -> Array:
        """Readings (gauges, rows, members) of whole sets. Raises InputError if any of them cannot be run."""
        if not self.takes_arrays:
            return np.concatenate([self._read_alone(values, member) for member in range(_size(values))], axis=2)
        return self._read(self._batch(values), values, np.arange(_size(values)) % len(self.times.T))

    def read_where_possible(self, values: Values) -> Array:
        """As `read`, with NaN for the sets that cannot be run. Halving the batch isolates those."""
        size, count = _size(values), len(self.times.T)
        is_one_set = size == count
        if is_one_set or (self.takes_arrays and size * len(self.table.knots) <= _MOST_STATES):
            with suppress(InputError):
                return self.read(values)
        if is_one_set:
            return np.full((len(self.gauges), len(self.times), size), np.nan)
        middle = size // count // 2 * count
        halves = [{name: column[half] for name, column in values.items()} for half in np.s_[:middle, middle:]]
        return np.concatenate([self.read_where_possible(half) for half in halves], axis=2)


def _size(values: Values) -> int:
    return len(next(iter(values.values())))
