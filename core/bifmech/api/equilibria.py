"""Where a loaded scenario comes to rest, and what tips it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from bifmech.api.basics import Basics
from bifmech.domain.declaration import Levels
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, Numbers, Point, check_size, numbers, rows
from bifmech.simulation import tipping
from bifmech.simulation.systems.base import Diagram

if TYPE_CHECKING:
    from bifmech.simulation.systems.paper import Paper
    from bifmech.theory.game import Game


class Equilibria(Basics):
    """The methods of `Study` on equilibria, branches and tipping."""

    def _paper(self, method: str) -> "Paper":
        if (paper := self._asked.model.system.paper) is None:
            raise InputError(f"is only for a 2x2 domain, and '{self.domain.name}' is none; see bifurcation()", method)
        return paper

    def _levels(self, levels: Levels | None) -> dict[str, Numbers]:
        return {lever.name: lever.baseline for lever in self.levers} | {
            self.lever(name).name: v for name, v in (levels or {}).items()
        }

    def game(self, levels: Levels | None = None) -> tuple["Game", Point]:
        """The game and its two temperatures when this much of each lever acts; the others are at baseline.

        Args:
            levels: By lever name.

        Raises:
            InputError: Unless the domain is a 2x2 game.
        """
        return self._paper("game").game(self._levels(levels))

    def settle(self, *state: Any, levels: Levels | None = None) -> Array:
        """The states that others come to if this much of each lever stays on.

        Args:
            state: Each coordinate, such as `x, y`, and then any `levels`. All may be arrays.
            levels: By lever name; the others are at baseline.

        Returns:
            Coordinates (d, n). On a cycle, it is one point of it.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.settle([0.1, 0.9], [0.1, 0.9]).round(2).tolist()
        [[0.01, 1.0], [0.02, 0.88]]
        """
        model = self._asked.model
        count = model.layout.dimensions
        if len(state) == count + 1:
            *coordinates, levels = state
        elif len(coordinates := list(state)) != count:
            raise InputError(
                f"takes {count} coordinates, for {', '.join(model.shape.keys)}; got {len(state)}", "settle"
            )
        states = model.layout.state(rows(*coordinates).reshape(count, -1))
        return model.layout.coordinates(model.settle(self._levels(levels), states).states)

    def separatrix(self) -> Array:
        """Rows (x, y) along the border between the two basins at baseline."""
        return self._paper("separatrix").separatrix(self._levels(None))

    def _group(self, levers: str | Sequence[str], span: Point | None) -> tuple[list[str], Point]:
        chosen = [self.lever(name) for name in ([levers] if isinstance(levers, str) else levers)]
        low, high = span or (chosen[0].low, chosen[0].steady_peak(chosen[0].high))
        if not low < high:
            raise InputError("must be (low, high) with low below high", "span")
        return [lever.name for lever in chosen], (float(low), float(high))

    def bifurcation(
        self, levers: str | Sequence[str], span: Point | None = None, others: Levels | None = None
    ) -> Diagram:
        """Every branch and fold along a lever, or several at one level. For a dose, along the amount acting.

        Args:
            levers: A lever's name, or several that move together.
            span: (low, high); by default, the first lever's whole range.
            others: The levels of other levers; by default, their baselines.

        Returns:
            A diagram with `branches`, `folds` and `to_frame()`.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> [round(fold.parameter, 2) for fold in study.bifurcation("tax_column").folds]
        [0.59]
        """
        return tipping.along_levers(self._asked.model, *self._group(levers, span), self._levels(others))

    def tipping_level(self, levers: str | Sequence[str], span: Point | None = None) -> float | None:
        """The lowest level that, held long enough, switches to the target; None if there is none in the span.

        Args:
            levers: A lever's name, or several that move together.
            span: (low, high); by default, the first lever's whole range.

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> round(study.tipping_level("tax_column"), 2)
        0.59
        """
        return tipping.tipping_level(self._aimed("tipping_level").model, *self._group(levers, span))

    def tipping_map(
        self, levers: str | Sequence[str], levels: ArrayLike, durations: ArrayLike, others: Levels | None = None
    ) -> tipping.TippingMap:
        """Which constant levels, held for which durations, switch for good.

        Args:
            levers: A lever's name, or several that move together.
            levels: The levels to try.
            durations: The times to hold each for, from time 0 and within the horizon.
            others: The levels of other levers, which are on for as long.

        Returns:
            A map whose `lasts` is (levels, durations).

        >>> import bifmech
        >>> study = bifmech.load("tax-two-sectors")
        >>> study.tipping_map("tax_column", levels=[0.2, 0.8], durations=[1, 15]).lasts.tolist()
        [[False, False], [False, True]]
        """
        heights, lengths = numbers(levels, "levels").ravel(), numbers(durations, "durations").ravel()
        check_size(heights.size * lengths.size, "runs", 1_000_000)
        if not ((lengths >= 0) & (lengths <= self.settings.horizon)).all():
            raise InputError("must lie between 0 and the horizon", "durations")
        return tipping.tipping_map(
            self._aimed("tipping_map").model, self._group(levers, (0, 1))[0], heights, lengths, self._levels(others)
        )

    def stable_states(self) -> Array:
        """The coordinates (d, k) of the stable equilibria found at baseline, under the conditions at the horizon."""
        model = self._asked.model
        landscape = model.system.landscape(model.baseline, model.horizon) if model.asked is None else model.landscape
        return model.layout.coordinates(landscape.stable[: landscape.count[0], :, 0].T)
