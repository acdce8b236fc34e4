"""Adaptive therapy on a tumour's ATP, and how each regimen compares with the plan."""

from collections.abc import Iterator
from typing import Any

from bifmech import Outcome, Section, Step, Strategy, Study, Table
from bifmech_domains.treatments.regimens import (
    AdaptiveArm,
    adaptive_regimens,
    as_published,
    fixed_regimens,
    full_doses,
    in_whole_beats,
)

_STOP = 0.9  # of the attainable response: adaptive therapy pauses above it,
_RESUME = 0.5  # and resumes below this
_MOST_VISITS = 1000
_RELAPSED = 0.1  # of the best response


def _on_atp(study: Study) -> AdaptiveArm | None:
    """With no size to follow there is no published rule, so thresholds are set by the response that can be had."""
    horizon, plan = study.settings.horizon, study.plan()
    on_full_dose = study.simulate([Step(0, horizon, full_doses(study))]).end
    first, *others = (
        float(study.domain.off_drug(*state)["ATP"]) for state in (plan.start, plan.target or plan.start, on_full_dose)
    )
    attainable = 1 - min(others) / first if first else 0.0
    if attainable <= 0:
        return None
    source = f"It pauses at {_STOP:.0%} of the attainable response, and resumes at {_RESUME:.0%}. "
    visit = in_whole_beats(study, horizon / _MOST_VISITS)
    return AdaptiveArm(
        "Adaptive", "ATP", 1 - _STOP * attainable, 1 - _RESUME * attainable, visit, (1 - attainable, 1.0), source
    )


def regimens(study: Study) -> Iterator[Strategy]:
    yield from fixed_regimens(study)
    if study.free_levers and (usual := as_published(study) if study.domain.size else _on_atp(study)):
        yield from adaptive_regimens(study, usual)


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
    return {
        "dose": done.efforts(),
        "peak_concentration": {name: done.peak_exposure[name] / drug.volume for name, drug in domain.drugs.items()},
        "doses": len(done.doses),
        "days_on_drug": max(dosing_days, exposed),
        "during": during / length if steps else None,
        "after": float(domain.off_drug(*done.rest[:2])["ATP"]),
        **_relapse(study, done),
    }


def _relapse_in_words(done: Outcome, found: dict[str, Any]) -> str:
    if found["days_to_relapse"] is None:
        return "no relapse" if done.switches else done.lasting_effect
    days = found["days_to_relapse"]
    return f"{Table.shown(abs(days))} days {'after' if days >= 0 else 'before'} {found['counted_from']}"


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
