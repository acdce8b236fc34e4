"""Follows the curve on which n equations in n + 1 unknowns hold, and finds its special points.

This is pseudo-arclength continuation (Keller 1977; Allgower and Georg, "Numerical Continuation Methods", 1990): step
along the tangent, and return to the curve at right angles to it by Newton's method. The last unknown is the parameter.

Each point has a *signature*: which way the parameter moves, the sign of det [jacobian; tangent], and the number of
unstable directions. A step over which it changes is bisected. The bisection either closes in on a special point, or
shows that the step leapt to a neighbouring curve, and then a shorter step is taken.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.populations.newton_step import TOLERANCE, angle, step_along
from bifmech.progress import TRACED_POINTS, advance

Kind: TypeAlias = Literal["fold", "branch point", "onset of cycles"]

# All lengths are in units of the curve's scales.
_DRIFT = 0.25  # the first move may be this share of the step
_AIMED_TURN = 0.25  # radians that the tangent should turn in a step
_LARGEST_TURN = 0.5  # radians; a step that turns more is taken again
_LONGEST_STEP = 0.1 * math.pi  # in any one unknown; irrational, so that no step lands on a singular round number
_OVERSHOOT = 1.5  # of the way to an expected special point, so that the step does pass it
_WARY_STEP = 1e-3  # that expectation never makes a step shorter, or a double root would never be passed
_SHORTEST_STEP = 1e-9  # below it, the curve cannot be followed
_MOST_STEPS = 20_000  # a hundred times what a hard game needs
_BRACKET = 3e-5  # bisection ends here, since rounding swamps the tangent within 1e-5 of a branch point
_BLUR = 3e-4  # curves that come closer than this count as crossing
_SIDESTEP = 3e-3  # from a branch point to the start of an arm: well clear of the blur, yet where arms are straight
_SLANT = 30  # sidesteps along the old curve at which an arm may be met, so that arms two degrees from it are found
_SAME = 1e-5  # two solutions closer than this are one


class Signature(NamedTuple):
    """What changes only at a special point."""

    rising: bool
    orientation: float
    unstable: int


class Point(NamedTuple):
    """A solution `place` (n + 1,), with the `tangent`, `scales` and `jacobian` there.

    The *margin* shrinks to zero towards a special point. It is the least distance of an eigenvalue from the imaginary
    axis or, without eigenvalues, the size of the determinant. A special point has a `kind`, and `precision` bounds the
    error of its parameter.
    """

    place: Array
    tangent: Array
    scales: Array
    jacobian: Array
    signature: Signature
    log_margin: float
    kind: Kind | None = None
    precision: float = 0.0


@dataclass(frozen=True)
class Curve:
    """What the tracer needs to know of the equations.

    `converge` is `newton_step.converge`, given its first two arguments. `scales(place)` gives what counts as a large
    change in each unknown. `eigenvalues(jacobian)` gives those that decide stability, where it is of interest.
    """

    converge: Callable[[Array, Array, float, Array, Array, Array], tuple[bool, float, float]]
    scales: Callable[[Array], Array]
    eigenvalues: Callable[[Array], Array] | None = None


def corrected(curve: Curve, guess: Array, heading: Array, reach: float) -> Point | None:
    """The point of the curve that lies at right angles to `heading` from `guess`, with its tangent on that side.

    None if Newton's first move is longer than `reach`, or its moves do not shrink quickly.
    """
    place = guess.copy()
    tangent = np.empty(len(place))
    scales = curve.scales(guess)
    jacobian = np.empty((len(place) - 1, len(place)))
    arrived, orientation, log_margin = curve.converge(heading, scales, reach, place, tangent, jacobian)
    if not arrived:
        return None
    unstable = 0
    if curve.eigenvalues:
        growth_rates = curve.eigenvalues(jacobian).real.tolist()
        unstable = sum(rate >= 0 for rate in growth_rates)
        log_margin = float(np.log(np.abs(growth_rates).min()))
    signature = Signature(tangent.item(-1) > 0, orientation, unstable)
    return Point(place, tangent, scales, jacobian, signature, log_margin)


def follow(curve: Curve, start: Point) -> Iterator[Point]:
    """The points after `start` along its tangent, special points included. It goes straight through branch points.

    The caller stops when it has enough. If the points run out first, the curve could not be followed further.
    """
    here = start
    length = _LONGEST_STEP
    guess = np.empty(len(start.place))
    for _ in range(_MOST_STEPS):
        length = step_along(here.place, here.tangent, here.scales, length, _LONGEST_STEP, guess)
        if not length > _SHORTEST_STEP:
            return
        ahead = corrected(curve, guess, here.tangent, _DRIFT * length)
        turn = _turn(here, ahead) if ahead else math.inf
        if ahead is None or turn > _LARGEST_TURN or _hides_folds(here, ahead, length):
            length /= 2
            continue
        passed = _special_points(curve, here, ahead)
        if passed is None:
            length /= 2
            continue
        advance(TRACED_POINTS)
        yield from passed
        yield ahead
        growth = _AIMED_TURN / max(turn, _AIMED_TURN / 2)  # so it is at most two
        if not passed and ahead.log_margin < here.log_margin:
            # Two special points in one step would cancel, so step only just past where one is expected.
            lost = -math.expm1(ahead.log_margin - here.log_margin)  # the share of the margin that this step took
            steps_to_zero = (1 - lost) / lost
            growth = min(growth, max(_OVERSHOOT * steps_to_zero, _WARY_STEP / length))
        length *= growth
        here = ahead


def between(before: Point, after: Point, part: float) -> Array:
    """A guess at the place a `part` of the way from one point to the next, by Hermite's cubic."""
    chord = after.place - before.place
    leaving = before.tangent * _length(chord, before.scales) - chord
    arriving = after.tangent * _length(chord, after.scales) - chord
    bend = (1 - part) * leaving - part * arriving
    return np.asarray(before.place + part * (chord + (1 - part) * bend))


def crossing(curve: Curve, before: Point, after: Point, unknown: int, value: float) -> Array:
    """The place between two neighbouring points where one unknown has a value, which theirs must bracket."""
    while True:
        chord = after.place - before.place
        length = _length(chord, before.scales)
        part = (value - before.place[unknown]) / chord[unknown]
        guess = before.place + part * chord
        guess[unknown] = value
        heading = np.zeros(len(chord))
        heading[unknown] = chord[unknown]
        found = corrected(curve, guess, heading, _DRIFT * length)
        if found and np.dot(found.tangent / found.scales, chord / found.scales) > 0:  # not the far side of a fold
            return found.place
        middle = _middle(curve, before, after) if length > _SAME else None
        if middle is None:
            return np.asarray(guess)  # it is at a singular point
        if (middle.place[unknown] - value) * chord[unknown] < 0:
            before = middle
        else:
            after = middle


def passes_through(curve: Curve, points: list[Point], place: Array) -> bool:
    """Whether a solution lies on the stretch of curve that neighbouring points trace."""
    scales = curve.scales(place)
    offsets = (np.array([point.place for point in points]) - place) / scales
    if np.linalg.norm(offsets, axis=1).min() < _SAME:
        return True
    chords = np.diff(offsets, axis=0)
    lengths = np.linalg.norm(chords, axis=1)
    with np.errstate(invalid="ignore"):
        parts = (-(offsets[:-1] * chords).sum(axis=1) / lengths**2).clip(0, 1)
    misses = np.linalg.norm(offsets[:-1] + parts[:, None] * chords, axis=1)
    for index in np.flatnonzero((misses < _DRIFT * lengths) & (parts > 0) & (parts < 1)):
        # Meet the curve in the plane through the solution that is at right angles to the chord.
        heading = chords[index] * scales
        guess = between(points[index], points[index + 1], parts[index])
        guess += heading * np.dot((place - guess) / scales, chords[index]) / lengths[index] ** 2
        if _length(guess - place, scales) < _BLUR:
            return True
        found = corrected(curve, guess, heading, _DRIFT * lengths[index])
        if found and _length(found.place - place, scales) < _BLUR:
            return True
    return False


def arms(curve: Curve, branch_point: Point) -> list[Point]:
    """Points just beside a branch point on the curves that cross there, with their tangents pointing away from it.

    They are sought both ways along each direction in which the Jacobian is singular, other than the tangent.
    """
    scales = branch_point.scales
    matrix = branch_point.jacobian * scales
    matrix = np.vstack([matrix, branch_point.tangent / scales * np.linalg.norm(matrix, axis=1).max()])
    _, sizes, directions = np.linalg.svd(matrix)
    singular = directions[sizes <= 2 * sizes[-1] + TOLERANCE]  # in a symmetric game, several vanish together
    found = (_arm(curve, branch_point, side * direction) for direction in singular for side in (1, -1))
    return [arm for arm in found if arm]


def favoured_arm(curve: Curve, branch_point: Point, nudge: Array) -> Point | None:
    """The arm onto which the curve would turn if a vanishing multiple of `nudge` (n,) were added to its residual.

    Just before the branch point, the nudge moves a solution almost wholly along the Jacobian's weakest direction.
    Where the curve is itself a prong of a pitchfork, it leaves by the arm on which the parameter rises.
    """
    behind = branch_point.place - _SIDESTEP * branch_point.tangent
    approach = corrected(curve, behind, branch_point.tangent, _SIDESTEP)
    if approach is None:
        return None
    left, _, right = np.linalg.svd(approach.jacobian * approach.scales, full_matrices=False)
    side = -math.copysign(1.0, left[:, -1] @ nudge)
    favoured = _arm(curve, branch_point, side * right[-1])
    is_prong = abs(branch_point.tangent[-1] / branch_point.scales[-1]) < _SIDESTEP
    if is_prong and favoured and not favoured.signature.rising:
        return _arm(curve, branch_point, -side * right[-1])
    return favoured


def _arm(curve: Curve, branch_point: Point, direction: Array) -> Point | None:
    heading = direction * branch_point.scales
    return corrected(curve, branch_point.place + _SIDESTEP * heading, heading, _SLANT * _SIDESTEP)


def coincide(one: Point, other: Point) -> bool:
    """Whether two special points are too close to tell apart."""
    return _length(other.place - one.place, one.scales) < _BLUR


def _length(vector: Array, scales: Array) -> float:
    return math.hypot(*(vector / scales).tolist())


def _turn(before: Point, after: Point) -> float:
    """The angle between two tangents, both measured in the later point's scales."""
    return float(angle(before.tangent, after.tangent, after.scales))


def _hides_folds(before: Point, after: Point, length: float) -> bool:
    """Whether the parameter seems to turn back and forth within a step, judged by the cubic through both ends."""
    first: float = before.tangent.item(-1)
    last: float = after.tangent.item(-1)
    if first * last <= 0 or length < _BLUR:
        return False
    mean = (after.place.item(-1) - before.place.item(-1)) / length
    # The cubic's slope is a parabola with the Bernstein coefficients first, inner and last.
    inner: float = 3 * mean - first - last
    return inner * first < 0 and inner * inner > first * last / 2  # at first * last, it touches zero


def _middle(curve: Curve, before: Point, after: Point) -> Point | None:
    """The point halfway between two, or None if no smooth curve seems to join them."""
    chord = after.place - before.place
    middle = corrected(curve, between(before, after, 0.5), chord, _DRIFT * _length(chord, before.scales) / 2)
    if middle is None or _turn(before, middle) > _LARGEST_TURN:
        return None
    # A tangent dates from before Newton's last move, and beside a branch point even that small error would tell.
    return corrected(curve, middle.place, chord, reach=0.0)


def _special_points(curve: Curve, before: Point, after: Point) -> list[Point] | None:
    """The special points within a step, with a plain point between any two. None if the step leapt between curves."""
    if before.signature == after.signature:
        return []
    length = _length(after.place - before.place, before.scales)
    middle = _middle(curve, before, after) if length > _BRACKET else None
    if middle is None:
        return [_special_point(curve, before, after)] if length < _BLUR else None
    earlier = _special_points(curve, before, middle)
    later = _special_points(curve, middle, after)
    if earlier is None or later is None:
        return None
    if not (earlier and later):
        return earlier + later
    if coincide(earlier[-1], later[0]):  # rounding splits a branch point at which the parameter also turns
        if earlier[-1].kind == "branch point":
            return earlier + later[1:]
        if later[0].kind == "branch point":
            return earlier[:-1] + later
    return [*earlier, middle, *later]


def _special_point(curve: Curve, before: Point, after: Point) -> Point:
    """Name the special point in a narrow bracket, and place it where a quantity that vanishes there does so."""
    ends = (before, after)
    chord = after.place - before.place
    length = _length(chord, before.scales)
    kind: Kind = "branch point"
    if before.signature.orientation == after.signature.orientation:
        if before.signature.rising != after.signature.rising:
            kind = "fold"
        elif all(abs(root.imag) > _BLUR * abs(root) + abs(root.real) for root in _critical(curve, ends)):
            kind = "onset of cycles"

    if kind == "fold":
        distances = [abs(end.tangent[-1]) for end in ends]
    elif kind == "onset of cycles":
        distances = [math.exp(end.log_margin) for end in ends]
    else:
        distances = [np.linalg.svd(end.jacobian * end.scales, compute_uv=False)[-1] for end in ends]
    part = distances[0] / sum(distances) if sum(distances) else 0.5
    precision = length * max(abs(end.tangent.item(-1)) for end in ends)
    place = before.place + part * chord
    return before._replace(place=place, tangent=chord / length, kind=kind, precision=precision)


def _critical(curve: Curve, points: tuple[Point, ...]) -> list[complex]:
    """Each point's eigenvalue nearest to the imaginary axis."""
    assert curve.eigenvalues, "only they can change the number of unstable directions"
    spectra = [curve.eigenvalues(point.jacobian) for point in points]
    return [complex(spectrum[np.abs(spectrum.real).argmin()]) for spectrum in spectra]
