"""A hold's figures go on after it stops, to show the gain wear off."""

from dataclasses import replace
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.wording import ending
from bifmech.report.parts import Figure, Section
from bifmech.simulation.outcome import Outcome


def on_slider(section: Section, followed: Outcome, planned: Outcome) -> Section:
    """A section drawn for the `followed` outcome, with its tracks at the times of the `planned` one."""

    def resampled(values: Array) -> Array:
        return np.asarray(np.interp(planned.time, followed.time, values))

    def changed(figure: Figure) -> Figure:
        def draw(canvas: Any) -> list[Any]:
            return [(axes, resampled(x), resampled(y)) for axes, x, y in figure.draw(canvas)]

        return replace(figure, draw=draw)

    text = f"The figures show what follows if nothing is done after {ending(planned.problem, planned)}."
    return replace(section, text=[text, *section.text], figures=list(map(changed, section.figures)))
