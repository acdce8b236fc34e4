"""What to do, in a sentence or two: a rule as a protocol would state it, or a schedule lever by lever."""

from collections.abc import Sequence
from itertools import groupby

from bifmech.domain.lever import Lever
from bifmech.planning.rounding import EXACT
from bifmech.planning.wording import listed, show_dosing, show_moment, show_setting, tidy_unit, used_levers
from bifmech.simulation.calendar import show_dates
from bifmech.simulation.dosing import Dose
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule

AS_SHOWN = "If readings are exact, that comes to the schedule shown."
_MOST_SPELLS = 5  # more are easier to read in the table


def _every(time: float, time_unit: str) -> str:
    unit, scale = tidy_unit([time], time_unit)
    count = f"{scale * time:.{EXACT - 2}g}"
    return f"every {unit}" if count == "1" else f"every {count} {unit}s"


def _show_clause(clause: Clause, levers: Sequence[Lever], time_unit: str) -> str:
    levels = listed(
        [show_setting(one, clause.levers[one.name], time_unit) for one in levers if one.name in clause.levers]
    )
    opening = f"Once {clause.when}, keep {levels}" if clause.when else f"Keep {levels}"
    if clause.is_while:
        return f"{opening} whenever {clause.resume}, and pause otherwise."
    if clause.resume:
        return f"{opening} until {clause.until}, and start again whenever {clause.resume}."
    return f"{opening} until {clause.until}, and then stop for good." if clause.until else f"{opening}."


def cycles_sentence(levers: Sequence[Lever], time_unit: str) -> str:
    """Clinics count a cycle's days from 1, and schedules count from 0."""
    if all(len(lever.cycle) == 1 for lever in levers):
        return ""
    return f"{time_unit.capitalize()} 0 is cycle {time_unit} 1, and cycles run on through any pause."


def rule_sentences(rule: Rule, problem: Problem) -> list[str]:
    """With nothing rounded."""
    unit, words = problem.model.domain.time_unit, problem.model.domain.words()
    sentences = [f"Measure at the start and {_every(rule.review, unit)} after, and change nothing in between."]
    sentences += [_show_clause(clause, problem.levers, unit) for clause in rule.clauses]
    names = [name for clause in rule.clauses for name in clause.levers]
    if len(set(names)) < len(names):
        sentences.append(f"Where two of these set one {words.lever}, the later counts.")
    sooner = f", or at the first review after {words.event}" if problem.event else ""
    sentences.append(f"The rule lapses at {show_moment(problem.settings.horizon, unit)}{sooner}.")
    cycles = cycles_sentence([lever for lever in problem.levers if lever.name in names], unit)
    return [*sentences, cycles] if cycles else sentences


def _span(problem: Problem, start: float, end: float) -> str:
    time_unit = problem.units["time"]
    if problem.start_year:
        dates = show_dates(problem.start_year, start, end, time_unit)
        return f"from {dates}" if " to " in dates else f"in {dates}"
    unit, scale = tidy_unit([start, end], time_unit)
    last = f"{scale * end:.{EXACT - 2}g}"
    if not start:
        return f"for the first {unit}" if last == "1" else f"for the first {last} {unit}s"
    return f"from {unit} {scale * start:.{EXACT - 2}g} to {last}"


def _held_spells(outcome: Outcome, lever: Lever) -> list[str]:
    spells: list[list[float]] = []  # start, end and level
    for step in outcome.schedule:
        level = step.levers[lever.name]
        if spells and spells[-1][1:] == [step.start, level]:
            spells[-1][1] = step.end
        elif level != lever.baseline:
            spells.append([step.start, step.end, level])
    return [f"{lever.show(level, EXACT)} {_span(outcome.problem, start, end)}" for start, end, level in spells]


def _dosed_spells(outcome: Outcome, lever: Lever) -> list[str]:
    unit = outcome.problem.units["time"]
    assert lever.interval is not None

    def spell(doses: list[Dose]) -> str:
        amount, first = lever.show(doses[0].amount, EXACT), show_moment(doses[0].time, unit)
        if len(doses) == 1:
            return f"{amount} once at {first}"
        return f"{len(doses)} doses of {amount} {show_dosing(lever, unit)}, the first at {first}"

    def left_out_before(dose: Dose) -> int:
        return int(lever.applications(0.0, dose.time)) - dose.number

    own = (dose for dose in outcome.doses if dose.lever == lever.name)
    return [spell(list(doses)) for _, doses in groupby(own, lambda dose: (dose.amount, left_out_before(dose)))]


def schedule_sentences(outcome: Outcome) -> list[str]:
    """Of a fixed schedule, with nothing rounded."""
    problem, schedule = outcome.problem, outcome.schedule
    used = used_levers(problem.levers, schedule)
    spells = {lever: (_dosed_spells if lever.interval else _held_spells)(outcome, lever) for lever in used}
    if sum(map(len, spells.values())) > _MOST_SPELLS:
        steps = "one step" if len(schedule) == 1 else f"{len(schedule)} steps"
        sentences = [f"Follow the {steps} of the schedule, {_span(problem, schedule[0].start, schedule[-1].end)}."]
    else:
        sentences = [f"{lever.title}: {'; then '.join(own)}." for lever, own in spells.items()]
    return [*sentences, cycles_sentence(used, problem.units["time"])]
