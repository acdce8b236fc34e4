"""Records a `PopulationDomain`'s dynamics, and checks what it declares."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bifmech.domain.calls import broken, calling, returned
from bifmech.domain.declaration import BaseDomain, Levels
from bifmech.domain.populations import Play, PopulationDomain, State, Stock, vector
from bifmech.domain.shapes import Shape
from bifmech.errors import suggest
from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.kernels.record import Record, Recorder, Symbol, Term

MAX_POPULATIONS = 50
MAX_ACTIONS = 50  # of one population
MAX_STOCKS = 50
MAX_DIMENSIONS = 100  # free shares and stocks together


def shape_of(domain: BaseDomain) -> Shape:
    if not isinstance(domain, PopulationDomain):
        words = domain.words()
        return Shape(tuple(words.populations), tuple(map(tuple, words.actions)), short_keys=("x", "y"))
    kind = type(domain)
    populations = returned(domain, "populations", Mapping, "a dict of each population's actions")
    with calling(kind, "stocks"):
        stocks = tuple(returned(domain, "stocks", Iterable, "a list of bifmech.Stock"))
    for name, actions in populations.items():
        if not (isinstance(name, str) and _are_names(actions) and len(actions) >= 2):
            raise broken(kind, "populations", f"must give '{name}' a list of two or more different names of actions")
    for stock in stocks:
        if not (isinstance(stock, Stock) and _is_range(stock.low, stock.high)):
            raise broken(kind, "stocks", f"must give each bifmech.Stock a finite low below its high; got {stock!r:.80}")
        if stock.logarithmic and stock.low <= 0:
            raise broken(kind, "stocks", f"must give the logarithmic stock '{stock.name}' a low above zero")
    if not (populations and _are_names([*populations, *(stock.name for stock in stocks)])):
        raise broken(kind, "populations", "needs a population, and a different name for each population and stock")
    is_two_by_two = not stocks and [len(actions) for actions in populations.values()] == [2, 2]
    short_keys = ("x", "y") if is_two_by_two else ()
    shape = Shape(
        tuple(populations), tuple(map(tuple, populations.values())), stocks, short_keys, domain.words().share_phrase
    )
    for what, count, limit in (
        ("populations", len(populations), MAX_POPULATIONS),
        ("actions in one population", max(shape.layout.actions), MAX_ACTIONS),
        ("stocks", len(stocks), MAX_STOCKS),
        ("free shares and stocks", shape.layout.dimensions, MAX_DIMENSIONS),
    ):
        if count > limit:
            raise broken(kind, "populations", f"has {count:,} {what}, which is over the limit of {limit}")
    return shape


def worded_as(member: BaseDomain, batch: BaseDomain) -> BaseDomain:
    """The batch, which has or will get arrays for parameters, with one member's words, as those may format numbers."""
    return batch.model_copy(update={"words": member.words})


def _are_names(names: Any) -> bool:
    is_list = isinstance(names, Sequence) and not isinstance(names, str)
    return is_list and all(isinstance(name, str) and name for name in names) and len(set(names)) == len(names)


def _is_range(low: Any, high: Any) -> bool:
    return isinstance(low, Real) and isinstance(high, Real) and 0 < float(high) - float(low) < np.inf


def known_start(domain: BaseDomain, shape: Shape, size: int) -> Array:
    """The amounts (rows, size) that a domain's parameters fix at the start, and NaN for the others."""
    amounts = np.full((len(shape.labels), size), np.nan)
    if not isinstance(domain, PopulationDomain):
        return amounts
    share_rows = {
        name: range(block.start, block.stop) for name, block in zip(shape.populations, shape.amount_blocks, strict=True)
    }
    stock_rows = {stock.name: row for row, stock in enumerate(shape.stocks, sum(shape.layout.actions))}
    with calling(type(domain), "known_start"):
        for name, value in returned(domain, "known_start", Mapping, "a dict of shares and stocks by name").items():
            if name in stock_rows:
                amounts[stock_rows[name]] = value
            elif name in share_rows:
                for row, share in zip(share_rows[name], value, strict=True):
                    amounts[row] = share
            else:
                raise KeyError(f"'{name}' is no population or stock; {suggest(str(name), [*share_rows, *stock_rows])}")
    return amounts


class _Levels(dict[str, Numbers]):
    def __missing__(self, name: str) -> Numbers:
        raise KeyError(f"'{name}' is no lever; {suggest(str(name), self)}")


class Recorded(NamedTuple):
    record: Record
    coefficients: list[Numbers]  # each in the shape of the levels, the time and the parameters that go into it
    drifts: bool  # whether the time was used

    def stacked(self, like: Numbers = 0.0) -> Array:
        """The coefficients along a new first axis, broadcast with each other and with `like`."""
        return rows(*self.coefficients, like)[:-1]


def recorded(domain: PopulationDomain, shape: Shape, level: Levels, time: Numbers) -> Recorded:
    """The equations at these levels and times."""
    kind = type(domain)
    recorder = Recorder(shape.layout.actions, len(shape.stocks))
    values = {name: vector(shares) for name, shares in zip(shape.populations, recorder.shares, strict=True)}
    for stock, (low, high), part in zip(shape.stocks, shape.layout.stocks, recorder.stocks, strict=True):
        values[stock.name] = (
            np.exp(math.log(low) + math.log(high / low) * part) if stock.logarithmic else low + (high - low) * part
        )
    state = State(values, time)
    with calling(kind, "dynamics"), np.errstate(all="ignore"):
        motion = returned(
            domain, "dynamics", Mapping, "a dict with an entry for each population and stock", _Levels(level), state
        )
        for name in motion.keys() - values.keys():
            raise broken(kind, "dynamics", f"has the unknown name '{name}' in dynamics(); {suggest(str(name), values)}")
        for name in values.keys() - motion.keys():
            raise broken(kind, "dynamics", f"leaves out '{name}' in dynamics()")
        drives, decays = [], []
        for name, actions in zip(shape.populations, shape.actions, strict=True):
            play = _checked_play(kind, name, len(actions), motion[name])
            *payoffs, last = play.payoffs
            drives += [play.speed * (payoff - last) for payoff in payoffs]
            decays += [play.speed * play.temperature] * len(payoffs)
        drives += [
            _stock_drive(stock, part, motion[stock.name])
            for stock, part in zip(shape.stocks, recorder.stocks, strict=True)
        ]
        record, coefficients = recorder.record(drives, decays)
    if not all(math.isfinite(one) if isinstance(one, float) else np.isfinite(one).all() for one in coefficients):
        raise broken(kind, "dynamics", "returned NaN or an infinity from dynamics(), within its levers' bounds")
    return Recorded(record, coefficients, state.time_was_read)


def _stock_drive(stock: Stock, part: Symbol, rate: Term) -> Term:
    """How fast a stock's share of its range changes."""
    if not stock.logarithmic:
        return rate / (stock.high - stock.low)
    span = math.log(stock.high / stock.low)
    within_range = (1.0 - (-span * part).exp()) * (1.0 - (span * (part - 1.0)).exp())
    return rate * within_range / span


def _checked_play(kind: type[BaseDomain], name: str, actions: int, play: Any) -> Play:
    if not isinstance(play, Play):
        raise broken(kind, "dynamics", f"must give a bifmech.Play for '{name}' in dynamics(); got {play!r:.60}")
    if not isinstance(play.payoffs, Sequence | np.ndarray) or len(play.payoffs) != actions:
        raise broken(kind, "dynamics", f"must give '{name}' a list of {actions} payoffs, one for each action")
    too_cold = not isinstance(play.temperature, Symbol) and np.min(play.temperature) < 0
    if too_cold or (not isinstance(play.speed, Symbol) and np.min(play.speed) <= 0):
        raise broken(kind, "dynamics", f"gives '{name}' a temperature below zero, or a speed that is not above zero")
    return play
