"""The equations of a logit equilibrium, straight from payoff tables.

The unknowns are every action's log share, and then the precision (Turocy, "A dynamic homotopy interpretation of the
logistic quantal response equilibrium correspondence", 2005). Log shares stay finite where shares underflow.
"""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled

_NEGLIGIBLE = -200.0  # a smaller log share counts as no share, since products near underflow are very slow


@compiled
def _expected_payoffs(tables: Array, seats: Array, starts: Array, shares: Array, payoffs: Array, slopes: Array) -> None:
    """Add up each action's expected payoff (n,), and its derivatives by the log shares in `slopes` (n, n + 1)."""
    players = seats.shape[1]
    inner = players - 1
    actions = np.zeros(players, np.int64)  # those of one cell, counted through all populations
    for population in range(len(tables)):
        seated = seats[population]
        for seat in range(players):
            actions[seat] = starts[seated[seat]]
        inner_start = starts[seated[inner]]
        inner_count = starts[seated[inner] + 1] - inner_start
        for first_cell in range(0, tables.shape[1], inner_count):
            own = actions[0]
            chance = 1.0
            for seat in range(1, inner):
                chance *= shares[actions[seat]]
            earned = 0.0
            for action in range(inner_count):
                term = chance * shares[inner_start + action] * tables[population, first_cell + action]
                slopes[own, inner_start + action] += term
                earned += term
            payoffs[own] += earned
            for seat in range(1, inner):
                slopes[own, actions[seat]] += earned

            for seat in range(inner - 1, -1, -1):  # on to the next row of the table, as an odometer does
                actions[seat] += 1
                if actions[seat] < starts[seated[seat] + 1]:
                    break
                actions[seat] = starts[seated[seat]]


@compiled
def _fill(tables: Array, seats: Array, starts: Array, place: Array, residual: Array, jacobian: Array) -> None:
    """Fill in the results of `logit_equations`, which come as zeros."""
    size = len(place) - 1
    precision = place[size]
    shares = np.zeros(size)
    for action in range(size):
        if place[action] > _NEGLIGIBLE:
            shares[action] = math.exp(place[action])
    payoffs = np.zeros(size)
    _expected_payoffs(tables, seats, starts, shares, payoffs, jacobian)

    for population in range(len(tables)):
        first = starts[population]
        end = starts[population + 1]
        for action in range(first + 1, end):
            gap = payoffs[action] - payoffs[first]
            residual[action] = place[action] - place[first] - precision * gap
            for other in range(size):
                jacobian[action, other] = -precision * (jacobian[action, other] - jacobian[first, other])
            jacobian[action, action] += 1.0
            jacobian[action, first] -= 1.0
            jacobian[action, size] = -gap
        for other in range(size):
            jacobian[first, other] = 0.0
        residual[first] = -1.0
        for action in range(first, end):
            residual[first] += shares[action]
            jacobian[first, action] = shares[action]


def logit_equations(tables: Array, seats: Array, starts: Array, place: Array) -> tuple[Array, Array]:
    """The residual (n,) and Jacobian (n, n + 1) at a `place` (n + 1,).

    `tables` (populations, cells) holds each population's flattened payoffs, with its own action as the first axis.
    `seats` (populations, players) names the population that each axis of that table draws from. `starts`
    (populations + 1,) is where each population's actions begin.

    In each population, the equation of the first action says that the shares sum to one. Any other's says that
    its log odds against that action are the precision times its payoff gap.
    """
    size = len(place) - 1
    residual = np.zeros(size)  # made here, since a kernel is slow to hand back arrays
    jacobian = np.zeros((size, size + 1))
    _fill(tables, seats, starts, place, residual, jacobian)
    return residual, jacobian
