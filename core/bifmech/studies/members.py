"""Many variants of a domain as one model whose parameters are arrays, so that a schedule runs on all at once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel

from bifmech.domain.declaration import Domain
from bifmech.domain.scenario import Scenario
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run, run
from bifmech.simulation.timetable import Timetable
from bifmech.studies.sweep import failure
from bifmech.studies.variation import Variants
from bifmech.theory.arrays import Array


def _stacked(items: Sequence[Any]) -> Any:
    """The first item, with an array wherever the items' numbers differ."""
    first = items[0]
    if isinstance(first, BaseModel):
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


class Members:
    """`groups` pairs members' places with their model; `failures` says why the other members have none."""

    def __init__(self, scenario: Scenario, variants: Variants) -> None:
        self.scenario, self.count = scenario, len(variants)
        self.failures: dict[int, str] = {}
        domains = {}
        for place, values in enumerate(variants.each()):
            try:
                domains[place] = type(scenario.domain).read(scenario.raw_with(values)["parameters"])
            except Exception as error:  # one member must not stop the rest
                self.failures[place] = failure(error)
        self.groups: list[tuple[Array, Model]] = []
        self._group(list(domains), list(domains.values()))

    def _model(self, domain: Domain, size: int = 1) -> Model:
        return Model(domain, self.scenario.document.start, self.scenario.plan.target, size)

    def _group(self, places: list[int], domains: list[Domain]) -> None:
        """Halve the group until it works, which isolates members that fail and domains that take no arrays."""
        if len(places) > 1:
            with suppress(Exception):
                model = self._model(_stacked(domains), len(domains))
                if all(not isinstance(lever.interval, np.ndarray) for lever in model.levers) and self._agrees(
                    model, domains[-1]
                ):
                    self.groups.append((np.array(places), model))
                    return
            for half in (slice(len(places) // 2), slice(len(places) // 2, None)):
                self._group(places[half], domains[half])
        elif places:
            try:
                self.groups.append((np.array(places), self._model(domains[0])))
            except Exception as error:
                self.failures[places[0]] = failure(error)

    def _agrees(self, model: Model, last: Domain) -> bool:
        """Whether the last member behaves in the group as it does alone; a sum over a parameter would mix members."""

        def behaviour(of: Model) -> Array:
            pushed = of.field({lever.name: lever.high for lever in of.levers}, np.zeros(of.size))
            return np.concatenate([pushed[:, -1], of.landscape.field[:, -1], of.values[:, -1]])

        return bool(np.allclose(behaviour(model), behaviour(self._model(last)), rtol=1e-9, atol=0))

    def timetable(self, model: Model, table: Timetable) -> Timetable:
        """The schedules for a group: one for all its members or one each, within each member's own bounds."""
        by_name = {lever.name: push for lever, push in zip(self.scenario.levers, table.push, strict=True)}
        pushes = [
            np.clip(by_name.get(lever.name, 0 * table.push[0]), lever.low - lever.baseline, lever.high - lever.baseline)
            for lever in model.levers
        ]
        push = np.array(np.broadcast_arrays(*pushes, table.knots[1:])[:-1])
        return Timetable(np.broadcast_to(table.knots, (len(table.knots), push.shape[2])), push)

    def run(self, model: Model, table: Timetable) -> Run:
        """Every schedule on every member of a group, schedule by schedule."""
        if model.size > 1 and table.size > 1:
            table = table.take(np.arange(table.size).repeat(model.size))
            model = self._model(_tiled(model.domain, table.size // model.size), table.size)
        return run(model, self.timetable(model, table))
