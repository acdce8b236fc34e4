"""The planner's own differential evolution beside SciPy's, on the same genes and with the same batched judge."""

import time

import numpy as np
from scipy.optimize import differential_evolution

import bifmech
from bifmech.planning.proposals import Schedules
from bifmech.planning.search import search
from bifmech.planning.switching import weaker_only
from planning import random_problems
from timing import duration, header, row

PROBLEMS = 12
PENALTY = 1e3  # on a violation, above any cost
SAME = 1.01


def best_cost(family, judge, genes):
    """Of unrounded genes (genes, n); infinite if none keeps the constraints."""
    violation, cost = judge(family.courses(genes, rounded=False), np.full(genes.shape[1], np.inf))
    return cost.min(where=violation == 0, initial=np.inf)


def by_scipy(family, judge):
    everything = family.first_supports()[:, -1:]

    def repaired(genes):
        return family.repair(genes.reshape(len(genes), 1, -1).copy(), everything, exploring=False)[:, 0]

    def penalised(genes):
        courses = family.courses(repaired(genes), rounded=False)
        violation, cost = judge(courses, np.full(courses.size, np.inf))
        return np.where(violation > 0, PENALTY * (1 + violation), cost)

    first = family.seeds(everything, 96, lambda genes, _: (np.zeros(genes.shape[1]),) * 2, np.random.default_rng(0))
    genes = first.genes[:, 0]
    bounds = np.column_stack([np.minimum(genes.min(axis=1), 0), genes.max(axis=1) + 1e-9])
    found = differential_evolution(
        penalised, bounds, init=genes.T, tol=1e-3, rng=0, polish=False, vectorized=True, updating="deferred"
    )
    return repaired(found.x[:, None])


def main(seed):
    results = []
    for scenario in random_problems(PROBLEMS, seed):
        problem = bifmech.load(scenario).problem
        family, judge = Schedules(problem), weaker_only(problem)
        for find in (lambda *both: search(*both).genes[:, 0], by_scipy):
            began = time.perf_counter()
            genes = find(family, judge)
            results.append((time.perf_counter() - began, best_cost(family, judge, genes)))
    times, costs = np.array(results).reshape(PROBLEMS, 2, 2).T
    least = costs.min(axis=0)
    solved = np.isfinite(least)
    title = f"Differential evolution on {solved.sum()} random tax problems"
    header(title, "Search", "Mean time", "Within 1% of the better", "Found nothing")
    for name, own_times, own_costs in zip(("bifmech", "SciPy"), times, costs, strict=True):
        ratios = own_costs[solved] / least[solved]
        row(name, duration(own_times[solved].mean()), np.sum(ratios <= SAME), np.sum(np.isinf(ratios)))
