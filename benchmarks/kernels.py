"""Equilibria, trajectories and fits beside their peers, on random games. Every row checks that the answers agree."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import heyoka
import numpy as np
import pygambit
from scipy.optimize.elementwise import find_root
from scipy.special import expit, logit

import bifmech
from timing import best_of, duration, header, row

GAMES = 8


def random_games(generator):
    """Half are coordination games, which have three equilibria to find where the peers find one."""
    for index in range(GAMES):
        tables = generator.uniform(0, 10, (2, 2, 2))
        yield bifmech.Game(*(tables * np.eye(2) if index % 2 else tables).round(3))


def in_gambit(game):
    payoffs = " ".join(f"{table[i, j]}" for j in (0, 1) for i in (0, 1) for table in (game.row, game.column))
    return pygambit.read_nfg(io.StringIO(f'NFG 1 R "" {{ "row" "column" }} {{ 2 2 }} {payoffs}'))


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
    precisions, theirs = np.sort(generator.uniform(0.05, 3, size)), in_gambit(game)
    heat, listed = 1 / precisions, precisions.tolist()

    def peer():
        return pygambit.qre.logit_solve_lambda(theirs, listed)

    assert distance(game.qre_grid(heat, heat), [point.profile["row"]["1"] for point in peer()]) < 1e-5
    return (
        partial(game.qre, float(heat[0]), float(heat[0])) if size == 1 else partial(game.qre_grid, heat, heat)
    ), peer


def diagram(along, game, generator):
    theirs = in_gambit(game)
    points = [point for point in pygambit.qre.logit_solve_branch(theirs) if 0 < point.lam < 50]
    heat = [1 / point.lam for point in points]
    assert distance(game.qre_grid(heat, heat), [point.profile["row"]["1"] for point in points]) < 1e-4
    return partial(game.bifurcation, along), partial(pygambit.qre.logit_solve_branch, theirs)


def one_fit(_, game, generator):
    seen = game.qre(6, 6)[0]
    up, left = (int(count) for count in generator.binomial(2000, (seen.x, seen.y)))
    data = in_gambit(game).mixed_strategy_profile([[up, 2000 - up], [left, 2000 - left]])

    def ours():
        return bifmech.fit(bifmech.Choices.of(game, 2000, up, left))

    assert ours().log_likelihood >= pygambit.qre.logit_estimate(data).log_like - 1e-4
    return ours, partial(pygambit.qre.logit_estimate, data)


def trajectories(size, game, generator):
    """Each side gets its loosest tolerance with an error under 1e-6, and heyoka its fastest batch size."""
    starts, (tx, ty) = generator.uniform(0.01, 0.99, (size, 2)), generator.uniform(0.5, 2, 2)
    (a, b, c, d), (u, v) = game.diagonal, heyoka.make_vars("u", "v")
    field = [(u, (a + b) * heyoka.sigmoid(v) - b - tx * u), (v, (c + d) * heyoka.sigmoid(u) - d - ty * v)]

    def peer(tolerance, lanes):
        integrator = heyoka.taylor_adaptive_batch(field, np.zeros((2, lanes)), tol=tolerance, fast_math=True)
        state = integrator.state

        def run():
            blocks = np.resize(logit(starts), (-(-size // lanes), lanes, 2)).transpose(0, 2, 1).copy()
            for block in blocks:
                state[:] = block
                integrator.set_time(0.0)
                integrator.propagate_until(10.0)
                block[:] = state
            return expit(blocks.transpose(0, 2, 1).reshape(-1, 2)[:size])

        return run

    def ours(tolerance):
        return lambda: game.simulate(starts, [(10, tx, ty)], tolerance=tolerance).end

    exact = peer(1e-15, 4)()

    def loosest(make):
        return next(t for t in 10.0 ** -np.arange(4, 14) if np.abs(make(t)() - exact).max() < 1e-6)

    tolerance = loosest(partial(peer, lanes=4))
    return ours(loosest(ours)), min(
        (peer(tolerance, lanes) for lanes in (4, 16, 32)), key=lambda run: best_of(run, 0.05)
    )


WORK = [
    *(
        (f"All QREs, batch of {size:,}", "SciPy `find_root`, one root", batch, size, size, "4x" * (size > 10**5))
        for size in (1, 1000, 10**6)
    ),
    ("QREs along 1,000 temperatures", "pygambit `logit_solve_lambda`", path, 1000, 1000, "200x"),
    ("One `game.qre` call", "pygambit `logit_solve_lambda`", path, 1, 1, "50x"),
    ("Diagram with folds, along T_x", "pygambit `logit_solve_branch`", diagram, "tx", 1, "2x"),
    ("Diagram with folds, common T", "pygambit `logit_solve_branch`", diagram, "both", 1, "2x"),
    *(
        (f"Trajectories, batch of {size:,}", "heyoka", trajectories, size, size, "1x, goal 2x" * (size == 4096))
        for size in (1, 4096, 10**5)
    ),
    ("A one-game fit", "pygambit `logit_estimate`", one_fit, None, 1, "2x"),
]


def main(seed):
    header(
        f"Kernels, one core, mean over {GAMES} random games",
        "Work",
        "Peer",
        "bifmech, each",
        "Peer, each",
        "Ratio (worst game)",
        "Target",
    )
    for name, peer, prepare, argument, count, target in WORK:
        generator = np.random.default_rng(seed)
        times = np.array(
            [
                [best_of(side, 0.1) for side in prepare(argument, game, generator)]
                for game in list(random_games(generator))
            ]
        )
        ours, theirs = times.mean(axis=0)
        row(
            name,
            peer,
            duration(ours / count),
            duration(theirs / count),
            f"{theirs / ours:.3g}x ({(times[:, 1] / times[:, 0]).min():.3g}x)",
            target,
        )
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
