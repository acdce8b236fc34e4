"""A plain integrator in numba, one run at a time: what bifmech would have without its own SIMD lanes."""

import math

import numba
import numpy as np
from scipy.integrate import DOP853, RK45

from peers import DURATION

# SciPy's two explicit pairs: the stages, the weights of the step and of its error, and the power of that error.
METHODS = ((RK45.A, RK45.B, RK45.E, 5), (DOP853.A, DOP853.B, DOP853.E5, 6))
_FIRST_STEP = 0.1

_compiled = numba.njit(fastmath=True, error_model="numpy")
_inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")


def scalar_integrator(actions, stages, weights, error_weights, power):
    """`run(logits, gaps, heat, tolerance)` for two populations of `actions` each. It moves `logits` (n, d) in place.

    `gaps` (2, actions - 1, actions) is what each action earns over the last. The sizes and the method are constants
    to the compiler, so that it can unroll every loop.
    """
    free = actions - 1
    size = 2 * free
    count = len(weights)
    table = np.zeros((count + 1, count))  # the last stage is at the step's end, and is the next step's first
    table[:count, : stages.shape[1]] = stages
    table[count] = weights

    @_inlined
    def fill_slopes(state, gaps, heat, odds, slopes, stage):
        for own in range(2):
            total = 1.0
            for action in range(free):
                odds[action] = math.exp(state[(1 - own) * free + action])
                total += odds[action]
            for action in range(free):
                earned = gaps[own, action, free]
                for other in range(free):
                    earned += gaps[own, action, other] * odds[other]
                slopes[stage, own * free + action] = earned / total - heat[own] * state[own * free + action]

    @_compiled
    def run(logits, gaps, heat, tolerance):
        slopes = np.empty((count + 1, size))
        trial = np.empty(size)
        odds = np.empty(free)
        for state in logits:
            left = DURATION
            step = _FIRST_STEP
            fill_slopes(state, gaps, heat, odds, slopes, 0)
            while left > 0:
                step = min(step, left)
                for stage in range(1, count + 1):
                    for row in range(size):
                        slope = 0.0
                        for earlier in range(stage):
                            slope += table[stage, earlier] * slopes[earlier, row]
                        trial[row] = state[row] + step * slope
                    fill_slopes(trial, gaps, heat, odds, slopes, stage)
                excess = 1e-10
                for row in range(size):
                    error = 0.0
                    for stage in range(count + 1):
                        error += error_weights[stage] * slopes[stage, row]
                    excess = max(excess, abs(step * error) / tolerance)
                if excess <= 1:
                    left -= step
                    for row in range(size):
                        state[row] = trial[row]
                        slopes[0, row] = slopes[count, row]
                step *= min(max(0.9 * excess ** (-1 / power), 0.2), 10.0)

    return run
