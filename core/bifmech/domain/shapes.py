"""A domain's populations, actions and stocks by name, and the states that a scenario writes in those names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from bifmech.domain.populations import State, Stock, vector
from bifmech.errors import InputError, suggest
from bifmech.files.tables import key
from bifmech.kernels.arrays import Array, Numbers
from bifmech.kernels.layout import Layout

_ROUNDING = 1e-9  # by which shares may miss a sum of 1


@dataclass(frozen=True)
class Shape:
    """*Amounts* are every share, last actions included, and then the stocks. `short_keys` rename the coordinates."""

    populations: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    stocks: tuple[Stock, ...] = ()
    short_keys: tuple[str, ...] = ()
    phrase: str = "{population} on {action}"

    @cached_property
    def layout(self) -> Layout:
        ranges = tuple((float(stock.low), float(stock.high)) for stock in self.stocks)
        background = tuple(place for place, stock in enumerate(self.stocks) if stock.background)
        logarithmic = tuple(place for place, stock in enumerate(self.stocks) if stock.logarithmic)
        return Layout(tuple(map(len, self.actions)), ranges, background, logarithmic)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The population and the action of each share."""
        return [(name, action) for name, own in zip(self.populations, self.actions, strict=True) for action in own]

    @cached_property
    def amount_blocks(self) -> list[slice]:
        """Where each population's shares lie among the amounts."""
        ends = accumulate(self.layout.actions)
        return [slice(end - count, end) for end, count in zip(ends, self.layout.actions, strict=True)]

    @cached_property
    def coordinate_rows(self) -> list[int]:
        """Where each coordinate lies among the amounts."""
        lasts = {block.stop - 1 for block in self.amount_blocks}
        return [row for row in range(len(self.pairs) + len(self.stocks)) if row not in lasts]

    @cached_property
    def keys(self) -> list[str]:
        """What JSON and CSV files call the coordinates."""
        names = [f"{name}.{action}" for name, action in self.pairs] + [stock.name for stock in self.stocks]
        return list(self.short_keys) or [names[row] for row in self.coordinate_rows]

    @cached_property
    def labels(self) -> list[str]:
        """What readers see each amount called."""
        labels = [self.phrase.format(population=name, action=action) for name, action in self.pairs]
        labels += [stock.title for stock in self.stocks]
        return [label[:1].upper() + label[1:] for label in labels]

    @cached_property
    def shown_rows(self) -> list[int]:
        """The amounts worth showing: all but the second of two shares."""
        mirrored = {block.stop - 1 for block in self.amount_blocks if block.stop - block.start == 2}
        return [row for row in range(len(self.labels)) if row not in mirrored]

    def is_share(self, row: int) -> bool:
        return row < len(self.pairs)

    def amounts(self, coordinates: Array) -> Array:
        return np.concatenate([*self.layout.shares(coordinates), coordinates[self.layout.free_shares :]])

    def scaled(self, amounts: Array) -> Array:
        """Amounts (rows, ...), each as a share of its range."""
        scaled = np.array(amounts, dtype=float)
        for row in range(len(self.pairs), len(scaled)):
            scaled[row] = self.layout.part(row - len(self.pairs), scaled[row])
        return scaled

    def some_states(self, count: int) -> Array:
        """Coordinates (d, count) scattered over all states, the same each time."""
        generator = np.random.default_rng(0)
        logits = generator.normal(0, 1.5, (self.layout.free_shares, count))
        return self.layout.coordinates(np.vstack([logits, generator.uniform(0.05, 0.95, (len(self.stocks), count))]))

    def state(self, coordinates: Array, time: Numbers) -> State:
        """As a `PopulationDomain`'s methods get it."""
        shares = zip(self.populations, self.layout.shares(coordinates), strict=True)
        stocks = zip(self.stocks, coordinates[self.layout.free_shares :], strict=True)
        values = {name: own if own.ndim == 1 else vector(list(own)) for name, own in shares}
        return State(values | {stock.name: amount for stock, amount in stocks}, time)

    def named(self, amounts: Mapping[str, float]) -> Array:
        """The amounts that are given by name, and NaN for the others."""
        given = np.full(len(self.labels), np.nan)
        for name, amount in amounts.items():
            given[self.rows_named(name)] = amount
        self._check(given)
        return given

    def place(self, written: Any) -> Array:
        """The amounts of a scenario's list of coordinates, or of its table of names; NaN where it leaves them open."""
        if not isinstance(written, Mapping):
            if len(written) != len(self.keys):
                raise InputError(f"must give {len(self.keys)} numbers, for {', '.join(self.keys)}; got {len(written)}")
            given = np.full(len(self.labels), np.nan)
            given[self.coordinate_rows] = written
            self._check(given)
        else:
            given = self.named(written)
        for block in self.amount_blocks:
            shares = given[block]
            left = max(1 - np.nansum(shares), 0.0)
            if np.isnan(shares).sum() == 1 or left < _ROUNDING:
                shares[np.isnan(shares)] = left
            elif not np.isnan(shares).any():
                raise InputError(f"has shares of one population that add up to {shares.sum():g}; they must make 1")
        return given

    def whole_place(self, written: Any, known: Array) -> Array:
        """The amounts (rows, n) of a place that must leave nothing open but what is `known` (rows, n) already."""
        given = self.place(written)[:, None]
        amounts = np.where(np.isnan(given), known, given)
        if missing := [label for label, amount in zip(self.labels, amounts[:, 0], strict=True) if np.isnan(amount)]:
            raise InputError(
                f"leaves open {', '.join(missing)}; give every stock, and all but one share of each population"
            )
        return amounts

    def state_of(self, amounts: Array) -> Array:
        """The states (d, n) of amounts (rows, n). Unlike coordinates, they keep a tiny last share exactly."""
        states = self.layout.state(amounts[self.coordinate_rows])
        for logits, block in zip(self.layout.blocks, self.amount_blocks, strict=True):
            shares = amounts[block]
            with np.errstate(divide="ignore", invalid="ignore"):
                states[logits] = np.where(shares[-1] > 0, np.log(shares[:-1] / shares[-1]), states[logits])
        return states

    def rows_named(self, name: str) -> list[int]:
        """A name is a coordinate's key, a stock, `population.action`, or an action, for each population that has it."""
        by_key = {key(known): rows for known, rows in self.rows_by_name.items()}
        if key(name) not in by_key:
            fix = suggest(name, self.rows_by_name)
            raise InputError(f"'{name}' is not a share{' or a stock' * bool(self.stocks)}; {fix}")
        return self.rows_by_name.get(name) or by_key[key(name)]

    @cached_property
    def rows_by_name(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, (_, action) in enumerate(self.pairs):
            rows.setdefault(action, []).append(row)
        rows |= {f"{name}.{action}": [row] for row, (name, action) in enumerate(self.pairs)}
        return rows | {name: [row] for name, row in zip(self.keys, self.coordinate_rows, strict=True)}

    def _check(self, given: Array) -> None:
        bounds: Sequence[tuple[float, float]] = [(0.0, 1.0)] * len(self.pairs) + list(self.layout.stocks)
        for label, amount, (low, high) in zip(self.labels, given, bounds, strict=True):
            if amount < low or amount > high:
                raise InputError(f"must be at least {low:g} and at most {high:g} for {label}; got {amount:g}")
        for name, block in zip(self.populations, self.amount_blocks, strict=True):
            if np.nansum(given[block]) > 1 + _ROUNDING:
                raise InputError(f"gives more than 100% of {name}; lower a share")
