"""The dosing calendar, and which of its doses must not be missed."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from bifmech import Dose, Step, Study, Table

_MOST_TRIED = 500  # doses; each takes a run through all of them
_TOO_SOON = 0.95  # of the plan's time to progression
_MINUTES_A_DAY = 1440
_ROUNDING = 1e-9  # days


def without(study: Study, dose: Dose) -> list[Step]:
    """The plan with one dose left out."""
    next_due = dose.time + (study.lever(dose.lever).interval or 0.0)
    steps = []
    for step in study.plan().schedule:
        gap_start, gap_end = (min(max(time, step.start), step.end) for time in (dose.time, next_due))
        parts = [
            Step(step.start, gap_start, step.levers),
            Step(gap_start, gap_end, {**step.levers, dose.lever: 0.0}),
            Step(gap_end, step.end, step.levers),
        ]
        steps += [part for part in parts if part.end > part.start + _ROUNDING]
    return steps


@dataclass(frozen=True)
class Missed:
    """For the plan's first doses, whether leaving out that one alone has this `consequence`."""

    vital: list[bool]
    consequence: str


@lru_cache(maxsize=1)
def missed_doses(study: Study) -> Missed | None:
    """None for a plan with no end to miss, such as a hold."""
    plan = study.plan()
    schedules = [without(study, dose) for dose in plan.outcome.doses[:_MOST_TRIED]]
    if plan.switches:
        return Missed((~study.lasts(schedules)).tolist(), "the tumour relapses")
    if plan.verdict == "delay":
        planned = min(plan.event_time or np.inf, study.settings.horizon)
        sooner = study.event_times(schedules) < _TOO_SOON * planned
        return Missed(sooner.tolist(), f"progression comes over {1 - _TOO_SOON:.0%} sooner")
    if plan.delay:
        return Missed((~study.averts(schedules)).tolist(), "the tumour progresses in the end")
    return None


def _row(study: Study, dose: Dose) -> dict[str, Any]:
    day, minute = divmod(round(dose.time * _MINUTES_A_DAY), _MINUTES_A_DAY)
    row = {"Day": day, "Time": f"{minute // 60:02d}:{minute % 60:02d}", "Drug": dose.lever, "Dose (mg)": dose.amount}
    if not any((lever.interval or 0.0) % 1 for lever in study.levers):
        del row["Time"]
    if any(len(lever.cycle) > 1 for lever in study.levers):
        lever = study.lever(dose.lever)
        cycle, since = divmod(dose.time + _ROUNDING, len(lever.cycle) * (lever.interval or 0.0))
        row["Cycle"] = f"cycle {cycle + 1:.0f}, day {int(since) + 1}" if len(lever.cycle) > 1 else None
    if any(lever.increment for lever in study.levers):
        tablet = study.lever(dose.lever).increment
        row["Tablets"] = round(dose.amount / tablet) if tablet else None
    return row


def calendar(study: Study) -> tuple[list[str], list[Table], dict[str, Any]]:
    """A section's text, tables and facts; all empty where the plan has no doses."""
    plan = study.plan()
    doses = plan.outcome.doses
    facts: dict[str, Any] = {"doses": [{"time": dose.time, "drug": dose.lever, "mg": dose.amount} for dose in doses]}
    if not doses:
        return [], [], facts
    rows, text = [_row(study, dose) for dose in doses], []
    if missed := missed_doses(study):
        marks = ["must not be missed" if is_vital else "" for is_vital in missed.vital]
        all_marks = marks + ["not tried"] * (len(rows) - len(marks))
        if any(all_marks):
            rows = [row | {"If missed": mark} for row, mark in zip(rows, all_marks, strict=True)]
        for dose, is_vital in zip(facts["doses"], missed.vital, strict=False):
            dose["vital"] = is_vital
        tried = (
            f"Each of the {len(doses)} doses" if len(marks) == len(doses) else f"Each of the first {len(marks)} doses"
        )
        count = sum(missed.vital)
        text.append(
            f"{tried} was left out in turn, with all the others given as planned. "
            + (f"For {count}, which the calendar marks, {missed.consequence}." if count else "None is vital by itself.")
        )
    caption = "The dosing calendar; the plan begins at day 0."
    if plan.rule:
        caption += " It is what the rule comes to when readings are exact."
    return (
        text,
        [Table("dosing-calendar", caption, list(rows[0]), [list(row.values()) for row in rows], in_full=True)],
        facts,
    )
