"""What a report draws around a replay: the baseline's equilibria and basins, and the branches along the main lever."""

from dataclasses import dataclass

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import UNDECIDED
from bifmech.simulation.model import Model
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.systems.base import Diagram
from bifmech.simulation.tipping import along_levers

_PAST_THE_PEAK = 1.15  # how far the branches along a drug are drawn, over the most that is in the body
_MOST_DIMENSIONS = 12  # past it, following every branch takes far longer than the plan


@dataclass(frozen=True)
class Portrait:
    """The baseline's `equilibria` (d, k), and for each state of a grid its fate in `basins`.

    `separatrix` has rows (x, y) where the theory gives the border between basins exactly, and otherwise none.
    """

    equilibria: Array
    stable: Array
    basins: Array
    separatrix: Array


@dataclass(frozen=True)
class Branches:
    """The equilibria along one lever, with the `others` held at these amounts."""

    lever: Lever
    others: dict[str, float]
    diagram: Diagram


def portrait(model: Model, grid: Array) -> Portrait:
    """`grid` has coordinates (d, m)."""
    landscape, paper = model.landscape, model.system.paper
    stable = landscape.stable[: landscape.count[0], :, 0].T
    states = np.hstack([stable, landscape.unstable()])
    return Portrait(
        equilibria=model.layout.coordinates(states),
        stable=np.arange(states.shape[1]) < stable.shape[1],
        basins=landscape.destination(model.layout.state(grid)) if stable.size else np.full(grid.shape[1], UNDECIDED),
        separatrix=paper.separatrix({one.name: one.baseline for one in model.levers}) if paper else np.zeros((0, 2)),
    )


def main_branches(done: Outcome) -> Branches | None:
    """Along the lever that the schedule uses most; None if no lever can move, or the model is too large."""
    model = done.problem.model
    moving = [lever for lever in done.problem.levers if lever.high > lever.low]
    if not moving or model.layout.dimensions > _MOST_DIMENSIONS:
        return None

    def use(lever: Lever) -> float:
        return done.integral(np.abs(done.levels[lever.name] - lever.baseline) / (lever.high - lever.low))

    main = max(moving, key=use)
    peak = done.exposure[main.name].max()
    span = main.low, float(_PAST_THE_PEAK * peak if main.interval and peak else main.steady_peak(main.high))
    alone = along_levers(model, [main.name], span, {})
    others = {one.name: float(done.exposure[one.name].max()) for one in moving if one is not main and use(one)}
    if alone.folds or not others:
        return Branches(main, {}, alone)
    return Branches(main, others, along_levers(model, [main.name], span, others))  # it tips only with the others
