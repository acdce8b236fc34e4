"""The sentences behind each verdict. They only word what was decided and found."""

from collections.abc import Iterator

import numpy as np

from bifmech.domain.declaration import Words, percent
from bifmech.kernels.fates import PURE_START
from bifmech.planning.answer import Line, Topic
from bifmech.planning.audit import measure
from bifmech.planning.decision import Decision
from bifmech.planning.delay_reasons import event_sentence
from bifmech.planning.findings import Barred, Dissent, Findings, Pause
from bifmech.planning.holding import Holding
from bifmech.planning.instructions import AS_SHOWN, rule_sentences
from bifmech.planning.prices import gain_or_loss, price_lines
from bifmech.planning.remedy_reasons import remedy_sentence, remedy_sentences
from bifmech.planning.rounding import EXACT, rounded_down, rounded_up
from bifmech.planning.traps import is_provable
from bifmech.planning.wording import (
    allowances,
    ending,
    listed,
    show_amount,
    show_moment,
    show_schedule,
    show_setting,
    show_time,
)
from bifmech.simulation.long_run import cycle_length, left_alone
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem

_HEADLINES = {
    "switch": "A temporary intervention switches the system for good.",
    "fragile": "A temporary intervention switches the system, but with less room for error than you asked for.",
    "hold": "Things improve only for as long as the intervention stays on.",
    "no-gain": "No intervention is called for.",
    "impossible": "These levers cannot reach the target.",
    "not-found": "No schedule was found, and none is ruled out.",
    "reach": "An intervention reaches the level that you ask for by the horizon.",
    "delay": "The event can be put off, but nothing was found that averts it for good.",
}
_TOO_MANY_TIMES = 10  # a gain this many times the base says more about the base, so it is given as an amount
_PAYS_ONLY_IF_HELD = "A switch is worth its cost only if the intervention stays on afterwards."
_AVERTS = "A temporary intervention averts the event for good."
_HASTENS = "The change would come anyway, and it is worth paying to bring it forward."


def headline(words: Words, decision: Decision) -> str:
    if decision.holding and decision.outcome and decision.outcome.switches:
        return _PAYS_ONLY_IF_HELD
    if decision.delay and decision.obstacle == "needless":
        return f"Left alone, {words.event} does not come by the horizon, so there is nothing to put off."
    if decision.delay and decision.verdict == "switch":
        return words.verdicts.get("switch", _AVERTS)
    if decision.verdict == "switch" and decision.problem.hastens:
        return _HASTENS
    return words.verdicts.get(decision.verdict, _HEADLINES[decision.verdict])


def details(problem: Problem, decision: Decision, margin: float | None, findings: Findings) -> Iterator[Line]:
    """The sentences that follow the headline, what matters most first."""
    outcome = decision.outcome
    if outcome and (outcome.net_present_value or 0.0) < 0:
        yield from Topic.WORTH.says(_loss(problem, outcome))
    yield from Topic.WORTH.says(*map(_dissent, findings.dissents))
    yield from Topic.HAPPENS.says(*_replaced_target(problem), *_restless(problem, findings.unaided_period))
    if decision.holding:
        opening = "after the schedule's opening step, " if outcome and len(outcome.schedule) > 1 else ""
        yield from Topic.HAPPENS.says(f"Compared with doing nothing, {opening}{_holding(problem, decision.holding)}")
        yield from Topic.DO.says("Keep the last levels on after the horizon too.")
        if margin_asked := problem.settings.margin:
            errors = f"all {_lever(problem)}s {100 * margin_asked:.4g}% weaker, or all that much stronger"
            yield from Topic.SURE.says(f"At least half of the gain remains with {errors}.")
        yield from Topic.LASTS.says(*_why_only_a_hold(decision))
    elif outcome:
        yield from _course(problem, decision, outcome, margin or 0.0, findings)
    # Beside a hold, what bars a switch and what would allow one are what it takes to make it last.
    why, remedy = (Topic.LASTS, Topic.LASTS) if decision.holding else (Topic.WHY, Topic.REMEDY)
    yield from why.says(*_obstacle(problem, decision, findings))
    for barred in findings.barred:
        yield from Topic.ALSO.says(*_barred(barred))
    yield from Topic.SURE.says(*_provisos(problem))
    yield from remedy.says(*remedy_sentences(problem, findings))
    yield from Topic.ALSO.says(*_better_hold(problem, findings))


def _course(
    problem: Problem, decision: Decision, outcome: Outcome, margin: float, findings: Findings
) -> Iterator[Line]:
    if outcome.rule:
        yield from Topic.DO.says(*rule_sentences(outcome.rule, problem), AS_SHOWN)
    if problem.hastens:
        yield from Topic.HAPPENS.says(_brought_forward(problem, outcome))
    else:
        yield from Topic.HAPPENS.says(_level_met(problem, outcome) if problem.level else _move(problem, outcome))
        yield from Topic.SURE.says(_room_for_error(problem, decision, outcome, margin))
    if findings.spending and not problem.hastens:
        yield from Topic.SURE.says(_spending(problem, *findings.spending))
    yield from Topic.ALSO.says(*(_pause(problem, outcome, pause) for pause in findings.pauses))


def _better_hold(problem: Problem, findings: Findings) -> Iterator[str]:
    if findings.better_hold:
        yield f"Holding would be better still: once at the target, {_holding(problem, findings.better_hold)}"
    if findings.better_hold and problem.settings.budget is not None:
        yield "Keeping that up is not counted against your budget."
    if findings.safe_from:
        yield (
            "That is why the schedule runs so long, and is wound down only to be at the target by your horizon. The "
            f"switch itself would survive stopping after {show_time(problem, findings.safe_from, EXACT)}."
        )


def outcome_sentences(outcome: Outcome) -> Iterator[str]:
    """What a user's own schedule does."""
    problem = outcome.problem
    if outcome.rule:
        yield " ".join(rule_sentences(outcome.rule, problem))
        steps = show_schedule(outcome.schedule, problem.levers, problem.units["time"], problem.start_year)
        yield f"If readings are exact, that comes to {steps or 'doing nothing'}."
    if not problem.event:
        yield f"At the horizon: {problem.model.describe(outcome.end)}."
    arrives = ""
    if outcome.switches and outcome.arrival is not None:
        arrives = f", and is at the target from {show_time(problem, rounded_up(outcome.arrival, 4))} on"
    if problem.event:
        yield event_sentence(problem, problem.event, outcome)
    else:
        yield f"Once the {_lever(problem)}s are off: {outcome.lasting_effect}{arrives}."
    if problem.level and outcome.event_time is None:
        yield "The level of plan.reach is never met."
    elif problem.level:
        yield f"The level of plan.reach is met by {show_time(problem, rounded_up(outcome.event_time or 0.0, 4))}."
    yield from (line.text for line in price_lines(outcome))
    yield from outcome.over_limits


def _lever(problem: Problem) -> str:
    return problem.model.domain.words().lever


def _target(problem: Problem) -> str:
    return problem.model.describe(problem.model.target)


def _cycle(problem: Problem, period: float) -> str:
    return f"a cycle of {show_time(problem, period, digits=3)}" if period > 0 else "no cycle that was seen to repeat"


def _restless(problem: Problem, period: float) -> Iterator[str]:
    if period:
        yield f"Left alone, the system does not come to rest: it follows {_cycle(problem, period)}."


def _barred(barred: Barred) -> Iterator[str]:
    better = barred.decision
    opening = f"A better stable state, {_target(better.problem)},"
    if switch := better.outcome or better.losing_switch:
        worth = f"the best switch found would {gain_or_loss(switch)}"
        yield f"{opening} is worth less once the way there is counted: {worth}."
    elif better.obstacle == "trapped":
        yield f"{opening} is provably out of reach within the {_lever(better.problem)}s' bounds."
    else:
        yield f"{opening} was not reached by any schedule found within your limits."
    if barred.remedy:
        remedy = remedy_sentence(better.problem, barred.remedy)
        yield f"For that, {remedy[0].lower()}{remedy[1:]}"


def _provisos(problem: Problem) -> Iterator[str]:
    model = problem.model
    if model.system.drifts:
        yield "Conditions drift, so what is stable and what lasts assume that they stay as they are at the horizon."
    if not model.landscape.complete[0]:
        yield "The list of equilibria is not proved complete, so there may be a better one."


def _loss(problem: Problem, outcome: Outcome) -> str:
    asked = (
        "reach this goal" if problem.settings.objective == "welfare" else f"take the least {problem.settings.objective}"
    )
    return f"It is not worth its cost: it would {gain_or_loss(outcome)} in net present value. You asked to {asked}."


def _dissent(dissent: Dissent) -> str:
    theirs = dissent.decision
    opening = f"The readings of welfare disagree: {dissent.reading},"
    if dissent.same_schedule is None and theirs.outcome:
        return f"{opening} the verdict is {theirs.verdict}, and acting would {gain_or_loss(theirs.outcome)}."
    worth = f" this schedule would {gain_or_loss(dissent.same_schedule)}, and" if dissent.same_schedule else ""
    return f"{opening}{worth} the verdict is {theirs.verdict}."


def _replaced_target(problem: Problem) -> Iterator[str]:
    asked, model = problem.settings.target, problem.model
    if isinstance(asked, str) or problem.level or not model.has_target:
        return
    shape = model.shape
    amounts = shape.place(asked)
    if (
        np.nanmax(np.abs(shape.scaled(amounts) - shape.scaled(shape.amounts(model.target[:, 0]))))
        > problem.settings.tolerance
    ):
        rows = [row for row in shape.shown_rows if not np.isnan(amounts[row])]
        shown = listed([percent(amounts[row]) if shape.is_share(row) else f"{amounts[row]:g}" for row in rows])
        yield (
            f"Your target of {shown} is no stable equilibrium, so the nearest one "
            f"stands in for it: {_target(problem)}. To ask for a share by the horizon, "
            "whether or not it lasts, use plan.reach."
        )


def _arrival(problem: Problem, outcome: Outcome) -> str:
    return show_time(problem, min(rounded_up(outcome.arrival or 0.0), problem.settings.horizon), EXACT)


def _move(problem: Problem, outcome: Outcome) -> str:
    return (
        f"It moves from {problem.model.describe(outcome.start)} to {_target(problem)}. "
        f"It arrives within {_arrival(problem, outcome)}, and needs no help after {ending(problem, outcome)}."
    )


def _level_met(problem: Problem, outcome: Outcome) -> str:
    met = f"The level is met by {show_time(problem, rounded_up(outcome.event_time or 0.0, 4))}"
    if period := float(left_alone(problem.model, outcome.trace.done.path[-1]).period[0]):
        return f"{met}. After {ending(problem, outcome)}, things do not settle: they follow {_cycle(problem, period)}."
    lasting = problem.level is not None and problem.level.gaps(np.array(outcome.rest)).max() <= 0
    verb = "lasts" if lasting else "does not last"
    rest = problem.model.describe(outcome.rest)
    return f"{met}, and it {verb}: after {ending(problem, outcome)}, things settle at {rest}."


def _brought_forward(problem: Problem, outcome: Outcome) -> str:
    sooner, unaided = outcome.halfway or (0.0, 0.0)
    return (
        f"It is halfway to {_target(problem)} after {show_time(problem, sooner, digits=3)} rather than "
        f"{unaided:.3g}, which gains {show_time(problem, unaided - sooner, digits=3)}. It needs no help after "
        f"{ending(problem, outcome)}."
    )


def _room_for_error(problem: Problem, decision: Decision, outcome: Outcome, margin: float) -> str:
    short = f", short of the {problem.settings.margin:.1%} you asked for" if decision.verdict == "fragile" else ""
    errors = allowances(problem, outcome, margin)
    return f"It still works with {errors}{short}." if errors else f"It leaves no room for error{short}."


def _spending(problem: Problem, least: float, most: float) -> str:
    unit = problem.units.get("money") or problem.units["cost"]
    return (
        f"With such errors it takes from {show_amount(rounded_down(least))} to {show_amount(rounded_up(most), unit)}."
    )


def _pause(problem: Problem, outcome: Outcome, pause: Pause) -> str:
    since, until = (show_moment(time, problem.units["time"]) for time in (pause.start, pause.end))
    spell = f"Waiting from {since} until {until}" if pause.start else f"Waiting until {until}"
    if pause.rival is None:
        return f"{spell} is needed: the same steps without that wait miss the goal, your margin or another limit."
    gain = measure(problem, pause.rival) - measure(problem, outcome)
    money = problem.units.get("money", "")
    gains = {
        "effort": f"saves {show_amount(gain, problem.units['cost'], digits=3)}",
        "money": f"saves {show_amount(gain, money, digits=3)}",
        "time": f"brings the arrival forward by {show_time(problem, gain, digits=3)}",
        "welfare": f"adds {show_amount(gain, money, digits=3)} of net present value",
    }
    return f"{spell} {gains[problem.settings.objective]}, against the best schedule found without that wait."


def _holding(problem: Problem, held: Holding) -> str:
    """Which levels sustain what, and at what running cost."""
    domain = problem.model.domain
    used = [(lever, push) for lever, push in zip(problem.levers, held.push, strict=True) if push]
    levels = listed([show_setting(lever, lever.baseline + push, domain.time_unit) for lever, push in used])
    how_often = np.array([np.mean(lever.cycle) / (lever.interval or 1) for lever in problem.levers])
    rate = problem.weights @ (np.abs(held.push) * how_often)
    is_ratio = held.share is not None and held.share < _TOO_MANY_TIMES
    gain = f"{100 * (held.share or 0.0):.3g}%" if is_ratio else show_amount(held.gain, digits=3)
    measure = domain.words().welfare.replace("Welfare", "welfare")
    if not np.isclose(abs(held.value), abs(held.welfare)):
        measure += ", net of running costs,"
    cycle = cycle_length(problem.levers)
    mean = f" Both are means over each cycle of {show_time(problem, cycle)}." if cycle else ""
    if held.period:
        mean = f" Both are means, as the system then follows {_cycle(problem, held.period)}."
    effort = f" It takes {show_amount(rate, problem.units['cost'], digits=3)} a {domain.time_unit}."
    effort = "" if "money" in problem.units else effort
    return (
        f"keeping {levels} {'raises' if domain.maximise else 'lowers'} {measure} by {gain} in the long run, with "
        f"{problem.model.describe(held.state)}.{mean}{effort}"
    )


def _why_only_a_hold(decision: Decision) -> Iterator[str]:
    if decision.obstacle == "not found":
        yield "No lasting switch was found within your limits."
    elif decision.obstacle == "trapped":
        yield "Within these bounds, no gain can last."
    elif decision.obstacle != "loses" and decision.problem.model.landscape.complete[0]:
        yield "As things are, no gain can last."


def _obstacle(problem: Problem, decision: Decision, findings: Findings) -> Iterator[str]:
    model, settings = problem.model, problem.settings
    target, complete = _target(problem), model.landscape.complete[0]
    if decision.obstacle == "pure start":
        yield PURE_START
    elif decision.obstacle == "needless" and problem.level:
        yield "The level that you ask for is met by the horizon unaided."
    elif decision.obstacle == "no better rest":
        none = "is no stable state" if complete else "is no stable state that was found"
        yield f"There {none} to switch to{' that beats its mean' * model.has_target}."
    elif (
        decision.obstacle == "needless"
        and complete
        and model.landscape.count[0] == 1
        and not model.landscape.unstable().size
    ):
        yield f"There is only one equilibrium, {target}, so the system returns to it whenever nothing is done."
    elif decision.obstacle == "needless":
        best = ", and no stable equilibrium is better" if settings.target == "best" and complete else ""
        yield f"The system reaches the target, {target}, unaided{best}."
    elif decision.losing_switch:
        nothing = "" if decision.outcome else "Nothing found is worth its cost. "
        priced = " before effort is priced" if settings.effort_price else ""
        yield (
            f"{nothing}The best switch found reaches {target} within {_arrival(problem, decision.losing_switch)}, and "
            f"would {gain_or_loss(decision.losing_switch)} in net present value{priced}."
        )
    elif decision.obstacle == "trapped":
        yield f"Within the {_lever(problem)}s' bounds the state provably stays trapped around its start."
    elif findings.ruled_out and not is_provable(problem):
        yield (
            "The bounds appear to trap the state, but this domain does not promise that they are its "
            "extremes, so that is no proof."
        )
    if decision.obstacle in ("trapped", "not found") and not problem.controls:
        yield f"Every {_lever(problem)} is locked or has no room to move."
