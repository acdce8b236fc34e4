"""Payoff tables as a model: their limits, their payoffs at a state, and the record of their equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, numbers, plain
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import MAX_OPERATIONS, Record, Recorder, Symbol, Term
from bifmech.populations.derivatives import fill_shares
from bifmech.populations.stability import all_decay, growth_rates
from bifmech.theory.game import MAX_PAYOFF

MAX_PLAYERS = 16  # with two actions each, their tables hold a million payoffs
MAX_ACTIONS = 500  # of one player; each step along a branch solves a dense system in all the actions
MAX_PAYOFFS = 2_000_000  # in all tables together; each step along a branch reads them all


def check_shape(shape: Sequence[int], tables: int) -> None:
    """Refuse a game of this many tables, with `shape` actions for the players, if it is empty or beyond the limits."""
    if len(shape) > MAX_PLAYERS:
        raise InputError(f"has {len(shape):,} players, which is over the limit of {MAX_PLAYERS}; use fewer")
    if min(shape, default=0) < 1:
        raise InputError("needs at least one player, and at least one action for each")
    if max(shape) > MAX_ACTIONS:
        raise InputError(f"gives a player {max(shape):,} actions, which is over the limit of {MAX_ACTIONS}; use fewer")
    if (payoffs := tables * math.prod(shape)) > MAX_PAYOFFS:
        raise InputError(f"has {payoffs:,} payoffs, which is over the limit of {MAX_PAYOFFS:,}; use fewer actions")


def size_of(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "one number"


def _contracted(table: Array, vectors: Sequence[Array]) -> Array:
    """The table with its last axes summed against these vectors, one axis at a time."""
    for vector in reversed(vectors):
        table = table @ vector
    return table


@dataclass(frozen=True, eq=False)
class Tables:
    """One table a population, with an axis for each *seat* at a meeting.

    With several tables, population p takes seat p. With one, its population takes every seat, and the table holds the
    payoffs of the first.
    """

    tables: tuple[Array, ...]

    @classmethod
    def checked(cls, given: Sequence[ArrayLike], fields: Sequence[str]) -> Self:
        """From a caller's tables, which errors call by their `fields`."""
        if not given:
            raise InputError("give one table for each player, or one square table for a population that plays itself")
        tables = tuple(numbers(table, field) for table, field in zip(given, fields, strict=True))
        shape = tables[0].shape
        for table, field in zip(tables, fields, strict=True):
            if table.shape != shape:
                sizes = f"is {size_of(table.shape)}, but {fields[0]} is {size_of(shape)}"
                raise InputError(f"{sizes}; index every table by the players' actions in the same order", field)
        if len(tables) == 1 and len(set(shape)) != 1:
            fix = "a population that plays itself needs a square table; otherwise give one table for each player"
            raise InputError(f"is {size_of(shape)}, but {fix}", fields[0])
        if len(tables) > 1 and len(shape) != len(tables):
            raise InputError(f"is {size_of(shape)}, but needs one axis for each of {len(tables)} players", fields[0])
        check_shape(shape, len(tables))
        for table, field in zip(tables, fields, strict=True):
            if not (np.abs(table) <= MAX_PAYOFF).all():
                raise InputError(f"payoffs must be finite numbers, at most {MAX_PAYOFF:g} in size", field)
        copies = tuple(table.copy() for table in tables)
        for table in copies:
            table.flags.writeable = False
        return cls(copies)

    @cached_property
    def seats(self) -> list[int]:
        """The population in each seat."""
        return [0] * self.tables[0].ndim if len(self.tables) == 1 else list(range(len(self.tables)))

    @cached_property
    def layout(self) -> Layout:
        return Layout(tuple(table.shape[own] for own, table in enumerate(self.tables)))

    @cached_property
    def _gaps(self) -> list[Array]:
        """For each population, what its actions earn over its last: (own actions - 1, the other seats' actions...)."""
        own_first = [np.moveaxis(table, own, 0) for own, table in enumerate(self.tables)]
        return [table[:-1] - table[-1] for table in own_first]

    @cached_property
    def largest_gap(self) -> float:
        """The most that any player can gain by changing action."""
        return max(float(np.ptp(table, axis=own).max()) for own, table in enumerate(self.tables))

    def _others(self, own: int) -> list[int]:
        return self.seats[:own] + self.seats[own + 1 :]

    def cut_to(self, actions: Sequence[int]) -> "Tables":
        """The game of each population's first `actions`, without the populations that this leaves no choice.

        At least one must keep a choice.
        """
        kept = tuple(slice(actions[owner]) if actions[owner] > 1 else 0 for owner in self.seats)
        return Tables(tuple(table[kept] for table, count in zip(self.tables, actions, strict=True) if count > 1))

    def shares(self, logits: Array) -> list[Array]:
        """Each population's shares (actions, ...) at logits (d, ...). Even the smallest keep their digits."""
        columns = plain(logits.reshape(len(logits), -1))
        shares = np.empty((len(logits) + len(self.tables), *logits.shape[1:]))
        fill_shares(self._action_starts, columns, shares.reshape(len(shares), -1))
        return [shares[start:end] for start, end in pairwise(self._action_starts.tolist())]

    @cached_property
    def _action_starts(self) -> Array:
        return np.cumsum([0, *self.layout.actions])

    @cached_property
    def _total(self) -> Array:
        return np.asarray(sum(self.tables))

    def welfare(self, shares: Sequence[Array]) -> float:
        """The sum of the populations' mean payoffs, at one vector of shares for each."""
        return float(_contracted(self._total, [shares[owner] for owner in self.seats]))

    def jacobian(self, shares: Sequence[Array], temperatures: Array) -> Array:
        """Of the logits' slopes by the logits, (d, d), at equal speeds and temperatures (populations,)."""
        blocks = self.layout.blocks
        jacobian = np.diag(-temperatures.repeat([count - 1 for count in self.layout.actions]))
        for own, gaps in enumerate(self._gaps):
            others = self._others(own)
            for place, other in enumerate(others):
                rest = [axis for axis in range(len(others)) if axis != place]
                other_second = gaps.transpose(0, place + 1, *(axis + 1 for axis in rest))
                by_share = _contracted(other_second, [shares[others[axis]] for axis in rest])
                # A logit moves a mean by its action's share times that action's lead on the mean.
                by_logit = (by_share - (by_share @ shares[other])[:, None]) * shares[other]
                jacobian[blocks[own], blocks[other]] += by_logit[:, :-1]
        return jacobian

    def is_stable(self, shares: Sequence[Array], temperatures: Array) -> bool:
        """Whether the equilibrium at these shares is stable at equal speeds."""
        return all_decay(growth_rates(self.jacobian(shares, temperatures)))

    @cached_property
    def _terms(self) -> list[tuple[Array, Array]]:
        """For each population, its gaps, and which of the other seats' cells the equations use.

        In a group from one population, the order of the others does not change the product of their shares. So those
        cells are summed into the one whose actions ascend.
        """
        if len(self.tables) > 1 or len(self.seats) <= 2:
            return [(gaps, np.ones(gaps.shape[1:], dtype=bool)) for gaps in self._gaps]
        (gaps,) = self._gaps
        cells = np.indices(gaps.shape[1:])
        ascending = np.sort(cells, axis=0)
        summed = np.zeros(gaps.shape)
        for total, gap in zip(summed, gaps, strict=True):
            np.add.at(total, tuple(ascending), gap)
        return [(summed, (cells == ascending).all(axis=0))]

    @cached_property
    def weights(self) -> list[int]:
        """How many coefficients each population's payoff gaps take. A record has about three operations for each."""
        return [len(gaps) * int(used.sum()) for gaps, used in self._terms]

    @cached_property
    def _recorded(self) -> tuple[Record, Array]:
        if 3 * sum(self.weights) > MAX_OPERATIONS:
            raise InputError(
                f"the dynamics of this game have {sum(self.weights):,} terms, which is over the limit of "
                f"{MAX_OPERATIONS // 3:,} (two players with 44 actions each); use fewer actions"
            )
        recorder = Recorder(self.layout.actions)
        shares = recorder.shares
        drives, decays = [], []
        for own, (gaps, used) in enumerate(self._terms):
            others = [shares[owner] for owner in self._others(own)]
            drives += [_recorded_mean(recorder, gap, used, others) for gap in gaps]
        for gaps in self._gaps:
            decays += [Symbol(recorder, recorder.place(0.0))] * len(gaps)
        record, coefficients = recorder.finish(drives, decays)
        return record, coefficients[: sum(self.weights)]

    @property
    def record(self) -> Record:
        """Eq. 2 for these tables. It depends only on their shape, so games of one shape share their machine code."""
        return self._recorded[0]

    def coefficients(self, temperatures: Array, speeds: Array | None = None) -> Array:
        """The record's coefficients (C, n) at temperatures (populations, n) and speeds (populations,)."""
        gaps = self._recorded[1]
        coefficients = np.empty((len(gaps) + len(temperatures), temperatures.shape[1]))
        coefficients[: len(gaps)] = gaps[:, None]
        coefficients[len(gaps) :] = temperatures
        if speeds is not None:
            coefficients *= np.concatenate([speeds.repeat(self.weights), speeds])[:, None]
        return coefficients


def _recorded_mean(recorder: Recorder, table: Array, used: Array, shares: Sequence[Sequence[Symbol]]) -> Term:
    """The mean of a table's `used` cells under one list of `shares` for each axis, summed one axis at a time."""
    if not shares:
        return Symbol(recorder, recorder.place(float(table)))
    return sum(
        share * _recorded_mean(recorder, table[action], used[action], shares[1:])
        for action, share in enumerate(shares[0])
        if used[action].any()
    )
