"""The paper's games, and slow independent solutions to check the product against."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import expit, logit

from bifmech import Game

TABLE_2 = Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
TABLE_1 = Game([[1, 2], [0, 0]], [[18, 34], [36, 0]])
IDENTITY = Game(np.eye(2), np.eye(2))


def diagonal_game(a_x, b_x, a_y, b_y):
    return Game([[a_x, 0], [0, b_x]], [[a_y, 0], [0, b_y]])


def gains(row, column, x, y):
    """How much better each population's first action pays, straight from the tables."""
    row, column = np.asarray(row, float), np.asarray(column, float)
    return np.array([(row[0] - row[1]) @ [y, 1 - y], (column[:, 0] - column[:, 1]) @ [x, 1 - x]])


def scipy_run(slope, start, times):
    """Shares at the last of `times`, restarting SciPy at each. `slope(t, logits, piece)` gives the logits' rates."""
    state = logit(np.asarray(start, float))
    for piece in range(len(times) - 1):
        span = times[piece], times[piece + 1]
        if span[1] > span[0]:
            state = solve_ivp(slope, span, state, method="LSODA", rtol=1e-12, atol=1e-12, args=(piece,)).y[:, -1]
    return expit(state)


def scipy_steps(game, start, steps, learning=False):
    def slope(time, state, piece):
        heat = np.array([value(time) if callable(value) else value for value in steps[piece][1:]])
        return (gains(game.row, game.column, *expit(state)) - heat * state) / (heat if learning else 1)

    return scipy_run(slope, start, np.cumsum([0, *(step[0] for step in steps)]))


def relabellings(row, column, start):
    """The same game and start under every order of actions and of players."""
    for swap in (False, True):
        r, c, s = (column.T, row.T, start[::-1]) if swap else (row, column, start)
        for i in (1, -1):
            for j in (1, -1):
                yield Game(r[::i, ::j], c[::i, ::j]), (s[0] if i == 1 else 1 - s[0], s[1] if j == 1 else 1 - s[1])
