"""Differential evolution on islands, with constraints ranked before cost.

The mutation is "current-to-pbest/1" (Zhang and Sanderson, JADE, 2009) without crossover, so that it follows a ridge in
any direction. Constraints are ranked by Deb's rules (2000): the smaller violation wins, and then the smaller cost.

Islands are populations that never mix, but are judged in one batch. SciPy's version takes one population and judges
constraints apart from cost; here both come from one batch of simulations, and a trial that cannot beat its parent is
never simulated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, plain
from bifmech.kernels.compiling import in_place
from bifmech.progress import CANDIDATES, advance

# Takes genes (genes, n) and the cost (n,) that each must beat (-inf skips it); returns violations and costs (n,).
Judge: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]

_PATIENCE = 12  # generations over which progress is measured, unless the caller says otherwise
_PRECISION = 2e-7  # costs and violations are kept in single precision, so that no unit's rounding breaks a tie
STALLED = 3e-4  # progress, as a share of the cost, that is not worth more generations
_STUCK_AFTER = 4  # generations in which an island that breaks a constraint must come closer to keeping it
_STUCK = 0.997  # of its violation that long ago; with more left, it has come no closer
_HOPELESS_AFTER = 5  # generations, while nothing keeps the constraints,
_NO_NEARER = 1e-4  # in which the least violation has fallen by less than this share
_SMALLEST_RATIO = 1e-30  # keeps a ratio of genes finite
_LEADERS = 6  # a trial is drawn towards one of the best sixth of its island
_SHORTEST_STRIDE = 0.35  # of the difference between two members; the longest is all of it


@dataclass(frozen=True)
class Population:
    """`genes` is (genes, islands, members); `violation` and `cost` are (islands, members)."""

    genes: Array
    violation: Array
    cost: Array

    @classmethod
    def judged(cls, genes: Array, judge: Judge, to_beat: Array | None = None) -> "Population":
        """Genes with their verdicts. A member that costs more than `to_beat` (islands, members) may be skipped."""
        size = genes.shape[1:]
        to_beat = np.full(size, np.inf) if to_beat is None else to_beat
        forgiving = to_beat * (1 + _PRECISION * np.sign(to_beat))
        violation, cost = judge(genes.reshape(len(genes), -1), forgiving.ravel())
        advance(CANDIDATES, len(cost))
        return cls(genes, violation.astype(np.float32).reshape(size), cost.astype(np.float32).reshape(size))

    @property
    def any_feasible(self) -> bool:
        return not self.violation.all()

    @property
    def best(self) -> Array:
        """The genes (genes,) of a ranked population's best."""
        return self.genes[:, 0, 0]

    def best_standing(self) -> tuple[float, float]:
        """The violation and cost of a ranked population's best; less is better."""
        return float(self.violation[0, 0]), float(self.cost[0, 0])

    def fittest(self, count: int) -> "Population":
        """The best members of each island, best first."""
        islands, members = self.cost.shape
        order = np.lexsort((self.cost, self.violation))[:, :count]
        places = order + members * np.arange(islands)[:, None]  # counted through all islands
        genes = self.genes.reshape(len(self.genes), -1).take(places, axis=1)  # indexing would leave them strided
        return Population(genes, self.violation.take(places), self.cost.take(places))

    def islands(self, chosen: Array) -> "Population":
        return Population(self.genes[:, chosen], self.violation[chosen], self.cost[chosen])

    def island_order(self) -> Array:
        """The islands by their best members, best first."""
        best = self.fittest(1)
        return np.lexsort((best.cost[:, 0], best.violation[:, 0]))

    def ranked(self) -> "Population":
        """Everyone on one island, best first."""
        genes = self.genes.reshape(len(self.genes), 1, -1)
        return Population(genes, self.violation.reshape(1, -1), self.cost.reshape(1, -1)).fittest(self.cost.size)


class _Standing(NamedTuple):
    """Of each island's best member. Its cost counts as zero while it breaks a constraint."""

    violation: Array
    cost: Array


def _finished(earlier: _Standing, now: _Standing, stalled: float) -> bool:
    """Whether every island has stalled, or gains too slowly to catch the leader."""
    feasible = now.violation == 0
    least_cost = now.cost.min(where=feasible, initial=np.inf)
    behind = np.where(feasible, now.cost - least_cost, 0)
    no_closer = earlier.violation - now.violation <= stalled * now.violation
    worthwhile = np.maximum(stalled * np.abs(now.cost), behind / 2)
    no_cheaper = np.abs(earlier.cost - now.cost) <= worthwhile
    return bool((no_closer & no_cheaper).all())


def _is_hopeless(history: list[_Standing]) -> bool:
    """Whether the island that is nearest to keeping the constraints has lately come no nearer at all."""
    if len(history) <= _HOPELESS_AFTER:
        return False
    return bool(history[-1].violation.min() > (1 - _NO_NEARER) * history[-1 - _HOPELESS_AFTER].violation.min())


@in_place
def _fill_trials(genes: Array, is_by_ratio: Array, draws: Array, trials: Array) -> None:
    """A member moves towards a `leader`, and along the difference of two other members, `plus` and `minus`.

    `draws` (4, islands, members) are uniform, and choose those three and the stride.
    """
    count, islands, members = genes.shape
    leaders = max(2, members // _LEADERS)
    for island in range(islands):
        for member in range(members):
            for_leader, for_plus, for_minus, for_stride = draws[:, island, member]
            stride = _SHORTEST_STRIDE + (1 - _SHORTEST_STRIDE) * for_stride
            for gene in range(count):
                values = genes[gene, island]
                own = values[member]
                leader = values[min(int(for_leader * leaders), members - 1)]
                plus = values[int(for_plus * members)]
                minus = values[int(for_minus * members)]
                above = leader * plus
                below = own * minus
                if is_by_ratio[gene] and above > 0 and below > _SMALLEST_RATIO * above:  # the same move in logarithms
                    trials[gene, island, member] = own * (above / below) ** stride
                else:
                    trials[gene, island, member] = own + stride * (leader - own + plus - minus)


def _trials(genes: Array, is_by_ratio: Array, generator: np.random.Generator) -> Array:
    """One trial for each member of islands (genes, islands, members) that are sorted best first."""
    trials = np.empty(genes.shape)
    _fill_trials(plain(genes), is_by_ratio, generator.random((4, *genes.shape[1:])), trials)
    return trials


def evolve(
    population: Population,
    judge: Judge,
    repair: Callable[[Array], Array],
    generations: int,
    generator: np.random.Generator,
    *,
    patience: int = _PATIENCE,
    stalled: float = STALLED,
    first_feasible: bool = False,
    gives_up: bool = False,
    by_ratio: Array | None = None,
) -> Population:
    """Improve each island until the generations run out, or its best member has long stopped improving.

    The genes that `by_ratio` lists move by ratios rather than differences, so that their size does not matter, and a
    trade of strength against duration is a straight line. `repair` brings trials (genes, islands, members) within
    bounds, and `first_feasible` stops at any member that keeps the constraints. If it `gives_up`, it also stops once
    none does and the nearest has come to a standstill.
    """
    is_by_ratio = np.zeros(len(population.genes), dtype=bool)
    if by_ratio is not None:
        is_by_ratio[by_ratio] = True
    history: list[_Standing] = []
    for _ in range(generations):
        population = population.fittest(population.cost.shape[1])
        genes, violation, cost = population.genes, population.violation, population.cost
        feasible = violation == 0
        history.append(_Standing(violation[:, 0], np.where(feasible[:, 0], cost[:, 0], 0)))
        if first_feasible and population.any_feasible:
            break
        if len(history) > patience and _finished(history[-patience], history[-1], stalled):
            break
        if gives_up and not population.any_feasible and _is_hopeless(history):
            break
        trials = repair(_trials(genes, is_by_ratio, generator))
        to_beat = np.where(feasible, cost, np.inf)
        if len(history) > _STUCK_AFTER and population.any_feasible:
            # An island that is stuck short of the constraints drifts to the longest runs, the slowest to judge.
            stuck = history[-1].violation > _STUCK * history[-1 - _STUCK_AFTER].violation
            to_beat[stuck] = -np.inf
        new = Population.judged(trials, judge, to_beat)
        better = (new.violation < violation) | ((new.violation == violation) & (new.cost <= cost))
        population = Population(
            np.where(better, trials, genes),
            np.where(better, new.violation, violation),
            np.where(better, new.cost, cost),
        )
    return population
