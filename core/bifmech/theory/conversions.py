"""What `dynamics` hands to the integrator and takes back, compiled, as NumPy's calls would outlast one run."""

import math

from bifmech.kernels.arrays import Array
from bifmech.kernels.compiling import in_place, inner
from bifmech.theory.payoffs import population_field

_population_field = inner(population_field)


@in_place
def fill_logits(starts: Array, logits: Array) -> bool:
    """Fill `logits` (2, n) from shares (n, 2), and say whether any is pure."""
    any_pure = False
    for run in range(len(starts)):
        for side in range(2):
            share = starts[run, side]
            logits[side, run] = math.log(share / (1 - share))
            any_pure |= math.isinf(logits[side, run])
    return any_pure


@in_place
def fill_field(gains: Array, heat: Array, row_rate: float, column_rate: float, learning: bool, field: Array) -> None:
    """Fill `field` (6, k, terms, n) from a diagonal form (4, 1) and temperatures (k, 2, terms, n)."""
    steps, _, terms, count = heat.shape
    for step in range(steps):
        for side in range(2):
            a = gains[2 * side, 0]
            b = gains[2 * side + 1, 0]
            rate = column_rate if side else row_rate
            for term in range(terms):
                for run in range(count):
                    temperature = heat[step, side, term, run]
                    speed = rate / temperature if learning else rate
                    for part, value in enumerate(_population_field(a, b, temperature, speed)):
                        field[3 * side + part, step, term, run] = value


@in_place
def fill_states(starts: Array, path: Array, states: Array) -> None:
    """Fill `states` (1 + k, n, 2) with the shares `starts` (1 or n, 2), then those of the logits `path` (k, 2, n)."""
    segments, _, count = path.shape
    for run in range(count):
        for side in range(2):
            states[0, run, side] = starts[run if len(starts) > 1 else 0, side]
    for segment in range(segments):
        for run in range(count):
            for side in range(2):
                states[segment + 1, run, side] = 1 / (1 + math.exp(-path[segment, side, run]))
