"""The search over a family of schedules or of rules, for whatever a caller assesses.

An *island* is a population whose members may use only some of the *parts*, such as pulses (see `families.py`).

1. Seed an island for each small group of parts, and one for all of them.
2. Race them: evolve all for a short *heat* (`evolution.py`), drop the worse half, and run the last few to the end.
3. Challenge the winner with a race of its neighbours, which add, drop or swap a part, until none beats it (variable
   neighbourhood search; Mladenovic and Hansen, 1997).
4. Round the winner to what a person could enact, and evolve it a little so that it still keeps the constraints.

A *violation* is 0 for a schedule that keeps every constraint, which is then *feasible*. A *pace* is the time in which
the model forgets its past.

Until that rounding, nothing depends on a unit or on the order of the levers: times are drawn in paces, levels as
shares of their caps, and costs are compared as multiples of a usual size.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.evolution import STALLED, Population, evolve
from bifmech.planning.families import Batch, Family

# Takes n schedules and the cost (n,) that each must beat; returns each one's violation (n,) and cost (n,).
Assess: TypeAlias = Callable[[Batch, Array], tuple[Array, Array]]

STEP_PENALTY = 1e-3  # each further change of level must save this share, so that schedules stay simple
SEED = 0  # fixed, so that the same input gives the same plan
_SEEDS = 96  # candidates drawn for each island; the better half stay
_FINALISTS = 4  # islands that go on after the heats
_PATIENCE = 6  # generations for each part: the length of a heat, and the time in which a final must make progress
_LEAST_PATIENT = 2  # parts; fewer count as this many, since no heat is any use if it is shorter
_MOST_PATIENT = 5  # parts; more count as this many, to bound the time
_FINAL = 6  # heats, at most, that the last islands run for
_CHALLENGES = 6  # at most, to bound the time
_MANY_PARTS = 3  # with more, one challenge of a narrow optimum may miss a better ridge
_FRESH_STARTS = 4  # where lingering pays, as each may end in another local optimum
_ROUNDING_SEEDS = 2 * _SEEDS  # they have only one island
_FEW_SEEDS = 36  # a search with fewer is one whose runs are slow, so it rounds with no seeds to spare
_ROUNDING_MEMBERS = 32  # of those, the best that stay
_ROUNDING_GENERATIONS = 2  # few, as the best is already among the seeds or next to them
_RESCUE_GENERATIONS = 30  # instead, if no rounded schedule keeps the constraints at first, or lingering pays
_RAGGED_STALL = 5e-3  # the share of a ragged cost that must be saved within the patience
_SIZE_AT_ONCE = 150_000  # candidates times their parts times the dimensions; some tens of megabytes of runs
_WORTH_ANOTHER = 2e-3  # the share of the cost that a challenge must save for another to follow
_CLEARLY_CLOSER = 0.02  # the same for the violation, while nothing is feasible


def search(
    family: Family[Batch],
    assess: Assess[Batch],
    *,
    first_feasible: bool = False,
    breadth: float = 1.0,
    near: Array | None = None,
) -> Population:
    """Every schedule that the search ends with, on one island, best first.

    `first_feasible` stops at any schedule that keeps the constraints, and `breadth` scales the number tried. With
    `near`, the genes of an earlier winner, only its neighbours are searched, unless none of them keeps the constraints.
    """
    lone_island = family.parts == 1  # it has no other to fall back on
    searcher = _Search(family, assess, first_feasible, int(_SEEDS * breadth * (2 if lone_island else 1)))
    leader = searcher.challenge(near) if near is not None and family.in_use(near).any() else None
    if leader is None or not leader.any_feasible:
        attempts = _FRESH_STARTS if searcher.lingers and not first_feasible else 1
        leader = min((searcher.from_scratch() for _ in range(attempts)), key=Population.best_standing)
    return searcher.rounded(leader) if leader.any_feasible else leader


@dataclass
class _Search(Generic[Batch]):
    """One search's settings and random numbers. `seeds` candidates are drawn for each island."""

    family: Family[Batch]
    assess: Assess[Batch]
    first_feasible: bool
    seeds: int
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(SEED))

    def from_scratch(self) -> Population:
        """Race the first islands, and challenge the winner until it stands. The result is ranked."""
        supports = self.family.first_supports()
        island_of_all = supports.shape[1] - 1
        first = self.family.seeds(supports, self.seeds, self.judge, self.generator)
        self.seeds = first.cost.shape[1]
        leader = self.race(first, supports, protected=island_of_all)
        defences = 0
        for _ in range(_CHALLENGES):
            satisfied = self.first_feasible and leader.any_feasible
            does_nothing = not self.family.in_use(leader.best).any()
            if defences == self.defences_needed or satisfied or does_nothing:
                break
            challenger = self.challenge(leader.best)
            defences = 0 if _gains_on(challenger, leader) else defences + 1
            leader = challenger  # never worse, as it started with the leader among its members
        return leader

    def challenge(self, best: Array) -> Population:
        """Race the neighbours of one schedule's genes (genes,). The result is ranked."""
        genes, supports = self.family.neighbours(best, self.seeds, self.generator)
        return self.race(Population.judged(genes, self.judge), supports, protected=0)

    def rounded(self, leader: Population) -> Population:
        """The best schedules beside the leader that keep the constraints once rounded."""
        judge = partial(self.judge, rounded=True)
        seeds = self.family.blurred(
            leader.best, _ROUNDING_SEEDS if self.seeds >= _FEW_SEEDS else _ROUNDING_MEMBERS, self.generator
        )
        population = Population.judged(seeds, judge)
        repair = partial(self.family.in_form_of, leader.best)
        generations = _ROUNDING_GENERATIONS if population.any_feasible and not self.lingers else _RESCUE_GENERATIONS
        population = population.fittest(_ROUNDING_MEMBERS)
        return evolve(population, judge, repair, generations, self.generator, by_ratio=self.family.by_ratio).ranked()

    @property
    def lingers(self) -> bool:
        """Whether the objective rewards staying near the tipping point, which quite different schedules can do."""
        problem = self.family.problem
        return problem.settings.objective == "welfare" and problem.model.gains_by_lingering

    @property
    def is_narrow(self) -> bool:
        """Whether the best schedule only just tips. It then lies on a narrow ridge, with other ridges near it."""
        settings = self.family.problem.settings
        return settings.objective in ("effort", "money") or settings.budget is not None or self.lingers

    @property
    def is_ragged(self) -> bool:
        """Whether the cost jumps about, as a rule's time to an event does, so that small gains are only luck."""
        problem = self.family.problem
        return problem.event is not None and problem.settings.review is not None

    @property
    def patience(self) -> int:
        """The generations in a heat. Following a narrow ridge takes longer the more parts there are."""
        if self.is_ragged:
            return _PATIENCE
        count = self.family.parts if self.is_narrow else _LEAST_PATIENT
        return _PATIENCE * int(np.clip(count, _LEAST_PATIENT, _MOST_PATIENT))

    @property
    def defences_needed(self) -> int:
        """How many challenges in a row the leader must withstand."""
        count = self.family.parts
        covered_by_first_islands = 2 if self.family.is_plain else 1
        if count <= covered_by_first_islands or (self.is_ragged and count <= _MANY_PARTS):
            return 0
        return 2 if self.is_narrow and count > _MANY_PARTS else 1

    def judge(self, genes: Array, to_beat: Array, *, rounded: bool = False) -> tuple[Array, Array]:
        """A large model's candidates go in batches, which bounds the memory. Each batch also has fewer segments."""
        size_each = self.family.parts * self.family.problem.model.layout.dimensions
        at_once = max(_SIZE_AT_ONCE // size_each, _SEEDS)
        violation = np.empty(len(to_beat))
        cost = np.empty(len(to_beat))
        for first in range(0, len(to_beat), at_once):
            batch = slice(first, first + at_once)
            courses = self.family.courses(genes[:, batch], rounded=rounded)
            violation[batch], cost[batch] = self.assess(courses, to_beat[batch])
        return violation, cost

    def race(self, population: Population, supports: Array, protected: int) -> Population:
        """Halve the islands after each short heat, always keeping the `protected` one, and run the last to the end."""
        population = population.fittest(self.seeds // 2)
        while supports.shape[1] > _FINALISTS:
            population = self.improve(population, supports, self.patience)
            rivals = [island for island in population.island_order() if island != protected]
            places = max(_FINALISTS, supports.shape[1] // 2)
            kept = np.array([protected, *rivals])[:places]
            population = population.islands(kept)
            supports = supports[:, kept]
            protected = 0  # its new place
        return self.improve(population, supports, _FINAL * self.patience).ranked()

    def improve(self, population: Population, supports: Array, generations: int) -> Population:
        nudge = partial(self.family.nudge, supports=supports, generator=self.generator)
        return evolve(
            population,
            self.judge,
            nudge,
            generations,
            self.generator,
            patience=self.patience,
            stalled=_RAGGED_STALL if self.is_ragged else STALLED,
            first_feasible=self.first_feasible,
            gives_up=not self.family.problem.limits_totals,  # a budget leaves a narrow ridge, which is found by luck
            by_ratio=self.family.by_ratio,
        )


def _gains_on(challenger: Population, leader: Population) -> bool:
    """Whether the best of one ranked population is clearly better than the best of another."""
    if not leader.any_feasible:
        return bool(challenger.violation[0, 0] < (1 - _CLEARLY_CLOSER) * leader.violation[0, 0])
    saving = leader.cost[0, 0] - challenger.cost[0, 0]
    return bool(saving > _WORTH_ANOTHER * abs(leader.cost[0, 0]))
