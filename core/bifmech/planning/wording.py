"""Times, amounts and schedules in words, the same in the terminal and on the page."""

import math
from collections.abc import Sequence
from typing import Protocol

from bifmech.domain.lever import Lever
from bifmech.domain.units import factor
from bifmech.planning.audit import checks_every_corner, margin_corners
from bifmech.planning.rounding import EXACT
from bifmech.simulation.calendar import show_dates
from bifmech.simulation.enacting import Rules
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import Schedule, Step, dose_times

_SMALLER_UNITS = {"year": ("month", "week", "day"), "day": ("hour", "minute")}


class Estimate(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def interval(self) -> tuple[float, float] | None: ...


def listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def show_amount(amount: float, unit: str = "", *, signed: bool = False, digits: int = 4) -> str:
    """A few digits, with thousands marks rather than an exponent."""
    rounded = float(f"{amount:.{digits}g}") + 0.0
    return f"{rounded:{'+' if signed else ''},.15g} {unit.replace('1/', 'per ')}".strip()


def show_mean(mean: Estimate, *, signed: bool = False) -> str:
    """With its interval, where it has one."""
    value = show_amount(mean.value, signed=signed)
    if mean.interval is None:
        return value
    low, high = (show_amount(end, signed=signed) for end in mean.interval)
    return f"{value} ({low} to {high})"


def show_time(problem: Problem, time: float, digits: int = 4) -> str:
    return show_amount(time, f"{problem.model.domain.time_unit}{'' if time == 1 else 's'}", digits=digits)


def show_rate(problem: Problem) -> str:
    return f"{100 * problem.settings.discount_rate:.4g}% a {problem.model.domain.time_unit}"


def used_levers(levers: Sequence[Lever], schedule: Schedule) -> list[Lever]:
    return [lever for lever in levers if any(step.levers[lever.name] != lever.baseline for step in schedule)]


def tidy_unit(times: Sequence[float], time_unit: str) -> tuple[str, float]:
    """A unit in which all these times are short numbers, and how many of it make one `time_unit`."""
    for unit in (time_unit, *_SMALLER_UNITS.get(time_unit, ())):
        scale = factor(time_unit, unit) or 1.0
        if all(math.isclose(scale * time, float(f"{scale * time:.6g}"), rel_tol=1e-10) for time in times):
            return unit, scale
    return time_unit, 1.0


def show_moment(time: float, time_unit: str) -> str:
    """A time to act at, unrounded, and in a smaller unit if it is a short number only there."""
    unit, scale = tidy_unit([time], time_unit)
    return f"{unit} {show_amount(scale * time, digits=EXACT - 2)}"


def _show_level(step: Step, lever: Lever, times: Sequence[float], scale: float, time_unit: str) -> str:
    """`times` are those of the step's doses, and `scale` turns them into the unit shown."""
    level = step.levers[lever.name]
    if not level or lever.interval is None:
        return lever.show(level, EXACT) if level or lever.baseline else "0"
    if not times:
        return "no dose due"
    first = "" if math.isclose(times[0], step.start) else f"{scale * times[0]:.{EXACT - 2}g}"
    if len(times) == 1:
        return f"{lever.show(level, EXACT)} once{first and f' at {first}'}"
    dosing = f"{lever.show(level, EXACT)} {show_dosing(lever, time_unit)}"
    if len(lever.cycle) > 1:
        return f"{dosing}, {len(times)} doses{first and f', the first at {first}'}"
    return f"{dosing}{first and f' from {first}'}, {len(times)} doses"


def show_steps(schedule: Schedule, shown: Sequence[Lever], time_unit: str) -> tuple[str, list[list[str]]]:
    """The unit of the times, and for each step its span and the levels of the levers `shown`. Nothing is rounded."""
    unit, scale = tidy_unit([time for step in schedule for time in (step.start, step.end)], time_unit)
    rows = [[f"{scale * step.start:.{EXACT}g} to {scale * step.end:.{EXACT}g}"] for step in schedule]
    for lever in shown:
        for row, step, times in zip(rows, schedule, dose_times(schedule, lever), strict=True):
            row.append(_show_level(step, lever, times, scale, time_unit))
    return unit, rows


def show_schedule(schedule: Schedule, levers: Sequence[Lever], time_unit: str, start_year: int | None = None) -> str:
    """A whole schedule in one line."""
    used = used_levers(levers, schedule)
    unit, steps = show_steps(schedule, used, time_unit)
    titles = [f"{lever.title} " if len(levers) > 1 else "" for lever in used]
    lines = []
    for step, (span, *levels) in zip(schedule, steps, strict=True):
        dates = f" ({show_dates(start_year, step.start, step.end, time_unit)})" if start_year else ""
        settings = [title + level for title, level in zip(titles, levels, strict=True)]
        lines.append(f"{unit} {span}{dates}: {', '.join(settings)}")
    return "; ".join(lines)


def ending(problem: Problem, outcome: Outcome) -> str:
    """Such as "the last dose, at day 5"."""
    last = outcome.schedule[-1]
    used = [lever for lever in problem.levers if last.levers[lever.name] != lever.baseline]
    if all(lever.interval for lever in used):
        return f"the last dose, at {show_moment(outcome.doses[-1].time, problem.units['time'])}"
    if problem.start_year:
        last_day = show_dates(problem.start_year, 0, last.end, problem.units["time"]).rpartition(" to ")[2]
        return f"the end of {last_day}" if last_day.isdigit() else last_day
    return f"the schedule ends at {show_moment(last.end, problem.units['time'])}"


def errors_allowed(problem: Problem, outcome: Outcome, margin: float) -> str:
    """The errors that go with a margin, as a phrase that can follow "with"; empty if there are none."""
    error = float(problem.settings.reading_error(margin)) if outcome.rule else 0.0
    up_to = "up to " if outcome.rule else ""
    lever = problem.model.domain.words().lever
    errors = [f"each {lever} {up_to}{100 * margin:.4g}% weaker or stronger"] if margin else []
    if outcome.rule and error:
        is_relative = any(gauge.relative for gauge in Rules.of(outcome.rule, problem.levers).gauges)
        errors.append(f"{'later ' * is_relative}readings up to {100 * error:.4g}% too high or too low")
    return " and ".join(errors)


def allowances(problem: Problem, outcome: Outcome, margin: float) -> str:
    """The same, with how they were tried where that falls short of every combination."""
    errors = errors_allowed(problem, outcome, margin)
    if errors and outcome.rule:
        return f"{errors} (in {margin_corners(outcome).shape[1]} combinations tried, each the same at every review)"
    if errors and not checks_every_corner(outcome):
        return f"{errors} (tried for all together, and for each against the rest)"
    return errors


def show_setting(lever: Lever, level: float, time_unit: str) -> str:
    """Such as "drug at 10 mg every 12 hours"."""
    dosing = f" {show_dosing(lever, time_unit)}" if lever.interval else ""
    return f"{lever.title} at {lever.show(level, EXACT)}{dosing}"


def show_dosing(lever: Lever, time_unit: str) -> str:
    """How often a dosed lever is given, such as "every 12 hours, on days 1 to 5 of every 7"."""
    interval = lever.interval or 0.0
    hours = time_unit == "day" and interval < 2
    every = f"every {24 * interval:.6g} hours" if hours else f"every {interval:.6g} {time_unit}s"
    if len(lever.cycle) == 1:
        return every
    length = interval * len(lever.cycle)
    days = sorted({math.floor(slot * interval + 1e-9) + 1 for slot, is_on in enumerate(lever.cycle) if is_on})
    in_a_row = len(days) > 2 and days[-1] - days[0] == len(days) - 1
    which = f"{days[0]} to {days[-1]}" if in_a_row else listed(list(map(str, days)))
    on_days = f"on cycle {time_unit}{'s' * (len(days) > 1)} {which} of {length:.6g}"
    return on_days if interval >= 1 else f"{every} {on_days}"
