"""Appendix A's stochastic Boltzmann Q-learners.

Values are kept in units of the temperature. A lever that changes it therefore scales new rewards, and leaves what was
already learnt alone.
"""

import math
from typing import Literal, TypeAlias

import numpy as np

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size, rows, sigmoid
from bifmech.kernels.compiling import compiled

Update: TypeAlias = Literal["both", "played"]

MAX_ROUNDS = 2_000_000  # every round's rewards are held in memory, 64 bytes each
MAX_PLAYS = 5_000_000_000  # minutes of work
_PLAYS_AT_ONCE = 50_000  # their random draws and logits then fit in a processor's cache


@compiled
def _play(values: Array, rewards: Array, steps: Array, both: bool, draws: Array, logits: Array) -> None:
    """Play some rounds, updating `values` (pairs, population, action) and filling `logits` (rounds, population, pairs).

    `draws` (rounds, pairs, population) are uniform on [0, 1). `rewards` and `steps` are as for `learn`.
    """
    for now in range(len(draws)):
        for pair in range(len(values)):
            q = values[pair]
            # The first action has probability 1 / (1 + exp(q_1 - q_0)); a higher draw plays the second.
            row = int(draws[now, pair, 0] * (1 + math.exp(q[0, 1] - q[0, 0])) >= 1)
            column = int(draws[now, pair, 1] * (1 + math.exp(q[1, 1] - q[1, 0])) >= 1)
            for action in range(2):
                if both or action == row:
                    q[0, action] += steps[now, 0] * (rewards[now, 0, action, column] - q[0, action])
                if both or action == column:
                    q[1, action] += steps[now, 1] * (rewards[now, 1, row, action] - q[1, action])
            logits[now, 0, pair] = q[0, 0] - q[0, 1]
            logits[now, 1, pair] = q[1, 0] - q[1, 1]


def check_rounds(rounds: float, pairs: int) -> None:
    """Refuse a run that would take too much time or memory."""
    if pairs < 1:
        raise InputError("must be at least 1", "pairs")
    check_size(rounds, "rounds of learning", MAX_ROUNDS)
    check_size(pairs, "pairs of learners", MAX_ROUNDS)
    check_size(rounds * pairs, "plays (rounds times pairs)", MAX_PLAYS)


def learn(
    start: Array, before: Array, rewards: Array, steps: Array, record: Array, pairs: int, update: Update, seed: int
) -> Array:
    """Logits (len(record), 2, pairs) after the rounds in `record`, of independent pairs that all begin at `start`.

    `rewards` (rounds, 2, 2, 2) holds both payoff tables over their temperatures, `before` those that the learners
    knew at the start, and `steps` (rounds, 2) how far each round moves a value towards its reward.
    """
    if update not in ("both", "played"):
        raise InputError("must be 'both' (actions, every round) or 'played'", "update")
    if np.isinf(start).any():
        raise InputError("learners with finite values never play a pure strategy; start just inside", "start")
    values = np.tile(_first_values(start, before), (pairs, 1, 1))
    generator = np.random.default_rng(seed)
    batch = max(1, _PLAYS_AT_ONCE // pairs)
    recorded = [np.empty((0, 2, pairs))]
    for first in range(0, len(steps), batch):
        batch_rewards = np.ascontiguousarray(rewards[first : first + batch])
        batch_steps = np.ascontiguousarray(steps[first : first + batch])
        draws = generator.random((len(batch_steps), pairs, 2))
        logits = np.empty((len(batch_steps), 2, pairs))
        _play(values, batch_rewards, batch_steps, update == "both", draws, logits)
        wanted = record[(first <= record) & (record < first + batch)]
        recorded.append(logits[wanted - first])
    return np.concatenate(recorded)


def _first_values(start: Array, tables: Array) -> Array:
    """Values (population, action) that give the logits `start` (2,), for learners who know `tables` (2, 2, 2).

    The likelier action is known for what it pays, and the other lies as far below it as the start requires.
    """
    x, y = sigmoid(start)
    row_table, column_table = tables
    pays = rows(row_table @ [y, 1 - y], [x, 1 - x] @ column_table)
    values = np.empty((2, 2))
    for population, log_odds in enumerate(start):
        likelier = 0 if log_odds >= 0 else 1
        values[population, likelier] = pays[population, likelier]
        values[population, 1 - likelier] = pays[population, likelier] - abs(log_odds)
    return values
