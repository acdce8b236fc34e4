"""The family of schedules that the planner searches: one pulse for each way that a control can move."""

from itertools import combinations

import numpy as np

from bifmech.simulation.problem import Control, Problem
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Numbers

LEVEL, START, LENGTH, LEAD = range(4)  # a pulse's genes; a delayed lever opens at full strength for LEAD
_SLIVER = 0.04  # of a period; less would be a token step
LADDER = 3.0 ** -np.arange(17)
_POWERS_OF_TEN = 10.0 ** np.arange(-40, 309)


def significant(values: Array, digits: int, size: Numbers = None) -> Array:
    """Rounded to this many digits of `size`, which by default is each value's own."""
    exponent = np.floor(np.log10((np.abs(values) if size is None else size) + 1e-30)).astype(int)
    unit = _POWERS_OF_TEN[exponent + 41 - digits]
    return np.asarray(np.rint(values / unit) * unit)


def enactable(control: Control, push: Array) -> Array:
    """Pushes that a person can enact: whole increments, three digits, or a bound itself."""
    step = control.lever.increment
    rounded = np.rint(push / step) * step if step else significant(push, 3)
    return np.where((push <= control.down) | (push >= control.up), push, rounded).clip(control.down, control.up)


class Pulses:
    """Genes are (4 * pulses, n). Every schedule is rounded as it is built, so what is judged is what is shown.

    A control that changes only at set times takes a part of its level in a period that its pulse partly covers, which
    keeps the search continuous.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.horizon = problem, problem.settings.horizon
        self.moves = [
            (i, room) for i, control in enumerate(problem.controls) for room in (control.up, control.down) if room
        ]
        owners = [problem.controls[index] for index, _ in self.moves]
        self.period = np.array([control.period for control in owners])[:, None]
        self.delayed = np.array([control.lever.half_life is not None for control in owners])[:, None]
        prices = [problem.weights[control.members].sum() / (control.lever.interval or 1) for control in owners]
        self.price = np.abs([price * room for price, (_, room) in zip(prices, self.moves, strict=True)])[:, None, None]
        self.scales = np.flatnonzero(np.isin(np.arange(4 * len(self.moves)) % 4, (LEVEL, LENGTH)))
        step = problem.settings.min_step
        self.latest = step * np.floor(self.horizon / step + 1e-9) if step else self.horizon
        # From rest, waiting gains nothing.
        model = problem.model
        self.at_rest = bool(np.allclose(model.start, model.at(model.unaided), rtol=0, atol=1e-3))

    def supports(self) -> Array:
        """Which pulses each island may use (pulses, islands): one, two, or all."""
        count = len(self.moves)
        chosen = {c for size in (1, 2, count) for c in combinations(range(count), size)}
        return np.array([[move in c for c in sorted(chosen, key=lambda c: (len(c), c))] for move in range(count)])

    def ladder(self, window: float, supports: Array) -> Array:
        """Genes (genes, islands, len(LADDER)) for pulses that fill the window, ever weaker."""
        genes = np.zeros((4 * len(self.moves), supports.shape[1], len(LADDER)))
        genes[LEVEL::4], genes[LENGTH::4] = LADDER, window
        return self.repair(genes, supports)

    def scatter(
        self, window: float, weakest: Array, count: int, supports: Array, generator: np.random.Generator
    ) -> Array:
        """Genes (genes, islands, count) within a window of time. Every third is plain: all at once, at full strength.

        Others have levels down to each island's `weakest`.
        """
        shape, varied = (*supports.shape, count), np.arange(count) % 3 < 2
        longest = window * np.geomspace(0.03, 1, count)
        length = longest * (1 - varied * generator.random(shape) ** 2)
        start = varied * (longest - length) * generator.random(shape) * 1.3
        level = np.where(varied & (generator.random(count) < 0.5), weakest[:, None] ** generator.random(shape), 1)
        lead = 0.3 * length * generator.random(shape) * (generator.random(shape) < 0.3)
        return self.repair(np.stack([level, start, length, lead], axis=1).reshape(-1, *shape[1:]), supports)

    def _split(self, genes: Array) -> Array:
        return genes.reshape(len(self.moves), 4, *genes.shape[1:]).swapaxes(0, 1)

    def repair(self, genes: Array, supports: Array) -> Array:
        """Bring genes (genes, islands, n) within bounds."""
        genes = genes.copy()
        level, start, length, lead = self._split(genes)
        allowed = supports[:, :, None]
        level[:] = np.minimum(np.maximum(level, 0), 1)
        length *= allowed & (level > 0) & (length > 0)
        effort = self.price * level * length
        # On an island of two pulses neither may fade out, or it would soon copy an island of one. Elsewhere a pulse
        # that has faded goes, so that no schedule has a token step.
        pair, least = allowed & (allowed.sum(axis=0) == 2), 0.02 * effort.max(axis=0)
        length[:] = np.maximum(length, 0.08 * pair * length.max(axis=0))
        level[:] = np.maximum(level, pair * least / np.maximum(self.price * length, least / 0.3 + 1e-300))
        length *= pair | (effort >= least) | (level > 0.3)
        if self.at_rest:
            wait, period = np.where(length > 0, start, start.max(axis=0)).min(axis=0), self.period.max()
            start -= np.floor(wait.clip(0) / period) * period if period else wait
        start[:] = np.minimum(np.maximum(start, 0), self.latest) * allowed
        length[:] = np.minimum(length, self.latest - start)
        lead[:] = np.minimum(np.maximum(lead, 0), length) * self.delayed[:, :, None]
        return genes

    def nudge(self, genes: Array, supports: Array, generator: np.random.Generator) -> Array:
        """Repair trials, and move some to shapes that often win: full strength, no wait, or whole periods."""
        level, start, length, _ = self._split(genes)
        dice = generator.random(level.shape)
        full = dice < 0.1
        length[full] *= level[full].clip(0, 1)
        level[full], start[dice > 0.95] = 1, 0
        if self.period.any():
            times, period = self._split(genes)[1:], self.period[:, :, None]
            whole = (period > 0) & (generator.random(times.shape) < 0.15)
            times[:] = np.where(whole, np.rint(times / (period + 1e-300)) * period, times)
        return self.repair(genes, supports)

    def timetable(self, genes: Array) -> Timetable:
        level, start, length, lead = self._split(genes)
        level = np.where(level > 0.995, 1, level)
        edges = np.array([start, start + length, start + lead][: 2 + self.delayed.any()])
        gridded = self.period > 0
        edges = np.where(gridded, edges, significant(edges, 4, edges.max(axis=(0, 1))).clip(0, self.horizon))
        knots = [np.zeros((1, len(level[0]))), np.full((1, len(level[0])), self.horizon)]
        for pulse, period in enumerate(self.period[:, 0]):
            own = edges[:, pulse]
            knots += (
                [np.floor(own / period + 1e-9) * period, np.ceil(own / period - 1e-9) * period] if period else [own]
            )
        times = np.sort(np.minimum(np.concatenate(knots), self.horizon), axis=0)
        middle = (times[1:] + times[:-1]) / 2
        push = np.zeros((len(self.problem.controls), *middle.shape))
        for pulse, (index, room) in enumerate(self.moves):
            first, period = edges[0, pulse], self.period[pulse, 0]
            strength = level[pulse] * _covered(middle, first, edges[1, pulse], period)
            if self.delayed[pulse, 0]:
                strength += (1 - level[pulse]) * _covered(middle, first, edges[2, pulse], period)
            push[index] += room * strength
        for index, control in enumerate(self.problem.controls):
            push[index] = enactable(control, push[index])
        return Timetable(times, self.problem.pushes(push))


def _covered(time: Array, start: Array, end: Array, period: float) -> Array:
    """Whether [start, end) covers each time or, with a period, what part of that time's period it covers."""
    if not period:
        return np.asarray((start <= time) & (time < end))
    opening = np.floor(time / period)
    part = np.minimum(end / period, opening + 1) - np.maximum(start / period, opening)
    return np.where(part < _SLIVER, 0, np.where(part > 1 - _SLIVER, 1, part))
