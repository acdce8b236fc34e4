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

MAX_ROUNDS = 2_000_000
MAX_PLAYS = 5_000_000_000


@compiled
def _play(values: Array, rewards: Array, steps: Array, both: bool, draws: Array, logits: Array) -> None:
    for now in range(len(draws)):
        for pair in range(len(values)):
            q = values[pair]
            row = int(draws[now, pair, 0] * (1 + math.exp(q[0, 1] - q[0, 0])) >= 1)
            column = int(draws[now, pair, 1] * (1 + math.exp(q[1, 1] - q[1, 0])) >= 1)
            for action in range(2):
                if both or action == row:
                    q[0, action] += steps[now, 0] * (rewards[now, 0, action, column] - q[0, action])
                if both or action == column:
                    q[1, action] += steps[now, 1] * (rewards[now, 1, row, action] - q[1, action])
            logits[now, 0, pair], logits[now, 1, pair] = q[0, 0] - q[0, 1], q[1, 0] - q[1, 1]


def check_rounds(rounds: float, pairs: int) -> None:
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
    x, y = sigmoid(start)
    # The likelier action is known for what it pays, and the other lies as far below it as the start requires.
    known = rows(before[0] @ [y, 1 - y], [x, 1 - x] @ before[1])[[0, 1], (start < 0).astype(int)]
    values = np.tile(known[:, None] + np.minimum(np.outer(start, [1, -1]), 0), (pairs, 1, 1))
    generator, batch, recorded = np.random.default_rng(seed), max(1, 50_000 // pairs), [np.empty((0, 2, pairs))]
    for first in range(0, len(steps), batch):
        now = slice(first, first + batch)
        draws = generator.random((len(steps[now]), pairs, 2))
        logits = np.empty((len(draws), 2, pairs))
        _play(
            values,
            np.ascontiguousarray(rewards[now]),
            np.ascontiguousarray(steps[now]),
            update == "both",
            draws,
            logits,
        )
        recorded.append(logits[record[(first <= record) & (record < first + batch)] - first])
    return np.concatenate(recorded)
