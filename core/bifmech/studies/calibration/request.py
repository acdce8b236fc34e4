"""A [calibrate] table, checked against its scenario and its data, and then carried out."""

from dataclasses import dataclass
from typing import Self

from pydantic import TypeAdapter

from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError, located, suggest
from bifmech.simulation.gauges import Gauge
from bifmech.simulation.model import Model
from bifmech.studies.calibration.fitting import fit_group, shortage
from bifmech.studies.calibration.measurements import Group, read_groups
from bifmech.studies.calibration.results import Calibration, GroupFit, planned_series
from bifmech.studies.calibration.settings import CalibrateSettings
from bifmech.studies.calibration.unknowns import Unknown, estimated_unknowns, inside, scale_unknowns
from bifmech.studies.runner import Runner


@dataclass(frozen=True)
class Request:
    """Whatever is wrong with the input shows in `of`, before the long work begins."""

    scenario: Scenario
    usual: Scenario  # with values inside the bounds
    settings: CalibrateSettings
    unknowns: list[Unknown]
    groups: list[Group]

    @classmethod
    def of(cls, scenario: Scenario, settings: CalibrateSettings) -> Self:
        unknowns = estimated_unknowns(scenario, settings)
        usual = inside(scenario, unknowns)
        levers = {lever.name: lever for lever in usual.levers}
        for name in settings.levers:
            if name not in levers:
                fault = f"is not a {usual.domain.words().lever}; {suggest(name, levers)}"
                raise InputError(fault, f"calibrate.levers.{name}")
        model = Model(scenario.domain, scenario.document.start, None, scenario.plan.horizon)
        are_shares = []
        for name in settings.observe:
            with located(f"calibrate.observe.{name}"):
                are_shares.append(Gauge.named(name, model).is_share)
        path = scenario.beside(settings.data)
        groups = read_groups(usual, settings, are_shares)
        unknowns += scale_unknowns(settings, levers, groups)
        for group in groups:
            if lack := shortage(settings, unknowns, group.series):
                raise InputError(lack, f"series {group.name}" if len(groups) > 1 else "", str(path))
        request = cls(scenario, usual, settings, unknowns, groups)
        planned_series(settings, request.series)  # checks `plan_for`
        return request

    @property
    def series(self) -> list[str]:
        return [series.name for group in self.groups for series in group.series]

    def calibrate(self, runner: Runner) -> Calibration:
        settings = self.settings.model_copy(update={"plan_for": None})
        chunks = [(settings, self.unknowns, group) for group in self.groups]
        with located(file=self.scenario.path or ""):
            found = runner.map("Calibrating", fit_group, self.scenario, chunks)
        return Calibration(
            self.settings, self.unknowns, self.groups, TypeAdapter(list[GroupFit]).validate_python(found)
        )
