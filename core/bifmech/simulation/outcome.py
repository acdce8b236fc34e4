"""One schedule, replayed finely."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bifmech.domain.declaration import Levels
from bifmech.domain.settings import FORMAT
from bifmech.errors import InputError
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import Run, run
from bifmech.simulation.schedule import Schedule, Step, check_schedule, to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Array, Numbers, Point, check_size, sigmoid

_SAMPLES = 1000


def point(state: Array) -> Point:
    x, y = state.ravel()
    return float(x), float(y)


@dataclass(frozen=True)
class Outcome:
    """What a schedule does. The arrays run over `time`, which repeats where a level jumps."""

    schedule: list[Step]
    time: Array
    x: Array
    y: Array
    levels: Mapping[str, Array]  # as set
    exposure: Mapping[str, Array]  # as they reach the game
    welfare: Array
    cost: float
    lasts: bool  # whether it ends in the target's basin, once the levers have gone
    arrival: float | None  # when it comes within tolerance of the target to stay
    present_value: float  # discounted welfare net of running cost, signed so that more is better
    net_value: float  # the same, net of priced effort too
    time_unit: str
    run: Run = field(repr=False)

    @property
    def end(self) -> Point:
        return float(self.x[-1]), float(self.y[-1])

    def integral(self, values: Numbers, start: float = 0.0, end: float = np.inf, discount: float = 0.0) -> float:
        """The discounted integral of an array over `time`, from start to end."""
        totals = self.cumulative(values, discount)
        return float(np.interp(end, self.time, totals) - np.interp(start, self.time, totals))

    def cumulative(self, values: Numbers, discount: float = 0.0) -> Array:
        flow = values * np.exp(-discount * self.time)
        return np.concatenate([[0.0], np.cumsum((flow[1:] + flow[:-1]) / 2 * np.diff(self.time))])

    @cached_property
    def columns(self) -> dict[str, Array]:
        delayed = [lever.name for lever in self.run.model.levers if lever.half_life is not None]
        shares = {"time": self.time, "x": self.x, "y": self.y, "welfare": self.welfare}
        return {**shares, **self.levels, **{f"{name} exposure": self.exposure[name] for name in delayed}}

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "start": [float(self.x[0]), float(self.y[0])],
            "end": list(self.end),
            "cost": self.cost,
            "lasts": self.lasts,
            "arrival": self.arrival,
            "units": {"time": self.time_unit},
            "schedule": [vars(step) for step in self.schedule],
        }

    def _repr_html_(self) -> str:
        return str(self.to_frame()._repr_html_())


def replay(problem: Problem, schedule: Schedule) -> Outcome:
    model, settings, horizon = problem.model, problem.settings, problem.settings.horizon
    steps = check_schedule(schedule, problem.levers, horizon)
    table = problem.timetable(steps)
    # Between doses the concentration moves fast, whatever the populations do.
    ripples = [np.arange(0, table.last_active()[0], lever.interval / 8) for lever in problem.levers if lever.interval]
    done = run(model, table.with_times(np.concatenate([model.times(horizon, _SAMPLES), *ripples])[:, None]))
    knots = done.table.knots[:, 0]
    reaching, x, y = done.ends
    count = int(np.searchsorted(knots, horizon))

    def flat(values: Array) -> Array:
        return np.broadcast_to(values, x.shape)[:count].ravel()

    time = flat(np.stack([knots[:-1], knots[1:]], axis=1)[:, :, None])
    levels = {name: flat(level[:, None]) for name, level in model.levels(done.table.push).items()}
    exposure = {name: flat(level) for name, level in reaching.items()}
    series = np.array([time, *levels.values(), *exposure.values()])
    kept = np.append(True, ~np.isclose(series[:, 1:], series[:, :-1], rtol=1e-12, atol=0).all(axis=0))
    lasts, arrival = bool(done.lasts()[0]), float(done.arrival(settings.tolerance, horizon)[0])
    return Outcome(
        steps,
        time[kept],
        flat(x)[kept],
        flat(y)[kept],
        {name: level[kept] for name, level in levels.items()},
        {name: level[kept] for name, level in exposure.items()},
        flat(model.welfare(reaching, x, y))[kept],
        float(f"{problem.cost(table)[0][0]:.12g}"),
        lasts,
        arrival if np.isfinite(arrival) else None,
        float(problem.present_value(done)[0]),
        float(problem.net_value(done)[0]),
        model.domain.time_unit,
        done,
    )


def follow(problem: Problem, policy: Callable[[float, float, float, Levels], Levels], every: float) -> list[Step]:
    """The schedule that `policy(time, x, y, levels)` produces when it sets the levels at each multiple of `every`."""
    model, horizon = problem.model, problem.settings.horizon
    if not every > 0:
        raise InputError("must be above zero", "every")
    check_size(horizon / every, "decisions", 20_000)
    knots = np.append(every * np.arange(np.ceil(horizon / every - 1e-9)), horizon)
    levels: Levels = {lever.name: lever.baseline for lever in problem.levers}
    done, pushes = None, []
    for index, time in enumerate(knots[:-1]):
        x, y = point(sigmoid(model.start if done is None else done.logits[-1]))
        levels = check_schedule([Step(0, horizon, policy(float(time), x, y, levels))], problem.levers, horizon)[
            0
        ].levers
        pushes.append([levels[lever.name] - lever.baseline for lever in problem.levers])
        table = Timetable(knots[index : index + 2, None], np.array(pushes[-1])[:, None, None])
        done = run(model, table, washout=False, after=done)
    return to_schedule(Timetable(knots[:, None], np.array(pushes).T[:, :, None]), problem.levers)
