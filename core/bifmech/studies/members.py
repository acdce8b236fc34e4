"""Many variants of a domain as one model whose parameters are arrays, so that a schedule runs on all at once."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from bifmech.domain.checks import checked_levers
from bifmech.domain.declaration import BaseDomain
from bifmech.domain.lever import Lever
from bifmech.domain.recording import worded_as
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.kernels.integrator import integrate
from bifmech.simulation.enacting import Rules, enact, review_times, watch
from bifmech.simulation.events import Stopwatch
from bifmech.simulation.model import Model
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Step, to_timetable
from bifmech.simulation.schedule_files import Prescription
from bifmech.simulation.timetable import Timetable
from bifmech.studies.sweep import failure
from bifmech.studies.variation import Variants

_AGREEMENT = 1e-7
_READING_STREAM = 2  # of random numbers; 0 and 1 draw the members


def _stacked(items: Sequence[Any]) -> Any:
    """The first item, with an array wherever the items' numbers differ."""
    first = items[0]
    if isinstance(first, BaseModel):
        if any(type(item) is not type(first) for item in items):
            raise TypeError("a domain and its special case cannot run as one")
        return first.model_copy(update=_stacked([vars(item) for item in items]))
    if items.count(first) == len(items):
        return first
    if isinstance(first, dict):
        return {name: _stacked([item[name] for item in items]) for name in first}
    if isinstance(first, tuple | list):
        return tuple(_stacked(parts) for parts in zip(*items, strict=True))
    return np.array(items, dtype=float)


def _tiled(value: Any, copies: int) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update=_tiled(vars(value), copies))
    if isinstance(value, dict):
        return {name: _tiled(item, copies) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_tiled(item, copies) for item in value)
    return np.tile(value, copies) if isinstance(value, np.ndarray) else value


@dataclass(frozen=True)
class Orders:
    """Schedules for the scenario's own values, and how they carry over to other members.

    Where `sets` (levers, segments, n) is true, every member gets the level itself; elsewhere, its own baseline. The
    drugs in `dosed_per` are scaled by each member's own factor for that unit. `charted` doses keep their times,
    whatever a member's own interval.
    """

    table: Timetable
    sets: Array
    dosed_per: dict[str, str]
    charted: bool = False

    @classmethod
    def of(cls, prescribed: Prescription, scenario: Scenario) -> "Orders":
        levers, horizon = scenario.levers, scenario.plan.horizon
        marks = {lever.name: lever.baseline + (lever.name in prescribed.named) for lever in levers}
        marked = [Step(step.start, step.end, marks) for step in prescribed.steps]
        for name, units in prescribed.dosed_per.items():
            if len(units) > 1:
                raise InputError(f"mixes ways to size the doses of {name}; write them all in one unit", "schedule")
        dosed_per = {name: unit for name, units in prescribed.dosed_per.items() for unit in units if unit}
        table = to_timetable([prescribed.steps], levers, horizon)
        return cls(table, to_timetable([marked], levers, horizon).push > 0, dosed_per, prescribed.charted)

    @classmethod
    def planned(cls, table: Timetable, scenario: Scenario) -> "Orders":
        """As `as_planned` has it for one schedule: in every step, all the levers that any step moves."""
        moved = table.push != 0
        sets = moved.any(axis=0) & moved.any(axis=1, keepdims=True)
        return cls(table, sets, {lever.name: lever.dosed_per for lever in scenario.levers if lever.dosed_per})


def _dose_times(levers: Sequence[Lever]) -> list[Any]:
    return [time for lever in levers for time in (lever.interval, lever.kinetics and lever.kinetics.infusion)]


def _share_their_times(levers: Sequence[Lever]) -> bool:
    """Whether all members' doses begin and end together."""
    return not any(isinstance(time, np.ndarray) for time in _dose_times(levers))


def _split(domains: Sequence[BaseDomain]) -> list[list[int]]:
    """The places of the members of each class and times of doses or, if that parts none of them, of each half."""
    alike = defaultdict(list)
    for place, domain in enumerate(domains):
        times = None
        with suppress(Exception):  # that is reported once it stands alone
            times = repr(_dose_times(checked_levers(domain)))
        alike[type(domain), times].append(place)
    if len(alike) > 1:
        return list(alike.values())
    middle = len(domains) // 2
    return [list(range(middle)), list(range(middle, len(domains)))]


def misreadings(scenario: Scenario, review: float, numbers: Array) -> Array:
    """The factors (reviews, n) on the readings of the members with these numbers. They deviate by half the error."""
    plan = scenario.plan
    reviews = len(review_times(review, plan.horizon)) - 1
    deviation = float(plan.reading_error(plan.margin)) / 2
    if not deviation:
        return np.ones((reviews, len(numbers)))
    streams = (np.random.default_rng([scenario.document.seed, _READING_STREAM, number]) for number in numbers.tolist())
    return np.array([stream.normal(1, deviation, reviews) for stream in streams]).T


def _agrees(group: Model, alone: Model) -> bool:
    """Whether the last member behaves in its group as it does alone; a sum over a parameter would mix members."""

    def behaviour(of: Model) -> Array:
        """States after a push, since a number and an array of them are recorded in different ways."""
        highest = {lever.name: lever.high for lever in of.levers}
        record, field = of.equations(highest, 0.0, np.zeros(of.size))
        pushed = integrate(record, of.start[:, -1:], field[:, None, -1:], np.array([[alone.pace]]))[0, :, 0]
        return np.concatenate([pushed, of.start[:, -1], of.values[: of.landscape.count[-1], -1]])

    in_group, by_itself = behaviour(group), behaviour(alone)
    return in_group.shape == by_itself.shape and bool(np.allclose(in_group, by_itself, rtol=_AGREEMENT, atol=0))


def repeated(group: Model, copies: int) -> Model:
    """All of a group's members, so many times over. A lone member goes with any number of runs as it is."""
    return group if 1 in (group.size, copies) else group.repeated(_tiled(group.domain, copies), copies)


class Members:
    """`groups` pairs members' places with their model; `failures` says why the other members have none."""

    def __init__(self, scenario: Scenario, variants: Variants, target: Any) -> None:
        """Each member aims at its own stable state that answers to `target`, written as in a scenario."""
        self.target = target
        self.starts = variants.starts
        self.scenario, self.count = scenario, len(variants)
        self.failures: dict[int, str] = {}
        kind = scenario.registry.domain(scenario.document.domain)
        domains = {}
        for place, values in enumerate(variants.each()):
            try:
                domains[place] = kind.read(scenario.raw_with(values)["parameters"]).special_case()
            except Exception as error:  # one member must not stop the rest
                self.failures[place] = failure(error)
        self.groups: list[tuple[Array, Model]] = []
        self._group(list(domains), list(domains.values()))

    def _model(self, domain: BaseDomain, places: list[int]) -> Model:
        start = self.scenario.document.start if self.starts is None else self.starts[:, places]
        return Model(domain, start, self.target, self.scenario.plan.horizon, len(places))

    def _group(self, places: list[int], domains: list[BaseDomain]) -> None:
        """Split the group until it works, which isolates members that fail and domains that take no arrays."""
        if len(places) > 1:
            with suppress(Exception):
                model = self._model(worded_as(domains[0], _stacked(domains)), places)
                if _share_their_times(model.levers) and _agrees(model, self._model(domains[-1], places[-1:])):
                    self.groups.append((np.array(places), model))
                    return
            for part in _split(domains):
                self._group([places[one] for one in part], [domains[one] for one in part])
        elif places:
            try:
                self.groups.append((np.array(places), self._model(domains[0], places)))
            except Exception as error:
                self.failures[places[0]] = failure(error)

    def dosed_for(self, model: Model, course: Orders | Rule) -> Model:
        """The group itself or, for charted doses, one whose drugs are given as often as the scenario's own."""
        if isinstance(course, Rule) or not course.charted:
            return model
        usual = {lever.name: lever.interval for lever in self.scenario.levers}
        dosed = copy(model)
        dosed.levers = [replace(lever, interval=usual.get(lever.name, lever.interval)) for lever in model.levers]
        return dosed

    def timetable(self, model: Model, orders: Orders) -> tuple[Timetable, Array]:
        """The orders as a group's members follow them, and for each whether its own bounds cut a level."""
        table = orders.table
        places = {lever.name: place for place, lever in enumerate(self.scenario.levers)}
        shape = (table.push.shape[1], max(model.size, table.size))
        push = np.zeros((len(model.levers), *shape))
        phase = np.zeros_like(push)
        capped = np.zeros(shape[1], dtype=bool)
        for row, own in enumerate(model.levers):
            if own.name not in places:
                continue
            place = places[own.name]
            usual = self.scenario.levers[place]
            level = usual.baseline + table.push[place]
            if per := orders.dosed_per.get(own.name):
                level = level * np.divide(own.dose_scales[per], usual.dose_scales[per])
            allowed = np.clip(level, own.low, own.high)
            is_set = orders.sets[place]
            push[row] = np.where(is_set, allowed - own.baseline, 0.0)
            phase[row] = 0.0 if table.phase is None else table.phase[place]
            capped |= (is_set & ~np.isclose(allowed, level, rtol=1e-9, atol=0)).any(axis=0)
        for name in places.keys() - {own.name for own in model.levers}:  # a cap of zero leaves no lever
            capped |= table.push[places[name]].any(axis=0)
        knots = np.broadcast_to(table.knots, (len(table.knots), shape[1]))
        return Timetable(knots, push, None if table.phase is None else phase), capped

    def follow(
        self, model: Model, course: Orders | Rule, numbers: Array, stopwatch: Stopwatch | None = None
    ) -> tuple[Timetable, Array]:
        """The schedules that a group's members follow, and for each whether its own bounds cut a level.

        Their `numbers` in the cohort decide the errors of their readings. A `stopwatch` is shown their runs.
        """
        scenario, horizon = self.scenario, self.scenario.plan.horizon
        if isinstance(course, Orders):
            own, capped = self.timetable(model, course)
            if stopwatch:
                watch(model, own, horizon, stopwatch)
            return own, capped
        errors = misreadings(scenario, course.review, numbers)
        return self.enact(model, Rules.of(course, scenario.levers), errors, stopwatch)

    def enact(
        self, model: Model, rules: Rules, errors: Array, stopwatch: Stopwatch | None = None
    ) -> tuple[Timetable, Array]:
        """As `follow`, for one rule or one a member, with these factors (reviews, n) on the readings."""
        levers = self.scenario.levers
        # Each clause's levels carry over to a member as a step's would.
        clauses = rules.push.shape[1]
        as_steps = Timetable(np.zeros((clauses + 1, rules.size)), rules.push)
        dosed_per = {lever.name: lever.dosed_per for lever in levers if lever.dosed_per}
        own, capped = self.timetable(model, Orders(as_steps, rules.sets[:, :, None], dosed_per))
        sets = dict(zip((lever.name for lever in levers), rules.sets, strict=True))
        own_sets = np.array([sets.get(lever.name, np.zeros(clauses, dtype=bool)) for lever in model.levers])
        own_rules = replace(rules, push=own.push, sets=own_sets)
        return enact(model, own_rules, self.scenario.plan.horizon, errors, stopwatch), capped
