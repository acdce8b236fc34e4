"""Follows a schedule on panels fine enough to solve on, until everything has come to rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import CYCLING
from bifmech.simulation.exposure import washout_times
from bifmech.simulation.model import NO_TARGET, Model
from bifmech.simulation.runs import Run, Snapshot, run
from bifmech.simulation.timetable import Timetable

PARTS = 4  # of a panel, so that its polynomial has degree 4
FINE = 3e-5  # the largest fourth difference in a panel, for which the polynomial is within about 1e-7
ROUGH = 2e-3  # the same where only integrals are wanted, which are then within about 1e-6
_SETTLING = np.geomspace(0.25, 4096, 22)  # paces after the levers have gone; the last is taken as for ever
_LONGEST = 1e15  # times the fastest rate, beyond which the integrator overflows
_CYCLING = 64  # paces that a system which cycles is followed for,
_DISCOUNTED_AWAY = 14  # or this many over the discount rate, after which a flow counts for under a millionth
_MOST_ROUNDS = 8
_MOST_PIECES = 8  # that one round cuts a panel into
_MOST_VALUES = 400_000  # panels times members; past it, no further round is made
_NOISE = 1e-4  # of a quantity's size: a smaller range than that is not resolved for its own sake


def resolved(
    model: Model, table: Timetable, tolerance: float, *, start: Snapshot | None = None, discount: float = 0.0
) -> Run:
    """A run whose panels are cut until shares, welfare and discounting are smooth in each. Members share knots."""
    for _ in range(_MOST_ROUNDS):
        done = run(model, table, parts=PARTS, washout=False, start=start)
        # A fourth difference falls with the fourth power of the panel's width.
        excess = _roughness(done, discount) / tolerance
        pieces = np.where(excess > 1, np.ceil(1.2 * excess**0.25).clip(2, _MOST_PIECES), 1).astype(int)
        if pieces.max() == 1 or len(pieces) * done.path.shape[2] > _MOST_VALUES:
            break
        table = done.table.with_times(_cuts(done.table.knots[:, 0], pieces)[:, None])
    return done


def _roughness(done: Run, discount: float) -> Array:
    """Each panel's largest fourth difference, over the members and all that is watched."""
    value = done.model.value(done.nodes)
    size = np.maximum(np.ptp(value, axis=(0, 1)), _NOISE * np.abs(value).max(axis=(0, 1)))
    watched = [
        *done.model.layout.measures(done.nodes.coordinates),
        value / np.where(size > 0, size, 1),
        np.exp(-discount * done.time),
    ]
    return np.asarray(np.max([np.abs(np.diff(one, PARTS, axis=1)).max(axis=(1, 2)) for one in watched], axis=0))


def _cuts(edges: Array, pieces: Array) -> Array:
    """The times that cut each panel into its number of equal pieces."""
    panel, cut = np.nonzero(np.arange(1, _MOST_PIECES) < pieces[:, None])
    return np.asarray(edges[panel] + np.diff(edges)[panel] * (cut + 1) / pieces[panel])


def settling_times(model: Model, discount: float) -> Array:
    """How long after the levers have gone to look at a run."""
    longest = _LONGEST / model.landscape.fastest
    if (model.unaided == CYCLING).any():  # every turn must be followed, and more of them would tell nothing new
        longest = max(_CYCLING * model.pace, _DISCOUNTED_AWAY / discount if discount else 0.0)
    return np.asarray(np.minimum(model.pace * _SETTLING, longest))


@dataclass(frozen=True)
class Trace:
    """A schedule's run, and the `idle` run without it, on the same panels."""

    done: Run
    idle: Run

    @cached_property
    def gain(self) -> Array:
        """Welfare net of running cost, over that of doing nothing, at every node."""
        model = self.done.model
        return np.asarray(model.value(self.done.nodes) - model.value(self.idle.nodes))

    def arrival(self, tolerance: float) -> Array:
        """When each member comes within tolerance of its target, to stay for ever; infinite if it never does."""
        model = self.done.model
        measures = model.layout.measures
        gaps = measures(self.done.nodes.coordinates) - measures(model.target)[:, None, None]
        return np.where(model.target_slot == NO_TARGET, np.inf, _within_for_good(self.done, gaps, tolerance))


def _within_for_good(done: Run, gaps: Array, tolerance: float) -> Array:
    """The time (n,) from which gaps (measures, panels, nodes, n) all stay within the tolerance."""
    # Each side of the box is a curve of its own, as the largest of them has kinks.
    beyond_sides = np.concatenate([*gaps, *-gaps], axis=2) - tolerance
    return np.asarray(done.curve(beyond_sides).last_above_zero().reshape(2 * len(gaps), -1).max(axis=0))


def halfway_time(done: Run) -> float:
    """From when one run stays within half of its first distance from the target."""
    model = done.model
    gaps = model.layout.measures(done.nodes.coordinates) - model.layout.measures(model.target)[:, None, None]
    return float(_within_for_good(done, gaps, np.abs(gaps[:, 0, 0]).max() / 2)[0])


def trace(
    model: Model, table: Timetable, discount: float, panels: int, tolerance: float, *, settle: bool = True
) -> Trace:
    """Follow one schedule, on at least this many `panels` and, with `settle`, on past its last knot."""
    end = table.knots[-1, 0]
    times = [model.times(end, panels + 1)]
    if settle:
        washout = washout_times(model.levers, table)
        times += [washout, washout.max(initial=end) + settling_times(model, discount)]
    table = table.with_times(np.concatenate(times)[:, None])
    idle = resolved(model, table.at_baseline(), tolerance, discount=discount)
    if not table.push.any():
        return Trace(idle, idle)
    done = resolved(model, table.with_times(idle.table.knots[:, :1]), tolerance)
    return Trace(done, run(model, done.table.at_baseline(), parts=PARTS, washout=False))
