"""Least-effort plans for games of any shape beside CasADi/IPOPT, which may use any piecewise-constant levels."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from operator import attrgetter
from typing import Any
from unittest.mock import patch

import casadi
import numpy as np

import bifmech
import shape_problems
from planning import INTERVALS
from shape_problems import SHAPES, TOLERANCE, Array, Piece, Problem, Shape, draw, references
from timing import duration, header, row

SUBSTEPS = 2  # of RK4 in each interval
PULSE_SHARES = (0.15, 0.5)  # of the horizon, for which the levers are at their caps in the peer's starts
REFINED = 2  # of the peer's distinct local optima, the cheapest that are solved again on a finer mesh
PARTS_AT_CHANGE = 8  # that mesh splits intervals where a level changes, as a short pulse would otherwise be blurred
PARTS_ELSEWHERE = 2  # and the rest only to cut RK4's error
# The cheapest schedule only just tips, so RK4's error can make it fail the replay. It may then last a little longer.
STRETCHES = (0, 1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
UNUSED = 1e-6  # IPOPT keeps levels strictly inside their bounds; one under this counts as zero
CHANGE = 0.01  # the least share of the cap that counts as a change of level
ALLOWED_EXCESS = 0.01


@dataclass(frozen=True)
class Answer:
    """`cost` is infinite unless there is a schedule and it passes the replay. `seconds` is the solver's CPU time."""

    claimed: bool
    cost: float
    seconds: float
    verdict: str = ""


def verified_cost(problem: Problem, schedule: Sequence[Piece]) -> float:
    effort = sum((piece.end - piece.start) * piece.levels.sum() for piece in schedule)
    return float(effort) if problem.is_solved_by(schedule) else np.inf


def by_bifmech(problem: Problem) -> Answer:
    scenario = problem.scenario()
    began = time.process_time()
    plan = bifmech.load(scenario, plugins=[shape_problems.__file__]).plan(explain=False)
    seconds = time.process_time() - began
    schedule = [
        Piece(step.start, step.end, np.array([step.levers.get(name, 0.0) for name in problem.shape.levers]))
        for step in plan.schedule
    ]
    return Answer(plan.switches, verified_cost(problem, schedule) if plan.switches else np.inf, seconds, plan.verdict)


class Peer:
    """Multiple shooting with RK4, on logits against each last action. Levels change only at the `times`."""

    def __init__(self, problem: Problem, times: Array) -> None:
        self.problem, self.times, self.spans = problem, times, np.diff(times)
        self.seconds = 0.0  # in IPOPT; building the solver is not counted
        intervals = len(self.spans)
        self.start, self.target = self.logits(problem.start), self.logits(problem.target)
        size, levers = len(self.start), len(problem.shape.levers)
        state, levels = casadi.SX.sym("s", size), casadi.SX.sym("l", levers)
        span = casadi.SX.sym("span")
        h = span / SUBSTEPS
        after = state
        for _ in range(SUBSTEPS):
            k1 = self.slope(after, levels)
            k2 = self.slope(after + h / 2 * k1, levels)
            k3 = self.slope(after + h / 2 * k2, levels)
            k4 = self.slope(after + h * k3, levels)
            after = after + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        step = casadi.Function("step", [state, levels, span], [after])
        self.simulate = step.mapaccum(intervals)
        self.miss = casadi.Function("miss", [state], [self.amounts(state) - problem.amounts(problem.target)])
        states, controls = casadi.MX.sym("S", size, intervals), casadi.MX.sym("L", levers, intervals)
        gaps = step.map(intervals)(casadi.horzcat(self.start, states[:, :-1]), controls, self.spans[None]) - states
        program = {
            "x": casadi.veccat(states, controls),
            "f": casadi.sum1(controls @ casadi.DM(self.spans)),
            "g": casadi.veccat(gaps, self.miss(states[:, -1])),
        }
        self.leeway = np.append(np.zeros(gaps.numel()), np.full(self.miss.numel_out(), TOLERANCE))
        ipopt = {"print_level": 0, "sb": "yes", "max_iter": 300, "bound_relax_factor": 0}
        options = {"print_time": False, "show_eval_warnings": False, "ipopt": ipopt}
        self.solver = casadi.nlpsol("plan", "ipopt", program, options)

    def logits(self, scores: Array) -> Array:
        leads = [scores[actions[:-1]] - scores[actions[-1]] for actions in self.problem.shape.populations]
        return np.concatenate([*leads, scores[len(self.problem.table) :]])

    def amounts(self, state: Any) -> Any:
        entries, amounts = iter(casadi.vertsplit(state)), []
        for count in self.problem.shape.actions:
            odds = casadi.exp(casadi.vertcat(*islice(entries, count - 1), 0))
            amounts.append(odds / casadi.sum1(odds))
        return casadi.vertcat(*amounts, *map(casadi.exp, entries))

    def slope(self, state: Any, levels: Any) -> Any:
        problem, shape = self.problem, self.problem.shape
        amounts = self.amounts(state)
        shares = amounts[: len(problem.table)]
        payoffs, regrowth = casadi.DM(problem.table) @ shares, []
        if shape.has_stock:
            stock = amounts[-1]
            payoffs += stock * (casadi.DM(problem.stock_table) @ shares)
            regrowth = [problem.growth * (1 - stock) - casadi.dot(problem.harvest, shares)]
        on_actions = casadi.DM(shape.incidence) @ levels
        payoffs = (1 - on_actions) * payoffs if shape.instrument == "tax" else payoffs + on_actions
        gains = casadi.vertcat(
            *(payoffs[own] - payoffs[group[-1]] for group in shape.populations for own in group[:-1])
        )
        return casadi.vertcat(gains / problem.temperature - state[: gains.numel()], *regrowth)

    def guesses(self) -> Iterator[tuple[Array, Array]]:
        """States and levels, a row an interval, for a short and a long pulse of each lever and of all together."""
        levers = len(self.problem.shape.levers)
        progress = self.times[1:, None] / self.problem.horizon
        for used in np.unique(np.vstack([np.eye(levers), np.ones(levers)]), axis=0):
            for share in PULSE_SHARES:
                levels = self.problem.cap * used * (progress <= share)
                path = self.simulate(self.start, levels.T, self.spans[None]).full().T
                if np.abs(self.miss(path[-1]).full()).max() > TOLERANCE:
                    path = self.start + (self.target - self.start) * np.minimum(progress / (share + 0.2), 1)
                yield path, levels

    def solve(self, path: Array, levels: Array) -> "Optimum | None":
        free = np.full(path.size, np.inf)
        began = time.process_time()
        solution = self.solver(
            x0=np.append(path, levels),
            lbx=np.append(-free, np.zeros(levels.size)),
            ubx=np.append(free, np.full(levels.size, self.problem.cap)),
            lbg=-self.leeway,
            ubg=self.leeway,
        )
        self.seconds += time.process_time() - began
        if not self.solver.stats()["success"]:
            return None
        states, controls = np.split(solution["x"].full(), [path.size])
        controls = np.where(controls < UNUSED, 0, controls.clip(max=self.problem.cap))
        return Optimum(float(solution["f"]), self.times, states.reshape(path.shape), controls.reshape(levels.shape))


@dataclass(frozen=True)
class Optimum:
    """One of the peer's local optima. `path` and `levels` have a row for each interval between the `times`."""

    cost: float
    times: Array
    path: Array
    levels: Array

    def on_finer_mesh(self, problem: Problem) -> tuple[Array, Array, Array]:
        """The times, path and levels, with each interval split."""
        changes = np.abs(np.diff(self.levels, axis=0, prepend=0, append=0)).max(axis=1) > CHANGE * problem.cap
        parts = np.where(changes[:-1] | changes[1:], PARTS_AT_CHANGE, PARTS_ELSEWHERE)
        times = np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), self.times)
        path = np.array([np.interp(times[1:], self.times[1:], logit) for logit in self.path.T]).T
        return times, path, self.levels.repeat(parts, axis=0)

    def verified_cost(self, problem: Problem) -> float:
        for stretch in STRETCHES:
            times = np.minimum(self.times * (1 + stretch), problem.horizon)
            schedule = [piece for piece in map(Piece, times, times[1:], self.levels) if piece.levels.any()]
            if np.isfinite(cost := verified_cost(problem, schedule)):
                return cost
        return np.inf


def by_peer(problem: Problem) -> Answer:
    coarse = Peer(problem, np.linspace(0, problem.horizon, INTERVALS + 1))
    solved = filter(None, (coarse.solve(*guess) for guess in coarse.guesses()))
    distinct = {f"{optimum.cost:.4g}": optimum for optimum in solved}
    optima, seconds = sorted(distinct.values(), key=attrgetter("cost")), coarse.seconds
    for optimum in optima[:REFINED]:
        times, path, levels = optimum.on_finer_mesh(problem)
        fine = Peer(problem, times)
        if refined := fine.solve(path, levels):
            optima.append(refined)
        seconds += fine.seconds
    costs = (optimum.verified_cost(problem) for optimum in sorted(optima, key=attrgetter("cost")))
    return Answer(bool(optima), next(filter(np.isfinite, costs), np.inf), seconds)


def random_problems(count: int, seed: int, first_use: dict[Shape, float]) -> Iterator[Problem]:
    """Each shape in turn, with two or more stable states. Those that are proved impossible have nothing to compare.

    `first_use` receives how much longer each shape's first plan takes than a repeat of it.
    """
    generator = np.random.default_rng(seed)
    for shape in islice(cycle(SHAPES), count):
        while True:
            problem = draw(shape, generator)
            if len(problem.stable_states) < 2:
                continue
            first = by_bifmech(problem)
            if shape not in first_use:
                first_use[shape] = first.seconds - by_bifmech(problem).seconds
            if first.verdict != "impossible":
                yield problem
                break


def compare_references() -> None:
    header("Least-effort plans of any shape", "Problem", "Best known cost", "bifmech", "Excess", "CPU time, warm")
    for name, problem, best in references():
        by_bifmech(problem)
        ours = by_bifmech(problem)
        row(name, best, f"{ours.cost:.5g}", f"{ours.cost / best - 1:+.2%}", duration(ours.seconds))


def compare_random(seed: int, count: int) -> None:
    first_use: dict[Shape, float] = {}
    ours, theirs = [], []
    header("Random problems", "Number", "Shape", "Verdict", "Cost", "Peer's cost", "CPU time, warm", "Peer's CPU time")
    for number, problem in enumerate(random_problems(count, seed, first_use), 1):
        our, their = by_bifmech(problem), by_peer(problem)
        costs = (f"{answer.cost:.5g}" if np.isfinite(answer.cost) else "none" for answer in (our, their))
        row(number, problem.shape, our.verdict, *costs, duration(our.seconds), duration(their.seconds))
        ours.append(our)
        theirs.append(their)
    summarise(ours, theirs, list(first_use.values()))


def summarise(ours: Sequence[Answer], theirs: Sequence[Answer], first_use: Sequence[float]) -> None:
    our_cost, their_cost = (np.array([answer.cost for answer in side]) for side in (ours, theirs))
    our_time, their_time = (np.array([answer.seconds for answer in side]) for side in (ours, theirs))
    refuted = [sum(answer.claimed and np.isinf(answer.cost) for answer in side) for side in (ours, theirs)]
    we_solved, they_solved = np.isfinite(our_cost), np.isfinite(their_cost)
    both = we_solved & they_solved
    ratios = our_cost[both] / their_cost[both]
    header(f"{len(ours)} random problems of mixed shapes beside CasADi/IPOPT", "Measure", "Result")
    row("Solved: bifmech, peer", f"{we_solved.sum()}, {they_solved.sum()}")
    row("Solved by the peer and missed by bifmech", (they_solved & ~we_solved).sum())
    row("Claimed, but failed the replay: bifmech, peer", ", ".join(map(str, refuted)))
    spread = f"{ratios.min():.4f}, {np.median(ratios):.4f}, {ratios.max():.4f}"
    row("Cost over the peer's: best, median, worst", spread)
    row(f"More than {ALLOWED_EXCESS:.0%} dearer than the peer", (ratios > 1 + ALLOWED_EXCESS).sum())
    our_mean, their_mean = our_time[both].mean(), their_time[both].mean()
    times = f"{duration(our_mean)}, {duration(their_mean)} ({their_mean / our_mean:.3g}x)"
    row("Mean CPU time where both succeed: bifmech warm, peer", times)
    row("Compiling on a shape's first use: median, worst", f"{np.median(first_use):.2f} s, {max(first_use):.2f} s")


def main(seed: int, count: int = 30) -> None:
    compare_references()  # this also loads the kernels that all shapes share
    # An empty cache, so that each shape's own code is compiled whatever ran before.
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        compare_random(seed, count)
