"""The ladder of verdicts: the first rung that applies decides."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from bifmech.kernels.arrays import logit
from bifmech.planning.audit import is_in_time, is_sound, measure
from bifmech.planning.holding import Holding, find_hold
from bifmech.planning.switching import find_switch, most_robust
from bifmech.planning.traps import is_provable, looks_trapped
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.theory.basins import NOWHERE

Verdict: TypeAlias = Literal["switch", "fragile", "hold", "no-gain", "impossible", "not-found", "reach"]
Obstacle: TypeAlias = Literal["pure start", "needless", "trapped", "loses", "not found"]


@dataclass(frozen=True)
class Decision:
    """`outcome` is the schedule to recommend, if any. `obstacle` is why that is no switch."""

    verdict: Verdict
    outcome: Outcome | None = None
    obstacle: Obstacle | None = None
    holding: Holding | None = None
    losing_switch: Outcome | None = None
    without_waiting: Outcome | None = None  # the best found that starts at once, where the schedule does not


def must_pay(problem: Problem) -> bool:
    """Whether a plan is wanted only if it is worth its cost. One who names a goal or another objective gets it."""
    settings = problem.settings
    return settings.objective == "welfare" and settings.target == "best" and problem.level is None


def decide(problem: Problem) -> Decision:
    if problem.level:
        return _reach(problem)
    decision = _switch(problem)
    if decision.outcome and must_pay(problem) and measure(problem, decision.outcome) >= 0:
        decision = Decision("no-gain", obstacle="loses", losing_switch=decision.outcome)
    if decision.outcome or problem.settings.target != "best":
        return decision
    if not (hold := find_hold(problem)):
        return decision
    outcome, holding = hold
    model = problem.model
    tips_in_the_end = model.landscape.destination(logit(np.array(holding.state))[:, None]) == model.target_slot
    if decision.obstacle == "not found" and (outcome.switches or tips_in_the_end[0]):
        return decision  # it is a switch that needs more time
    if must_pay(problem) and measure(problem, outcome) >= 0:
        return decision
    return replace(decision, verdict="hold", outcome=outcome, holding=holding)


def _switch(problem: Problem) -> Decision:
    model = problem.model
    if model.unaided[0] == NOWHERE:
        return Decision("impossible", obstacle="pure start")
    if model.unaided[0] == model.target_slot[0]:
        return Decision("no-gain", obstacle="needless")
    if is_provable(problem) and looks_trapped(problem):
        return Decision("impossible", obstacle="trapped")
    if found := find_switch(problem):
        return _without_needless_wait(problem, "switch", found)
    if problem.settings.margin and (found := find_switch(problem.changed(margin=0.0), first_feasible=True)):
        found = most_robust(problem, found)
        return Decision("switch" if is_sound(problem, found) else "fragile", found)
    return Decision("not-found", obstacle="not found")


def _reach(problem: Problem) -> Decision:
    if is_in_time(problem, replay(problem, [])):
        return Decision("no-gain", obstacle="needless")
    if found := find_switch(problem):
        return _without_needless_wait(problem, "reach", found)
    return Decision("not-found", obstacle="not found")


def _without_needless_wait(problem: Problem, verdict: Verdict, found: Outcome) -> Decision:
    if found.schedule[0].start == 0:
        return Decision(verdict, found)
    prompt = find_switch(problem, at_once=True)
    if prompt is None or prompt.schedule[0].start > 0:
        return Decision(verdict, found)
    if measure(problem, prompt) <= measure(problem, found):
        return Decision(verdict, prompt)
    return Decision(verdict, found, without_waiting=prompt)
