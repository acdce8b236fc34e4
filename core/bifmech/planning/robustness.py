"""How sure a switch is: what its margin costs, when it can no longer be undone, and how real learners fare."""

from dataclasses import dataclass

import numpy as np

from bifmech.planning.audit import measure
from bifmech.planning.no_return import point_of_no_return
from bifmech.planning.planner import Plan
from bifmech.planning.switching import find_switch
from bifmech.simulation.dosing import Dose
from bifmech.simulation.outcome import replay
from bifmech.simulation.problem import Problem

_AFTERMATH = 15  # paces that learners are followed for after the switch


@dataclass(frozen=True)
class Robustness:
    """How sure a switch is.

    Attributes:
        cost_without_margin: The effort of the best schedule found with no margin.
        net_present_value_without_margin: The same schedule's, where the domain is appraised.
        point_of_no_return: A course that is stopped at this time or later still switches.
        last_dose: The last dose that must be taken for that.
        learners: The share of stochastic pairs that switch under each update rule, with the plan and unaided.
            Empty where it would take too many rounds, and None in a domain that is no 2x2 game.
    """

    cost_without_margin: float
    net_present_value_without_margin: float | None
    point_of_no_return: float
    last_dose: Dose | None
    learners: dict[str, dict[str, float]] | None


def robustness(problem: Problem, plan: Plan, seed: int) -> Robustness:
    bare = plan.outcome
    if problem.settings.margin and (found := find_switch(problem.changed(margin=0.0))):
        bare = min(found, bare, key=lambda outcome: measure(problem, outcome))
    stop, last_dose = point_of_no_return(plan.outcome)
    return Robustness(bare.cost, bare.net_present_value, stop, last_dose, _learners(problem, plan, seed))


def _learners(problem: Problem, plan: Plan, seed: int) -> dict[str, dict[str, float]] | None:
    model, paper = problem.model, problem.model.system.paper
    if paper is None:
        return None
    until = min(problem.settings.horizon, max(plan.schedule[-1].end, plan.arrival or 0) + _AFTERMATH * model.pace)
    times = paper.learner_rounds(plan.outcome.exposure, until)
    if times is None:
        return {}
    cases = {"plan": plan.outcome, "unaided": replay(problem, [])}
    shares: dict[str, dict[str, float]] = {}
    for case, outcome in cases.items():
        level = {name: np.interp(times, outcome.time, values) for name, values in outcome.exposure.items()}
        for update in paper.updates:
            ends = paper.learn(model.start[:, 0], model.baseline, level, until, update, seed)
            shares.setdefault(update, {})[case] = float(np.mean(model.landscape.destination(ends) == model.target_slot))
    return shares
