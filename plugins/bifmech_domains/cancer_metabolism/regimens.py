"""The usual ways to give a drug, and how each compares with the plan."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bifmech import Lever, Outcome, Section, Step, Strategy, Study, Table

_STOP = 0.9  # of the attainable response: adaptive therapy pauses above it,
_RESUME = 0.5  # and resumes below this
_MOST_VISITS = 1000
_DAYS_ON = 2  # of intermittent therapy
_DAYS_OFF = 5
_LONGEST_BEAT = 4  # of the longest interval
_MOST_CYCLES = 5000
_CHECK_IN_A_DISH = 0.5  # days, for an exposure, which has no dosing interval
_RELAPSED = 0.1  # of the best response


def given(outcome: Outcome, lever: Lever) -> float:
    """The cumulative dose, or intensity times days."""
    if lever.interval:
        return sum(dose.amount for dose in outcome.doses if dose.lever == lever.name)
    return sum(step.levers[lever.name] * (step.end - step.start) for step in outcome.schedule)


def _whole_tablets(lever: Lever, dose: float) -> float:
    return float(np.floor(dose / lever.increment + 1e-9) * lever.increment) if lever.increment else dose


def _common_beat(intervals: list[float]) -> float:
    """The shortest time that is a whole number of every interval, or the longest interval if none is near."""
    for beat in max(intervals) * np.arange(1, _LONGEST_BEAT + 1):
        doses = beat / np.array(intervals)
        if np.allclose(doses, np.rint(doses)):
            return float(beat)
    return max(intervals)


def regimens(study: Study) -> Iterator[Strategy]:
    horizon, plan = study.settings.horizon, study.plan()
    levers = [study.lever(name) for group in study.free_levers for name in group]
    full = {lever.name: _whole_tablets(lever, lever.high) for lever in levers}
    yield Strategy("Untreated", [])
    if not levers:
        return
    yield Strategy("Continuous maximum dose", [Step(0, horizon, full)])
    if plan.schedule:
        thin = {
            lever.name: min(given(plan.outcome, lever) / float(lever.applications(0, horizon)), lever.high)
            for lever in levers
        }
        yield Strategy("Metronomic", [Step(0, horizon, thin)], "The plan's total, spread evenly to the horizon.")
    beat = _common_beat([lever.interval or _CHECK_IN_A_DISH for lever in levers])
    on, off = (beat * np.ceil(days / beat - 1e-9) for days in (_DAYS_ON, _DAYS_OFF))
    if horizon / (on + off) <= _MOST_CYCLES:
        cycles = [Step(start, min(start + on, horizon), full) for start in np.arange(0, horizon - 1e-9, on + off)]
        yield Strategy("Intermittent", cycles, f"The maximum dose for {on:g} days, then {off:g} days off.")

    def measured(x: float, y: float) -> float:
        return float(study.domain.welfare({lever.name: 0.0 for lever in study.levers}, x, y))

    untreated = measured(*plan.start)
    attainable = untreated - min(measured(*plan.target), measured(*study.simulate([Step(0, horizon, full)]).end))

    def adaptive(time: float, x: float, y: float, levels: Mapping[str, float]) -> Mapping[str, float]:
        return full if untreated - measured(x, y) < attainable * (_STOP if any(levels.values()) else _RESUME) else {}

    visit = beat * np.ceil(horizon / beat / _MOST_VISITS)  # whole intervals, so that doses keep their times
    note = (
        f"The maximum dose until {_STOP:.0%} of the attainable response is measured, and again below {_RESUME:.0%}; "
        f"measured every {24 * visit:g} hours."
    )
    yield Strategy("Adaptive", study.follow(adaptive, visit), note)


def _relapse(study: Study, done: Outcome) -> dict[str, Any]:
    """Counted from the end of the course, or from the last dose where the response is gone before the next is due."""
    steps = [step for step in done.schedule if any(step.levers.values())]
    day = done.wears_off(_RELAPSED) if steps and not done.switches else None
    if day is None:
        return {"relapse_day": None, "days_to_relapse": None, "counted_from": None, "days_from_last_dose": None}
    last_dose = done.doses[-1] if done.doses else None
    course_end = steps[-1].end
    if last_dose and not any(steps[-1].levers[name] for name in study.domain.exposures):
        course_end = last_dose.time + (study.lever(last_dose.lever).interval or 0.0)
    from_last_dose = day - last_dose.time if last_dose else None
    if from_last_dose is not None and day < course_end:
        days, origin = from_last_dose, "the last dose"
    else:
        days, origin = day - course_end, "the course ends"
    return {"relapse_day": day, "days_to_relapse": days, "counted_from": origin, "days_from_last_dose": from_last_dose}


def _measures(study: Study, done: Outcome) -> dict[str, Any]:
    domain = study.domain
    steps = [step for step in done.schedule if any(step.levers.values())]
    length = sum(step.end - step.start for step in steps)
    exposed = sum(step.end - step.start for step in steps if any(step.levers[name] for name in domain.exposures))
    dosing_days = len({int(dose.time + 1e-9) for dose in done.doses})
    during = sum(done.integral(done.welfare, step.start, step.end) for step in steps)
    untreated = {lever.name: 0.0 for lever in study.levers}
    return {
        "dose": {lever.name: given(done, lever) for lever in study.levers},
        "peak_concentration": {name: done.exposure[name].max() / drug.volume for name, drug in domain.drugs.items()},
        "doses": len(done.doses),
        "days_on_drug": max(dosing_days, exposed),
        "during": during / length if steps else None,
        "after": float(domain.welfare(untreated, *done.rest)),
        **_relapse(study, done),
    }


def _relapse_in_words(done: Outcome, found: dict[str, Any]) -> str:
    if found["days_to_relapse"] is None:
        return "no relapse" if done.switches else done.lasting_effect
    days = found["days_to_relapse"]
    return f"{abs(days):.3g} days {'after' if days >= 0 else 'before'} {found['counted_from']}"


def section(study: Study) -> Section:
    measure = study.domain.words().welfare
    rows, facts = [], {}
    for name, done in [(one.name, one.outcome) for one in study.compare() if one.outcome]:
        found = facts[name] = _measures(study, done)
        amounts = [*found["dose"].values(), *found["peak_concentration"].values()]
        course = [found[key] for key in ("doses", "days_on_drug", "during", "after")]
        rows.append([name, *amounts, *course, _relapse_in_words(done, found)])
    columns = [
        "Regimen",
        *(f"{lever.name}: total ({lever.unit or 'intensity-days'})" for lever in study.levers),
        *(f"{name}: peak (mg/L)" for name in study.domain.drugs),
        "Doses",
        "Days with treatment",
        f"{measure}, mean over the course",
        f"{measure}, long after",
        "Relapse",
    ]
    caption = (
        f"Dosing stops by day {study.settings.horizon:g}. A course ends when its next dose would be due. Relapse is "
        f"the time from which under {_RELAPSED:.0%} of the best response is left."
    )
    return Section("regimens", "Regimens compared", tables=[Table("regimens", caption, columns, rows)], facts=facts)
