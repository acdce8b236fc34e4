"""Proof that a target is out of reach: a box around the start that no allowed lever levels lead out of.

Each logit moves towards its population's gain over its temperature. That is linear in the other share and, in a domain
that declares itself monotone, extreme at the levers' bounds. So a box is a trap if those extremes lie within it.
"""

import math
from itertools import product

import numpy as np

from bifmech.domain.checks import checked_conditions, peak_exposure
from bifmech.kernels.arrays import Array, rows
from bifmech.kernels.compiling import compiled
from bifmech.simulation.problem import Problem

LARGEST_FACTOR = 1e6


@compiled
def _closes(pulls: Array, start: Array, target: Array) -> bool:
    """Grow a box from the start until it holds its own pulls (True), or the target (False)."""
    box = np.empty((2, 2))
    for side in range(2):
        box[side, 0] = box[side, 1] = start[side]
    for _ in range(200_000):
        grown = False
        for side in range(2):
            for edge in range(2):
                other = 1 / (1 + math.exp(-box[1 - side, edge]))
                for corner in range(pulls.shape[1]):
                    pull = pulls[2 * side, corner] * other - pulls[2 * side + 1, corner] * (1 - other)
                    if not box[side, 0] <= pull <= box[side, 1]:
                        # Growing a little too far ends the iteration at a box that is strictly a trap.
                        slack, grown = 1e-9 * abs(pull), True
                        box[side, 0], box[side, 1] = min(box[side, 0], pull - slack), max(box[side, 1], pull + slack)
        if (
            box[0, 0] <= target[0] + 1e-6
            and target[0] - 1e-6 <= box[0, 1]
            and box[1, 0] <= target[1] + 1e-6
            and target[1] - 1e-6 <= box[1, 1]
        ):
            return False
        if not grown:
            return True
    return False


def looks_trapped(problem: Problem) -> bool:
    """Whether the levers' bounds trap the start. It is a proof only if `is_provable`."""
    model, ends = problem.model, [[0.0] for _ in problem.levers]
    for control in problem.controls:
        for member in control.members:
            ends[member] = [control.down, peak_exposure(problem.levers[member], control.up)]
    corners = np.array(list(product(*ends))).T
    conditions = checked_conditions(model.domain, model.levels(corners))[0]
    (a_x, b_x, a_y, b_y), (tx, ty) = conditions.gains, conditions.temperature
    pulls = rows(a_x / tx, b_x / tx, a_y / ty, b_y / ty).reshape(4, -1)
    return bool(_closes(pulls, model.start[:, 0].copy(), model.at(model.target_slot)[:, 0].copy()))


def is_provable(problem: Problem) -> bool:
    return problem.model.domain.monotone or not problem.controls


def escape_factor(problem: Problem) -> float:
    """The factor on every lever's room above baseline up to which the trap holds; infinite if it always does."""
    low, high = 1 / LARGEST_FACTOR, LARGEST_FACTOR
    if looks_trapped(problem.with_caps(high)):
        return math.inf
    while high > low * (1 + 1e-5):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if looks_trapped(problem.with_caps(middle)) else (low, middle)
    return low
