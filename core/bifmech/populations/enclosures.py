"""Kernels that bound a tape's outputs and Jacobian over a box of states.

Plain interval arithmetic forgets that shares sum to one, and that a payoff gap names each share twice. So each output
is also bounded by its mean value form in the shares (Neumaier 1990, section 2.3), which is sharp for a matrix game.
With three populations or more, products of shares blunt that too, and a drive is bounded by its table of pure profiles.
"""

import math
from typing import NamedTuple

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import in_place, inner
from bifmech.kernels.record import Op
from bifmech.populations.intervals import (
    EVERYTHING,
    ONE,
    ZERO,
    Interval,
    add,
    at,
    exactly,
    exp,
    intersect,
    log,
    middle,
    multiply,
    negate,
    put,
    reciprocal,
    subtract,
)
from bifmech.populations.simplex_bounds import bound_by_table, change
from bifmech.populations.tape_arrays import Tape


class Enclosure(NamedTuple):
    """What `enclose` finds over a box, and its scratch space. Where an output is not `smooth`, its bounds hold only at
    the states where it is defined, and its row of the Jacobian is unbounded.
    """

    outputs: Array  # (outputs, 2)
    smooth: Array  # (outputs,)
    slopes: Array  # (d, 2)
    jacobian: Array  # (d, d, 2)
    centre: Array  # (d, 2): a point of the box
    centre_slopes: Array  # (d, 2)
    inputs: Array  # (inputs, 2)
    centre_inputs: Array
    gradient: Array
    values: Array  # (operations, 2)
    centre_values: Array
    adjoints: Array
    tables: Array  # (d, profiles, 2): each drive at the pure profiles of the populations that it involves
    table_scratch: Array  # (profiles, 2)


def empty_enclosure(tape: Tape, coefficients: Array, dimensions: int) -> Enclosure:
    """Room for `enclose` to work in, for a tape with these `coefficients` (C,) and that many dimensions."""
    inputs = dimensions + len(tape.action_starts) - 1
    found = Enclosure(
        outputs=np.empty((len(tape.outputs), 2)),
        smooth=np.empty(len(tape.outputs), dtype=bool),
        slopes=np.empty((dimensions, 2)),
        jacobian=np.empty((dimensions, dimensions, 2)),
        centre=np.empty((dimensions, 2)),
        centre_slopes=np.empty((dimensions, 2)),
        inputs=np.empty((inputs, 2)),
        centre_inputs=np.empty((inputs, 2)),
        gradient=np.empty((inputs, 2)),
        values=np.empty((len(tape.operations), 2)),
        centre_values=np.empty((len(tape.operations), 2)),
        adjoints=np.empty((len(tape.operations), 2)),
        tables=np.empty((dimensions, len(tape.profiles), 2)),
        table_scratch=np.empty((len(tape.profiles), 2)),
    )
    if len(tape.profiles):
        _fill_tables(tape, coefficients, found.values, found.tables)
    return found


@in_place
def _fill_tables(tape: Tape, coefficients: Array, values: Array, tables: Array) -> None:
    for profile in range(len(tape.profiles)):
        _bound_values(tape.operations, coefficients, tape.profiles[profile], values)
        for row in range(len(tables)):
            put(tables[row], tape.entries[row, profile], at(values, tape.outputs[row]))


@inner
def _bound_inputs(action_starts: Array, box: Array, inputs: Array) -> None:
    """From `box` (d, 2) to `inputs`. A share is `1 / sum(exp(other - own))`, which is monotone in every logit."""
    populations = len(action_starts) - 1
    for population in range(populations):
        start = action_starts[population]
        last = action_starts[population + 1] - 1
        for action in range(start, last + 1):
            own = ZERO if action == last else at(box, action - population)
            total = ONE
            for rival in range(start, last + 1):
                if rival != action:
                    other = ZERO if rival == last else at(box, rival - population)
                    total = add(total, exp(subtract(other, own)))
            share = intersect(reciprocal(total), (0.0, 1.0))
            put(inputs, action, ZERO if own[1] == -math.inf else share)
    for stock in range(action_starts[-1], len(inputs)):
        put(inputs, stock, at(box, stock - populations))


@inner
def _bound_values(operations: Array, coefficients: Array, inputs: Array, values: Array) -> None:
    """`values` (operations, 2) gets bounds on every operation's result."""
    for place in range(len(operations)):
        op = operations[place, 0]
        first = operations[place, 1]
        second = operations[place, 2]
        if op == Op.COEFFICIENT:
            value = exactly(coefficients[first]) if math.isfinite(coefficients[first]) else EVERYTHING
        elif op == Op.MULTIPLY:
            value = multiply(at(values, first), at(values, second))
            if first == second:
                value = intersect(value, (0.0, math.inf))
        elif op == Op.ADD:
            value = add(at(values, first), at(values, second))
        elif op == Op.SUBTRACT:
            value = subtract(at(values, first), at(values, second))
        elif op == Op.DIVIDE:
            value = multiply(at(values, first), reciprocal(at(values, second)))
        elif op == Op.NEGATE:
            value = negate(at(values, first))
        elif op == Op.EXP:
            value = exp(at(values, first))
        elif op == Op.LOG:
            value = log(at(values, first))
        else:
            value = at(inputs, first)
        put(values, place, value)


@inner
def _bound_gradient(operations: Array, trail: Array, values: Array, adjoints: Array, gradient: Array) -> bool:
    """Fill `gradient` (inputs, 2) for the output with this `trail`, and say whether it is smooth all over the box."""
    for entry in range(len(gradient)):
        put(gradient, entry, ZERO)
    for place in trail:
        put(adjoints, place, ONE if place == trail[0] else ZERO)
    for place in trail:
        op = operations[place, 0]
        first = operations[place, 1]
        second = operations[place, 2]
        adjoint = at(adjoints, place)
        to_second = ZERO
        if op == Op.MULTIPLY:
            to_first = multiply(adjoint, at(values, second))
            to_second = multiply(adjoint, at(values, first))
        elif op == Op.ADD:
            to_first = adjoint
            to_second = adjoint
        elif op == Op.SUBTRACT:
            to_first = adjoint
            to_second = negate(adjoint)
        elif op == Op.DIVIDE:
            if values[second, 0] <= 0 <= values[second, 1]:
                return False
            to_first = multiply(adjoint, reciprocal(at(values, second)))
            to_second = negate(multiply(to_first, at(values, place)))
        elif op == Op.NEGATE:
            to_first = negate(adjoint)
        elif op == Op.EXP:
            to_first = multiply(adjoint, at(values, place))
        elif op == Op.LOG:
            if values[first, 0] <= 0:
                return False
            to_first = multiply(adjoint, reciprocal(at(values, first)))
        else:
            put(gradient, first, adjoint)
            continue
        put(adjoints, first, add(at(adjoints, first), to_first))
        if to_second != ZERO:
            put(adjoints, second, add(at(adjoints, second), to_second))
    return True


@inner
def _by_logit(gradient: Array, shares: Array, start: int, end: int, action: int) -> Interval:
    """An output's derivative by one logit: `sum(share * other share * (gradient - other gradient))`."""
    share = at(shares, action)
    total = ZERO
    for other in range(start, end):
        if other != action:
            both = intersect(multiply(share, at(shares, other)), (0.0, 0.25))  # as the two sum to one at most
            total = add(total, multiply(both, subtract(at(gradient, action), at(gradient, other))))
    return total


@in_place
def enclose(tape: Tape, coefficients: Array, box: Array, found: Enclosure) -> None:
    """Fill `found` with bounds over `box` (d, 2), for `coefficients` (C,)."""
    dimensions = len(box)
    populations = len(tape.action_starts) - 1
    inputs = found.inputs
    gradient = found.gradient
    for row in range(dimensions):
        put(found.centre, row, exactly(middle(at(box, row))))
    _bound_inputs(tape.action_starts, box, inputs)
    _bound_values(tape.operations, coefficients, inputs, found.values)
    _bound_inputs(tape.action_starts, found.centre, found.centre_inputs)
    _bound_values(tape.operations, coefficients, found.centre_inputs, found.centre_values)

    for row in range(dimensions):
        put(found.slopes, row, ZERO)
        put(found.centre_slopes, row, ZERO)
        for column in range(dimensions):
            put(found.jacobian[row], column, ZERO)

    for output in range(len(tape.outputs)):
        # A slope is its drive times one, plus its decay times minus the logit.
        is_drive = output < dimensions
        row = output if is_drive else output - dimensions
        weight = ONE if is_drive else negate(at(box, row))
        centre_weight = ONE if is_drive else negate(at(found.centre, row))
        derivatives = found.jacobian[row]

        value = at(found.values, tape.outputs[output])
        centre_value = at(found.centre_values, tape.outputs[output])
        trail = tape.trails[tape.trail_starts[output] : tape.trail_starts[output + 1]]
        if is_drive and len(tape.profiles):
            table = found.tables[row]
            value = bound_by_table(tape.action_starts, tape.axes[row], table, inputs, found.table_scratch, gradient)
            found.smooth[output] = True
        else:
            found.smooth[output] = _bound_gradient(tape.operations, trail, found.values, found.adjoints, gradient)
        if not found.smooth[output]:
            for column in range(dimensions):
                put(derivatives, column, EVERYTHING)
        elif len(trail):
            mean_value_form = centre_value
            for population in range(populations):
                start = tape.action_starts[population]
                end = tape.action_starts[population + 1]
                if _is_zero(gradient, start, end):
                    continue
                mean_value_form = add(
                    mean_value_form, change(gradient, inputs, found.centre_inputs, start, end - start)
                )
                for action in range(start, end - 1):
                    derivative = multiply(weight, _by_logit(gradient, inputs, start, end, action))
                    put(derivatives, action - population, add(at(derivatives, action - population), derivative))
            for stock in range(tape.action_starts[-1], len(inputs)):
                moved = subtract(at(inputs, stock), at(found.centre_inputs, stock))
                mean_value_form = add(mean_value_form, multiply(at(gradient, stock), moved))
                derivative = multiply(weight, at(gradient, stock))
                put(derivatives, stock - populations, add(at(derivatives, stock - populations), derivative))
            value = intersect(value, mean_value_form)

        put(found.outputs, output, value)
        put(found.slopes, row, add(at(found.slopes, row), multiply(weight, value)))
        put(found.centre_slopes, row, add(at(found.centre_slopes, row), multiply(centre_weight, centre_value)))
        if not is_drive:
            put(derivatives, row, subtract(at(derivatives, row), value))


@inner
def _is_zero(gradient: Array, start: int, end: int) -> bool:
    size = 0.0
    for action in range(start, end):
        size += abs(gradient[action, 0]) + abs(gradient[action, 1])
    return size == 0
