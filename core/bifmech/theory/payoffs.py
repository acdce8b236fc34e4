"""Payoff tables, their diagonal form, and the relabelling that the paper assumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, PayoffTable, Point, logit, rows
from bifmech.kernels.record import Record, Recorder, Symbol

Pair: TypeAlias = Sequence[Numbers] | Array  # the row population's, then the column's
_Gain_co = TypeVar("_Gain_co", bound=Numbers, covariant=True)


def _eq_2() -> Record:
    """Eq. 2 in logits: `u' = p y + q - r u`, and likewise `v'`, with the coefficients in the order of `Field`."""
    recorder = Recorder((2, 2))
    (x, _), (y, _) = recorder.shares
    drives, decays = [], []
    for other in (y, x):
        drives.append(other * 0.0 + 0.0)
        decays.append(Symbol(recorder, recorder.place(0.0)))
    return recorder.finish(drives, decays)[0]


EQ_2 = _eq_2()


class Field(NamedTuple):
    """A view of the six coefficients of EQ_2. Each part has the row population's and then the column's."""

    pull: Array  # p, of the other population's share
    offset: Array  # q
    decay: Array  # r: speed times temperature

    @classmethod
    def of(cls, coefficients: Array) -> Self:
        """From coefficients (6, ...): the row population's three, then the column's."""
        by_population = coefficients.reshape(2, 3, *coefficients.shape[1:])
        return cls(pull=by_population[:, 0], offset=by_population[:, 1], decay=by_population[:, 2])


def population_field(a: Numbers, b: Numbers, temperature: Numbers, speed: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """One population's pull, offset and decay, from its half of the diagonal form."""
    return speed * (a + b), -speed * b, speed * temperature


def lasting_error(pieces: Array, spans: Array) -> Array:
    """For `fit_pieces`: an error in a coefficient acts only for as long as its population remembers it."""
    memory = spans / np.maximum(1.0, spans * Field.of(pieces[:, :, 0]).decay)
    return np.asarray(memory.repeat(3, axis=0))


class Diagonal(NamedTuple, Generic[_Gain_co]):
    """Definition 6: the row's first action beats its second by `a_x y - b_x (1 - y)`, and likewise the column's.

    A `Diagonal[float]` is one game, and a `Diagonal[Numbers]` may be many.
    """

    a_x: _Gain_co
    b_x: _Gain_co
    a_y: _Gain_co
    b_y: _Gain_co

    @staticmethod
    def of(row: PayoffTable, column: PayoffTable) -> "Diagonal[Numbers]":
        """From two tables indexed [row action][column action], whose entries may be arrays."""
        return Diagonal(
            a_x=row[0][0] - row[1][0],
            b_x=row[1][1] - row[0][1],
            a_y=column[0][0] - column[0][1],
            b_y=column[1][1] - column[1][0],
        )

    def row_gain(self, y: Numbers) -> Numbers:
        """By how much the row's first action beats its second."""
        gain: Numbers = self.a_x * y - self.b_x * (1 - y)
        return gain

    def column_gain(self, x: Numbers) -> Numbers:
        """By how much the column's first action beats its second."""
        gain: Numbers = self.a_y * x - self.b_y * (1 - x)
        return gain

    def swapped(self) -> "Diagonal[_Gain_co]":
        """The same game with the populations exchanged."""
        return Diagonal(self.a_y, self.b_y, self.a_x, self.b_x)

    def packed(self) -> Array:
        """The (4, n) array that the equilibrium solver takes."""
        return rows(*self).reshape(4, -1)

    def field(self, temperature: Pair, speed: Pair) -> Array:
        """The six coefficients of EQ_2, along a new first axis."""
        tx, ty = temperature
        row_speed, column_speed = speed
        row = population_field(self.a_x, self.b_x, tx, row_speed)
        column = population_field(self.a_y, self.b_y, ty, column_speed)
        return rows(*row, *column)

    def temperatures_at(self, x: Numbers, y: Numbers) -> tuple[Numbers, Numbers]:
        """Eq. 5: the temperatures that make (x, y) a QRE. One that is not positive means that there are none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.row_gain(y) / logit(x), self.column_gain(x) / logit(y)

    def loop_gain(self, x: Numbers, y: Numbers, tx: Numbers, ty: Numbers) -> Numbers:
        """Below 1 at a stable QRE, and 1 at a fold."""
        gains: Diagonal[Numbers] = self  # mypy cannot add two values of the type variable
        dx_dy = (gains.a_x + gains.b_x) / tx * x * (1 - x)  # the slope of the row's reply
        dy_dx = (gains.a_y + gains.b_y) / ty * y * (1 - y)
        gain: Numbers = dx_dy * dy_dx
        return gain


def expected(table: PayoffTable, x: Numbers, y: Numbers) -> Numbers:
    """The mean entry of a 2x2 table when the first actions have shares x and y."""
    first_row: Numbers = y * table[0][0] + (1 - y) * table[0][1]
    second_row: Numbers = y * table[1][0] + (1 - y) * table[1][1]
    return x * first_row + (1 - x) * second_row


@dataclass(frozen=True)
class Relabelling:
    """Which populations' actions are exchanged. Applying it twice undoes it."""

    row: bool
    column: bool

    def state(self, state: Point) -> Point:
        """The same state under the other labels."""
        x, y = state
        return (1 - x if self.row else x, 1 - y if self.column else y)

    def diagonal(self, gains: Diagonal[float]) -> Diagonal[float]:
        """The same game under the other labels."""
        a_x, b_x, a_y, b_y = gains
        if self.row:
            a_x, b_x, a_y, b_y = -a_x, -b_x, -b_y, -a_y
        if self.column:
            a_x, b_x, a_y, b_y = -b_x, -a_x, -a_y, -b_y
        return Diagonal(a_x, b_x, a_y, b_y)


def paper_labels(gains: Diagonal[float]) -> Relabelling:
    """The relabelling with `a_x >= |b_x|`; where that leaves a choice, the one with `a_y >= b_y`."""

    def fit(labels: Relabelling) -> tuple[bool, bool]:
        a_x, b_x, a_y, b_y = labels.diagonal(gains)
        return a_x >= abs(b_x), a_y >= b_y

    return max((Relabelling(row, column) for row in (False, True) for column in (False, True)), key=fit)
