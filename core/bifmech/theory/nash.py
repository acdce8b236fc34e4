"""Every Nash equilibrium, as the intersection of the two best-reply graphs."""

from dataclasses import dataclass
from itertools import pairwise, product

from bifmech.kernels.arrays import Point
from bifmech.theory.payoffs import Diagonal


@dataclass(frozen=True, order=True)
class Box:
    """The states with x and y in two closed ranges: a point, a segment or a rectangle."""

    x: Point
    y: Point

    @property
    def is_point(self) -> bool:
        return len(self.corners) == 1

    @property
    def corners(self) -> list[Point]:
        return sorted(set(product(self.x, self.y)))

    def contains(self, x: float, y: float) -> bool:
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


def nash_equilibria(gains: Diagonal) -> list[Box]:
    found = set()
    for (x, y), (other_y, other_x) in product(_best_replies(*gains[:2]), _best_replies(*gains[2:])):
        box = Box(*((max(one[0], two[0]), min(one[1], two[1])) for one, two in ((x, other_x), (y, other_y))))
        if box.x[0] <= box.x[1] and box.y[0] <= box.y[1]:
            found.add(box)
    return sorted(
        box for box in found if not any(all(other.contains(*at) for at in box.corners) for other in found - {box})
    )
