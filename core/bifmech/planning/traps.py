"""Whether the levers' bounds trap the state away from the target, and up to what caps they do.

In a domain that declares itself monotone, each population's pull is extreme at the corners of the levers' bounds. A
region that no corner leads out of is then one that no schedule of any shape or length leads out of.
"""

import math
from itertools import product

import numpy as np

from bifmech.simulation.problem import Problem

LARGEST_FACTOR = 1e6
_MOST_LEVERS = 12  # that can move; each one more doubles the corners, so with more no trap is looked for
_PRECISION = 1e-4  # of a factor on the caps; they are shown to three digits


def looks_trapped(problem: Problem) -> bool:
    """Whether the levers' bounds trap the start. It is a proof only if `is_provable`."""
    model = problem.model
    if sum(len(control.members) for control in problem.controls) > _MOST_LEVERS:
        return False
    ends = [[0.0] for _ in problem.levers]
    for control in problem.controls:
        for member in control.members:
            ends[member] = [control.down, problem.levers[member].steady_peak(control.up)]
    corners = model.levels(np.array(list(product(*ends))).T)
    return model.has_target and model.system.is_trapped(corners, model.start[:, 0], model.target_state[:, 0])


def is_provable(problem: Problem) -> bool:
    return problem.model.domain.monotone or not problem.controls


def escape_factor(problem: Problem) -> float:
    """The factor on every lever's room above baseline up to which the trap holds; infinite if it always does."""
    low, high = 1 / LARGEST_FACTOR, LARGEST_FACTOR
    if looks_trapped(problem.with_caps(high)):
        return math.inf
    while high > low * (1 + _PRECISION):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if looks_trapped(problem.with_caps(middle)) else (low, middle)
    return low
