"""Taylor series of everything in a record, term by term, by the usual recurrences.

See Jorba and Zou, A software package for the numerical integration of ODEs by means of high-order Taylor methods,
2005. A series is a list of its terms so far; a coefficient's stops after its last term, and the rest count as zero.
"""

from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

from bifmech.kernels.lanes import Lanes, both_shares, exponential, most
from bifmech.kernels.record import Op, Operation, Record

Series: TypeAlias = list[Lanes]


def total(terms: Sequence[Lanes]) -> Lanes:
    return sum(terms[1:], terms[0])


def product(left: Series, right: Series, order: int) -> Lanes:
    """One term of the product of two series. Those with the newest factors are added last, as they are ready last."""
    places = [place for place in range(order + 1) if place < len(left) and order - place < len(right)]
    return total([left[place] * right[order - place] for place in sorted(places, key=lambda p: abs(2 * p - order))])


class _Pair:
    """The shares of a population with two actions, from `x' = x (1 - x) u'`: under half the work of `_Many`."""

    def __init__(self, logits: Sequence[Lanes]) -> None:
        share, other = both_shares(logits[0])
        self.shares = [[share], [other]]
        self._spread = [share * other]  # x (1 - x)
        self._skew = other - share

    def extend(self, slopes: Sequence[Series]) -> None:
        share, other = self.shares
        order = len(share)
        share.append(product(self._spread, slopes[0], order - 1) * (1 / order))
        other.append(-share[order])
        spread = self._skew * share[order]
        if crossed := [share[place] * share[order - place] for place in range(1, (order + 1) // 2)]:
            spread = spread - 2.0 * total(crossed)
        self._spread.append(spread if order % 2 else spread - share[order // 2] * share[order // 2])


class _Many:
    """The shares of any population, from `x_i' = x_i (u_i' - m)`, where m is the mean of u' over the shares."""

    def __init__(self, logits: Sequence[Lanes]) -> None:
        largest = reduce(most, logits, logits[0].like(0.0))
        odds = [exponential(logit - largest) for logit in logits] + [exponential(-largest)]
        scale = 1.0 / total(odds)
        self.shares = [[one * scale] for one in odds]
        self._growth: list[Series] = [[] for _ in odds]  # u_i' - m

    def extend(self, slopes: Sequence[Series]) -> None:
        order = len(self.shares[0])
        rises = [slope[-1] for slope in slopes]  # u_i', without the last action's 0
        # The part of each product x_i (u_i' - m) that is known before the newest term of m is.
        known = [product(share[1:], growth, order - 2) for share, growth in self._pairs()] if order > 1 else []
        # The shares' changes add up to 0, which gives that term with no further product of series.
        mean = total([*known, *(share[0] * rise for share, rise in zip(self.shares, rises, strict=False))])
        newest = [rise - mean for rise in rises] + [-mean]
        for action, (share, growth) in enumerate(self._pairs()):
            growth.append(newest[action])
            change = share[0] * newest[action]
            share.append((change + known[action] if known else change) * (1 / order))

    def _pairs(self) -> list[tuple[Series, Series]]:
        return list(zip(self.shares, self._growth, strict=True))


class Expansion:
    """The series of a state, and of a record's operations along it. Call `next_slopes` and `extend` in turn."""

    def __init__(self, record: Record, state: Sequence[Lanes], coefficients: Sequence[Series]) -> None:
        self.record = record
        self.state = [[value] for value in state]
        self._slopes: list[Series] = [[] for _ in state]
        self._populations: list[tuple[_Pair | _Many, slice]] = []
        first = 0
        for count in record.actions:
            block = slice(first, first + count - 1)
            self._populations.append(((_Pair if count == 2 else _Many)(state[block]), block))
            first = block.stop
        given = {
            Op.SHARE: [share for population, _ in self._populations for share in population.shares],
            Op.STOCK: self.state[first:],
            Op.COEFFICIENT: coefficients,
        }
        self._values = [given[one.op][one.first] if one.op in given else [] for one in record.operations]

    def next_slopes(self) -> list[Lanes]:
        """The next term of each dimension's slope."""
        order = len(self._slopes[0])
        for operation, series in zip(self.record.operations, self._values, strict=True):
            if operation.op > Op.COEFFICIENT:
                series.append(self._term(operation, series, order))
        slopes = []
        for dimension, place in enumerate(self.record.drives):
            drive = self._values[place]
            slope = drive[order] if order < len(drive) else drive[0].like(0.0)
            if dimension < len(self.record.decays):
                slope = slope - product(self._values[self.record.decays[dimension]], self.state[dimension], order)
            slopes.append(slope)
        return slopes

    def extend(self, slopes: Sequence[Lanes]) -> None:
        """Add a term to the state, given the next term of each slope."""
        for series, so_far, slope in zip(self.state, self._slopes, slopes, strict=True):
            so_far.append(slope)
            series.append(slope * (1 / len(series)))
        for population, block in self._populations:
            population.extend(self._slopes[block])

    def _term(self, operation: Operation, own: Series, order: int) -> Lanes:
        """Term `order` of an operation whose earlier terms are `own`. At least one of its arguments has that term."""
        op, left, right = operation.op, self._values[operation.first], self._values[operation.second]
        if op == Op.MULTIPLY:
            return product(left, right, order)
        if op == Op.NEGATE:
            return -left[order]
        if op in (Op.ADD, Op.SUBTRACT):
            if order >= len(right):
                return left[order]
            signed = right[order] if op == Op.ADD else -right[order]
            return left[order] + signed if order < len(left) else signed
        if op == Op.DIVIDE:  # left = own * right
            known = left[order] if order < len(left) else left[0].like(0.0)
            return (known - product(own, right, order) if order and len(right) > 1 else known) * (1.0 / right[0])
        if not order:
            return exponential(left[0]) if op == Op.EXP else left[0].call("log")
        if op == Op.EXP:  # own' = own * left'
            return total([left[place] * (place / order) * own[order - place] for place in range(1, order + 1)])
        earlier = [
            own[place] * (place / order) * left[order - place] for place in range(1, order)
        ]  # left' = left * own'
        return (left[order] - total(earlier) if earlier else left[order]) * (1.0 / left[0])
