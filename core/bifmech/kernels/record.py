"""One record of a model's equations, from which Taylor terms, Jacobians and interval bounds are all derived.

Equations are written once, in plain arithmetic, on `Symbol`s that stand for the state. Each operation on a symbol is
noted. A number or an array that meets a symbol becomes a *coefficient*: the record keeps only its place, so one record,
and one piece of machine code, serves all values of the levers and parameters.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import islice, starmap
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array, Numbers, rows

MAX_OPERATIONS = 12_000  # compiling takes about a second for each thousand
_LARGEST_WHOLE_POWER = 64  # up to it, a whole power is a product, which is defined at zero and below too


class Op(IntEnum):
    """What an operation does with its `first` and `second`. The last seven take earlier operations, by their place."""

    SHARE = 0  # first: the action, counted through all populations, last actions included
    STOCK = 1  # first: the stock; its value is a share of its range
    COEFFICIENT = 2  # first: the coefficient
    ADD = 3
    SUBTRACT = 4
    MULTIPLY = 5
    DIVIDE = 6
    NEGATE = 7
    EXP = 8
    LOG = 9


class Operation(NamedTuple):
    op: Op
    first: int
    second: int = 0


@dataclass(frozen=True)
class Record:
    """The equations `state[i]' = drive[i] - decay[i] * state[i]`, in which a stock has no decay.

    For a logit, the drive is speed times the payoff gap to the last action, and the decay is speed times temperature.
    `drives` and `decays` are places in `operations`, and `actions` is each population's number of actions.
    """

    actions: tuple[int, ...]
    operations: tuple[Operation, ...]
    drives: tuple[int, ...]
    decays: tuple[int, ...]

    @property
    def dimensions(self) -> int:
        return len(self.drives)

    @cached_property
    def coefficients(self) -> int:
        return sum(operation.op == Op.COEFFICIENT for operation in self.operations)

    @cached_property
    def _hash(self) -> int:
        return hash((self.actions, self.operations, self.drives, self.decays))

    def __hash__(self) -> int:
        return self._hash


class RecordingError(TypeError):
    """Code did something with the state that has no smooth record."""


Term: TypeAlias = Any  # a Symbol, a number or an array

_Noted: TypeAlias = tuple[Op, int, int]  # an `Operation` as a plain tuple, which is far quicker to make


@lru_cache(maxsize=64)
def _shared(
    actions: tuple[int, ...], noted: tuple[_Noted, ...], drives: tuple[int, ...], decays: tuple[int, ...]
) -> Record:
    """One object for all equal records. Caches find that very one at once, and must compare any other in full."""
    return Record(actions, tuple(starmap(Operation, noted)), drives, decays)


class Recorder:
    """Hands out the symbols of one state: `shares`, a list for each population, and `stocks`."""

    def __init__(self, actions: Sequence[int], stocks: int = 0) -> None:
        self._actions = tuple(actions)
        self._places: dict[_Noted, int] = {}
        self._coefficients: list[Numbers] = []
        self._stocks = stocks
        for action in range(sum(actions)):
            self.note(Op.SHARE, action)
        for stock in range(stocks):
            self.note(Op.STOCK, stock)

    # Symbols refer to their recorder, so one that kept them would hold its arrays until the collector of cycles ran.
    @property
    def shares(self) -> list[list["Symbol"]]:
        every_share = (self.note(Op.SHARE, action) for action in range(sum(self._actions)))
        return [list(islice(every_share, count)) for count in self._actions]

    @property
    def stocks(self) -> list["Symbol"]:
        return [self.note(Op.STOCK, stock) for stock in range(self._stocks)]

    def note(self, op: Op, first: int, second: int = 0) -> "Symbol":
        """An operation that was noted before is not noted again."""
        return Symbol(self, self._places.setdefault((op, first, second), len(self._places)))

    def place(self, term: Term) -> int:
        if isinstance(term, Symbol):
            return term.place
        self._coefficients.append(term if isinstance(term, float) else np.asarray(term, dtype=float))
        return self.note(Op.COEFFICIENT, len(self._coefficients) - 1).place

    def record(self, drives: Sequence[Term], decays: Sequence[Term]) -> tuple[Record, list[Numbers]]:
        """The record, and its coefficients as they were met."""
        drive_places = tuple(map(self.place, drives))
        decay_places = tuple(map(self.place, decays))
        return _shared(self._actions, tuple(self._places), drive_places, decay_places), self._coefficients

    def finish(self, drives: Sequence[Term], decays: Sequence[Term], like: Numbers = 0.0) -> tuple[Record, Array]:
        """The record, and its coefficients along a new first axis, broadcast with each other and with `like`."""
        record, coefficients = self.record(drives, decays)
        return record, rows(*coefficients, like)[:-1]


def _refuse(what: str, fix: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise RecordingError(f"{what} cannot be used on the state, as its equations must be smooth; {fix}")

    return refuse


_SMOOTH_STEP = "for a switch at x = a, write a smooth step such as 1 / (1 + np.exp(-50 * (x - a)))"
_SMOOTH_BEND = "for max(x, a), write a smooth bend such as a + np.log(1 + np.exp(50 * (x - a))) / 50"
_WHAT_WORKS = "use +, -, *, /, ** and NumPy's exp, log, sqrt and tanh"


def _is(term: Term, whole: int) -> bool:
    """Only a literal counts: parameters and levels are floats, and their values must not shape the record."""
    return type(term) is int and term == whole


class Symbol:
    """A share or a stock, or a quantity that depends on them."""

    __slots__ = ("place", "recorder")

    def __init__(self, recorder: Recorder, place: int) -> None:
        self.recorder = recorder
        self.place = place

    def _combine(self, op: Op, left: Term, right: Term) -> Term:
        if isinstance(left, np.ndarray) and left.dtype == object:  # a vector of symbols
            return np.frompyfunc(lambda item: _ARITHMETIC[op](item, right), 1, 1)(left)
        if isinstance(right, np.ndarray) and right.dtype == object:
            return np.frompyfunc(lambda item: _ARITHMETIC[op](left, item), 1, 1)(right)
        return self.recorder.note(op, self.recorder.place(left), self.recorder.place(right))

    def __add__(self, other: Term) -> Term:
        return self if _is(other, 0) else self._combine(Op.ADD, self, other)

    def __sub__(self, other: Term) -> Term:
        return self if _is(other, 0) else self._combine(Op.SUBTRACT, self, other)

    def __rsub__(self, other: Term) -> Term:
        return self._combine(Op.SUBTRACT, other, self)

    def __mul__(self, other: Term) -> Term:
        if _is(other, 0) or _is(other, 1):
            return self if other else 0
        return self._combine(Op.MULTIPLY, self, other)

    def __truediv__(self, other: Term) -> Term:
        if isinstance(other, float | int):
            return self * np.divide(1.0, other)  # a product's series is far cheaper than a quotient's
        return self._combine(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Term) -> Term:
        return self._combine(Op.DIVIDE, other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Symbol":
        return self.recorder.note(Op.NEGATE, self.place)

    def __pos__(self) -> "Symbol":
        return self

    def __pow__(self, power: Term) -> Term:
        is_whole = isinstance(power, float | int) and power % 1 == 0 and abs(power) <= _LARGEST_WHOLE_POWER
        if not is_whole:
            return (self.log() * power).exp()
        if power < 0:
            return 1.0 / self**-power
        if power < 2:
            return self if power else 1
        half = self ** (int(power) // 2)
        return half * half * self if power % 2 else half * half

    def __rpow__(self, base: Term) -> Term:
        return (self * np.log(base)).exp()

    def exp(self) -> "Symbol":
        return self.recorder.note(Op.EXP, self.place)

    def log(self) -> "Symbol":
        return self.recorder.note(Op.LOG, self.place)

    def sqrt(self) -> Term:
        return self**0.5

    def tanh(self) -> Term:
        return 1.0 - 2.0 / (1.0 + (self + self).exp())

    def __array_ufunc__(self, function: Any, method: str, *terms: Term, **options: object) -> Term:
        name = function.__name__
        if method != "__call__" or options or name not in _FUNCTIONS:
            fix = _SMOOTH_BEND if name in ("maximum", "minimum", "absolute") else _WHAT_WORKS
            _refuse(f"np.{name}", _SMOOTH_STEP if "less" in name or "greater" in name else fix)()
        if len(terms) == 2 and not isinstance(terms[0], Symbol):
            return getattr(terms[1], _REFLECTED[name])(terms[0])
        return _FUNCTIONS[name](*terms)

    def __array_function__(self, function: Any, types: object, arguments: Sequence[Term], options: object) -> Term:
        if function is np.where and len(arguments) == 3 and not isinstance(arguments[0], Symbol):
            chosen = np.asarray(arguments[0], dtype=float)
            return chosen * arguments[1] + (1 - chosen) * arguments[2]
        _refuse(f"np.{function.__name__}", _SMOOTH_BEND if function is np.clip else _WHAT_WORKS)()

    __bool__ = _refuse("An `if`", _SMOOTH_STEP)
    __lt__ = __le__ = __gt__ = __ge__ = _refuse(
        "A comparison, as in `if`, min or max,", f"{_SMOOTH_STEP}; {_SMOOTH_BEND}"
    )
    __eq__ = __ne__ = _refuse("A comparison", _SMOOTH_STEP)
    __abs__ = _refuse("abs", _SMOOTH_BEND)
    __float__ = __int__ = __round__ = _refuse("float(), round() or the module math", _WHAT_WORKS)
    __mod__ = __floordiv__ = _refuse("A remainder or a whole quotient", _WHAT_WORKS)


_ARITHMETIC: dict[Op, Callable[[Term, Term], Term]] = {
    Op.ADD: lambda left, right: left + right,
    Op.SUBTRACT: lambda left, right: left - right,
    Op.MULTIPLY: lambda left, right: left * right,
    Op.DIVIDE: lambda left, right: left / right,
}
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "power": "__rpow__",
}
_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "add": Symbol.__add__,
    "subtract": Symbol.__sub__,
    "multiply": Symbol.__mul__,
    "divide": Symbol.__truediv__,
    "power": Symbol.__pow__,
    "negative": Symbol.__neg__,
    "positive": Symbol.__pos__,
    "exp": Symbol.exp,
    "log": Symbol.log,
    "sqrt": Symbol.sqrt,
    "tanh": Symbol.tanh,
    "square": lambda symbol: symbol * symbol,
    "reciprocal": lambda symbol: 1.0 / symbol,
    "expm1": lambda symbol: symbol.exp() - 1.0,
    "log1p": lambda symbol: (symbol + 1.0).log(),
    "log2": lambda symbol: symbol.log() / math.log(2),
    "log10": lambda symbol: symbol.log() / math.log(10),
    "expit": lambda symbol: 1.0 / (1.0 + (-symbol).exp()),
}
