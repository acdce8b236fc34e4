"""The same equations in logits against each population's leading action.

In a cold game whose last action is rare, shares turn on small differences of large logits, and it takes thousands of
boxes to cover such a diagonal. Against the leader, the same states lie along an axis.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, product
from math import prod

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Op, Operation, Record

_MOST_CHARTS = 81  # four populations of three actions; beyond that, the budget goes on setting them up


@dataclass(frozen=True)
class Chart:
    """The states of `whole` at which each population's action in `leaders` has the largest share.

    The leader changes places with the last action. A leader of None leaves that population as it is.
    """

    whole: Record
    leaders: tuple[int | None, ...]

    @cached_property
    def _led(self) -> list[tuple[slice, int]]:
        """For each population with a leader, its block of logits and the leader's row, which is past it if last."""
        blocks = zip(Layout(self.whole.actions).blocks, self.leaders, strict=True)
        return [(block, block.start + leader) for block, leader in blocks if leader is not None]

    @cached_property
    def record(self) -> Record:
        """The equations in this chart's logits. They take the same coefficients."""
        whole = self.whole
        exchanged = {}
        for end, count, leader in zip(accumulate(whole.actions), whole.actions, self.leaders, strict=True):
            if leader is not None:
                exchanged[end - count + leader] = end - 1
                exchanged[end - 1] = end - count + leader
        operations = [
            Operation(op, exchanged.get(first, first) if op == Op.SHARE else first, second)
            for op, first, second in whole.operations
        ]
        drives = list(whole.drives)
        for block, leader in self._led:
            if leader < block.stop:
                for row in range(block.start, block.stop):
                    drives[row] = len(operations)
                    if row == leader:
                        operations.append(Operation(Op.NEGATE, whole.drives[leader]))
                    else:
                        operations.append(Operation(Op.SUBTRACT, whole.drives[row], whole.drives[leader]))
        return Record(whole.actions, tuple(operations), tuple(drives), whole.decays)

    def region(self, whole_region: Array) -> Array:
        """A box (d, 2) that holds this chart's part of `whole_region` (d, 2), whose logits are centred on zero."""
        region = whole_region.copy()
        for block, _ in self._led:
            region[block] = 2 * whole_region[block].min(), 0.0
        return region

    def whole_boxes(self, boxes: Array) -> Array:
        """Boxes (k, d, 2) in the whole record's logits that hold `boxes` (k, d, 2) in this chart's."""
        whole = boxes.copy()
        for block, leader in self._led:
            if leader < block.stop:
                leader_logit = -boxes[:, leader, ::-1]
                whole[:, block] = np.nextafter(boxes[:, block] + leader_logit[:, None], [-np.inf, np.inf])
                whole[:, leader] = leader_logit
        return whole


_chart = lru_cache(maxsize=8 * _MOST_CHARTS)(Chart)


def charts(record: Record, coefficients: Array) -> list[Chart]:
    """Charts that cover all states of `record` with `coefficients` (C,). Too many become one, with no leader."""
    choices: list[range | list[None]] = []
    for count, block in zip(record.actions, Layout(record.actions).blocks, strict=True):
        has_diagonals = count > 2 and _are_equal(record, coefficients, record.decays[block])
        choices.append(range(count) if has_diagonals else [None])
    if prod(map(len, choices)) > _MOST_CHARTS:
        choices = [[None]] * len(choices)
    return [_chart(record, leaders) for leaders in product(*choices)]


def _are_equal(record: Record, coefficients: Array, places: tuple[int, ...]) -> bool:
    """Differences of logits obey the same equation only if the logits have one decay."""
    operations = {record.operations[place] for place in places}
    if all(operation.op == Op.COEFFICIENT for operation in operations):
        return len({coefficients[operation.first] for operation in operations}) == 1
    return len(operations) == 1
