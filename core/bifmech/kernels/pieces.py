"""Turns coefficients that vary in time into the polynomial pieces that the integrator takes, to a checked error."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.kernels.integrator import TERMS

FIT_TOLERANCE = 1e-6  # on the highest term kept; the terms left out, which are the error, are far smaller
_RELATIVE_WEIGHT = 10.0  # logits are seldom larger
_MAX_HALVINGS = 40
_MAX_PIECES = 1_000_000
_NODES = (1 + chebyshev.chebpts2(TERMS)) / 2  # they include both ends, so a brief spike after a dose is seen
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))
_HIGHEST_CHEBYSHEV = 2.0 ** (3 - 2 * TERMS)  # per unit of the highest power


def relative_error(pieces: Array, spans: Array) -> Array:
    """For coefficients in any unit: an error counts by its share of the coefficient's largest value."""
    size = np.abs(pieces[:, :, 0]).max(axis=1, keepdims=True) + np.abs(pieces[:, :, 1])
    return np.asarray(_RELATIVE_WEIGHT / np.maximum(size, 1e-300))


def fit_pieces(
    field_at: Callable[[Array, Array], Array],
    durations: Array,
    weigh: Callable[[Array, Array], Array],
    tolerance: float = FIT_TOLERANCE,
) -> tuple[Array, Array, Array]:
    """Halve each segment until a polynomial fits it. Returns the field, the durations, and which pieces end a segment.

    `durations` is (segments, n). `field_at(segments, elapsed)` takes indices (k,) and the times (k, TERMS, n) since
    those segments began, and returns the coefficients there, (coefficients, k, TERMS, n). `weigh(pieces, spans)` takes
    their polynomials in that shape, and returns what an error in each does to the state, (coefficients, k, n).
    """
    segment, begin = np.arange(len(durations)), np.zeros(len(durations))
    fitted = []
    for halvings in range(_MAX_HALVINGS + 1):
        width = 0.5**halvings
        elapsed = (begin[:, None] + width * _NODES)[..., None] * durations[segment, None]
        field = _TO_POWERS @ field_at(segment, elapsed)
        spans = width * durations[segment]
        rounding = 1e-10 * np.abs(field[:, :, 0])  # of the fit itself; no halving would remove it
        highest = np.abs(field[:, :, -1]) - rounding
        error = _HIGHEST_CHEBYSHEV * (highest * weigh(field, spans)).max(axis=(0, 2))
        good = (error <= tolerance) | (halvings == _MAX_HALVINGS)
        if not halvings and good.all():
            return field.transpose(1, 0, 2, 3), spans, good
        fitted.append((segment[good], begin[good], field.transpose(1, 0, 2, 3)[good], spans[good]))
        segment, begin = np.tile(segment[~good], 2), np.concatenate([begin[~good], begin[~good] + width / 2])
        if not len(segment):
            break
        if len(segment) > _MAX_PIECES:
            raise InputError(f"the conditions change too often to follow in {_MAX_PIECES:,} pieces; shorten the run")
    segment, begin, field, spans = (np.concatenate(parts) for parts in zip(*fitted, strict=True))
    order = np.lexsort((begin, segment))
    return field[order], spans[order], np.diff(segment[order], append=-1) != 0
