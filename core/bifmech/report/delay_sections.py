"""The parts of a report that differ under the objective `delay`."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.comparisons import Comparison
from bifmech.planning.delay_reasons import promised
from bifmech.planning.planner import Plan
from bifmech.planning.wording import used_levers
from bifmech.report.charts import as_percent, label_time, legend_below
from bifmech.report.colours import COLOURS
from bifmech.report.course import draw_amounts, draw_levers, legend_above
from bifmech.report.parts import Figure, Section, Table
from bifmech.simulation.events import Event
from bifmech.simulation.outcome import Outcome

_PAST_THE_EVENT = 1.04  # of its time, up to which figures run
_MOST_SHARES = 8
_PANEL_HEIGHT = 1.9  # inches


def shown_times(done: Outcome) -> Array:
    """An outcome's times up to just after its event or cure."""
    return np.asarray(done.time[done.time <= _PAST_THE_EVENT * (done.event_time or done.cure_time or np.inf)])


def _draw_reading(axes: Any, event: Event, done: Outcome, **style: Any) -> Array:
    """Up to the event, after which it means nothing. Returns the readings at all the outcome's times."""
    readings = event.meter(done.problem.model).read(done.coordinates)[0]
    before = done.time <= (done.event_time or done.cure_time or np.inf)
    times, values = done.time[before], readings[before]
    if done.event_time and done.event_time <= done.time[-1]:
        times, values = np.append(times, done.event_time), np.append(values, event.condition.level)
    axes.plot(times, values, **style)
    return np.asarray(readings)


def label_reading(axes: Any, event: Event, name: str) -> None:
    gauge = event.condition.gauge
    axes.axhline(event.condition.level, color="black", linestyle="--", linewidth=0.8, label=name.capitalize())
    if gauge.is_share or gauge.relative:
        as_percent(axes.yaxis)
    title = gauge.title[:1].upper() + gauge.title[1:]
    axes.set_ylabel(title + (", of its first value" if gauge.relative else ""))


def course(plan: Plan, idle: Outcome, event: Event) -> Section:
    done = plan.outcome
    problem = done.problem
    shape, words = problem.model.shape, problem.model.domain.words()
    used = used_levers(problem.levers, plan.schedule)
    groups = [[lever] for lever in used] if len(used) <= 3 else [used]
    shares = list(range(len(shape.pairs)))[:_MOST_SHARES]
    end = shown_times(done)[-1]

    def draw(canvas: Any) -> list[Any]:
        top, *middle, bottom = canvas.subplots(2 + len(groups), sharex=True)
        readings = _draw_reading(
            top, event, done, color="black", linewidth=1.2, label="With the plan" if used else "Left alone"
        )
        if used:
            _draw_reading(top, event, idle, color=COLOURS[1], linestyle=":", label="Left alone")
        label_reading(top, event, words.event)
        legend_above(top, columns=3)
        tracks = [(top, done.time, np.clip(readings, *top.get_ylim()))]
        for axes, alike in zip(middle, groups, strict=True):
            tracks += draw_levers(axes, done, alike)
        tracks += draw_amounts(bottom, done, shares, shares[0])
        bottom.set_xlim(0, end)
        label_time(bottom.xaxis, problem)
        return tracks

    caption = f"The course up to {words.event}: what is measured, what is given, and the shares."
    return Section(
        "course",
        "What happens",
        figures=[Figure("timeline", caption, draw, (6.0, 0.5 + _PANEL_HEIGHT * (2 + len(groups))))],
    )


def _time(time: float | None, otherwise: str) -> float | str:
    return otherwise if time is None else promised(time)


def _ending(done: Outcome) -> float | str:
    return _time(done.event_time, "never" if done.cure_time is None else "cured")


def times_table(plan: Plan) -> Table:
    """For the first screen."""
    assert plan.delay is not None  # it is a plan under this objective
    words, unit = plan.outcome.problem.model.domain.words(), plan.units["time"]
    rows = [["Left alone", _time(plan.delay.unaided, "never")]]
    if plan.schedule:
        rows.append(["With the plan", _ending(plan.outcome)])
    if bare := plan.delay.without_margin:
        rows.append(["With the plan, at the worst of its margin", _time(plan.delay.assured, "after the horizon")])
        rows.append(["With the best plan that has no margin", _ending(bare)])
    return Table("times", f"Time to {words.event}.", ["", f"{unit.capitalize()}s"], rows)


def compared(name: str, title: str, plan: Plan, event: Event, others: Sequence[Comparison]) -> Section:
    problem = plan.outcome.problem
    words, unit = problem.model.domain.words(), plan.units["time"]
    ran = [(one.name, one.outcome) for one in others if one.outcome]

    def cells(one: Comparison) -> dict[str, Any]:
        done = one.outcome
        found: dict[str, Any] = {"Strategy": one.name, f"{unit.capitalize()}s to {words.event}": done and _ending(done)}
        if problem.settings.margin:
            found["At the worst of the margin"] = done and _time(one.assured, "after the horizon")
        given = done.efforts(done.event_time or done.cure_time or np.inf) if done else {}
        found |= {
            f"{lever.title} until then ({problem.effort_unit(lever)})": given.get(lever.name)
            for lever in problem.levers
        }
        return found | {"Note": one.note}

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        for (label, done), (dash, colour) in zip(ran, cycle(product(("-", "--", ":"), COLOURS)), strict=False):
            _draw_reading(axes, event, done, label=label, color=colour, linestyle=dash, linewidth=1.1)
        label_reading(axes, event, words.event)
        label_time(axes.xaxis, problem)
        legend_below(canvas, axes)

    rows = [cells(one) for one in others]
    table = Table(name, "Each replayed, with exact readings.", list(rows[0]), [list(row.values()) for row in rows])
    figure = Figure(name, f"Each up to {words.event}.", draw, (6.0, 4.0))
    facts = {"strategies" if name == "comparisons" else name: [one.to_dict() for one in others]}
    differ = len({done.end for _, done in ran}) > 1  # or every line would lie on the same curve
    return Section(name, title, figures=[figure] * differ, tables=[table], facts=facts)
