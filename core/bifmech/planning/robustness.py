"""How sure a switch is: what its margin costs, when it can no longer be undone, and how real learners fare."""

from dataclasses import dataclass

import numpy as np

from bifmech.domain.checks import checked_conditions
from bifmech.domain.declaration import Levels
from bifmech.kernels.arrays import Array, rows
from bifmech.planning.audit import measure
from bifmech.planning.no_return import point_of_no_return
from bifmech.planning.planner import Plan
from bifmech.planning.switching import find_switch
from bifmech.simulation.dosing import Dose
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.theory.learners import Update, learn

LEARNER_PAIRS = 200
LEARNER_STEP = 0.01
_MAX_ROUNDS = 300_000


@dataclass(frozen=True)
class Robustness:
    """How sure a switch is.

    Attributes:
        cost_without_margin: The effort of the best schedule found with no margin.
        net_present_value_without_margin: The same schedule's, where the domain is appraised.
        point_of_no_return: A course that is stopped at this time or later still switches.
        last_dose: The last dose that must be taken for that.
        learners: The share of stochastic pairs that switch under each update rule, with the plan and unaided.
    """

    cost_without_margin: float
    net_present_value_without_margin: float | None
    point_of_no_return: float
    last_dose: Dose | None
    learners: dict[str, dict[str, float]]


def robustness(problem: Problem, plan: Plan, seed: int) -> Robustness:
    bare = plan.outcome
    if problem.settings.margin and (found := find_switch(problem.changed(margin=0.0))):
        bare = min(found, bare, key=lambda outcome: measure(problem, outcome))
    stop, last_dose = point_of_no_return(plan.outcome)
    return Robustness(bare.cost, bare.net_present_value, stop, last_dose, _learners(problem, plan, seed))


def _learners(problem: Problem, plan: Plan, seed: int) -> dict[str, dict[str, float]]:
    """Empty where it would take too many rounds."""
    model = problem.model
    until = min(problem.settings.horizon, max(plan.schedule[-1].end, plan.arrival or 0) + 15 * model.pace)
    rounds = int(np.ceil(until * model.field(plan.outcome.exposure, plan.outcome.time)[2::3].max() / LEARNER_STEP))
    if rounds > _MAX_ROUNDS:
        return {}
    times = (np.arange(rounds) + 0.5) * until / rounds

    def rewards(level: Levels) -> Array:
        now = checked_conditions(model.domain, level)[0]
        cells = [
            cell / heat
            for table, heat in zip((now.row, now.column), now.temperature, strict=True)
            for line in table
            for cell in line
        ]
        return rows(*cells, *level.values())[:8].T.reshape(-1, 2, 2, 2)

    def switched(outcome: Outcome, update: Update) -> float:
        level = {name: np.interp(times, outcome.time, values) for name, values in outcome.exposure.items()}
        steps = model.field(level, times)[2::3].T * until / rounds
        last = np.array([rounds - 1])
        end = learn(
            model.start[:, 0], rewards(model.baseline)[0], rewards(level), steps, last, LEARNER_PAIRS, update, seed
        )
        return float(np.mean(model.landscape.destination(end[0]) == model.target_slot))

    idle = replay(problem, [])
    updates: tuple[Update, ...] = ("both", "played")
    return {update: {"plan": switched(plan.outcome, update), "unaided": switched(idle, update)} for update in updates}
