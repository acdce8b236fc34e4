"""The sentences behind the verdicts of the objective `delay`. They only word what was found."""

from collections.abc import Iterator

from bifmech.planning.answer import Line, Topic
from bifmech.planning.decision import Decision
from bifmech.planning.delaying import Delay, trials_within_margin
from bifmech.planning.instructions import AS_SHOWN, rule_sentences
from bifmech.planning.rounding import rounded_down, rounded_up
from bifmech.planning.wording import allowances, ending, errors_allowed, show_amount
from bifmech.simulation.enacting import Rules
from bifmech.simulation.events import Event
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem

_DIGITS = 3  # at least, of a time; longer ones are given in whole units


def promised(time: float) -> float:
    """For a table: rounded down, as `show_span` does."""
    return rounded_down(time, _digits(time))


def _digits(time: float) -> int:
    return max(_DIGITS, len(str(int(time))))


def show_span(problem: Problem, time: float, *, up: bool = False) -> str:
    """Rounded down unless `up`, so that a promise of so long is kept."""
    digits = _digits(time)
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
    errors = errors_allowed(problem, outcome, problem.settings.margin)
    if not errors:
        yield "It leaves no room for error: a small one may lose most of that time."
        return
    name = problem.model.domain.words().event
    earliest = None if delay.assured is None else f"after {show_span(problem, delay.assured)}"
    if outcome.rule:
        yield f"It was tried {trials_within_margin(problem, outcome)} times with {errors}, steadily or by turns."
        yield f"The earliest {name} came {earliest}." if earliest else f"In none did {name} come by the horizon."
        if any(gauge.relative for gauge in Rules.of(outcome.rule, problem.levers).gauges):
            yield "That takes the first value as exact, so measure it more than once."
    else:
        comes = f"comes {earliest} at the earliest" if earliest else "does not come by the horizon"
        yield f"With {allowances(problem, outcome, problem.settings.margin)}, {name} {comes}."
    bare = delay.without_margin
    if bare is outcome:
        yield "No plan was found that lasts longer without that room for error."
    elif bare and bare.event_time and outcome.event_time:
        lost = show_span(problem, bare.event_time - outcome.event_time)
        longest = show_span(problem, bare.event_time)
        yield f"That room for error costs {lost}: with none, the best plan found lasts {longest}."


def _never(problem: Problem, event: Event, idle: Outcome) -> Iterator[str]:
    if idle.cure_time is not None:
        yield f"Left alone: {event_sentence(problem, event, idle)}"
        return
    condition = event.condition
    readings = event.meter(problem.model).read(idle.trace.done.coordinates)[0]
    nearest = rounded_up(readings.max()) if condition.above else rounded_down(readings.min())
    yield f"Left alone, {condition.gauge.title} never passes {condition.gauge.show(nearest)} in this model."
    yield "If that is already too far, choose a nearer level for plan.event."


def _why_nothing(problem: Problem, unaided: float) -> str:
    if unaided >= problem.settings.horizon:
        return "That is beyond your horizon; lengthen it to plan that far."
    return f"Nothing found within your limits and your margin puts it off by {problem.settings.min_gain:.0%} or more."


def details(problem: Problem, event: Event, decision: Decision, delay: Delay, outcome: Outcome) -> Iterator[Line]:
    name = problem.model.domain.words().event
    yield from Topic.HAPPENS.says(f"Here {name} means that {event.condition}.")
    if delay.unaided is None:
        yield from Topic.HAPPENS.says(*_never(problem, event, outcome))
        return
    yield from Topic.HAPPENS.says(f"Left alone, it comes after {show_span(problem, delay.unaided)}.")
    if decision.outcome is None:
        yield from Topic.HAPPENS.says(_why_nothing(problem, delay.unaided))
        return
    if decision.verdict != "delay":
        enough = f"With the plan, nothing more is needed after {ending(problem, outcome)}."
        yield from Topic.HAPPENS.says(enough, event_sentence(problem, event, outcome))
        errors = allowances(problem, outcome, problem.settings.margin)
        yield from Topic.SURE.says(f"It still works with {errors}." if errors else "It leaves no room for error.")
        return
    if outcome.event_time is None or outcome.event_time >= problem.settings.horizon:
        yield from Topic.HAPPENS.says(
            "The plan keeps it away up to the horizon.", event_sentence(problem, event, outcome)
        )
    else:
        yield from Topic.HAPPENS.says(f"With the plan, it comes after {show_span(problem, outcome.event_time)}.")
    if delay.at_full is not None and delay.at_full.schedule != outcome.schedule:
        flat_out = f"With every {problem.model.domain.words().lever} at its maximum up to the horizon"
        time = delay.at_full.event_time
        yield from Topic.HAPPENS.says(f"{flat_out}, after {show_span(problem, time)}." if time else "")
    if outcome.rule:
        yield from Topic.DO.says(*rule_sentences(outcome.rule, problem), AS_SHOWN)
    yield from Topic.SURE.says(*_margin(problem, outcome, delay))
