"""Three ways for society to set rates, each in small steps that look only at where the next step would settle.

The paper credits the ideas to Wolpert et al. (2012); these definitions are bifmech's own.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bifmech import Strategy, Study

Array: TypeAlias = NDArray[Any]
# From the moves (sectors, m) and what each gains each sector and then welfare (sectors + 1, m), to the move made.
Choice: TypeAlias = Callable[[Array, Array], Array]

STEP = 0.05
_MOST_SECTORS = 4  # each one more triples the moves to look at
_MOST_DECISIONS = 200
_NEGLIGIBLE = 1e-9  # of a payoff


def _anarchy(moves: Array, gains: Array) -> Array:
    made = []
    for sector, own in enumerate(moves):
        alone = ~np.delete(moves, sector, axis=0).any(axis=0)
        made.append(own[alone][gains[sector, alone].argmax()])
    return np.array(made)


def _socialism(moves: Array, gains: Array) -> Array:
    return moves[:, gains[-1].argmax()]


def _market(moves: Array, gains: Array) -> Array:
    return moves[:, gains[:-1].clip(0).prod(axis=0).argmax()]


_REGIMES = {
    "Anarchy": (_anarchy, "Each sector moves its own rate for its own payoff"),
    "Socialism": (_socialism, "A regulator moves the rates for total welfare"),
    "Market": (_market, "The sectors Nash-bargain over each move"),
}


def _next_rates(study: Study, choose: Choice, time: float, *state_and_rates: Any) -> Mapping[str, float]:
    *state, now = state_and_rates
    domain, names = study.domain, [lever.name for lever in study.levers]
    group_of = {name: group for group in study.free_levers for name in group}
    moves = np.array(list(product((0, -1, 1), repeat=len(names)))).T  # staying put comes first, and so wins ties

    def moved(steps: Array) -> dict[str, Any]:
        rates = {}
        for lever, step in zip(study.levers, steps, strict=True):
            cap = min(study.lever(name).high for name in group_of.get(lever.name, [lever.name]))
            wanted = np.round(now[lever.name] + STEP * step * (lever.name in group_of), 9)
            rates[lever.name] = np.clip(wanted, lever.low, cap)
        return rates

    rates = moved(moves)
    rest = domain.situation(rates, study.settle(*state, levels=rates))
    payoffs = np.array([*domain.accounts(rest)["net"], domain.welfare_in(rest) - domain.running_cost_in(rest)])
    gains = payoffs - payoffs[:, :1]
    gains[np.abs(gains) < _NEGLIGIBLE * np.abs(payoffs).max()] = 0
    for group in study.free_levers:  # tied rates can only move together
        gains[:, np.ptp(moves[[names.index(name) for name in group]], axis=0) > 0] = 0
    return moved(choose(moves, gains))


def regimes(study: Study) -> Iterator[Strategy]:
    if len(study.levers) > _MOST_SECTORS:
        return
    period = study.settings.min_step or 1.0
    period *= np.ceil(study.settings.horizon / period / _MOST_DECISIONS)
    how_often = "a year" if period == 1 else f"every {period:g} years"
    for name, (choose, note) in _REGIMES.items():
        schedule = study.follow(partial(_next_rates, study, choose), period)
        yield Strategy(name, schedule, f"{note}, by up to {100 * STEP:g} points {how_often}.")
