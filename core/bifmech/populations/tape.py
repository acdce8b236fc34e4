"""Reads a record without compiling it: slopes and Jacobians at states, and bounds on them over a box."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Record
from bifmech.populations.derivatives import linearise
from bifmech.populations.enclosures import Enclosure, empty_enclosure, enclose
from bifmech.populations.tape_arrays import tape_of


@dataclass(frozen=True)
class Bounds:
    """Bounds that hold all over a box, rounding included. They are infinite where the record is undefined in it.

    `low` and `high` (d,) bound the slopes, and the others (d, d) the Jacobian.
    """

    low: Array
    high: Array
    jacobian_low: Array
    jacobian_high: Array


@lru_cache
def own_layout(record: Record) -> Layout:
    """The layout in which each stock is counted as a share of its range."""
    stocks = record.dimensions - Layout(record.actions).free_shares
    return Layout(record.actions, ((0.0, 1.0),) * stocks)


def linearised(record: Record, coefficients: Array, states: Array) -> tuple[Array, Array]:
    """The slopes (d, n) and Jacobians (n, d, d) for `coefficients` (C, n) at `states` (d, n). Either n may be 1.

    Example: `slopes, jacobians = linearised(EQ_2, coefficients[:, None], np.zeros((2, 1)))`.
    """
    slopes, _, jacobians = _evaluate(record, coefficients, states, with_jacobians=True)
    return slopes, jacobians


def decays(record: Record, coefficients: Array, states: Array) -> Array:
    """Each logit's decay (free shares, n) for `coefficients` (C, n) at `states` (d, n). Either n may be 1.

    Example: `decays(EQ_2, coefficients[:, None], np.zeros((2, 1)))` is each population's speed times temperature.
    """
    _, found, _ = _evaluate(record, coefficients, states, with_jacobians=False)
    return found


def slope_bounds(record: Record, coefficients: Array, low: Array, high: Array) -> Bounds:
    """`Bounds` for `coefficients` (C,) over the states from `low` (d,) to `high` (d,), which may be infinite.

    Example: `slope_bounds(EQ_2, coefficients, low, high).high[0] < 0` proves that x falls all over the box.
    """
    found = enclosed(record, np.array(coefficients, dtype=float), np.column_stack([low, high]).astype(float))
    return Bounds(
        low=found.slopes[:, 0],
        high=found.slopes[:, 1],
        jacobian_low=found.jacobian[:, :, 0],
        jacobian_high=found.jacobian[:, :, 1],
    )


def enclosed(record: Record, coefficients: Array, box: Array) -> Enclosure:
    """What holds over `box` (d, 2) for `coefficients` (C,). Whatever is undefined in it is unbounded."""
    _check_lengths(record, coefficients, box)
    tape = tape_of(record)
    found = empty_enclosure(tape, coefficients, len(box))
    enclose(tape, coefficients, box, found)
    for output, is_smooth in enumerate(found.smooth.tolist()):
        if not is_smooth:
            found.outputs[output] = found.slopes[output % len(box)] = -np.inf, np.inf
    return found


def _check_lengths(record: Record, coefficients: Array, states: Array) -> None:
    """Kernels do not check their indices."""
    if len(coefficients) != record.coefficients or len(states) != record.dimensions:
        raise ValueError(
            f"the record takes {record.coefficients} coefficients and {record.dimensions} dimensions; "
            f"got {len(coefficients)} and {len(states)}"
        )


def _evaluate(record: Record, coefficients: Array, states: Array, with_jacobians: bool) -> tuple[Array, Array, Array]:
    _check_lengths(record, coefficients, states)
    tape = tape_of(record)
    dimensions = record.dimensions
    cases = np.broadcast(coefficients[0], states[0]).size
    slopes = np.empty((cases, dimensions))
    rates = np.empty((cases, len(tape.outputs) - dimensions))
    jacobians = np.empty((cases if with_jacobians else 0, dimensions, dimensions))
    coefficient_rows = np.array(coefficients.T, dtype=float, order="C")
    state_rows = np.array(states.T, dtype=float, order="C")
    linearise(tape, coefficient_rows, state_rows, slopes, rates, jacobians)
    return slopes.T, rates.T, jacobians
