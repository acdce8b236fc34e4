"""What the kernel benchmarks share: the peers' forms of a problem, and the table that times both sides."""

import io
from functools import partial

import heyoka
import numpy as np
import pygambit

from timing import best_of, duration, header, row

DURATION = 10.0  # of every trajectory
_ERROR = 1e-6  # in shares, at the end of a trajectory
_TOLERANCES = [10.0**-digits for digits in range(3, 14)]
_EXACT = 1e-15  # heyoka's tolerance for the reference
_BATCH_SIZES = (4, 16, 32)  # of heyoka


def in_gambit(tables):
    """The game with these tables, one for each player."""
    players = " ".join(f'"{player}"' for player in range(len(tables)))
    actions = " ".join(map(str, tables[0].shape))
    payoffs = " ".join(map(str, np.array(tables).ravel(order="F")))
    return pygambit.read_nfg(io.StringIO(f'NFG 1 R "" {{ {players} }} {{ {actions} }} {payoffs}'))


def at_equal_error(make, exact):
    """The run `make(tolerance)` with the loosest tolerance that ends within 1e-6 of `exact`."""
    return next(run for run in map(make, _TOLERANCES) if np.abs(run() - exact).max() < _ERROR)


def fastest(runs):
    return min(runs, key=lambda run: best_of(run, 0.05))


def heyoka_batches(field, parameters, starts, to_states, to_shares):
    """heyoka's fastest run of `starts` (n, d) at equal error, and the exact ends. The conversions take (d, n)."""
    count, dimensions = starts.shape

    def make(lanes, tolerance):
        integrator = heyoka.taylor_adaptive_batch(field, np.zeros((dimensions, lanes)), tol=tolerance, fast_math=True)
        integrator.pars[:] = np.reshape(parameters, (-1, 1))
        state = integrator.state
        padded = (-(-count // lanes), lanes, dimensions)

        def run():
            blocks = np.resize(to_states(starts.T).T, padded).transpose(0, 2, 1).copy()
            for block in blocks:
                state[:] = block
                integrator.set_time(0.0)
                integrator.propagate_until(DURATION)
                block[:] = state
            return to_shares(blocks.transpose(1, 0, 2).reshape(dimensions, -1)[:, :count]).T

        run.tolerance = tolerance
        return run

    exact = make(_BATCH_SIZES[0], _EXACT)()
    tolerance = at_equal_error(partial(make, _BATCH_SIZES[0]), exact).tolerance
    return fastest(make(lanes, tolerance) for lanes in _BATCH_SIZES), exact


def comparison_header(title):
    header(title, "Work", "Peer", "bifmech, each", "Peer, each", "Ratio (worst game)")


def comparison_row(work, peer, times, count=1):
    """From `times` (games, 2) for `count` jobs each."""
    ours, theirs = times.mean(axis=0)
    worst = (times[:, 1] / times[:, 0]).min()
    row(work, peer, duration(ours / count), duration(theirs / count), f"{theirs / ours:.3g}x ({worst:.3g}x)")
