"""The schedules that the search starts from, and the changes that it tries beside those of evolution.

Genes are (genes, islands, members), one schedule's are (genes,), and supports are (pulses, islands); see `pulses.py`.
The shares here only steer where the search looks. Each draw moves the generator on, so reordering them changes plans.
"""

from itertools import combinations

import numpy as np
from numpy.random import Generator

from bifmech.kernels.arrays import Array
from bifmech.planning.pulses import NEARLY_FULL, PARTS, Pulse, Pulses

LADDER = 3.0 ** -np.arange(17)  # levels, as shares of the cap, that show how weak a pulse may be
_FEW_PULSES = 6  # up to this many, every three of them have an island too
_BRIEFEST = 0.03  # of the window or the span, so that new pulses range over a factor of about 30

# The first schedules.
_PLAIN_EVERY = 3  # one member in so many has all its pulses at once and at full strength, which often wins
_LATEST_START = 1.3  # of the time that a pulse leaves free; above 1, so that some follow the others
_WEAKENED = 0.5  # the share of the other members that are below full strength
_LEADING = 0.3  # the share of pulses that have a lead
_LONGEST_LEAD = 0.3  # of the pulse, as a lead is a brief opening push

# A schedule's neighbours.
_LEAST_SCATTER = 0.02  # the share by which the nearest differs, to refine the schedule
_MOST_SCATTER = 0.6  # and the furthest, to leave its ridge
_STRONGEST_DRAW = 10  # times the cap; the draw is cut off at the cap, which puts two new pulses in five there
_LEVEL_RANGE = 0.003  # the weakest draw over the strongest, so 3% of the cap
_EARLIEST_START = -0.2  # of the span, so that a new pulse may come before the old ones
_START_RANGE = 1.4  # of the span, so that it may come as far after them
_LATE_EVERY = 4  # under welfare one member in so many starts at any time, as a pulse may pay long after the switch
_LEAD_SKEW = 4  # the power of a uniform draw, which makes most leads brief

# Schedules that are about to be rounded.
_LEAST_BLUR = 1e-4  # about the last digit of a time
_MOST_BLUR = 1e-2  # about the last digit of a level

# The shares of trials that are moved to a form that evolution alone would only approach.
_SNAP_TO_FULL = 0.1
_SNAP_TO_START = 0.05
_SNAP_TO_PERIOD = 0.15


def first_supports(pulses: Pulses) -> Array:
    """An island for each small group of pulses, and last, one for all."""
    count = len(pulses.moves)
    largest_group = 3 if count <= _FEW_PULSES else 2
    sizes = [size for size in range(1, count) if size <= largest_group]
    groups = [group for size in (*sizes, count) for group in combinations(range(count), size)]
    return np.array([[move in group for group in groups] for move in range(count)])


def ladder(pulses: Pulses, window: float, supports: Array) -> Array:
    """Pulses that fill the window, with a member for each level of `LADDER`."""
    zeros = np.zeros((*supports.shape, len(LADDER)))
    rungs = Pulse(level=zeros + LADDER, start=zeros, length=zeros + window, lead=zeros)
    return pulses.repair(rungs.genes(), supports)


def scatter(pulses: Pulses, window: float, weakest: Array, count: int, supports: Array, generator: Generator) -> Array:
    """`count` members an island, within a window of time and with levels down to `weakest` (islands,)."""
    size = (*supports.shape, count)
    varied = np.arange(1, count + 1) % _PLAIN_EVERY != 0
    longest = window * np.geomspace(_BRIEFEST, 1, count)
    shortened_by = varied * generator.random(size) ** 2
    length = longest * (1 - shortened_by)
    latest_start = varied * _LATEST_START * (longest - length)
    start = latest_start * generator.random(size)
    weakened = varied & (generator.random(count) < _WEAKENED)
    level = np.where(weakened, weakest[:, None] ** generator.random(size), 1)
    leading = generator.random(size) < _LEADING
    lead = leading * _LONGEST_LEAD * length * generator.random(size)
    return pulses.repair(Pulse(level, start, length, lead).genes(), supports)


def neighbours(pulses: Pulses, best: Array, count: int, generator: Generator) -> tuple[Array, Array]:
    """The genes of `count` members an island around one schedule, and the islands' supports.

    The first island keeps its pulses, and holds the schedule itself. Each other adds, drops or swaps one.
    """
    used = pulses.in_use(best)
    supports = _supports_around(used)
    size = (*supports.shape, count)
    old = pulses.split(best[:, None, None])
    span = old.end[used].max()
    jittered = _jittered(old, span, size, generator)
    fresh = _fresh(pulses, span, size, generator)

    is_kept = np.broadcast_to(used[:, None, None], size).copy()
    # Half of the first island draws one of its pulses anew, which may change the order of the pulses.
    odd_members = np.arange(1, count, 2)
    redrawn = generator.choice(np.flatnonzero(used), len(odd_members))
    is_kept[redrawn, 0, odd_members] = False

    genes = np.where(np.tile(is_kept, (PARTS, 1, 1)), jittered.genes(), fresh.genes())
    genes = pulses.repair(genes, supports)
    genes[:, 0, 0] = best
    return genes, supports


def _supports_around(used: Array) -> Array:
    """The pulses in use (pulses,), and then each set with one added, dropped or swapped, except the empty set."""
    flips = np.eye(len(used), dtype=bool)
    swaps = [flips[old] | flips[new] for old in np.flatnonzero(used) for new in np.flatnonzero(~used)]
    changed = [used ^ change for change in (*flips, *swaps)]
    return np.array([used, *(support for support in changed if support.any())]).T


def _jittered(old: Pulse, span: float, size: tuple[int, ...], generator: Generator) -> Pulse:
    """Copies (pulses, islands, members) of a schedule that lasts for `span`, each member further from it."""
    spread = np.geomspace(_LEAST_SCATTER, _MOST_SCATTER, size[-1])
    start = old.start + spread * span / 2 * generator.standard_normal(size)
    level = old.level * np.exp(spread * generator.standard_normal(size))
    length = old.length * np.exp(spread * generator.standard_normal(size))
    lead = old.lead * np.exp(spread * generator.standard_normal(size))
    return Pulse(level, start, length, lead)


def _fresh(pulses: Pulses, span: float, size: tuple[int, ...], generator: Generator) -> Pulse:
    """New pulses (pulses, islands, members) to add to a schedule that lasts for `span`."""
    length = span * _BRIEFEST ** generator.random(size)
    level = np.minimum(1, _STRONGEST_DRAW * _LEVEL_RANGE ** generator.random(size))
    start = (_EARLIEST_START + _START_RANGE * generator.random(size)) * span
    if pulses.problem.settings.objective == "welfare":
        late = start[:, :, ::_LATE_EVERY]
        late[:] = pulses.latest * generator.random(late.shape)
    lead = length * generator.random(size) ** _LEAD_SKEW
    return Pulse(level, start, length, lead)


def blurred(pulses: Pulses, best: Array, count: int, generator: Generator) -> Array:
    """One island of `count` members, so close to one schedule that they differ in little but how they round."""
    old = pulses.split(best[:, None, None])
    blur = np.geomspace(_LEAST_BLUR, _MOST_BLUR, count)
    factor = pulses.split(np.exp(blur * generator.standard_normal((len(best), 1, count))))
    genes = Pulse(
        level=np.where(old.level > NEARLY_FULL, 1, old.level * factor.level),
        start=old.start * factor.start,
        length=old.length * factor.length,
        lead=old.lead * factor.lead,
    ).genes()
    genes[:, 0, 0] = best
    return pulses.repair(genes, pulses.in_use(best)[:, None], exploring=False)


def nudge(pulses: Pulses, genes: Array, supports: Array, generator: Generator) -> Array:
    """Repair trials, and move some to forms that often win: full strength, no wait, or whole periods.

    The `genes` given may be overwritten.
    """
    level, start, length, lead = pulses.split(genes)  # views, so writing to them writes to the genes
    dice = generator.random(level.shape)
    to_full = dice < _SNAP_TO_FULL
    length[to_full] *= level[to_full].clip(0, 1)  # for the same effort
    level[to_full] = 1
    start[dice > 1 - _SNAP_TO_START] = 0
    if pulses.period.any():
        period = np.where(pulses.period > 0, pulses.period, np.nan)[:, None, None]
        for times in (start, length, lead):
            snapped = (generator.random(times.shape) < _SNAP_TO_PERIOD) & (period > 0)
            whole_periods = np.rint(times / period) * period
            times[snapped] = whole_periods[snapped]
    return pulses.repair(genes, supports)
