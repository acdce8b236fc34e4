"""Equilibria, trajectories and fits beside their peers, on random games. Every row checks that the answers agree."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import heyoka
import numpy as np
import pygambit
from scipy.optimize.elementwise import find_root
from scipy.special import expit, logit

import bifmech
from peers import DURATION, at_equal_error, comparison_header, comparison_row, heyoka_batches, in_gambit
from timing import best_of, header, row, side_by_side

GAMES = 8


def random_games(generator):
    """Half are coordination games, which have three equilibria to find where the peers find one."""
    for index in range(GAMES):
        tables = generator.uniform(0, 10, (2, 2, 2))
        yield bifmech.Game(*(tables * np.eye(2) if index % 2 else tables).round(3))


def distance(grid, x):
    """From each of the peer's equilibria to the nearest of ours."""
    return np.nanmin(np.abs(grid.x - np.asarray(x)[..., None]), axis=-1).max()


def batch(size, game, generator):
    tx, ty = 10 ** generator.uniform(-1, 1, (2, size))
    a, b, c, d = game.diagonal

    def residual(u, tx, ty):
        return ((a + b) * expit(((c + d) * expit(u) - d) / ty) - b) / tx - u

    def peer():
        return find_root(residual, (min(a, -b) / tx - 1, max(a, -b) / tx + 1), args=(tx, ty))

    assert distance(game.qre_grid(tx, ty), expit(peer().x)) < 1e-9
    return lambda: game.qre_grid(tx, ty), peer


def path(size, game, generator):
    precisions, theirs = np.sort(generator.uniform(0.05, 3, size)), in_gambit([game.row, game.column])
    heat, listed = 1 / precisions, precisions.tolist()

    def peer():
        return pygambit.qre.logit_solve_lambda(theirs, listed)

    assert distance(game.qre_grid(heat, heat), [point.profile["0"]["1"] for point in peer()]) < 1e-5
    return (
        partial(game.qre, float(heat[0]), float(heat[0])) if size == 1 else partial(game.qre_grid, heat, heat)
    ), peer


def diagram(along, game, generator):
    theirs = in_gambit([game.row, game.column])
    points = [point for point in pygambit.qre.logit_solve_branch(theirs) if 0 < point.lam < 50]
    heat = [1 / point.lam for point in points]
    assert distance(game.qre_grid(heat, heat), [point.profile["0"]["1"] for point in points]) < 1e-4
    return partial(game.bifurcation, along), partial(pygambit.qre.logit_solve_branch, theirs)


def one_fit(_, game, generator):
    seen = game.qre(6, 6)[0]
    up, left = (int(count) for count in generator.binomial(2000, (seen.x, seen.y)))
    data = in_gambit([game.row, game.column]).mixed_strategy_profile([[up, 2000 - up], [left, 2000 - left]])

    def ours():
        return bifmech.fit(bifmech.Choices.of(game, 2000, up, left))

    assert ours().log_likelihood >= pygambit.qre.logit_estimate(data).log_like - 1e-4
    return ours, partial(pygambit.qre.logit_estimate, data)


def eq_2(game, tx, ty):
    a, b, c, d = game.diagonal
    u, v = heyoka.make_vars("u", "v")
    return [(u, (a + b) * heyoka.sigmoid(v) - b - tx * u), (v, (c + d) * heyoka.sigmoid(u) - d - ty * v)]


def trajectories(size, game, generator):
    starts = generator.uniform(0.01, 0.99, (size, 2))
    tx, ty = generator.uniform(0.5, 2, 2).tolist()

    def ours(tolerance):
        return lambda: game.simulate(starts, [(DURATION, tx, ty)], tolerance=tolerance).end

    peer, exact = heyoka_batches(eq_2(game, tx, ty), [], starts, logit, expit)
    return at_equal_error(ours, exact), peer


def one_trajectory(_, game, generator):
    """Both sides go from a pair of shares to an array of them. heyoka reuses a scalar integrator, its fastest way."""
    x, y = generator.uniform(0.01, 0.99, 2).tolist()
    tx, ty = generator.uniform(0.5, 2, 2).tolist()

    def ours(tolerance):
        return lambda: game.simulate((x, y), [(DURATION, tx, ty)], tolerance=tolerance).end

    def peer(tolerance):
        integrator = heyoka.taylor_adaptive(eq_2(game, tx, ty), [0.0, 0.0], tol=tolerance, fast_math=True)
        state = integrator.state

        def run():
            state[0] = math.log(x / (1 - x))
            state[1] = math.log(y / (1 - y))
            integrator.time = 0.0
            integrator.propagate_until(DURATION)
            return expit(state)

        return run

    exact = peer(1e-15)()
    return at_equal_error(ours, exact), at_equal_error(peer, exact)


# The work, the peer, what prepares both sides, its argument, and how many jobs one run does.
WORK = [
    *((f"All QREs, batch of {size:,}", "SciPy `find_root`, one root", batch, size, size) for size in (1, 1000, 10**6)),
    ("QREs along 1,000 temperatures", "pygambit `logit_solve_lambda`", path, 1000, 1000),
    ("One `game.qre` call", "pygambit `logit_solve_lambda`", path, 1, 1),
    ("Diagram with folds, along T_x", "pygambit `logit_solve_branch`", diagram, "tx", 1),
    ("Diagram with folds, common T", "pygambit `logit_solve_branch`", diagram, "both", 1),
    ("One trajectory", "heyoka, scalar and with no checks", one_trajectory, None, 1),
    *((f"Trajectories, batch of {size:,}", "heyoka", trajectories, size, size) for size in (1, 4096, 10**5)),
    ("A one-game fit", "pygambit `logit_estimate`", one_fit, None, 1),
]


def compare(seed, work, peer, prepare, argument, count):
    generator = np.random.default_rng(seed)
    games = list(random_games(generator))
    comparison_row(work, peer, side_by_side(prepare(argument, game, generator) for game in games), count)


def main(seed):
    comparison_header(f"Kernels, one core, mean over {GAMES} random games")
    for entry in WORK:
        compare(seed, *entry)
    generator = np.random.default_rng(seed)
    header("Threads (the kernels release the GIL)", "Work", "Gain from two threads")
    game, halves = list(random_games(generator))[1], generator.uniform(0.1, 0.9, (2, 500_000, 2))
    jobs = {
        "Equilibria": lambda half: game.qre_grid(*half.T),
        "Trajectories": lambda half: game.simulate(half, [(10, 1, 2)]),
    }
    with ThreadPoolExecutor(2) as pool:
        for name, job in jobs.items():
            alone, together = (best_of(lambda how=how, job=job: list(how(job, halves))) for how in (map, pool.map))
            row(name, f"{alone / together:.2f}x")
