"""Differential evolution on islands, with constraints ranked before cost.

SciPy's version takes one population and judges constraints apart from cost; here both come from one batch of
simulations, and a trial that cannot beat its parent is never simulated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bifmech.theory.arrays import Array

# Takes genes (genes, n) and the cost that each must beat (-inf skips it); returns each one's violation and cost.
Judge: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]

_PATIENCE = 12  # generations


@dataclass
class Population:
    """`genes` is (genes, islands, members); `violation` and `cost` are (islands, members)."""

    genes: Array
    violation: Array
    cost: Array

    @classmethod
    def judged(cls, genes: Array, judge: Judge) -> "Population":
        flat = genes.reshape(len(genes), -1)
        violation, cost = judge(flat, np.full(flat.shape[1], np.inf))
        return cls(genes, violation.reshape(genes.shape[1:]), cost.reshape(genes.shape[1:]))

    def fittest(self, count: int) -> "Population":
        """The best members of each island, best first."""
        order = np.arange(len(self.cost))[:, None], np.lexsort((self.cost, self.violation))[:, :count]
        return Population(self.genes[:, *order], self.violation[order], self.cost[order])

    def islands(self, chosen: Array) -> "Population":
        return Population(self.genes[:, chosen], self.violation[chosen], self.cost[chosen])

    def ranked(self) -> "Population":
        """Everyone on one island, best first."""
        everyone = Population(
            self.genes.reshape(len(self.genes), 1, -1), self.violation.reshape(1, -1), self.cost.reshape(1, -1)
        )
        return everyone.fittest(self.cost.size)


def _finished(earlier: Array, now: Array) -> bool:
    """Whether every island's best (violation, cost) has stalled, or gains too slowly to catch the leader."""
    progress, feasible = np.abs(earlier - now), now[0] == 0
    behind = np.where(feasible, now[1] - now[1].min(where=feasible, initial=np.inf), 0)
    return bool((progress <= np.maximum(3e-4 * np.abs(now), [0 * behind, behind / 2])).all())


def evolve(
    population: Population,
    judge: Judge,
    repair: Callable[[Array], Array],
    generations: int,
    generator: np.random.Generator,
    first_feasible: bool = False,
    scales: Array | None = None,
) -> Population:
    """Improve each island until the generations run out, or the best member has long stopped improving.

    The genes that `scales` marks move by ratios rather than differences, so that their size does not matter, and a
    trade of strength against duration is a straight line.
    """
    count, islands, members = population.genes.shape
    island, leaders, history = np.arange(islands)[:, None], max(2, members // 6), []
    for _ in range(generations):
        population = population.fittest(members)
        genes, violation, cost = population.genes, population.violation, population.cost
        history.append(np.array([violation[:, 0], cost[:, 0] * (violation[:, 0] == 0)]))
        if (len(history) > _PATIENCE and _finished(history[-_PATIENCE], history[-1])) or (
            first_feasible and not violation.all()
        ):
            break
        draws = generator.random((4, islands, members))
        leader, one, other = (draws[:3] * np.array([leaders, members, members])[:, None, None]).astype(int)
        best, plus, minus, reach = (
            genes[:, island, leader],
            genes[:, island, one],
            genes[:, island, other],
            0.35 + 0.65 * draws[3],
        )
        trial = genes + reach * (best - genes + plus - minus)
        if scales is not None:
            above, below = best[scales] * plus[scales], genes[scales] * minus[scales]
            usable = (above > 0) & (below > 0)
            trial[scales] = np.where(
                usable, genes[scales] * (above / np.where(usable, below, 1)) ** reach, trial[scales]
            )
        trial = repair(trial)
        bar = np.where(violation == 0, cost, np.inf)
        if len(history) > 4 and not violation.all():
            # An island that is stuck short of the constraints drifts to the longest runs, the slowest to judge.
            bar[history[-1][0] > 0.997 * history[-5][0]] = -np.inf
        new_violation, new_cost = (a.reshape(cost.shape) for a in judge(trial.reshape(count, -1), bar.ravel()))
        better = (new_violation < violation) | ((new_violation == violation) & (new_cost <= cost))
        population = Population(
            np.where(better, trial, genes), np.where(better, new_violation, violation), np.where(better, new_cost, cost)
        )
    return population
