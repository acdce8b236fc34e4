"""Evaluates a domain's motion at many states, to catch the mistakes that return numbers of the right shape."""

from collections.abc import Sequence

import numpy as np

from bifmech.domain.calls import broken
from bifmech.domain.checks import Moment, checked_conditions, checked_flow
from bifmech.domain.declaration import BaseDomain, Domain
from bifmech.domain.lever import Lever
from bifmech.domain.populations import PopulationDomain
from bifmech.domain.recording import recorded
from bifmech.domain.shapes import Shape
from bifmech.kernels.arrays import Array, rows
from bifmech.theory.payoffs import Field

FLOWS = ("welfare", "running_cost", "money_moved")
_STATES_AT_A_BOUND = 200  # at which a stock must not move out of its range
_STILL = 1e-12  # of its range, in a unit of time
_AGREEMENT = 1e-9


def motion_method(domain: BaseDomain) -> str:
    return "conditions" if isinstance(domain, Domain) else "dynamics"


def motion(domain: BaseDomain, shape: Shape, moment: Moment) -> tuple[Array, Array]:
    """What drives each coordinate and how fast each logit decays, (rows, n), at n moments."""
    each = np.zeros(moment.coordinates.shape[1])
    if isinstance(domain, Domain):
        field = Field.of(rows(*checked_conditions(domain, moment.level)[1], each)[:-1])
        return field.pull * moment.coordinates[::-1] + field.offset, field.decay
    from bifmech.populations.tape import decays, linearised  # its kernels are slow to load, and a 2x2 domain needs none

    assert isinstance(domain, PopulationDomain)
    found = recorded(domain, shape, moment.level, moment.time + each)
    record, coefficients = found.record, found.stacked(each)
    states = shape.layout.state(moment.coordinates)
    drive = linearised(record, coefficients, states)[0]
    decay = decays(record, coefficients, states)
    drive[: len(decay)] += decay * states[: len(decay)]
    return drive, decay


def check_entry_by_entry(domain: BaseDomain, shape: Shape, moment: Moment) -> None:
    """One of several moments must give what it gives alone. The levels, the states and the time are all (n,)."""
    one = [moment.coordinates.shape[1] // 2]
    level = {name: np.take(values, one) for name, values in moment.level.items()}
    alone = Moment(level, moment.coordinates[:, one], np.take(moment.time, one))

    def results(at: Moment) -> dict[str, Array]:
        flows = {name: checked_flow(domain, name, shape, at) + np.zeros_like(at.coordinates[:1]) for name in FLOWS}
        return {motion_method(domain): np.vstack(motion(domain, shape, at)), **flows}

    by_itself = results(alone)
    for method, values in results(moment).items():
        if np.abs(values[:, one] - by_itself[method]).max() > _AGREEMENT * np.abs(values).max():
            fix = "work entry by entry, with a + b or np.maximum(a, b) rather than np.sum, np.mean or .max()"
            raise broken(type(domain), method, f"mixes the entries of an array in {method}(); {fix}")


def check_stocks(domain: BaseDomain, shape: Shape, levers: Sequence[Lever]) -> None:
    """Equilibria are looked for only within the stocks' ranges, so one that leaves its own would void the proofs."""
    generator = np.random.default_rng(0)
    ends = {lever.name: np.array([lever.low, lever.steady_peak(lever.high)]) for lever in levers}
    level = {name: generator.choice(both, _STATES_AT_A_BOUND) for name, both in ends.items()}

    def rates(row: int, amount: float | None = None) -> Array:
        coordinates = shape.some_states(_STATES_AT_A_BOUND)
        if amount is not None:
            coordinates[row] = amount
        return np.asarray(motion(domain, shape, Moment(level, coordinates, 0.0))[0][row])

    for row, stock in enumerate(shape.stocks, shape.layout.free_shares):
        if not rates(row).any():
            raise broken(type(domain), "dynamics", f"never changes the stock '{stock.name}'; make it a parameter")
        for bound, outward in ((stock.low, -1), (stock.high, 1)):
            if (outward * rates(row, bound) > _STILL).any():
                fault = f"lets the stock '{stock.name}' pass its bound of {bound:g}; widen its range in stocks()"
                raise broken(type(domain), "stocks", fault)
