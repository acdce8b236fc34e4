"""When a switch can no longer be undone by stopping."""

import numpy as np

from bifmech.planning.rounding import TIME_DIGITS, rounded_up
from bifmech.simulation.dosing import Dose
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.runs import run

_CUTS = 31  # times tried at once; each round leaves a 32nd of the bracket
_ROUNDS = 6
_AT_A_DOSE = 1e-3  # of an interval


def point_of_no_return(outcome: Outcome) -> tuple[float, Dose | None]:
    """A time at which, or after which, the course can end and still switch, and the last dose that it then gives."""
    stop = _earliest_stop(outcome)
    needed = [dose for dose in outcome.doses if dose.time <= stop]
    last_dose = needed[-1] if needed else None
    interval = min((lever.interval for lever in outcome.problem.levers if lever.interval), default=0.0)
    if last_dose and stop - last_dose.time < _AT_A_DOSE * interval:
        # A course that ends at a dose's own time leaves that dose out, so it must run on to the next dosing time.
        stop = float(f"{last_dose.time + interval:.12g}")
    else:
        stop = rounded_up(stop, TIME_DIGITS)
    if step := outcome.problem.settings.min_step:
        stop = float(f"{step * np.ceil(stop / step - 1e-9):.12g}")
    return min(stop, outcome.schedule[-1].end), last_dose


def _earliest_stop(outcome: Outcome) -> float:
    """The time from which the schedule can be dropped at any moment, and the switch still lasts."""
    problem = outcome.problem
    table = problem.timetable(outcome.schedule)
    early, late = 0.0, outcome.schedule[-1].end
    for _ in range(_ROUNDS):
        times = np.linspace(early, late, _CUTS + 2)
        relapses = np.flatnonzero(~run(problem.model, table.stopped_at(times[1:-1])).lasts())
        last = relapses[-1] + 1 if len(relapses) else 0
        early, late = times[last], times[last + 1]
    return float(late)
