"""The usual ways to give a drug, and how each compares with the plan."""

from collections.abc import Iterator

import numpy as np

from bifmech import Levels, Lever, Outcome, Section, Step, Strategy, Study, Table

_STOP, _RESUME = 0.9, 0.5  # of the attainable response, for adaptive therapy
_RELAPSED = 0.1  # of the best response


def given(outcome: Outcome, lever: Lever) -> float:
    """The cumulative dose, or intensity times days."""
    return sum(step.levers[lever.name] * lever.applications(step.start, step.end) for step in outcome.schedule)


def _whole_tablets(lever: Lever, dose: float) -> float:
    return float(np.floor(dose / lever.increment + 1e-9) * lever.increment) if lever.increment else dose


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
            lever.name: min(given(plan.outcome, lever) / lever.applications(0, horizon), lever.high) for lever in levers
        }
        yield Strategy("Metronomic", [Step(0, horizon, thin)], "The plan's total, spread evenly to the horizon.")
    beat = max(max(lever.interval or 0.5 for lever in levers), horizon / 1000)
    on, off = (beat * np.ceil(days / beat) for days in (2, 5))
    cycles = [Step(start, min(start + on, horizon), full) for start in np.arange(0, horizon, on + off)]
    yield Strategy("Intermittent", cycles, f"The maximum dose for {on:g} days, then {off:g} days off.")

    def measured(x: float, y: float) -> float:
        return float(study.domain.welfare({lever.name: 0.0 for lever in study.levers}, x, y))

    untreated = measured(*plan.start)
    attainable = untreated - min(measured(*plan.target), measured(*study.simulate([Step(0, horizon, full)]).end))

    def adaptive(time: float, x: float, y: float, levels: Levels) -> Levels:
        return full if untreated - measured(x, y) < attainable * (_STOP if any(levels.values()) else _RESUME) else {}

    note = f"The maximum dose until {_STOP:.0%} of the attainable response is measured, and again below {_RESUME:.0%}."
    yield Strategy("Adaptive", study.follow(adaptive, beat), note)


def section(study: Study) -> Section:
    domain, horizon, words = study.domain, study.settings.horizon, study.domain.words()
    # A course that runs to the horizon relapses after it, so each is followed for longer.
    until = horizon + min(horizon, 60.0)
    longer = study.changed(horizon=f"{until} day")
    idle, rows, facts = longer.simulate(), [], {}
    for name, schedule in [(one.name, one.outcome.schedule) for one in study.compare() if one.outcome]:
        done = longer.simulate(schedule)
        steps = [step for step in schedule if any(step.levers.values())]
        days, last = sum(step.end - step.start for step in steps), max((step.end for step in steps), default=0.0)
        response = np.interp(done.time, idle.time, idle.welfare) - done.welfare
        gone = done.time[(done.time >= last) & (response < _RELAPSED * response.max())]
        durable = done.lasts and not idle.lasts
        totals = {lever.name: given(done, lever) for lever in study.levers}
        peaks = {key: done.exposure[key].max() / drug.volume for key, drug in domain.drugs.items()}
        during = sum(done.integral(done.welfare, step.start, step.end) for step in steps) / days if days else None
        relapse = gone[0] - last if steps and len(gone) and not durable else None
        facts[name] = {
            "dose": totals,
            "peak_concentration": peaks,
            "days_on_drug": days,
            "during": during,
            "after": done.welfare[-1],
            "days_to_relapse": relapse,
        }
        lasting = "no relapse" if durable else f"over {until - last:g}" if steps else None
        rows.append(
            [
                name,
                *totals.values(),
                *peaks.values(),
                days,
                during,
                done.welfare[-1],
                lasting if relapse is None else f"{relapse:.1f}",
            ]
        )
    columns = [
        "Regimen",
        *(f"{lever.name}: total ({lever.unit or 'intensity-days'})" for lever in study.levers),
        *(f"{name}: peak (mg/L)" for name in domain.drugs),
        "Days on drug",
        f"{words.welfare} on drug",
        f"{words.welfare} on day {until:g}",
        "Days to relapse",
    ]
    caption = (
        f"Dosing stops by day {horizon:g}. Relapse is counted from the end of dosing until under "
        f"{_RELAPSED:.0%} of the best response is left."
    )
    return Section("regimens", "Regimens compared", tables=[Table("regimens", caption, columns, rows)], facts=facts)
