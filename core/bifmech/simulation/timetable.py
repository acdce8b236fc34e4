"""Many schedules at once, as arrays. The last axis always runs over the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array, each_members, plain
from bifmech.kernels.compiling import in_place


@in_place
def _count_changes(knots: Array, push: Array, counts: Array) -> None:
    """Empty segments are passed over. A schedule with no other has the levels of its first."""
    levers, segments, _ = push.shape
    for member in range(len(counts)):
        last = 0
        has_begun = False
        for segment in range(segments):
            if not knots[segment + 1, member] > knots[segment, member]:
                continue
            if has_begun:
                for lever in range(levers):
                    counts[member] += push[lever, segment, member] != push[lever, last, member]
            last = segment
            has_begun = True
        for lever in range(levers):
            counts[member] += push[lever, last, member] != 0


@dataclass(frozen=True)
class Timetable:
    """Between `knots` (segments + 1, n), each lever stands `push` (levers, segments, n) away from its baseline.

    Doses fall at multiples of their interval, later by `phase` (in the shape of `push`) if there is one.
    """

    knots: Array
    push: Array
    phase: Array | None = None

    @property
    def size(self) -> int:
        return int(self.knots.shape[1])

    def _rearranged(self, knots: Array, rearrange: Callable[[Array], Array]) -> "Timetable":
        return Timetable(knots, rearrange(self.push), None if self.phase is None else rearrange(self.phase))

    def take(self, columns: Array | slice) -> "Timetable":
        def chosen(values: Array) -> Array:
            return values[..., columns] if isinstance(columns, slice) else values.take(columns, axis=-1)

        return self._rearranged(chosen(self.knots), chosen)

    def with_times(self, times: Array) -> "Timetable":
        """The same schedules with further knots, (m, 1) or (m, n). Past the last knot, levers are at baseline."""
        count = len(self.knots)
        knots = np.empty((count + len(times), self.size))
        knots[:count] = self.knots
        knots[count:] = np.maximum(times, self.knots[0])
        order = np.argsort(knots, axis=0, kind="stable")
        knots = each_members(knots, order)
        needed = np.diff(knots, axis=0).max(axis=1) > 0
        needed[0] |= not needed.any()  # a run of no length still has a segment
        old_segment = (np.cumsum(order[:-1] < count, axis=0) - 1)[needed]

        def rearrange(values: Array) -> Array:
            after_last = np.zeros((len(values), 1, self.size))
            return each_members(np.concatenate([values, after_last], axis=1), old_segment)

        return self._rearranged(np.concatenate([knots[:1], knots[1:][needed]]), rearrange)

    def compacted(self) -> "Timetable":
        """The same schedules with their empty segments moved last, and dropped where all have them."""
        empty = self.knots[1:] <= self.knots[:-1]
        needed = max(1, len(empty) - empty.sum(axis=0).min())
        segment = np.argsort(empty, axis=0, kind="stable")[:needed]
        knots = np.concatenate([self.knots[:1], np.maximum.accumulate(each_members(self.knots, segment + 1))])
        real = ~each_members(empty, segment)  # an empty last segment must not seem to leave its levers on
        return self._rearranged(knots, lambda values: each_members(values, segment) * real)

    def merged(self) -> "Timetable":
        """The same schedules with no knot at which nothing changes, but for what pads the shorter ones."""
        changes = (self.push[:, 1:] != self.push[:, :-1]).any(axis=0)
        knots = self.knots.copy()
        knots[1:-1] = np.where(changes, knots[1:-1], np.inf)
        next_change = np.minimum.accumulate(knots[::-1])[::-1]
        return Timetable(next_change, self.push, self.phase).compacted()

    def at_baseline(self) -> "Timetable":
        """The same knots, with nothing done."""
        return Timetable(self.knots, np.zeros_like(self.push))

    def continued(self, until: float, chosen: Array) -> "Timetable":
        """Schedules that share their knots, on to a later time. The `chosen` (n,) keep their last levels meanwhile."""
        last_real = np.flatnonzero(np.diff(self.knots[:, 0]))[-1]

        def rearrange(values: Array) -> Array:
            so_far = np.broadcast_to(values, (*values.shape[:2], len(chosen)))
            return np.concatenate([so_far, values[:, last_real, None] * chosen], axis=1)

        return self._rearranged(np.append(self.knots[:, 0], until)[:, None].repeat(len(chosen), axis=1), rearrange)

    def stopped_at(self, times: Array) -> "Timetable":
        """One schedule, cut short at each of these times."""
        return self._rearranged(np.minimum(self.knots, times), lambda values: values.repeat(len(times), axis=2))

    def last_active(self) -> Array:
        """When each schedule returns to baseline for good."""
        active = self.push.any(axis=0) & (self.knots[1:] > self.knots[:-1])
        return np.asarray(np.where(active, self.knots[1:], self.knots[0]).max(axis=0))

    def applications(self, index: int, lever: Lever) -> Array:
        """For the lever in this place, each segment's number of doses, or else its length."""
        phase = 0.0 if self.phase is None else self.phase[index]
        return np.asarray(lever.applications(self.knots[:-1] - phase, self.knots[1:] - phase))

    def efforts(self, levers: Sequence[Lever]) -> Array:
        """Unweighted effort (levers, segments, n): the push times its duration, or times its number of doses."""
        efforts = np.abs(self.push)
        for index, lever in enumerate(levers):
            efforts[index] *= self.applications(index, lever)
        return np.asarray(efforts)

    def changes(self) -> Array:
        """How often each schedule changes a level after time 0: a first wait counts, and so does a stop at the end."""
        counts = np.zeros(self.size, dtype=np.intp)
        _count_changes(plain(self.knots), plain(self.push), counts)
        return counts
