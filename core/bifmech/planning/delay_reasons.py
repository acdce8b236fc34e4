"""The sentences behind the verdicts of the objective `delay`. They only word what was found."""

from collections.abc import Iterator

from bifmech.planning.decision import Decision
from bifmech.planning.delaying import Delay
from bifmech.planning.rounding import rounded_down, rounded_up
from bifmech.planning.wording import allowances, ending, rule_sentences, show_amount
from bifmech.simulation.events import Event
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem

_DIGITS = 3  # at least, of a time; longer ones are given in whole units


def show_span(problem: Problem, time: float, *, up: bool = False) -> str:
    """Rounded down unless `up`, so that a promise of so long is kept."""
    digits = max(_DIGITS, len(str(int(time))))
    return show_amount(
        rounded_up(time, digits) if up else rounded_down(time, digits), f"{problem.units['time']}s", digits=digits
    )


def event_sentence(problem: Problem, event: Event, outcome: Outcome) -> str:
    """What comes of any schedule."""
    name = problem.model.domain.words().event
    if outcome.cure_time is not None:
        return f"Within {show_span(problem, outcome.cure_time, up=True)}, {event.cure}, which counts as a cure."
    if outcome.event_time is None:
        followed = show_span(problem, float(outcome.trace.done.table.knots[-1, 0]))
        return f"{name.capitalize()} does not come in the {followed} that were followed."
    return f"{name.capitalize()} comes after {show_span(problem, outcome.event_time)}."


def _margin(problem: Problem, outcome: Outcome, delay: Delay) -> Iterator[str]:
    errors = allowances(problem, outcome, problem.settings.margin)
    if not errors:
        yield "It leaves no room for error: a small one may lose most of that time."
        return
    name = problem.model.domain.words().event
    assured = (
        "does not come by the horizon"
        if delay.assured is None
        else f"comes after {show_span(problem, delay.assured)} at the earliest"
    )
    yield f"With {errors}, {name} {assured}."
    bare = delay.without_margin
    if bare is outcome:
        yield "No plan was found that lasts longer without that room for error."
    elif bare and bare.event_time and outcome.event_time:
        lost = show_span(problem, bare.event_time - outcome.event_time)
        longest = show_span(problem, bare.event_time)
        yield f"That room for error costs {lost}: with none, the best plan found lasts {longest}."


def details(problem: Problem, event: Event, decision: Decision, delay: Delay, outcome: Outcome) -> Iterator[str]:
    name = problem.model.domain.words().event
    yield f"Here {name} means that {event.condition}."
    if delay.unaided is None:
        yield f"Left alone: {event_sentence(problem, event, outcome)}"
        return
    unaided = show_span(problem, delay.unaided)
    if decision.outcome is None:
        yield f"Left alone, it comes after {unaided}."
        if delay.unaided >= problem.settings.horizon:
            yield "That is beyond your horizon; lengthen it to plan that far."
        else:
            least = problem.settings.min_gain
            yield f"Nothing found within your limits and your margin puts it off by {least:.0%} or more."
        return
    if decision.verdict != "delay":
        yield f"Left alone, it comes after {unaided}."
        yield f"With the plan, nothing more is needed after {ending(problem, outcome)}."
        yield event_sentence(problem, event, outcome)
        errors = allowances(problem, outcome, problem.settings.margin)
        yield f"It still works with {errors}." if errors else "It leaves no room for error."
        return
    if outcome.event_time is None or outcome.event_time >= problem.settings.horizon:
        yield f"The plan keeps it away up to the horizon, against {unaided} with nothing done."
        yield event_sentence(problem, event, outcome)
    else:
        yield f"The plan puts it off for {show_span(problem, outcome.event_time)}, against {unaided} with nothing done."
    if outcome.rule:
        yield from rule_sentences(outcome.rule, problem)
        yield "If readings are exact, that comes to the schedule shown."
    yield from _margin(problem, outcome, delay)
