"""The ladder of verdicts: the first rung that applies decides."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from bifmech.kernels.fates import CYCLING, PURE
from bifmech.planning.audit import is_in_time, is_sound, measure
from bifmech.planning.delaying import Delay, least_that_averts, longest_delay
from bifmech.planning.holding import Holding, find_hold
from bifmech.planning.switching import find_switch, most_robust
from bifmech.planning.traps import is_provable, looks_trapped
from bifmech.simulation.events import Event
from bifmech.simulation.long_run import left_alone
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem

Verdict: TypeAlias = Literal["switch", "fragile", "hold", "no-gain", "impossible", "not-found", "reach", "delay"]
Obstacle: TypeAlias = Literal["pure start", "needless", "no better rest", "trapped", "loses", "not found"]

_ROOM = 4  # times the horizon


@dataclass(frozen=True)
class Decision:
    """`outcome` is the schedule to recommend, if any. `obstacle` is why that is no switch.

    The `problem` aims at the stable state that the verdict is about. `passed_over` has the decisions on better ones.
    """

    problem: Problem
    verdict: Verdict
    outcome: Outcome | None = None
    obstacle: Obstacle | None = None
    holding: Holding | None = None
    losing_switch: Outcome | None = None
    without_waiting: Outcome | None = None  # the best found that starts at once, where the schedule does not
    passed_over: tuple["Decision", ...] = ()
    delay: Delay | None = None  # under that objective
    is_for_many: bool = False  # whether the schedule was chosen for other parameter sets too


def must_pay(problem: Problem) -> bool:
    """Whether a plan is wanted only if it is worth its cost. One who names a goal or another objective gets it."""
    settings = problem.settings
    return settings.objective == "welfare" and settings.target == "best" and problem.level is None


def aims(problem: Problem) -> list[int]:
    """The slots of the stable states to try for, best first. "best" means the best that can be reached."""
    model = problem.model
    unaided, target = int(model.unaided[0]), int(model.target_slot[0])
    if not model.has_target:
        return []
    if problem.settings.target != "best" or problem.level or unaided == target:
        return [target]
    values = model.values[: model.landscape.count[0], 0]
    if unaided == CYCLING:
        to_beat = left_alone(model, model.start).value[0]
    else:
        to_beat = values[unaided] if unaided >= 0 else values.min()
    better = [int(slot) for slot in np.argsort(-values, kind="stable") if values[slot] > to_beat]
    return better if better or unaided == CYCLING else [target]


def _worth_if_there_at_once(problem: Problem, slot: int) -> float:
    """The net present value of a stable state with no way to pay for, which no switch to it is expected to beat."""
    model, settings = problem.model, problem.settings
    gain = model.values[slot, 0] - left_alone(model, model.start).value[0]
    return float(gain / settings.discount_rate if settings.discount_rate else gain * settings.horizon)


def _best_switch(problem: Problem) -> Decision:
    """The best state that a switch is found to; where a plan must pay, the one that is worth most."""
    tried: list[Decision] = []
    for slot in aims(problem):
        best = min(
            (measure(problem, one.outcome) for one in tried if one.verdict == "switch" and one.outcome), default=None
        )
        if best is not None and -best >= _worth_if_there_at_once(problem, slot):
            break
        tried.append(_paying(_switch(problem.aiming_at(slot), needs_margin=best is not None)))
        if tried[-1].outcome and not must_pay(problem):
            break
    if not tried:
        verdict: Verdict = "no-gain" if problem.model.landscape.complete[0] else "not-found"
        return Decision(problem, verdict, obstacle="no better rest")

    def rank(place: int) -> tuple[float, bool]:
        switch = tried[place].outcome or tried[place].losing_switch
        return measure(problem, switch) if switch else np.inf, tried[place].verdict == "impossible"

    chosen = min(range(len(tried)), key=rank)
    return replace(tried[chosen], passed_over=tuple(tried[:chosen]))


def _paying(decision: Decision) -> Decision:
    problem = decision.problem
    if decision.outcome and must_pay(problem) and measure(problem, decision.outcome) >= 0:
        return Decision(problem, "no-gain", obstacle="loses", losing_switch=decision.outcome)
    return decision


def decide(problem: Problem) -> Decision:
    if problem.event:
        return _delay(problem, problem.event)
    if problem.level:
        return _reach(problem)
    decision = _best_switch(problem)
    problem = decision.problem
    if decision.outcome or problem.settings.target != "best":
        return decision
    held = _hold(decision)
    sooner = _hastened(problem) if decision.obstacle == "needless" else None
    if sooner and (held.outcome is None or measure(problem, sooner) < measure(problem, held.outcome)):
        return _without_needless_wait(problem, "switch", sooner)
    return held


def _hastened(problem: Problem) -> Outcome | None:
    """The best schedule that is worth paying for to bring forward a change that would come anyway."""
    model, settings = problem.model, problem.settings
    if not must_pay(problem) or model.layout.distance(model.start_coordinates, model.target)[0] <= settings.tolerance:
        return None
    found = find_switch(problem, to_enact=True)
    if found is None or not found.schedule or (found.time_gained or 0.0) <= 0:
        return None
    return found if -measure(problem, found) > settings.min_gain * model.usual_value * model.pace else None


def _hold(decision: Decision) -> Decision:
    """The decision to leave levers on, where that is called for, and otherwise the one given."""
    problem = decision.problem
    if not (hold := find_hold(problem)):
        return decision
    outcome, holding = hold
    model = problem.model
    fate = model.landscape.destination(model.layout.state(np.array(holding.state)[:, None]))[0]
    if decision.obstacle == "not found" and (outcome.switches or fate in aims(problem)):
        return decision  # it is a switch that needs more time
    if must_pay(problem) and measure(problem, outcome) >= 0:
        return decision
    return replace(decision, verdict="hold", outcome=outcome, holding=holding)


def _switch(problem: Problem, *, needs_margin: bool) -> Decision:
    """With `needs_margin`, no fragile switch is looked for, as there is a sound one to another state."""
    model = problem.model
    if model.unaided[0] == PURE and not model.landscape.is_pure(model.target_state)[0]:
        return Decision(problem, "impossible", obstacle="pure start")
    if model.unaided[0] == model.target_slot[0]:
        none_better = model.landscape.complete[0] or problem.settings.target != "best"
        return Decision(problem, "no-gain" if none_better else "not-found", obstacle="needless")
    if is_provable(problem) and looks_trapped(problem):
        return Decision(problem, "impossible", obstacle="trapped")
    if found := find_switch(problem, to_enact=True):
        return _without_needless_wait(problem, "switch", found)
    if model.unaided[0] == CYCLING and (found := _fastest_if_in_time(problem)):
        return Decision(problem, "switch", found)
    may_be_fragile = problem.settings.margin and not needs_margin
    if may_be_fragile and (found := find_switch(problem.changed(margin=0.0), first_feasible=True)):
        found = most_robust(problem, found)
        return Decision(problem, "switch" if is_sound(problem, found) else "fragile", found)
    return Decision(problem, "not-found", obstacle="not found")


def _fastest_if_in_time(problem: Problem) -> Outcome | None:
    """From a cycle, few schedules arrive soon. A search for the fastest, given room, comes on them more surely."""
    horizon = problem.settings.horizon
    fastest = find_switch(problem.changed(horizon=_ROOM * horizon, objective="time"))
    if fastest is None or fastest.deadline > horizon:
        return None
    outcome = replay(problem, fastest.rule or fastest.schedule)
    return outcome if is_sound(problem, outcome) else None


def _delay(problem: Problem, event: Event) -> Decision:
    """Averting the event for good comes first."""
    unaided = replay(problem, []).event_time
    if unaided is None or unaided >= problem.settings.horizon:
        return Decision(problem, "no-gain", obstacle="needless", delay=Delay(unaided))
    if averting := least_that_averts(problem, event):
        return Decision(problem, "switch", averting, delay=Delay(unaided))
    if found := longest_delay(problem, event, unaided):
        outcome, delay = found
        return Decision(problem, "delay", outcome, delay=delay)
    return Decision(problem, "not-found", obstacle="not found", delay=Delay(unaided))


def _reach(problem: Problem) -> Decision:
    if is_in_time(problem, replay(problem, [])):
        return Decision(problem, "no-gain", obstacle="needless")
    if found := find_switch(problem, to_enact=True):
        return _without_needless_wait(problem, "reach", found)
    return Decision(problem, "not-found", obstacle="not found")


def _without_needless_wait(problem: Problem, verdict: Verdict, found: Outcome) -> Decision:
    if found.rule or found.schedule[0].start == 0:
        return Decision(problem, verdict, found)
    prompt = find_switch(problem, at_once=True, to_enact=True)
    if prompt is None or not prompt.schedule or prompt.schedule[0].start > 0:
        return Decision(problem, verdict, found)
    if measure(problem, prompt) <= measure(problem, found):
        return Decision(problem, verdict, prompt)
    return Decision(problem, verdict, found, without_waiting=prompt)
