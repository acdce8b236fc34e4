"""How far runs fall short of what the scenario asks: the target for good, or a level by the horizon."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bifmech.domain.declaration import Words
from bifmech.errors import InputError, suggest
from bifmech.files.tables import key
from bifmech.kernels.arrays import Array
from bifmech.simulation.curves import Curve
from bifmech.simulation.runs import Run


def distance_from_tipping(done: Run) -> Array:
    """0 for a run that lasts; otherwise above 1, and the less the further it got along the saddle's way out."""
    (on_x, on_y), at_saddle = done.model.landscape.way_out
    towards_target = done.model.target_slot - 1
    progress = towards_target * (on_x * done.shares[:, 0] + on_y * done.shares[:, 1] - at_saddle)
    return np.where(done.lasts(), 0.0, 2 - progress.max(axis=0))


@dataclass(frozen=True)
class Level:
    """What `reach` asks for: the `least` and the `most` of (x, y), all to hold at one moment."""

    least: Array
    most: Array

    @classmethod
    def of(cls, asked: Mapping[str, float], words: Words) -> Self:
        """A name is `x`, `y`, an action (for each population that has it), or `population.action`."""
        shares = {"x": [(0, 0)], "y": [(1, 0)]}  # each name's populations and actions
        for side, population in enumerate(words.populations):
            for place, action in enumerate(words.actions[side]):
                shares.setdefault(action, []).append((side, place))
                shares[f"{population}.{action}"] = [(side, place)]
        by_key = {key(name): meant for name, meant in shares.items()}
        least, most = np.full(2, -1.0), np.full(2, 2.0)  # bounds that no share meets the edge of
        for name, share in asked.items():
            if key(name) not in by_key:
                raise InputError(f"'{name}' is not a share; {suggest(name, shares)}", "plan.reach")
            for side, place in by_key[key(name)]:
                if place == 0:
                    least[side] = max(least[side], share)
                else:
                    most[side] = min(most[side], 1 - share)
        if (least > most).any():
            raise InputError("asks for more than 100% of one population; lower a share", "plan.reach")
        return cls(least, most)

    def gaps(self, x: Array, y: Array) -> Array:
        """How far states are from each of the four bounds, along a new first axis; met where none is above zero."""
        return np.array([self.least[0] - x, self.least[1] - y, x - self.most[0], y - self.most[1]])

    def gap(self, done: Run, horizon: float) -> Array:
        """For each run, the least distance from the level at any node by the horizon; negative past the level."""
        gaps = self.gaps(done.nodes.x, done.nodes.y).max(axis=0)
        return np.asarray(np.where(done.time <= horizon, gaps, np.inf).min(axis=(0, 1)))

    def estimate_first_met(self, done: Run) -> Array:
        """When each run first meets the level, along straight lines between its nodes."""
        gaps = self.gaps(done.shares[:, 0], done.shares[:, 1]).max(axis=0)
        member = np.arange(gaps.shape[1])
        met = (gaps <= 0).argmax(axis=0)
        before = np.maximum(met - 1, 0)
        fall = np.maximum(gaps[before, member] - gaps[met, member], 1e-300)
        part = np.clip(gaps[before, member], 0, fall) / fall
        time = done.path_time
        return np.asarray(time[before, member] + part * (time[met, member] - time[before, member]))

    def first_met(self, done: Run) -> float | None:
        """When a finely followed run first meets the level."""
        gaps = self.gaps(done.nodes.x[:, :, 0], done.nodes.y[:, :, 0])
        met = gaps.max(axis=0) <= 0
        if not met.any():
            return None
        panel, node = np.unravel_index(met.argmax(), met.shape)
        within_panel = Curve(done.table.knots[panel : panel + 2, 0], gaps[:, panel].T[None])
        return float(min(within_panel.last_above_zero().max(), done.time[panel, node, 0]))
