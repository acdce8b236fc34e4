"""The search over a family of pulses, for whatever a caller assesses.

Islands of one, two and all pulses race each other. The winner is then challenged by its neighbours, which add, drop or
swap a pulse, until none beats it (variable neighbourhood search; Mladenovic and Hansen, 1997). Last, it is rounded.

Until that rounding, nothing depends on a unit or on the order of the levers: times are drawn in paces, levels as
shares of their caps, and costs are compared as multiples of a usual size.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.evolution import Population, evolve
from bifmech.planning.pulses import LADDER, Pulses
from bifmech.simulation.timetable import Timetable

# Takes a timetable and the cost that each schedule must beat; returns each one's violation and cost.
Assess: TypeAlias = Callable[[Timetable, Array], tuple[Array, Array]]

STEP_PENALTY = 1e-3  # each further change of level must save this share, so that schedules stay simple
SEED = 0  # fixed, so that the same input gives the same plan
_SEEDS = 96  # schedules drawn for each island
_MEMBERS = 48  # of those, the best that stay
_FINALISTS = 4  # islands that go on after the heat
_PATIENCE = 6  # generations for each pulse: the length of a heat, and the time in which a final must make progress
_PATIENT_PULSES = (2, 5)  # fewer pulses, or more, count as this many
_FINAL = 6  # heats, at most, that the last islands run for
_CHALLENGES = 6  # at most
_FRESH_STARTS = 4  # where lingering pays
_ROUNDING_MEMBERS = 32
_ROUNDING_GENERATIONS = 2
_RESCUE_GENERATIONS = 30  # instead, if no rounded schedule keeps the constraints at first, or rounding costs much
_WORTH_ANOTHER = 2e-3  # the share that a challenge must gain for another to follow
_FIRST_WINDOW = 12  # paces within which the first pulses lie; most switches take fewer
_MANY_DOSES = 100  # in a window; from there on each run is slow, so fewer are tried


def search(
    pulses: Pulses, assess: Assess, *, first_feasible: bool = False, breadth: float = 1.0, near: Array | None = None
) -> Population:
    """Every schedule that the search ends with, on one island, best first.

    `first_feasible` stops at any schedule that keeps the constraints, and `breadth` scales the number tried. With
    `near`, the genes of an earlier winner, only its neighbours are searched, unless none of them keeps the constraints.
    """
    lone_island = len(pulses.moves) == 1  # it has no other to fall back on
    searcher = _Search(pulses, assess, first_feasible, 2 * breadth if lone_island else breadth)
    leader = None if near is None else searcher.challenge(near)
    if leader is None or not leader.any_feasible:
        attempts = _FRESH_STARTS if searcher.lingers and not first_feasible else 1
        leader = min((searcher.from_scratch() for _ in range(attempts)), key=Population.best_standing)
    return searcher.rounded(leader) if leader.any_feasible else leader


@dataclass
class _Search:
    pulses: Pulses
    assess: Assess
    first_feasible: bool
    breadth: float
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(SEED))

    def from_scratch(self) -> Population:
        supports = self.pulses.supports()
        leader = self.race(self.seed(supports), supports, protected=supports.shape[1] - 1)
        defences = 0
        for _ in range(_CHALLENGES):
            best = leader.genes[:, 0, 0]
            satisfied = self.first_feasible and leader.any_feasible
            if defences == self.defences_needed or satisfied or not self.pulses.in_use(best).any():
                break
            challenger = self.challenge(best)
            defences = 0 if _gains_on(challenger, leader) else defences + 1
            leader = challenger  # never worse, as it started with the leader among its members
        return leader

    def challenge(self, best: Array) -> Population:
        genes, supports = self.pulses.neighbours(best, int(self.breadth * _SEEDS), self.generator)
        return self.race(Population.judged(genes, self.judge), supports, protected=0)

    def rounded(self, leader: Population) -> Population:
        """The best schedules beside the leader that keep the constraints once rounded."""

        def judge(genes: Array, to_beat: Array) -> tuple[Array, Array]:
            return self.assess(self.pulses.timetable(genes), to_beat)

        best = leader.genes[:, 0, 0]
        population = Population.judged(self.pulses.blurred(best, 2 * _SEEDS, self.generator), judge)
        repair = partial(self.pulses.repair, supports=self.pulses.in_use(best)[:, None])
        generations = _ROUNDING_GENERATIONS if population.any_feasible and not self.lingers else _RESCUE_GENERATIONS
        population = population.fittest(_ROUNDING_MEMBERS)
        return evolve(population, judge, repair, generations, self.generator, by_ratio=self.pulses.by_ratio).ranked()

    @property
    def lingers(self) -> bool:
        """Whether the objective rewards staying near the tipping point, which quite different schedules can do."""
        problem = self.pulses.problem
        return problem.settings.objective == "welfare" and problem.model.gains_by_lingering

    @property
    def is_narrow(self) -> bool:
        """Whether the best schedule only just tips. It then lies on a narrow ridge, with other ridges near it."""
        settings = self.pulses.problem.settings
        return settings.objective in ("effort", "money") or settings.budget is not None or self.lingers

    @property
    def patience(self) -> int:
        pulses = len(self.pulses.moves) if self.is_narrow else 0
        return _PATIENCE * int(np.clip(pulses, *_PATIENT_PULSES))

    @property
    def defences_needed(self) -> int:
        """How many challenges in a row the leader must withstand. The first islands cover every plain shape."""
        pulses = self.pulses
        count = len(pulses.moves)
        plain = not (pulses.period.any() or pulses.has_lead.any()) and pulses.problem.settings.objective != "money"
        if count <= (2 if plain else 1):
            return 0
        return 2 if self.is_narrow and count > 3 else 1

    def judge(self, genes: Array, to_beat: Array) -> tuple[Array, Array]:
        return self.assess(self.pulses.timetable(genes, rounded=False), to_beat)

    def seed(self, supports: Array) -> Population:
        """Scatter pulses over ever longer windows of time, until some work or the horizon is reached."""
        pulses, period = self.pulses, self.pulses.period.max()
        window = _FIRST_WINDOW * pulses.problem.model.pace + 4 * period
        while True:
            # A cap may be far above what is needed, so first see how weak a pulse can be and still work.
            ladder = Population.judged(pulses.ladder(min(window, pulses.horizon / 2), supports), self.judge)
            weakest = np.where(ladder.violation == 0, LADDER, LADDER[1]).min(axis=1) * LADDER[1]
            count = int(self.breadth * _SEEDS)
            genes = pulses.scatter(min(window, pulses.horizon), weakest, count, supports, self.generator)
            population = Population.judged(genes, self.judge)
            if window >= pulses.horizon or population.any_feasible:
                return population
            window *= 4
            if pulses.delayed.any() and window > _MANY_DOSES * period > 0:
                self.breadth = min(self.breadth, 0.5)

    def race(self, population: Population, supports: Array, protected: int) -> Population:
        """Halve the islands after each short heat, always keeping the `protected` one, and run the last to the end."""
        population = population.fittest(int(self.breadth * _MEMBERS))
        while supports.shape[1] > _FINALISTS:
            population = self.improve(population, supports, self.patience)
            rivals = [island for island in population.island_order() if island != protected]
            kept = np.array([protected, *rivals])[: max(_FINALISTS, supports.shape[1] // 2)]
            population, supports, protected = population.islands(kept), supports[:, kept], 0
        return self.improve(population, supports, _FINAL * self.patience).ranked()

    def improve(self, population: Population, supports: Array, generations: int) -> Population:
        nudge = partial(self.pulses.nudge, supports=supports, generator=self.generator)
        return evolve(
            population,
            self.judge,
            nudge,
            generations,
            self.generator,
            patience=self.patience,
            first_feasible=self.first_feasible,
            by_ratio=self.pulses.by_ratio,
        )


def _gains_on(challenger: Population, leader: Population) -> bool:
    """Whether the best of one ranked population is clearly better than the best of another."""
    if not leader.any_feasible:
        return bool(challenger.violation[0, 0] < (1 - 10 * _WORTH_ANOTHER) * leader.violation[0, 0])
    return bool(leader.cost[0, 0] - challenger.cost[0, 0] > _WORTH_ANOTHER * abs(leader.cost[0, 0]))
