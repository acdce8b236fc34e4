"""Many schedules at once, as arrays. The last axis always runs over the batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.theory.arrays import Array


@dataclass(frozen=True)
class Timetable:
    """Between `knots` (segments + 1, n), each lever stands `push` (levers, segments, n) away from its baseline."""

    knots: Array
    push: Array

    @property
    def size(self) -> int:
        return int(self.knots.shape[1])

    def take(self, columns: Array | slice) -> "Timetable":
        return Timetable(self.knots[:, columns], self.push[:, :, columns])

    def with_times(self, times: Array) -> "Timetable":
        """The same schedules with further knots, (m, 1) or (m, n). Past the last knot, levers are at baseline."""
        count = len(self.knots)
        knots = np.empty((count + len(times), self.size))
        knots[:count], knots[count:] = self.knots, np.maximum(times, self.knots[0])
        order = np.argsort(knots, axis=0, kind="stable")
        source, columns = np.cumsum(order[:-1] < count, axis=0) - 1, np.arange(self.size)
        padded = np.concatenate([self.push, np.zeros((len(self.push), 1, self.size))], axis=1)
        knots = knots[order, columns]
        needed = np.diff(knots, axis=0).max(axis=1) > 0
        needed[0] |= not needed.any()  # a run of no length still has a segment
        return Timetable(np.concatenate([knots[:1], knots[1:][needed]]), padded[:, source[needed], columns])

    def compacted(self) -> "Timetable":
        """The same schedules with their empty segments moved last, and dropped where all have them."""
        empty = self.knots[1:] <= self.knots[:-1]
        needed = max(1, len(empty) - empty.sum(axis=0).min())
        segment = np.argsort(empty, axis=0, kind="stable")[:needed]
        member = np.arange(self.size)
        ends = np.maximum.accumulate(self.knots[segment + 1, member])
        push = self.push[:, segment, member] * ~empty[segment, member]  # or the last would seem to stay on
        return Timetable(np.concatenate([self.knots[:1], ends]), push)

    def at_baseline(self) -> "Timetable":
        """The same knots, with nothing done."""
        return Timetable(self.knots, np.zeros_like(self.push))

    def continued(self, until: float, chosen: Array) -> "Timetable":
        """Schedules that share their knots, on to a later time. The `chosen` (n,) keep their last levels meanwhile."""
        last_real = np.flatnonzero(np.diff(self.knots[:, 0]))[-1]
        kept = self.push[:, last_real, None] * chosen
        push = np.concatenate([np.broadcast_to(self.push, (*self.push.shape[:2], len(chosen))), kept], axis=1)
        return Timetable(np.append(self.knots[:, 0], until)[:, None].repeat(len(chosen), axis=1), push)

    def stopped_at(self, times: Array) -> "Timetable":
        """One schedule, cut short at each of these times."""
        return Timetable(np.minimum(self.knots, times), np.repeat(self.push, len(times), axis=2))

    def last_active(self) -> Array:
        """When each schedule returns to baseline for good."""
        active = self.push.any(axis=0) & (self.knots[1:] > self.knots[:-1])
        return np.asarray(np.where(active, self.knots[1:], self.knots[0]).max(axis=0))

    def efforts(self, levers: Sequence[Lever]) -> Array:
        """Unweighted effort (levers, segments, n): the push times its duration, or times its number of doses."""
        start, end = self.knots[:-1], self.knots[1:]
        efforts = np.abs(self.push)
        for index, lever in enumerate(levers):
            efforts[index] *= lever.applications(start, end)
        return np.asarray(efforts)

    def changes(self) -> Array:
        """How often each schedule changes a level after time 0, so a wait before the first step counts too."""
        real = self.knots[1:] > self.knots[:-1]
        latest = np.maximum.accumulate(np.where(real, np.arange(len(real))[:, None], real.argmax(axis=0)), axis=0)
        push = self.push[:, latest, np.arange(self.size)]
        return np.asarray((push[:, 1:] != push[:, :-1]).sum(axis=(0, 1)))
