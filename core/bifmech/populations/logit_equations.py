"""The equations of a logit equilibrium, straight from payoff tables.

The unknowns are every action's log share, and then the precision (Turocy, "A dynamic homotopy interpretation of the
logistic quantal response equilibrium correspondence", 2005). Log shares stay finite where shares underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled, inner
from bifmech.populations.newton_step import converge

_NEGLIGIBLE = -200.0  # a smaller log share counts as no share, since products near underflow are very slow


class _Game(NamedTuple):
    """The first arguments of `converge_on_logit`, and room to work in."""

    tables: Array
    seats: Array
    starts: Array
    shares: Array  # (n,)
    payoffs: Array  # (n,)
    actions: Array  # (players,): those of one cell, counted through all populations


@inner
def _expected_payoffs(game: _Game, slopes: Array) -> None:
    """Add up each action's expected payoff, and its derivatives by the log shares in `slopes` (n, n + 1)."""
    tables, seats, starts, shares, payoffs, actions = game
    players = seats.shape[1]
    last_seat = players - 1
    for population in range(len(tables)):
        seated = seats[population]
        for seat in range(players):
            actions[seat] = starts[seated[seat]]
        inner_start = starts[seated[last_seat]]
        inner_count = starts[seated[last_seat] + 1] - inner_start
        for first_cell in range(0, tables.shape[1], inner_count):
            own = actions[0]
            chance = 1.0
            for seat in range(1, last_seat):
                chance *= shares[actions[seat]]
            earned = 0.0
            for action in range(inner_count):
                term = chance * shares[inner_start + action] * tables[population, first_cell + action]
                slopes[own, inner_start + action] += term
                earned += term
            payoffs[own] += earned
            for seat in range(1, last_seat):
                slopes[own, actions[seat]] += earned

            for seat in range(last_seat - 1, -1, -1):  # on to the next row of the table, as an odometer does
                actions[seat] += 1
                if actions[seat] < starts[seated[seat] + 1]:
                    break
                actions[seat] = starts[seated[seat]]


@inner
def _fill(game: _Game, place: Array, residual: Array, jacobian: Array) -> None:
    """The `residual` (n,) and `jacobian` (n, n + 1) at a `place` (n + 1,).

    In each population, the equation of the first action says that the shares sum to one. Any other's says that
    its log odds against that action are the precision times its payoff gap.
    """
    tables, _, starts, shares, payoffs, _ = game
    size = len(place) - 1
    precision = place[size]
    for action in range(size):
        shares[action] = math.exp(place[action]) if place[action] > _NEGLIGIBLE else 0.0
        payoffs[action] = 0.0
        for unknown in range(size + 1):
            jacobian[action, unknown] = 0.0
    _expected_payoffs(game, jacobian)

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


@compiled
def converge_on_logit(
    tables: Array,
    seats: Array,
    starts: Array,
    heading: Array,
    scales: Array,
    reach: float,
    place: Array,
    tangent: Array,
    jacobian: Array,
) -> tuple[bool, float, float]:
    """`converge` on these equations.

    `tables` (populations, cells) holds each population's flattened payoffs, with its own action as the first axis.
    `seats` (populations, players) names the population that each axis of that table draws from. `starts`
    (populations + 1,) is where each population's actions begin.
    """
    size = len(jacobian)
    game = _Game(tables, seats, starts, np.empty(size), np.empty(size), np.empty(seats.shape[1], np.int64))
    outcome: tuple[bool, float, float] = converge(_fill, game, heading, scales, reach, place, tangent, jacobian)
    return outcome
