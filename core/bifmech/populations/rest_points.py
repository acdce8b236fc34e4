"""Every rest point of a record, with a proof that there are no more wherever one can be had."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bifmech.kernels.arrays import LARGEST, Array, all_within
from bifmech.kernels.record import Record
from bifmech.populations import newton
from bifmech.populations.charts import charts
from bifmech.populations.enclosures import Enclosure, empty_enclosure
from bifmech.populations.faces import faces
from bifmech.populations.krawczyk import branch_and_prune
from bifmech.populations.stability import all_decay, growth_rates
from bifmech.populations.tape import enclosed, linearised, own_layout
from bifmech.populations.tape_arrays import tape_of

_WORK = 2e7  # interval operations in the default budget, which take about 0.3 s
ALWAYS_PROVED = 4  # dimensions up to which the budget does not shrink with the record's length
_AMPLE_BUDGET = 200_000  # boxes for those; the hardest games tried need a small part of it
_FEWEST_BOXES = 8  # a smaller budget cannot narrow even the warmest game to a speck
_BOXES_BEFORE_CHARTS = 200  # about what the charts of a small game cost; most games need fewer without them
_BOXES_FOR_A_CANDIDATE = 32  # it is a speck already, and as a rule takes one
_MOST_POINTS = 1024  # that one proof has room for
_MOST_FACES = 1023  # all those of ten actions in one population, or five in each of two
_FACE_WORK = 2e6  # the faces times the record's length, since each face is a record of its own
_NEARBY = 1e-9  # in logits and stocks: far beyond the error of a point, even one on a line of rest points
_ON_EDGE = 1e-12  # a share this near to zero cannot be told from a missing one
_ORDER_DIGITS = 10  # coordinates that agree so far are tied, so that rounding does not decide the order


@dataclass(frozen=True)
class RestPoints:
    """`states` (d, k) in the order of their coordinates, and which are `stable` (k,).

    `complete` is true only if it is proved that each is a rest point and that there is no other.
    """

    states: Array
    stable: Array
    complete: bool


def rest_points(record: Record, coefficients: Array, budget: int | None = None) -> RestPoints:
    """Find the states at which `record` rests, with each stock in its range, edges included.

    Where a population has no decay, the faces of its simplex are searched too. A missing action has a logit of -inf;
    if the last is missing, the others have 700 plus the log of their share. Of a continuum, a few samples are listed.

    Args:
        record: The equations.
        coefficients: Their (C,) coefficients.
        budget: The most boxes that the proof may look at, on each face. By default, about 0.3 s of work, or up
            to four dimensions as much as any game has needed and far more.

    Returns:
        The points, their stability, and whether the list is proved complete.

    Example:
        >>> found = rest_points(EQ_2, Diagonal(1, 1, 1, 1).field((0.25, 0.25), (1, 1)))
        >>> found.stable, found.complete
        (array([ True, False,  True]), True)
    """
    coefficients = np.array(coefficients, dtype=float)
    layout = own_layout(record)
    bounds = _bounds_everywhere(record, coefficients)
    is_zero = [low == high == 0 for low, high in bounds.outputs[record.dimensions :].tolist()]
    has_no_decay = [block.stop > block.start and all(is_zero[block]) for block in layout.blocks]
    if any(has_no_decay):
        states, stable, complete = _on_faces(record, coefficients, has_no_decay, budget)
    else:
        states, complete = _inside(record, coefficients, bounds, budget)
        stable = _are_stable(record, coefficients, states)
        if not complete:  # a proved point is regular, so none of its growth rates is zero
            one_side, other_side = _either_side(record, states[:, stable])
            stable[stable] = _are_stable(record, coefficients, one_side) & _are_stable(record, coefficients, other_side)
    if len(stable) > 1:
        keys = [*layout.coordinates(states).round(_ORDER_DIGITS), *states]
        order = np.lexsort(keys[::-1])  # its last key comes first
        states = states[:, order]
        stable = stable[order]
    return RestPoints(states, stable, complete)


def _default_budget(record: Record) -> int:
    dimensions = record.dimensions
    if dimensions <= ALWAYS_PROVED:
        return _AMPLE_BUDGET
    tape = tape_of(record)
    softmax = dimensions * sum(count**2 for count in record.actions)
    walks = 2 * len(tape.operations) + 2 * len(tape.trails)
    return int(_WORK / (walks + softmax + dimensions**3))


def _bounds_everywhere(record: Record, coefficients: Array) -> Enclosure:
    logits = own_layout(record).free_shares
    box = [(-math.inf, math.inf)] * logits + [(0.0, 1.0)] * (record.dimensions - logits)
    return enclosed(record, coefficients, np.array(box))


def _are_stable(record: Record, coefficients: Array, states: Array) -> Array:
    """Whether the motion decays around each of `states` (d, k), whose logits are finite."""
    _, jacobians = linearised(record, coefficients[:, None], states)
    return np.array([all_decay(growth_rates(jacobian)) for jacobian in jacobians], dtype=bool)


def _either_side(record: Record, states: Array) -> list[Array]:
    """`states` (d, k) moved a little one way, and the other.

    On a line of rest points one growth rate is zero, and a point's own error gives it either sign. So a point counts as
    stable only if these are too.
    """
    move = _NEARBY * np.sqrt(np.arange(1, len(states) + 1))[:, None]  # irregular, so as not to lie along such a line
    stocks = slice(own_layout(record).free_shares, None)
    sides = [states + move, states - move]
    for side in sides:
        side[stocks] = side[stocks].clip(0, 1)
    return sides


def _inside(record: Record, coefficients: Array, bounds: Enclosure, budget: int | None) -> tuple[Array, bool]:
    """The rest points (d, k) with finite logits, and whether that is all. `bounds` hold at every state."""
    states = np.empty((record.dimensions, 0))
    complete = False
    if any(low > 0 or high < 0 for low, high in bounds.slopes.tolist()):
        return states, True

    if budget is None:
        budget = _default_budget(record)

    region = _region(bounds)
    if budget >= _FEWEST_BOXES and all_within(region, -LARGEST, LARGEST):
        boxes, complete = _prove(record, coefficients, region, budget, bounds)
        low, high = boxes[:, :, 0].T, boxes[:, :, 1].T
        states = (low + high) / 2
        for stock in range(own_layout(record).free_shares, record.dimensions):
            states[stock, low[stock] <= 0] = 0.0
            states[stock, high[stock] >= 1] = 1.0
    if not complete:
        states = newton.search(record, coefficients, states)
    return states, complete


def _region(bounds: Enclosure) -> Array:
    """A box (d, 2) that holds every rest point, given `bounds` at every state. It is infinite if a decay may vanish."""
    dimensions = len(bounds.slopes)
    outputs = bounds.outputs.tolist()
    sides = [(0.0, 1.0)] * dimensions
    for logit, (least_decay, _) in enumerate(outputs[dimensions:]):
        # At rest, a logit is its drive over its decay. Twice that bound leaves room for rounding.
        largest_drive = max(map(abs, outputs[logit]))
        reach = 2 * largest_drive / least_decay + 1 if least_decay > 0 else math.inf
        sides[logit] = -reach, reach
    return np.array(sides)


def _prove(record: Record, coefficients: Array, region: Array, budget: int, room: Enclosure) -> tuple[Array, bool]:
    """Tight boxes (k, d, 2) around rest points in `region` (d, 2), and whether that is all. `room` is written over."""
    first_budget = min(budget, _BOXES_BEFORE_CHARTS) if max(record.actions, default=0) > 2 else budget
    boxes, complete, _ = _search(record, coefficients, region[None], first_budget, room)
    budget -= first_budget
    if complete or budget == 0:
        return boxes, complete

    candidates = [boxes]
    complete = True
    for chart in charts(record, coefficients):
        own_room = empty_enclosure(tape_of(chart.record), coefficients, record.dimensions)
        boxes, proved, budget = _search(chart.record, coefficients, chart.region(region)[None], budget, own_room)
        candidates.append(chart.whole_boxes(boxes))
        complete &= proved
    # A point on the border of two charts is found in both. One more search, of the candidates alone, lists it once.
    regions = np.concatenate(candidates)
    boxes, proved, _ = _search(record, coefficients, regions, _BOXES_FOR_A_CANDIDATE * len(regions), room)
    return boxes, complete and proved


def _search(
    record: Record, coefficients: Array, regions: Array, budget: int, room: Enclosure
) -> tuple[Array, bool, int]:
    """`branch_and_prune` on `regions` (m, d, 2). `room` is an enclosure of this record with these coefficients."""
    boxes = np.empty((_MOST_POINTS, record.dimensions, 2))
    count, complete, left = branch_and_prune(tape_of(record), coefficients, regions, budget, room, boxes)
    return boxes[:count], complete, left


def _on_faces(
    record: Record, coefficients: Array, has_no_decay: list[bool], budget: int | None
) -> tuple[Array, Array, bool]:
    """The rest points (d, k) on all faces, which of them are stable (k,), and whether that is all."""
    limit = min(_MOST_FACES, int(_FACE_WORK / len(record.operations)))
    every_face = faces(record, has_no_decay)
    searched = list(islice(every_face, limit))
    complete = next(every_face, None) is None
    states = []
    stable = []
    for face in searched:
        face_record, constants = face.equations
        points = np.empty((0, 1))  # a vertex
        if face_record.dimensions:
            face_coefficients = np.concatenate([coefficients, constants])
            bounds = _bounds_everywhere(face_record, face_coefficients)
            points, proved = _inside(face_record, face_coefficients, bounds, budget)
            complete &= proved
        for point in points.T:
            least = min(shares.min() for shares in face.used_shares(point))
            if least > _ON_EDGE:
                state = face.whole_state(point)
                judged = np.hstack([state[:, None], *_either_side(record, state[:, None])])
                slopes, jacobians = linearised(record, coefficients[:, None], judged)
                states.append(state)
                stable.append(all(map(all_decay, map(face.growth_rates, slopes.T, jacobians))))
            elif least > -_ON_EDGE:
                complete = False  # it may be the point that a smaller face lists, or another just beside it
    return np.reshape(states, (-1, record.dimensions)).T, np.array(stable, dtype=bool), complete
