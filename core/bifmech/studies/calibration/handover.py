"""What a calibration hands to the planner: a scenario at the best fit, and the sets that fit with their states."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bifmech.domain.recording import shape_of
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.simulation.model import Model
from bifmech.studies.calibration.request import Request
from bifmech.studies.calibration.results import Calibration, planned_series
from bifmech.studies.calibration.simulator import Simulator
from bifmech.studies.calibration.unknowns import Kind, inside
from bifmech.studies.variation import Variants


@dataclass(frozen=True)
class Handover:
    """What a plan needs of a calibration.

    Attributes:
        shown: The series whose best fit the plan is shown on.
        start: The coordinates at which that begins; None for the scenario's own.
        variants: The sets that fit, of every series that is planned for in turn.
        values: The same by estimate, for those that bear on a plan, in these `units`.
        series: How many are planned for.
        row: Of the data, at which the plan begins: "first" or "last".
    """

    shown: str
    start: list[float] | None
    variants: Variants
    values: dict[str, Array]
    units: dict[str, str]
    series: int
    row: str


def for_planning(request: Request) -> Request:
    """The request without the fits that a plan has no use for. It refuses what `hand_over` could not do."""
    usual = request.usual
    model = Model(usual.domain, usual.document.start, None, usual.plan.horizon)
    if request.settings.plan_from == "last" and model.system.drifts:
        fault = 'cannot be the last row, as conditions change with the time since the first; use "first"'
        raise InputError(fault, "calibrate.plan_from")
    name = planned_series(request.settings, request.series)
    needed = [group for group in request.groups if name in (None, *(one.name for one in group.series))]
    return replace(request, groups=needed)


def _most_typical(calibration: Calibration, names: list[str]) -> str:
    """The series whose estimates rank nearest the middle of all."""
    estimates = np.array([list(calibration.values(name).values()) for name in names])
    ranks = estimates.argsort(axis=0).argsort(axis=0)
    return names[int(np.abs(ranks - ranks.mean(axis=0)).sum(axis=1).argmin())]


def _states(scenario: Scenario, calibration: Calibration, name: str, values: Mapping[str, Array]) -> Array:
    """Where the plan begins (d, sets), for these values of a series' unknowns."""
    settings, unknowns = calibration.settings, calibration.unknowns
    series = [one for group in calibration.groups for one in group.series if one.name == name]
    simulator = Simulator(inside(scenario, unknowns), settings, unknowns, series)
    return simulator.states(values, at_the_end=settings.plan_from == "last")


def hand_over(scenario: Scenario, calibration: Calibration) -> Handover:
    """For the `planned_series`, or else for all together, each with as many sets."""
    names = calibration.series if calibration.planned_series is None else [calibration.planned_series]
    shown = _most_typical(calibration, names)
    sets = {name: {key: np.array(column) for key, column in calibration.part(name).sets.items()} for name in names}
    usual = calibration.parameter_sets(shown)
    each = -(-len(usual) // len(names))

    def in_turn(by_series: list[Array]) -> Array:
        """Arrays (sets, ...) as one, so that any first few sets are of many series."""
        return np.concatenate(np.stack([rows[:each] for rows in by_series], axis=1))

    start = None
    variants = replace(usual, values=in_turn([calibration.parameter_sets(name).values for name in names]))
    if calibration.settings.plan_from == "last" or calibration.start(shown):
        best = {key: np.array([one.value]) for key, one in calibration.part(shown).estimates.items()}
        layout = shape_of(scenario.domain).layout
        start = layout.coordinates(_states(scenario, calibration, shown, best))[:, 0].tolist()
        starts = [_states(scenario, calibration, name, sets[name]).T for name in names]
        variants = replace(variants, starts=in_turn(starts).T)
    bearing = [one for one in calibration.unknowns if one.kind in (Kind.PARAMETER, Kind.START)]
    return Handover(
        shown=shown,
        start=start,
        variants=variants,
        values={one.name: in_turn([sets[name][one.name] for name in names]) for one in bearing},
        units={one.name: one.unit for one in bearing},
        series=len(names),
        row=calibration.settings.plan_from,
    )
