"""What the paper adds for a 2x2 domain: its game, its mechanism, and its stochastic learners."""

from collections.abc import Callable

import numpy as np

from bifmech.domain.checks import checked_conditions
from bifmech.domain.declaration import Domain, Levels
from bifmech.kernels.arrays import Array, Point, rows
from bifmech.theory.analysis import game_class
from bifmech.theory.game import Game
from bifmech.theory.learners import Update, learn
from bifmech.theory.mechanisms import hysteresis_settings, mechanism
from bifmech.theory.payoffs import Field

_MAX_ROUNDS = 300_000


class Paper:
    updates: tuple[Update, ...] = ("both", "played")
    learner_pairs = 200
    learner_step = 0.01

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def game(self, level: Levels) -> tuple[Game, Point]:
        """The game and its two temperatures at levels that are single numbers."""
        conditions = checked_conditions(self.domain, level)[0]
        tx, ty = conditions.temperature
        return Game(np.array(conditions.row), np.array(conditions.column)), (float(tx), float(ty))

    def separatrix(self, level: Levels) -> Array:
        """Rows (x, y) along the border between the two basins."""
        game, temperatures = self.game(level)
        row_speed, column_speed = checked_conditions(self.domain, level)[0].speed
        return game.separatrix(*temperatures, (float(row_speed), float(column_speed)))

    def temperatures(self, level: Levels) -> Array:
        """Both populations', (2, n)."""
        return rows(*checked_conditions(self.domain, level)[0].temperature, *level.values())[:2]

    def is_coordination(self, level: Levels) -> bool:
        return game_class(self.game(level)[0].diagonal) == "coordination"

    def switching_temperatures(self, level: Levels, target: Point) -> list[Point]:
        """Theorem 4's first two steps towards the target's side; none if no temperatures lead there."""
        return [(tx, ty) for _, tx, ty in hysteresis_settings(self.game(level)[0].diagonal, target)[:2]]

    def holding_temperatures(self, level: Levels, value: Callable[[float, float], float], start: Point) -> list[Point]:
        """Theorem 5's steps to the best state that temperatures can hold."""
        return [(tx, ty) for _, tx, ty in mechanism(self.game(level)[0].diagonal, value, start).steps]

    def learner_rounds(self, level: Levels, until: float) -> Array | None:
        """The middle of each round of learning up to a time, under the fastest of these levels; None if too many."""
        fastest = Field.of(checked_conditions(self.domain, level)[1]).decay.max()
        rounds = int(np.ceil(until * fastest / self.learner_step))
        return (np.arange(rounds) + 0.5) * until / rounds if rounds <= _MAX_ROUNDS else None

    def learn(self, start: Array, before: Levels, level: Levels, until: float, update: Update, seed: int) -> Array:
        """The logits (2, pairs) at which learners end, who knew the levels `before` and meet `level` round by round."""
        rewards = self._rewards(level)
        decay = Field.of(rows(*checked_conditions(self.domain, level)[1], *level.values())[:6]).decay
        steps = decay.T * until / len(rewards)
        last = np.array([len(rewards) - 1])
        return np.asarray(
            learn(start, self._rewards(before)[0], rewards, steps, last, self.learner_pairs, update, seed)[0]
        )

    def _rewards(self, level: Levels) -> Array:
        """Both tables over their temperatures, (levels, 2, 2, 2)."""
        now = checked_conditions(self.domain, level)[0]
        tables = zip((now.row, now.column), now.temperature, strict=True)
        cells = [cell / temperature for table, temperature in tables for line in table for cell in line]
        return rows(*cells, *level.values())[: len(cells)].T.reshape(-1, 2, 2, 2)
