"""Least-effort tax plans beside CasADi/IPOPT, which may use any piecewise-constant rates and gets six starts."""

import time

import casadi
import numpy as np
from scipy.special import logit

import bifmech
from timing import duration, header, row

INTERVALS = 100
TOLERANCE = 0.01


def scenario(gains, cap, horizon, up):
    a_x, b_x, a_y, b_y = gains
    low, high = [0, 0], [1, 1]
    found = bifmech.Game([[a_x, 0], [0, b_x]], [[a_y, 0], [0, b_y]]).qre(1, 1)
    if len(found) < 3:
        return None
    start = found[0 if up else 2]
    return {
        "domain": "taxation",
        "start": [start.x, start.y],
        "parameters": {"row": [[a_x, 0], [0, b_x]], "column": [[a_y, 0], [0, b_y]], "max_rate": cap},
        "plan": {
            "objective": "effort",
            "target": high if up else low,
            "horizon": f"{horizon} year",
            "margin": 0,
            "tolerance": TOLERANCE,
        },
    }


def random_problems(count, seed):
    """Bistable games in both directions; those that are proved impossible have nothing to compare."""
    generator, made = np.random.default_rng(seed), 0
    while made < count:
        problem = scenario(
            generator.uniform(1.5, 12, 4).tolist(),
            generator.uniform(0.5, 0.95),
            generator.uniform(10, 35),
            made % 2 == 0,
        )
        if problem and bifmech.load(problem).plan(explain=False).verdict != "impossible":
            made += 1
            yield problem


class Peer:
    """Multiple shooting with RK4. The solver is built once, outside the timing."""

    def __init__(self):
        state, rates, given = casadi.SX.sym("s", 2), casadi.SX.sym("r", 2), casadi.SX.sym("p", 5)

        def slope(at):
            x, y = (1 + casadi.tanh(at[0] / 2)) / 2, (1 + casadi.tanh(at[1] / 2)) / 2
            gains = casadi.vertcat(given[0] * y - given[1] * (1 - y), given[2] * x - given[3] * (1 - x))
            return (1 - rates) * gains - at

        h = given[4] / INTERVALS
        k1 = slope(state)
        k2 = slope(state + h / 2 * k1)
        k3 = slope(state + h / 2 * k2)
        step = casadi.Function(
            "step", [state, rates, given], [state + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + h * k3))]
        )
        states, controls = casadi.SX.sym("S", 2, INTERVALS + 1), casadi.SX.sym("R", 2, INTERVALS)
        gaps = step.map(INTERVALS)(states[:, :-1], controls, given) - states[:, 1:]
        unknowns = casadi.vertcat(casadi.vec(states), casadi.vec(controls))
        program = {"x": unknowns, "p": given, "f": h * casadi.sum1(casadi.vec(controls)), "g": casadi.vec(gaps)}
        quiet = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes", "max_iter": 300}}
        self.solver = casadi.nlpsol("plan", "ipopt", program, quiet)

    def least_effort(self, problem, target):
        row, column, cap = (problem["parameters"][name] for name in ("row", "column", "max_rate"))
        given = [row[0][0], row[1][1], column[0][0], column[1][1], float(problem["plan"]["horizon"].split()[0])]
        start, target = logit(problem["start"]), np.array(target)
        low, high = np.full((INTERVALS + 1, 2), -np.inf), np.full((INTERVALS + 1, 2), np.inf)
        low[0] = high[0] = start
        low[-1], high[-1] = logit((target - TOLERANCE).clip(0, 1)), logit((target + TOLERANCE).clip(0, 1))
        progress, best = np.linspace(0, 1, INTERVALS + 1)[:, None], np.inf
        for taxed in ([1, 0], [0, 1], [1, 1]):
            for share in (0.25, 0.6):
                path = start + (logit(target) - start) * np.minimum(progress / (share + 0.2), 1)
                guess = cap * np.array(taxed) * (progress[:-1] < share)
                solution = self.solver(
                    x0=np.append(path, guess), p=given, lbg=0, ubg=0,
                    lbx=np.append(low, np.zeros(guess.size)), ubx=np.append(high, np.full(guess.size, cap)),
                )  # fmt: skip
                if self.solver.stats()["success"]:
                    best = min(best, float(solution["f"]))
        return best


def main(seed, count=60):
    header("Least-effort plans", "Problem", "Best known cost", "bifmech")
    for cap, horizon, up, best in ((0.8, 20, True, 3.8072), (0.5, 30, True, 14.7737), (0.9, 20, False, 6.5180)):
        cost = bifmech.load(scenario((10, 5, 2, 4), cap, horizon, up)).plan().cost
        row(f"Table 2 {'up' if up else 'down'}, cap {cap}, {horizon} years", best, f"{cost:.5g}")
    peer, results = Peer(), []
    for problem in random_problems(count, seed):
        began = time.perf_counter()
        plan = bifmech.load(problem).plan(explain=False)
        between = time.perf_counter()
        least = peer.least_effort(problem, plan.target)
        results.append((between - began, time.perf_counter() - between, plan.cost if plan.switches else np.inf, least))
    our_time, their_time, ours, theirs = np.array(results).T
    solved = np.isfinite(theirs)
    excess = ours[solved] / theirs[solved] - 1
    header(f"{count} random tax problems beside six-start CasADi/IPOPT", "Measure", "Result")
    row("Solved by the peer; of those, missed by bifmech", f"{solved.sum()}; {np.isinf(excess).sum()}")
    row("Solved by bifmech only", np.isfinite(ours[~solved]).sum())
    row("Cost over the peer's: median, worst", f"{np.median(excess):+.2%}, {excess.max():+.2%}")
    times = f"{duration(our_time[solved].mean())}, {duration(their_time[solved].mean())}"
    row(
        "Mean time where the peer succeeds: bifmech, peer",
        f"{times} ({their_time[solved].sum() / our_time[solved].sum():.3g}x)",
    )
