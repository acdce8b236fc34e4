"""Three ways for society to set rates, each in small steps that look only at where the next step would settle.

The paper credits the ideas to Wolpert et al. (2012); these definitions are bifmech's own.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from bifmech import Levels, Numbers, Strategy, Study
from bifmech_domains.taxation.model import LEVERS

STEP = 0.05
_MOVES = np.array(list(product((0, -1, 1), repeat=2))).T  # staying put comes first, and so wins ties


def _anarchy(gains: Numbers) -> Numbers:
    alone = [_MOVES[1 - side] == 0 for side in (0, 1)]
    return [_MOVES[side, alone[side]][gains[side, alone[side]].argmax()] for side in (0, 1)]


def _socialism(gains: Numbers) -> Numbers:
    return _MOVES[:, gains[2].argmax()]


def _market(gains: Numbers) -> Numbers:
    return _MOVES[:, gains[:2].clip(0).prod(axis=0).argmax()]


_REGIMES = {
    "Anarchy": (_anarchy, "Each sector moves its own rate for its own payoff"),
    "Socialism": (_socialism, "A regulator moves both rates for total welfare"),
    "Market": (_market, "The sectors Nash-bargain over each move"),
}


def _next_rates(
    study: Study, choose: Callable[[Numbers], Numbers], time: float, x: float, y: float, now: Levels
) -> Levels:
    levers, groups = [study.lever(name) for name in LEVERS], study.free_levers
    free = [any(name in group for group in groups) for name in LEVERS]
    tied = any(len(group) > 1 for group in groups)

    def moved(moves: Numbers) -> dict[str, Numbers]:
        return {
            lever.name: np.clip(
                np.round(now[lever.name] + STEP * move * is_free, 9),
                lever.low,
                min(one.high for one in (levers if tied else [lever])),
            )
            for lever, move, is_free in zip(levers, moves, free, strict=True)
        }

    rates = moved(_MOVES)
    rest = study.settle(x, y, rates)
    welfare = study.domain.welfare(rates, *rest) - study.domain.running_cost(rates, *rest)
    payoffs = np.array([*study.domain.accounts(rates, *rest)["net"], welfare])
    gains = payoffs - payoffs[:, :1]
    # Under one uniform rate, only moves of both together are open.
    gains[(np.abs(gains) < 1e-9 * np.abs(payoffs).max()) | (tied & (_MOVES[0] != _MOVES[1]))] = 0
    return moved(choose(gains))


def regimes(study: Study) -> Iterator[Strategy]:
    period = study.settings.min_step or 1.0
    period *= np.ceil(study.settings.horizon / period / 200)
    for name, (choose, note) in _REGIMES.items():
        schedule = study.follow(partial(_next_rates, study, choose), period)
        yield Strategy(
            name,
            schedule,
            f"{note}, by up to {100 * STEP:g} points every {period:g} years.".replace("every 1 years", "a year"),
        )
