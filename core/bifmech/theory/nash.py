"""Every Nash equilibrium, as the intersection of the two best-reply graphs."""

from dataclasses import dataclass
from itertools import pairwise, product

from bifmech.kernels.arrays import Point
from bifmech.theory.payoffs import Diagonal


@dataclass(frozen=True, order=True)
class Box:
    """The states with x and y in two closed ranges: a point, a segment or a rectangle.

    Attributes:
        x: The lowest and highest share of the row's first action.
        y: The column's, likewise.

    Example:
        >>> edge = Box(x=(0.0, 0.5), y=(1.0, 1.0))
        >>> edge.is_point, edge.corners, edge.contains(0.2, 1.0)
        (False, [(0.0, 1.0), (0.5, 1.0)], True)
    """

    x: Point
    y: Point

    @property
    def is_point(self) -> bool:
        """Whether it holds one state only."""
        return len(self.corners) == 1

    @property
    def corners(self) -> list[Point]:
        """Its one, two or four corners (x, y), in order."""
        return sorted(set(product(self.x, self.y)))

    def contains(self, x: float, y: float) -> bool:
        """Whether the state (x, y) lies in it or on its edge."""
        return self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1]


def indifference(a: float, b: float) -> list[float]:
    """The other side's share at which a population with gains a and b changes its mind, if there is one."""
    return [abs(b / (a + b))] if a + b != 0 and 0 <= b / (a + b) <= 1 else []


def _best_replies(a: float, b: float) -> list[tuple[Point, Point]]:
    """Pairs of ranges (own share, other's share)."""
    if a == b == 0:
        return [((0.0, 1.0), (0.0, 1.0))]
    turn = indifference(a, b)
    replies = [((0.0, 1.0), (share, share)) for share in turn]
    cuts = sorted({0.0, 1.0, *turn})
    for low, high in pairwise(cuts):
        own = float((a + b) * (low + high) / 2 > b)
        replies.append(((own, own), (low, high)))
    return replies


def _overlap(one: Point, other: Point) -> Point | None:
    low = max(one[0], other[0])
    high = min(one[1], other[1])
    return (low, high) if low <= high else None


def nash_equilibria(gains: Diagonal[float]) -> list[Box]:
    """The overlaps of the two graphs' pieces, without those that lie inside another."""
    row_replies = _best_replies(gains.a_x, gains.b_x)
    column_replies = _best_replies(gains.a_y, gains.b_y)
    found = set()
    for (row_x, row_y), (column_y, column_x) in product(row_replies, column_replies):
        x = _overlap(row_x, column_x)
        y = _overlap(row_y, column_y)
        if x and y:
            found.add(Box(x, y))

    def lies_inside(box: Box, other: Box) -> bool:
        return all(other.contains(*corner) for corner in box.corners)

    return sorted(box for box in found if not any(lies_inside(box, other) for other in found - {box}))
