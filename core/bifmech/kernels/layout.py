"""The shape of a model's state, and the forms that a state takes.

A *state* is what is integrated: each population's logits against its last action, and then each stock as a share of
its range. *Coordinates* are what users see: each population's shares except its last, and then the stocks. In both,
the first axis runs over the dimensions.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from bifmech.kernels.arrays import Array, logit, sigmoid

_LARGE = 1e300  # stands in for an infinite logit, so that differences of logits are defined


@dataclass(frozen=True)
class Layout:
    """`actions` is each population's number of actions, and `stocks` has each stock's (low, high).

    The stocks that `background` lists, by their place, do not count towards nearness. Those that `logarithmic`
    lists are a share of their range in logarithms.
    """

    actions: tuple[int, ...]
    stocks: tuple[tuple[float, float], ...] = ()
    background: tuple[int, ...] = ()
    logarithmic: tuple[int, ...] = ()

    @cached_property
    def free_shares(self) -> int:
        return sum(self.actions) - len(self.actions)

    @cached_property
    def dimensions(self) -> int:
        return self.free_shares + len(self.stocks)

    @cached_property
    def blocks(self) -> list[slice]:
        """Where each population's logits, or free shares, lie."""
        ends = list(accumulate(count - 1 for count in self.actions))
        return [slice(end - count + 1, end) for end, count in zip(ends, self.actions, strict=True)]

    @cached_property
    def _only_pairs(self) -> bool:
        return set(self.actions) == {2} and not self.stocks

    def amount(self, stock: int, part: Array) -> Array:
        """A stock that is at this share of its range."""
        low, high = self.stocks[stock]
        return np.asarray(low * (high / low) ** part if stock in self.logarithmic else low + (high - low) * part)

    def part(self, stock: int, amount: Array) -> Array:
        """The share of its range that a stock is at."""
        low, high = self.stocks[stock]
        if stock in self.logarithmic:
            return np.asarray(np.log(amount / low) / np.log(high / low))
        return np.asarray((amount - low) / (high - low))

    def coordinates(self, state: Array) -> Array:
        if self._only_pairs:
            return np.asarray(sigmoid(state))
        coordinates = np.empty(state.shape)
        for block in self.blocks:
            logits = state[block].clip(-_LARGE, _LARGE)
            largest = logits.max(axis=0, initial=0.0)
            odds = np.exp(logits - largest)
            coordinates[block] = odds / (odds.sum(axis=0) + np.exp(-largest))
        for row in range(self.free_shares, self.dimensions):
            coordinates[row] = self.amount(row - self.free_shares, state[row])
        return coordinates

    def state(self, coordinates: Array) -> Array:
        """A share of zero has an infinite logit. It is NaN where the last share is zero and two others are not."""
        if self._only_pairs:
            return np.asarray(logit(coordinates))
        state = np.empty(coordinates.shape)
        for block, shares in zip(self.blocks, self.shares(coordinates), strict=True):
            free, last = shares[:-1], shares[-1]
            with np.errstate(divide="ignore", invalid="ignore"):
                logits = np.where(free > 0, np.log(free / last), -np.inf)
            state[block] = np.where((last == 0) & (np.count_nonzero(free, axis=0) > 1), np.nan, logits)
        for row in range(self.free_shares, self.dimensions):
            state[row] = self.part(row - self.free_shares, coordinates[row])
        return state

    def shares(self, coordinates: Array) -> list[Array]:
        """Each population's shares (actions, ...), its last included."""
        lasts = [np.maximum(1 - coordinates[block].sum(axis=0, keepdims=True), 0) for block in self.blocks]
        return [np.concatenate([coordinates[block], last]) for block, last in zip(self.blocks, lasts, strict=True)]

    def measures(self, coordinates: Array) -> Array:
        """What nearness is judged by: every share, and each stock over its range. Of two shares, one says it all."""
        if self._only_pairs:
            return coordinates
        shares = [all_shares[: 1 if len(all_shares) == 2 else None] for all_shares in self.shares(coordinates)]
        stocks = [
            self.part(place, coordinates[self.free_shares + place, None])
            for place in range(len(self.stocks))
            if place not in self.background
        ]
        return np.concatenate([*shares, *stocks])

    def distance(self, coordinates: Array, others: Array) -> Array:
        """The largest difference in any measure. Both must have as many axes."""
        return np.asarray(np.abs(self.measures(coordinates) - self.measures(others)).max(axis=0))
