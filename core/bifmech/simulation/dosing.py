"""Between single doses and the steps that give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from bifmech.domain.lever import Lever
from bifmech.errors import InputError
from bifmech.simulation.schedule import MAX_STEPS, Schedule, Step, check_schedule, dose_times, refuse_rest_days

_DIGITS = 12  # times that agree to these are one time
_FINEST_FRACTION = 86_400  # a second of a day
_NOISE = 1e-13  # the share of a time that converting and adding may have changed


@dataclass(frozen=True)
class Dose:
    """One dose of a lever, as `Outcome.doses` lists them.

    Attributes:
        time: When it is given, in the domain's time unit.
        lever: The lever's name.
        amount: In the lever's unit.
        number: Counts that lever's doses from 1.

    >>> import bifmech
    >>> outcome = bifmech.load("cancer-lactate-inhibitor").simulate([Step(0, 1, {"inhibitor": 7.5})])
    >>> outcome.doses[-1]
    Dose(time=0.5, lever='inhibitor', amount=7.5, number=2)
    """

    time: float
    lever: str
    amount: float
    number: int


def doses(schedule: Schedule, levers: Sequence[Lever]) -> list[Dose]:
    """Every dose that a checked schedule gives, in order of time."""
    found = []
    for lever in levers:
        by_step = zip(schedule, dose_times(schedule, lever), strict=True)
        given = [(_tidy(time), step.levers[lever.name]) for step, times in by_step for time in times]
        found += [Dose(time, lever.name, amount, number) for number, (time, amount) in enumerate(given, 1)]
    return sorted(found, key=lambda dose: dose.time)


def steps_for_doses(rows: Schedule, places: Sequence[str], levers: Sequence[Lever], horizon: float) -> list[Step]:
    """Checked steps that give what these rows do. A row of no length is one dose; `places` name the rows."""
    refuse_rest_days(rows, levers, places)
    by_time: dict[float, dict[str, float]] = {}
    place_of: dict[float, str] = {}
    moments: dict[str, float] = {}
    for row, place in zip(rows, places, strict=True):
        if not 0 <= _tidy(row.start) < horizon:
            raise InputError(f"gives a dose at {row.start:g}, outside the horizon of {horizon:g}; raise it", place)
        (checked,) = check_schedule(
            [row if row.end != row.start else Step(0, horizon, row.levers)], levers, horizon, [place]
        )
        for lever in (one for one in levers if row.levers.get(one.name)):
            for time in [row.start] if row.end == row.start else dose_times([checked], lever)[0]:
                moment = moments.setdefault(f"{time:.{_DIGITS}g}", _tidy(time))
                if lever.name in by_time.setdefault(moment, {}):
                    raise InputError(f"gives {lever.name} at {moment:g}, as {place_of[moment]} does; keep one", place)
                by_time[moment][lever.name], place_of[moment] = row.levers[lever.name], place
        if len(by_time) > MAX_STEPS:
            raise InputError(f"gives more doses than the limit of {MAX_STEPS:,}", place)
    return check_schedule(_as_steps(by_time, levers, horizon), levers, horizon)


def _tidy(time: float) -> float:
    """The simple fraction that a time stands for, such as the third of a day that was written as 8 hours."""
    if not math.isfinite(time):
        return time
    simple = float(Fraction(time).limit_denominator(_FINEST_FRACTION))
    return simple if math.isclose(simple, time, rel_tol=_NOISE) else time


def _as_steps(by_time: dict[float, dict[str, float]], levers: Sequence[Lever], horizon: float) -> list[Step]:
    """One step for each time, joined where they repeat at their drugs' own interval."""
    interval = {lever.name: lever.interval or 0.0 for lever in levers}
    times = sorted(by_time)
    steps: list[Step] = []
    joins_last = False
    for time, following in zip(times, [*times[1:], math.inf], strict=False):
        amounts = by_time[time]
        on_time = all(math.isclose(following - time, interval[name], rel_tol=1e-8) for name in amounts)
        joins_next = on_time and by_time[following] == amounts
        # Steps that touch could be read as one course, so any other ends halfway to the next.
        end = min(time + min(interval[name] for name in amounts), (time + following) / 2)
        start = steps.pop().start if joins_last else time
        steps.append(Step(start, min(_tidy(end), horizon), amounts))
        joins_last = joins_next
    return steps
