"""Kernels that give a tape's values, and its Jacobian by reverse accumulation (Griewank and Walther 2008, ch. 3)."""

import math

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import compiled, in_place, inner
from bifmech.kernels.record import Op
from bifmech.populations.tape_arrays import Tape

_LARGE = 1e300  # stands in for an infinite logit, so that differences of logits are defined


@inner
def _fill_inputs(action_starts: Array, state: Array, inputs: Array) -> None:
    """From `state` (d,) to `inputs` (d + populations,)."""
    populations = len(action_starts) - 1
    for population in range(populations):
        start = action_starts[population]
        last = action_starts[population + 1] - 1
        inputs[last] = 0.0
        largest = 0.0
        for action in range(start, last):
            inputs[action] = min(state[action - population], _LARGE)
            largest = max(largest, inputs[action])
        total = 0.0
        for action in range(start, last + 1):
            inputs[action] = math.exp(inputs[action] - largest)
            total += inputs[action]
        for action in range(start, last + 1):
            inputs[action] /= total
    for stock in range(action_starts[-1], len(inputs)):
        inputs[stock] = state[stock - populations]


@in_place
def fill_shares(action_starts: Array, logits: Array, shares: Array) -> None:
    """From `logits` (d, n) to every action's `shares` (d + populations, n)."""
    for case in range(logits.shape[1]):
        _fill_inputs(action_starts, logits[:, case], shares[:, case])


@inner
def _fill_values(operations: Array, coefficients: Array, inputs: Array, values: Array) -> None:
    """`values` (operations,) gets every operation's result."""
    for place in range(len(operations)):
        op = operations[place, 0]
        first = operations[place, 1]
        second = operations[place, 2]
        if op == Op.COEFFICIENT:
            values[place] = coefficients[first]
        elif op == Op.MULTIPLY:
            values[place] = values[first] * values[second]
        elif op == Op.ADD:
            values[place] = values[first] + values[second]
        elif op == Op.SUBTRACT:
            values[place] = values[first] - values[second]
        elif op == Op.DIVIDE:
            values[place] = values[first] / values[second]
        elif op == Op.NEGATE:
            values[place] = -values[first]
        elif op == Op.EXP:
            values[place] = math.exp(values[first])
        elif op == Op.LOG:
            values[place] = math.log(values[first])
        else:
            values[place] = inputs[first]


@inner
def _add_gradient(tape: Tape, values: Array, output: int, weight: float, adjoints: Array, gradient: Array) -> None:
    """Add `weight` times an output's gradient to `gradient` (inputs,). `adjoints` (operations,) is scratch space."""
    trail = tape.trails[tape.trail_starts[output] : tape.trail_starts[output + 1]]
    for place in trail:
        adjoints[place] = 0.0
    adjoints[tape.outputs[output]] = weight
    for place in trail:
        op = tape.operations[place, 0]
        first = tape.operations[place, 1]
        second = tape.operations[place, 2]
        adjoint = adjoints[place]
        if adjoint == 0:  # on the flat of a steep step, an exp has overflowed and must not be multiplied
            continue
        if op == Op.MULTIPLY:
            adjoints[first] += adjoint * values[second]
            adjoints[second] += adjoint * values[first]
        elif op == Op.ADD:
            adjoints[first] += adjoint
            adjoints[second] += adjoint
        elif op == Op.SUBTRACT:
            adjoints[first] += adjoint
            adjoints[second] -= adjoint
        elif op == Op.DIVIDE:
            adjoints[first] += adjoint / values[second]
            adjoints[second] -= adjoint * values[place] / values[second]
        elif op == Op.NEGATE:
            adjoints[first] -= adjoint
        elif op == Op.EXP:
            adjoints[first] += adjoint * values[place]
        elif op == Op.LOG:
            adjoints[first] += adjoint / values[first]
        else:
            gradient[first] += adjoint


@inner
def _through_softmax(action_starts: Array, inputs: Array, gradient: Array, by_state: Array) -> None:
    """From a `gradient` by the inputs to `by_state` (d,): a logit's entry is its share times its lead on the mean."""
    populations = len(action_starts) - 1
    for population in range(populations):
        start = action_starts[population]
        end = action_starts[population + 1]
        mean = 0.0
        for action in range(start, end):
            mean += inputs[action] * gradient[action]
        for action in range(start, end - 1):
            by_state[action - population] = inputs[action] * (gradient[action] - mean)
    for stock in range(action_starts[-1], len(inputs)):
        by_state[stock - populations] = gradient[stock]


@compiled
def linearise(tape: Tape, coefficients: Array, states: Array, slopes: Array, decays: Array, jacobians: Array) -> None:
    """Fill `slopes` (n, d), `decays` (n, free shares) and `jacobians` (n or 0, d, d).

    `coefficients` is (n or 1, C), and `states` is (n or 1, d).
    """
    dimensions = states.shape[1]
    inputs = np.empty(dimensions + len(tape.action_starts) - 1)
    gradient = np.empty(len(inputs))
    values = np.empty(len(tape.operations))
    adjoints = np.empty(len(tape.operations))
    for case in range(len(slopes)):
        state = states[case % len(states)]
        _fill_inputs(tape.action_starts, state, inputs)
        _fill_values(tape.operations, coefficients[case % len(coefficients)], inputs, values)
        for row in range(dimensions):
            decay = 0.0
            if row < decays.shape[1]:
                decay = values[tape.outputs[dimensions + row]]
                decays[case, row] = decay
            slopes[case, row] = values[tape.outputs[row]]
            if decay != 0:  # with no decay, the logit may be infinite
                slopes[case, row] -= decay * state[row]
            if len(jacobians):
                for entry in range(len(gradient)):
                    gradient[entry] = 0.0
                _add_gradient(tape, values, row, 1.0, adjoints, gradient)
                if decay != 0:
                    _add_gradient(tape, values, dimensions + row, -state[row], adjoints, gradient)
                _through_softmax(tape.action_starts, inputs, gradient, jacobians[case, row])
                jacobians[case, row, row] -= decay
