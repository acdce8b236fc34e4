"""Games beyond 2x2 beside their peers, on random payoffs. Every row checks that the answers agree."""

from functools import cache, partial

import heyoka
import numpy as np
import pygambit

from bifmech import PopulationGame
from bifmech.kernels.integrator import integrate
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Recorder
from peers import (
    DURATION,
    at_equal_error,
    comparison_header,
    comparison_row,
    fastest,
    heyoka_batches,
    in_gambit,
)
from scalar import METHODS, scalar_integrator
from timing import best_of, duration, header, row, side_by_side

GAMES = 8
BATCH = 4096
PROOFS = 40  # games of each shape beside the peer
HARD_PROOFS = 200  # games of each shape among which the slowest is looked for
COLD = 0.1  # the branch's last temperature, and the coldest proof's: a hundredth of the payoffs' range
SAME = 1e-5  # in shares; pygambit's own error comes near it

# Every shape with four free shares: each seat's actions, and the number of tables.
FOUR_FREE_SHARES = (((3, 3), 2), ((2, 4), 2), ((2, 2, 3), 3), ((2, 2, 2, 2), 4), ((5, 5), 1))


def name(shape):
    return "x".join(map(str, shape))


def random_tables(shape, generator):
    return generator.uniform(0, 10, (len(shape), *shape)).round(3)


def random_starts(actions, generator):
    return np.hstack([generator.dirichlet(np.ones(count), BATCH)[:, :-1] for count in actions])


def heyoka_shares(logits):
    if len(logits) == 1:
        share = heyoka.sigmoid(logits[0])
        return [share, 1.0 - share]
    odds = [heyoka.exp(logit) for logit in logits]
    last = 1.0 / heyoka.sum([*odds, heyoka.expression(1.0)])
    return [*(one * last for one in odds), last]


def heyoka_mean(table, shares, parameters):
    """Of a table under one list of shares for each axis. Its entries join `parameters`."""
    if not shares:
        parameters.append(table)
        return heyoka.par[len(parameters) - 1]
    parts = zip(shares[0], table, strict=True)
    return heyoka.sum([share * heyoka_mean(part, shares[1:], parameters) for share, part in parts])


def gaps_of(tables):
    """What each player's actions earn over its last, with its own action first."""
    own_first = [np.moveaxis(table, own, 0) for own, table in enumerate(tables)]
    return [table[:-1] - table[-1] for table in own_first]


def table_batch(shape, generator):
    """Our run, heyoka's, and what another peer needs: the game, the starts, the temperatures and the exact ends."""
    game = PopulationGame.from_tables(*random_tables(shape, generator))
    starts = random_starts(shape, generator)
    heat = generator.uniform(0.5, 2, len(shape))
    logits = [heyoka.expression(f"u{place}") for place in range(game.layout.dimensions)]
    shares = [heyoka_shares(logits[block]) for block in game.layout.blocks]
    field = []
    parameters = []
    for own, gaps in enumerate(gaps_of(game.tables)):
        for logit, gap in zip(logits[game.layout.blocks[own]], gaps, strict=True):
            drive = heyoka_mean(gap, shares[:own] + shares[own + 1 :], parameters)
            field.append((logit, drive - heyoka_mean(heat[own], [], parameters) * logit))

    def ours(tolerance):
        return lambda: game.simulate(starts, [(DURATION, *heat)], tolerance=tolerance).end

    peer, exact = heyoka_batches(field, parameters, starts, game.layout.state, game.layout.coordinates)
    return at_equal_error(ours, exact), peer, (game, starts, heat, exact)


def tables_beside_heyoka(shape, generator):
    ours, peer, _ = table_batch(shape, generator)
    return ours, peer


_scalar_integrators = cache(lambda actions: [scalar_integrator(actions, *method) for method in METHODS])


def tables_beside_scalar(shape, generator):
    ours, _, (game, starts, heat, exact) = table_batch(shape, generator)
    gaps = np.array(gaps_of(game.tables))

    def make(integrator, tolerance):
        def run():
            logits = game.layout.state(starts.T).T.copy()
            integrator(logits, gaps, heat, tolerance)
            return game.layout.coordinates(logits.T).T

        return run

    return ours, fastest(at_equal_error(partial(make, one), exact) for one in _scalar_integrators(shape[0]))


def fishery(x, y, stock, rates):
    """The drives of two fleets that fish hard or lightly, at a price that falls with the catch, and of their stock."""
    price, row_cost, column_cost, growth, harvest = rates
    catch = harvest * (x + y) * stock
    revenue = 4.0 * price * stock / (1.0 + catch)
    return [
        revenue - row_cost * (1.0 + y),
        revenue - column_cost * (1.0 + x),
        growth * stock * (1.0 - stock) - 0.2 * catch,
    ]


def stock_beside_heyoka(_, generator):
    layout = Layout((2, 2), ((0.0, 1.0),))
    starts = generator.uniform(0.01, 0.99, (BATCH, 3))
    rates = generator.uniform(0.5, 2, 5).tolist()
    heat = generator.uniform(0.5, 2, 2).tolist()
    recorder = Recorder(layout.actions, stocks=1)
    (x, _), (y, _) = recorder.shares
    record, coefficients = recorder.finish(fishery(x, y, *recorder.stocks, rates), heat)

    def ours(tolerance):
        def run():
            field = coefficients.reshape(-1, 1, 1)
            [end] = integrate(record, layout.state(starts.T), field, np.full((1, 1), DURATION), tolerance)
            return layout.coordinates(end).T

        return run

    u, v, stock = heyoka.make_vars("u", "v", "stock")
    *their_rates, tx, ty = (heyoka.par[place] for place in range(len(rates + heat)))
    row_drive, column_drive, growth = fishery(heyoka.sigmoid(u), heyoka.sigmoid(v), stock, their_rates)
    field = [(u, row_drive - tx * u), (v, column_drive - ty * v), (stock, growth)]
    peer, exact = heyoka_batches(field, rates + heat, starts, layout.state, layout.coordinates)
    return at_equal_error(ours, exact), peer


def gambit_qre(tables, temperature):
    """pygambit's run, and the coordinates that it finds."""
    theirs = in_gambit(tables)
    run = partial(pygambit.qre.logit_solve_lambda, theirs, [1 / temperature])
    [point] = run()
    free = [(player, action) for player, count in enumerate(tables[0].shape) for action in range(1, count)]
    return run, [point.profile[str(player)][str(action)] for player, action in free]


def every_qre(shape, generator):
    tables = random_tables(shape, generator)
    temperature = 10 ** generator.uniform(-0.5, 0.5)
    ours = partial(PopulationGame.from_tables(*tables).qre, temperature)
    peer, coordinates = gambit_qre(tables, temperature)
    found = ours()
    assert found.complete
    assert min(np.abs(one.coordinates - coordinates).max() for one in found) < SAME
    return ours, peer


def from_uniform(shape, generator):
    tables = random_tables(shape, generator)
    ours = partial(PopulationGame.from_tables(*tables).from_uniform, COLD)
    peer, coordinates = gambit_qre(tables, COLD)
    assert np.abs(ours().coordinates - coordinates).max() < SAME
    return ours, peer


def proof_time(shape, tables, generator):
    game = PopulationGame.from_tables(*random_tables(shape, generator)[:tables])
    proof = partial(game.qre, COLD * 10 ** generator.uniform(0, 1))
    assert proof().complete
    return best_of(proof, 0)


# The work, the peer, what prepares both sides, the shape, and how many jobs one run does.
WORK = [
    *(
        (f"{name(shape)} trajectories", "heyoka", tables_beside_heyoka, shape, BATCH)
        for shape in ((3, 3), (5, 5), (2, 2, 2))
    ),
    ("Trajectories of a nonlinear game with a stock", "heyoka", stock_beside_heyoka, None, BATCH),
    *(
        (f"{name(shape)} trajectories", "Scalar Runge-Kutta in numba", tables_beside_scalar, shape, BATCH)
        for shape in ((2, 2), (3, 3))
    ),
    *(
        (f"{name(shape)} branch from uniform play", "pygambit `logit_solve_lambda`", from_uniform, shape, 1)
        for shape in ((3, 3), (5, 5), (10, 10), (20, 20))
    ),
]


def compare(seed, work, peer, prepare, shape, count):
    generator = np.random.default_rng(seed)
    comparison_row(work, peer, side_by_side(prepare(shape, generator) for _ in range(GAMES)), count)


def proofs(seed):
    title = f"Every QRE with proof, beside pygambit's one, median over {PROOFS} random games"
    header(title, "Game", "bifmech", "pygambit `logit_solve_lambda`", "Ratio (worst game)")
    for shape in ((3, 3), (2, 2, 2)):
        generator = np.random.default_rng(seed)
        times = side_by_side((every_qre(shape, generator) for _ in range(PROOFS)), 0.02)
        ratios = times[:, 1] / times[:, 0]
        row(name(shape), *map(duration, np.median(times, axis=0)), f"{np.median(ratios):.3g}x ({ratios.min():.3g}x)")


def hard_proofs(seed):
    header(f"Every QRE with proof, in {HARD_PROOFS} cold games with four free shares", "Game", "Median", "Worst")
    for shape, tables in FOUR_FREE_SHARES:
        generator = np.random.default_rng(seed)
        times = [proof_time(shape, tables, generator) for _ in range(HARD_PROOFS)]
        row(name(shape) + ", one population" * (tables == 1), duration(np.median(times)), duration(max(times)))


def main(seed):
    comparison_header(f"Larger games, one core, mean over {GAMES} random games")
    for entry in WORK:
        compare(seed, *entry)
    proofs(seed)
    hard_proofs(seed)
