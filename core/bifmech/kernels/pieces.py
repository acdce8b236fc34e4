"""Turns coefficients that vary in time into the polynomial pieces that the integrator takes, to a checked error."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial import chebyshev

from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Numbers, rows
from bifmech.kernels.integrator import TOLERANCE, Cuts, integrate
from bifmech.kernels.record import Record
from bifmech.kernels.taylor import TERMS

Coefficients: TypeAlias = Sequence[Numbers] | Array  # each in its own shape, or stacked

FIT_TOLERANCE = 1e-6  # on the highest term kept; the terms left out, which are the error, are far smaller
_RELATIVE_WEIGHT = 10.0  # logits are seldom larger
_NARROWEST = 2.0**-40  # of a segment
_FEW = 1500  # pieces times members; so few are cut finer, as a further call costs more than needless pieces do
_MAX_PIECES = 1_000_000
_NODES = (1 + chebyshev.chebpts2(TERMS)) / 2  # they include both ends, so a brief spike after a dose is seen
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))
_HIGHEST_CHEBYSHEV = 2.0 ** (3 - 2 * TERMS)  # per unit of the highest power
_ROUNDING = 1e-10  # of a coefficient, in the fit itself; no cut would remove it


class Pieces(NamedTuple):
    """As `integrate` takes them. The pieces that are wanted are those that end a segment."""

    field: Array
    durations: Array
    cuts: Cuts

    def follow(self, record: Record, start: Array, tolerance: float = TOLERANCE) -> Array:
        return integrate(record, start, self.field, self.durations, tolerance, self.cuts)

    def repeated(self, copies: int) -> "Pieces":
        """So many times over, keeping only the very end."""
        durations = np.tile(self.durations, (copies, 1))
        is_last = np.arange(len(durations)) == len(durations) - 1
        segment = np.tile(self.cuts.segment, copies)
        terms = np.tile(self.cuts.terms, (copies, 1, 1))
        return Pieces(self.field, durations, Cuts(segment, is_last, terms, self.cuts.varies))


def relative_error(pieces: Array, spans: Array) -> Array:
    """For coefficients in any unit: an error counts by its share of the coefficient's largest value."""
    size = np.abs(pieces[:, :, 0]).max(axis=1, keepdims=True) + np.abs(pieces[:, :, 1])
    return np.asarray(_RELATIVE_WEIGHT / np.maximum(size, 1e-300))


def _varying(coefficients: Coefficients, varies: Sequence[bool], elapsed: Array) -> Array:
    if isinstance(coefficients, np.ndarray):  # stacked already, so all vary
        return coefficients
    return rows(*(one for one, is_chosen in zip(coefficients, varies, strict=True) if is_chosen), elapsed)[:-1]


def fit_pieces(
    field_at: Callable[[Array, Array], Coefficients],
    durations: Array,
    weigh: Callable[[Array, Array], Array],
    tolerance: float = FIT_TOLERANCE,
) -> Pieces:
    """Cut each segment until polynomials fit it.

    `durations` is (segments, n). `field_at(segments, elapsed)` takes indices (k,) and the times (k, TERMS, n) since
    those segments began, and returns each coefficient there. One that does not have the times' middle axis is steady
    within a segment, and is not fitted. `weigh(pieces, spans)` takes the others' polynomials (coefficients, k, TERMS,
    n), and returns what an error in each does to the state, (coefficients, k, n). Any n may be 1.
    """
    segment, begin = np.arange(len(durations)), np.zeros(len(durations))
    fitted: list[_Fitted] = []
    width = 1.0
    while len(segment):
        elapsed = (begin[:, None] + width * _NODES)[..., None] * durations[segment, None]
        coefficients = field_at(segment, elapsed)
        if not fitted:
            varies = tuple(np.shape(one)[-2:-1] == (TERMS,) for one in coefficients)
            steady = [one for one, is_varying in zip(coefficients, varies, strict=True) if not is_varying]
        by_piece = np.matmul(_TO_POWERS, _varying(coefficients, varies, elapsed).swapaxes(0, 1), order="C")
        polynomials = by_piece.swapaxes(0, 1)
        spans = width * durations[segment]
        highest = np.abs(polynomials[:, :, -1]) - _ROUNDING * np.abs(polynomials[:, :, 0])
        error = _HIGHEST_CHEBYSHEV * (highest * weigh(polynomials, spans)).max(axis=(0, 2), initial=0.0)
        good = (error <= tolerance) | (width <= _NARROWEST)
        fitted.append(
            _Fitted(
                segment, begin, spans, by_piece.reshape(len(segment), TERMS * sum(varies), by_piece.shape[-1]), good
            )
        )
        cuts = 4 if np.count_nonzero(~good) * polynomials.shape[-1] < _FEW else 2
        width /= cuts
        segment = segment[~good].repeat(cuts)
        begin = (begin[~good, None] + width * np.arange(cuts)).ravel()
        if len(segment) > _MAX_PIECES:
            raise InputError(f"the conditions change too often to follow in {_MAX_PIECES:,} pieces; shorten the run")
    each_segment = np.empty((len(durations), 1, 1))  # only for its shape
    return _in_order(fitted, rows(*steady, each_segment)[:-1, :, 0], varies)


class _Fitted(NamedTuple):
    """The pieces of one width, each with its `segment` and the share of that at which it begins."""

    segment: Array
    begin: Array
    spans: Array
    terms: Array  # (pieces, coefficients * TERMS, n)
    good: Array


def _in_order(fitted: Sequence[_Fitted], steady: Array, varies: tuple[bool, ...]) -> Pieces:
    """The good pieces, with the `steady` coefficients (coefficients, segments, n) of their segments."""
    if len(fitted) == 1:
        (whole,) = fitted
        return Pieces(steady, whole.spans, Cuts(whole.segment, whole.good, whole.terms, varies))
    segment = np.concatenate([one.segment[one.good] for one in fitted])
    order = np.lexsort((np.concatenate([one.begin[one.good] for one in fitted]), segment))
    terms = np.empty((len(order), *fitted[0].terms.shape[1:]))
    places = np.split(np.argsort(order), np.cumsum([np.count_nonzero(one.good) for one in fitted])[:-1])
    for one, own in zip(fitted, places, strict=True):
        terms[own] = one.terms[one.good]
    spans = np.concatenate([one.spans[one.good] for one in fitted])
    ends_segment = np.diff(segment[order], append=-1) != 0
    return Pieces(steady, spans[order], Cuts(segment[order], ends_segment, terms, varies))
