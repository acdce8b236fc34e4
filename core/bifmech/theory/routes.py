"""Sequences of temperatures that lead a coordination game to a target, each replayed through Eq. 2.

Actions carry the paper's labels (`a_x >= b_x > 0`); temperatures and durations do not depend on labels.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, Point, sigmoid
from bifmech.kernels.integrator import integrate
from bifmech.theory.analysis import critical_temperatures, thresholds
from bifmech.theory.equilibria import qre_logits
from bifmech.theory.payoffs import EQ_2, Diagonal

_ARRIVED = 3e-4  # from the target, in each share; well inside the 1e-3 that a mechanism promises
_HALF_MARGIN = 1e-3  # a target this close to one half is reached from either side of it
_COLD = 20  # a gain of this many temperatures leaves 2e-9 of a population on the worse action
_EXTREME = 1e4  # how much colder than cold a freeze is, and how much hotter than the gains a flash
_SETTLED = (1e-3, 1e-12)  # how near its rest a step ends: roughly if that will do, as it is shorter, else fully
_RELATIVE_ERROR = 1e-7  # of a share; the integrator settles it no more finely

# Durations that are tried, in units of the fastest time scale unless they say otherwise.
_SHORTEST = 0.1  # nothing has moved by then
_GROWTH = 1.3  # from each to the next, so a step is at most 30% longer than it needs to be
_FLASH = 20  # leaves exp(-20) of the heated logit, and the other as it was
_LONGEST_MEMORIES = 1e8  # in units of 1 / T of the colder population; enough to creep past a fold
_LONGEST = 1e17  # beyond it, the fastest time scale is lost in the rounding of the time
_AT_ONCE = 12  # durations that are replayed between looks at whether the state has come to rest
_AT_REST = 1e-9  # from a stable QRE, in logits and relative to large ones; the integrator's tolerance


class Setting(NamedTuple):
    """Two temperatures, and what they are for."""

    name: str
    tx: float
    ty: float


Route: TypeAlias = list[tuple[Setting, float]]  # each with its duration


def _cold(gains: Diagonal[float]) -> Point:
    """Temperatures at which both pure equilibria are all but QREs."""
    return gains.b_x / _COLD, min(gains.a_y, gains.b_y) / _COLD


def _is_symmetric(gains: Diagonal[float]) -> bool:
    """Whether neither population prefers one pure equilibrium's action to the other's."""
    return bool(gains.a_x == gains.b_x and gains.a_y == gains.b_y)


def hysteresis(gains: Diagonal[float], *, high: bool) -> list[Setting]:
    """Theorem 4's heating, then its two coolings, towards (1, 1) if `high` and else (0, 0); none if it has no way."""
    agree = gains.a_y >= gains.b_y  # both lean to the first action, so heat only ever leads up
    if _is_symmetric(gains) or (agree and not high):
        return []
    inverting = thresholds(gains).inverting or 0.0
    moderate = (gains.a_y + gains.b_y) / 4  # at which the column's reply has a slope of at most 1
    # A factor of 2 keeps each temperature clear of its threshold.
    if agree:
        name = "raise T_x above T_C"
        ty = moderate
    elif high:
        name = "keep T_y above T_I and raise T_x above T_C"
        ty = max(2 * inverting, moderate)
    else:
        name = "keep T_y below T_I and raise T_x above T_C"
        ty = min(inverting / 2, moderate)
    hot = max(2 * critical_temperatures(gains, ty).unique, gains.a_x)
    # The row must turn on whatever pull the column gives it at one half, however faint.
    reply_to_half = float(sigmoid(gains.column_gain(0.5) / ty))
    pull = abs(float(gains.row_gain(reply_to_half)))
    cold_x, cold_y = _cold(gains)
    return [
        Setting(name, hot, ty),
        Setting("reduce T_x", min(cold_x, pull / _COLD), ty),
        Setting("reduce T_y", cold_x, cold_y),
    ]


def find_route(gains: Diagonal[float], start: Array, target: Point) -> Route | None:
    """The simplest of a few plans whose replay from the logits `start` (2,) ends at the stable QRE `target`."""
    if _trapped(gains, start, target):
        return None
    tx, ty = map(float, gains.temperatures_at(*target))
    cold_x, cold_y = _cold(gains)
    hold = Setting("hold the target's temperatures", tx, ty)
    cool = Setting("cool both populations", min(tx, cold_x), min(ty, cold_y))
    freeze = Setting("cool both populations far", 1 / _EXTREME * cold_x, 1 / _EXTREME * cold_y)
    high = sum(target) > 1
    # Where Theorem 4 offers no way, a flash of heat can still wipe out the one share that leans the wrong way.
    row_is_wrong, column_is_wrong = (start < 0) == high
    hot = _EXTREME * sum(gains)
    flash = Setting("heat briefly", hot if row_is_wrong else freeze.tx, hot if column_is_wrong else freeze.ty)

    # What comes before the final hold, simplest first.
    plans: list[list[Setting]] = [[], [cool]]
    for side in (high, not high):
        if theorem_4 := hysteresis(gains, high=side):
            heat, cool_row, _ = theorem_4
            plans.append([heat, cool_row, cool])
    plans += [[freeze, cool], [flash, freeze, cool]]

    for plan in plans:
        for settled in _SETTLED:
            state = start
            route = []
            for setting in plan:
                duration, state = _until_settled(gains, state, setting, settled, brief=setting is flash)
                route.append((setting, duration))
            duration, state = _until_arrived(gains, state, hold, target)
            if np.abs(sigmoid(state) - target).max() <= _ARRIVED:
                return [*route, (hold, duration)]
    return None


def _trapped(gains: Diagonal[float], start: Array, target: Point) -> bool:
    """Whether the start lies in a quarter of the square that no temperatures lead out of, and the target does not."""
    held_high = gains.a_y >= gains.b_y and start.min() >= 0
    held_low = _is_symmetric(gains) and start.max() <= 0
    needs_low = min(target) < 0.5 - _HALF_MARGIN
    needs_high = max(target) > 0.5 + _HALF_MARGIN
    return bool((held_high and needs_low) or (held_low and needs_high))


def _until_settled(
    gains: Diagonal[float], start: Array, setting: Setting, settled: float, brief: bool
) -> tuple[float, Array]:
    """How long the state takes to come within `settled` of where a setting leaves it, and its logits by then."""
    times, path = _replay(gains, start, setting, brief)
    shares = sigmoid(path)
    rest = shares[-1]
    near = settled + _RELATIVE_ERROR * np.minimum(rest, 1 - rest)
    stop = _first_for_good(np.abs(shares - rest) > near)
    return float(times[stop]), path[stop]


def _until_arrived(gains: Diagonal[float], start: Array, setting: Setting, target: Point) -> tuple[float, Array]:
    """How long the state takes to reach the target, and its logits by then."""
    times, path = _replay(gains, start, setting, brief=False)
    stop = _first_for_good(np.abs(sigmoid(path) - target) > _ARRIVED)
    return float(times[stop]), path[stop]


def _replay(gains: Diagonal[float], start: Array, setting: Setting, brief: bool) -> tuple[Array, Array]:
    """Growing durations (k,) of two digits each, and the logits (k, 2) after each, from the logits `start` (2,).

    They end early if the state comes to a stable QRE, since the longest are the slowest to replay.
    """
    fastest = max(setting.tx, setting.ty, *gains)
    coldest = min(setting.tx, setting.ty)
    longest = _FLASH / fastest if brief else min(_LONGEST_MEMORIES / coldest, _LONGEST / fastest)
    first_power, last_power = np.log([_SHORTEST / fastest, longest]) / np.log(_GROWTH)
    times = np.array([float(f"{time:.2g}") for time in _GROWTH ** np.arange(first_power, last_power)])
    field = gains.field((setting.tx, setting.ty), speed=(1.0, 1.0))
    durations = np.diff(times, prepend=0.0)
    logits, stable = qre_logits(gains.packed(), np.array([setting.tx]), np.array([setting.ty]))
    rests = logits[:, stable].T  # (1 or 2, 2)
    path = start[None]
    for first in range(0, len(times), _AT_ONCE):
        stage = slice(first, first + _AT_ONCE)
        reached = integrate(EQ_2, path[-1, :, None], field[:, None, None], durations[stage, None])
        path = np.vstack([path, reached[:, :, 0]])
        if (np.abs(path[-1] - rests) <= _AT_REST * (1 + np.abs(rests))).all(axis=1).any():
            break
    return times[: len(path) - 1], path[1:]


def _first_for_good(is_away: Array) -> int:
    """The first index from which neither share of `is_away` (k, 2) is ever away again; the last if there is none."""
    away = np.flatnonzero(is_away.any(axis=1))
    return min(int(away[-1]) + 1, len(is_away) - 1) if len(away) else 0
