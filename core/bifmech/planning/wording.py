"""Times, amounts and appraisals in words, the same in the terminal and on the page."""

import math
from collections.abc import Sequence
from typing import Protocol

from bifmech.domain.lever import Lever
from bifmech.domain.units import factor
from bifmech.planning.audit import checks_every_corner, margin_corners
from bifmech.planning.rounding import EXACT
from bifmech.simulation.appraisal import Appraisal
from bifmech.simulation.calendar import show_dates
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule
from bifmech.simulation.schedule import Schedule, Step, dose_times

_SMALLER_UNITS = {"year": ("month", "week", "day"), "day": ("hour", "minute")}
_AT_ONCE = 1e-3  # of a pace: an earlier payback is no wait worth naming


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
    return f"{time:.{digits}g} {problem.model.domain.time_unit}{'' if time == 1 else 's'}"


def show_rate(problem: Problem) -> str:
    return f"{100 * problem.settings.discount_rate:.4g}% a {problem.model.domain.time_unit}"


def used_levers(levers: Sequence[Lever], schedule: Schedule) -> list[Lever]:
    return [lever for lever in levers if any(step.levers[lever.name] != lever.baseline for step in schedule)]


def _tidy_unit(times: Sequence[float], time_unit: str) -> tuple[str, float]:
    """A unit in which all these times are short numbers, and how many of it make one `time_unit`."""
    for unit in (time_unit, *_SMALLER_UNITS.get(time_unit, ())):
        scale = factor(time_unit, unit) or 1.0
        if all(math.isclose(scale * time, float(f"{scale * time:.6g}"), rel_tol=1e-10) for time in times):
            return unit, scale
    return time_unit, 1.0


def show_moment(time: float, time_unit: str) -> str:
    """A time to act at, unrounded, and in a smaller unit if it is a short number only there."""
    unit, scale = _tidy_unit([time], time_unit)
    return f"{unit} {scale * time:.{EXACT - 2}g}"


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
    since = f" from {first}" if first and len(lever.cycle) == 1 else ""
    return f"{lever.show(level, EXACT)} {show_dosing(lever, time_unit)}{since}, {len(times)} doses"


def show_steps(schedule: Schedule, shown: Sequence[Lever], time_unit: str) -> tuple[str, list[list[str]]]:
    """The unit of the times, and for each step its span and the levels of the levers `shown`. Nothing is rounded."""
    unit, scale = _tidy_unit([time for step in schedule for time in (step.start, step.end)], time_unit)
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
    return f"the schedule ends at {show_moment(last.end, problem.units['time'])}"


def allowances(problem: Problem, outcome: Outcome, margin: float) -> str:
    """The errors that go with a margin, as a phrase that can follow "with"; empty if there are none."""
    error = float(problem.settings.reading_error(margin)) if outcome.rule else 0.0
    up_to = "up to " if outcome.rule else ""
    errors = [f"each {problem.model.domain.words().lever} {up_to}{margin:.1%} weaker or stronger"] if margin else []
    if error:
        errors.append(f"all readings up to {100 * error:.4g}% too high or too low")
    tried = "" if checks_every_corner(outcome) else " (tried for all together, and for each against the rest)"
    if outcome.rule:
        tried = f" (in {margin_corners(outcome).shape[1]} combinations tried)"
    return " and ".join(errors) + tried if errors else ""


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
    on_days = f"on {time_unit}{'s' * (len(days) > 1)} {which} of each cycle of {length:.6g}"
    return on_days if interval >= 1 else f"{every} {on_days}"


def _every(time: float, time_unit: str) -> str:
    unit, scale = _tidy_unit([time], time_unit)
    count = f"{scale * time:.{EXACT - 2}g}"
    return f"every {unit}" if count == "1" else f"every {count} {unit}s"


def _show_clause(clause: Clause, levers: Sequence[Lever], time_unit: str) -> str:
    def level(lever: Lever) -> str:
        dosing = f" {show_dosing(lever, time_unit)}" if lever.interval else ""
        return f"{lever.title} at {lever.show(clause.levers[lever.name], EXACT)}{dosing}"

    levels = listed([level(lever) for lever in levers if lever.name in clause.levers])
    opening = f"Once {clause.when}, keep {levels}" if clause.when else f"Keep {levels}"
    if clause.is_while:
        return f"{opening} whenever {clause.resume}."
    if clause.resume:
        return f"{opening} until {clause.until}, and start again whenever {clause.resume}."
    return f"{opening} until {clause.until}, and then stop for good." if clause.until else f"{opening}."


def rule_sentences(rule: Rule, problem: Problem) -> list[str]:
    """A rule as a law or a protocol would state it, with nothing rounded."""
    unit = problem.model.domain.time_unit
    sentences = [f"Measure at the start and {_every(rule.review, unit)} after, and change nothing in between."]
    sentences += [_show_clause(clause, problem.levers, unit) for clause in rule.clauses]
    names = [name for clause in rule.clauses for name in clause.levers]
    if len(set(names)) < len(names):
        sentences.append("Where two of these set one lever, the later counts.")
    sooner = f", or at the first review after {problem.model.domain.words().event}" if problem.event else ""
    return [*sentences, f"The rule lapses at {show_moment(problem.settings.horizon, unit)}{sooner}."]


def appraisal_sentences(problem: Problem, appraisal: Appraisal | None) -> list[str]:
    """The net present value and payback, the money, and who loses."""
    if appraisal is None:
        return []
    sentences = [f"{_worth(problem, appraisal)} {_payback(problem, appraisal)}"]
    if appraisal.money is not None:
        period = f" over the first {show_time(problem, problem.settings.horizon)}" if appraisal.held else ""
        sentences.append(
            f"Money paid out, raised or forgone: {show_amount(appraisal.money, appraisal.currency)}{period}."
        )
    if appraisal.parties:
        sentences.append(_who_loses(appraisal))
    return sentences


def price_sentences(outcome: Outcome) -> list[str]:
    """The appraisal, and the effort unless money says what the schedule takes and effort is nothing asked about."""
    problem = outcome.problem
    sentences = appraisal_sentences(problem, outcome.appraisal)
    if outcome.money is None or problem.settings.objective == "effort" or problem.effort_budget is not None:
        sentences.append(
            f"{problem.model.domain.words().effort}: {show_amount(outcome.cost, problem.units['cost'], digits=5)}."
        )
    return sentences


def _worth(problem: Problem, appraisal: Appraisal) -> str:
    total = show_amount(appraisal.net_present_value, appraisal.currency, signed=True)
    horizon = show_time(problem, problem.settings.horizon)
    if not problem.settings.discount_rate:
        return f"Net present value: {total} over {horizon}, undiscounted."
    held = " with the last levels kept on" if appraisal.held else ""
    early = show_amount(appraisal.within_horizon, signed=True)
    return f"Net present value: {total} for all time{held}, at {show_rate(problem)} ({early} within {horizon})."


def _payback(problem: Problem, appraisal: Appraisal) -> str:
    if appraisal.payback is None:
        return "It does not pay back."
    if appraisal.payback < _AT_ONCE * min(problem.settings.horizon, problem.model.pace):
        return "It pays from the start."
    return f"It pays back after {show_time(problem, appraisal.payback, digits=3)}."


def _who_loses(appraisal: Appraisal) -> str:
    def amounts(names: Sequence[str]) -> str:
        return listed([f"{name} ({show_amount(appraisal.parties[name], signed=True)})" for name in names])

    winners = [name for name, gain in appraisal.parties.items() if gain > 0]
    losing = f"Who loses, in present value: {amounts(appraisal.losers) if appraisal.losers else 'nobody'}."
    return f"{losing} Who gains: {amounts(winners) if winners else 'nobody'}."
