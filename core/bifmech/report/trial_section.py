"""A virtual trial's section: Kaplan-Meier curves, waterfall and swimmer plots, and arms compared member by member."""

import math
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

from bifmech.domain.declaration import percent
from bifmech.planning.wording import show_amount, show_mean
from bifmech.report.charts import as_percent
from bifmech.report.colours import COLOURS
from bifmech.report.parts import Figure, Section, Table
from bifmech.report.wrapping import wrapped
from bifmech.simulation.events import Event
from bifmech.simulation.problem import Problem
from bifmech.studies.shares import Mean, Share
from bifmech.studies.trial import Arm, Trial

_WIDTH = 8.0  # inches
_CURVES_WIDTH = 6.0
_RISK_LINE = 0.24
_ROW_GAP = 0.4  # lines
_PANEL_HEIGHT = 2.1
_MOST_COLUMNS = 3
_MOST_STEPS = 600  # of a curve as drawn; more could not be told apart
_NAME_WIDTH = 20  # letters
_NO_RESPONSE = 0.01  # a change of less is no bar to see
_PAST_THE_LAST = 1.05


def _styles(trial: Trial) -> list[dict[str, Any]]:
    pairs = cycle(product(("-", "--", ":"), COLOURS))
    return [{"linestyle": dash, "color": colour} for _, (dash, colour) in zip(trial.arms, pairs, strict=False)]


def _rows_of(trial: Trial, arm: Arm) -> Any:
    return trial.frame[trial.frame["arm"] == arm.name]


def _spread(count: int) -> Any:
    """Up to _MOST_STEPS places among so many, both ends included."""
    return np.unique(np.linspace(0, count - 1, _MOST_STEPS).astype(int))


def _name_lines(trial: Trial) -> Any:
    """How many lines each arm's name takes beside its numbers at risk."""
    return np.array([len(wrapped(arm.name, _NAME_WIDTH).splitlines()) for arm in trial.arms])


def _risk_height(trial: Trial) -> float:
    return float(_RISK_LINE * (_name_lines(trial).sum() + 1))


def _responds(rows: Any) -> bool:
    return bool((rows["best_response"].abs() > _NO_RESPONSE).any())


def _kaplan_meier(trial: Trial, problem: Problem, canvas: Any) -> None:
    words = problem.model.domain.words()
    axes, below = canvas.subplots(2, height_ratios=[3, _risk_height(trial)])
    end = min(_PAST_THE_LAST * trial.frame["time"].max(), trial.follow_up) or trial.follow_up
    for arm, style in zip(trial.arms, _styles(trial), strict=True):
        curve = arm.survival
        kept = _spread(len(curve.times))
        times = np.append(0, curve.times[kept])
        share, low, high = (np.append(1, part[kept]) for part in (curve.share, curve.low, curve.high))
        axes.step(times, share, where="post", **style)
        axes.fill_between(times, low, high, step="post", color=style["color"], alpha=0.15, linewidth=0)
        if arm.events < trial.members:
            axes.plot(times[-1], share[-1], "|", color=style["color"], markersize=9, clip_on=False)
    axes.set(xlim=(0, end), ylim=(0, 1.02), xlabel=f"Time ({problem.units['time']}s)", ylabel=f"Without {words.event}")
    axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    as_percent(axes.yaxis)
    ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= end]
    axes.set_xticks(ticks)
    heights = _name_lines(trial) + _ROW_GAP
    rows = heights.cumsum() - heights / 2
    below.set(xlim=(0, end), ylim=(heights.sum(), 0), xticks=[], frame_on=False)
    below.set_title("Number at risk", loc="left", fontsize="small")
    below.set_yticks(rows, [wrapped(arm.name, _NAME_WIDTH) for arm in trial.arms])
    below.tick_params(length=0, pad=22)
    for row, arm, style, label in zip(rows, trial.arms, _styles(trial), below.get_yticklabels(), strict=True):
        label.set_color(style["color"])
        times = _rows_of(trial, arm)["time"]
        for tick in ticks:
            below.text(tick, row, f"{(times >= tick).sum():,}", ha="center", va="center", fontsize="small")


def _grid(trial: Trial) -> tuple[int, int]:
    columns = 2 if len(trial.arms) == 4 else min(len(trial.arms), _MOST_COLUMNS)
    return math.ceil(len(trial.arms) / columns), columns


def _panels(trial: Trial, canvas: Any) -> list[Any]:
    panels = list(canvas.subplots(*_grid(trial), sharex=True, sharey=True, squeeze=False).flat)
    for spare in panels[len(trial.arms) :]:
        spare.remove()
    for axes, arm in zip(panels, trial.arms, strict=False):
        axes.set_title(arm.name)
    return panels[: len(trial.arms)]


def _waterfall(trial: Trial, problem: Problem, canvas: Any) -> None:
    for axes, arm, style in zip(_panels(trial, canvas), trial.arms, _styles(trial), strict=True):
        responses = np.sort(_rows_of(trial, arm)["best_response"].to_numpy())[::-1]
        kept = _spread(len(responses))
        axes.stairs(responses[kept], np.append(kept, len(responses)), fill=True, color=style["color"])
        axes.axhline(0, color="black", linewidth=0.8)
        if not _responds(_rows_of(trial, arm)):
            axes.text(0.5, 0.5, f"No change is over {_NO_RESPONSE:.0%}", ha="center", transform=axes.transAxes)
        as_percent(axes.yaxis)
    canvas.supxlabel(f"{problem.model.domain.words().member.capitalize()}s, by response", fontsize="medium")
    canvas.supylabel("Best response", fontsize="medium")


def _swimmers(trial: Trial, problem: Problem, canvas: Any) -> None:
    for axes, arm, style in zip(_panels(trial, canvas), trial.arms, _styles(trial), strict=True):
        first = _rows_of(trial, arm)[: len(arm.spells)]
        lanes = np.arange(1, len(first) + 1)
        axes.barh(lanes, first["time"], height=0.7, color="#DDDDDD")
        for lane, spells in zip(lanes, arm.spells, strict=True):
            axes.broken_barh(
                [(start, end - start) for start, end in spells], (lane - 0.35, 0.7), color=style["color"], linewidth=0
            )
        ended = first["status"].to_numpy(dtype=bool)
        axes.plot(first["time"][ended], lanes[ended], "x", color="black", markersize=4)
        axes.plot(first["time"][~ended], lanes[~ended], ">", color="black", markersize=4)
        axes.set(ylim=(len(first) + 0.7, 0.3), yticks=lanes[::5])
    canvas.supxlabel(f"Time ({problem.units['time']}s)", fontsize="medium")
    canvas.supylabel(problem.model.domain.words().member.capitalize(), fontsize="medium")


def _median(arm: Arm) -> str:
    median, low, high = (
        "not reached" if time is None else show_amount(time) for time in (arm.median, *arm.median_interval)
    )
    return median if arm.median_interval[0] is None else f"{median} ({low} to {high})"


def _share(share: Share) -> str:
    low, high = map(percent, share.interval)
    return f"{percent(share.share or 0.0)} ({low} to {high})"


def _saving(saving: Mean | None) -> str | None:
    if saving is None:
        return None
    interval = " ({:.1%} to {:.1%})".format(*saving.interval) if saving.interval else ""
    return f"{saving.value:.1%}{interval}"


def _tables(trial: Trial, problem: Problem) -> list[Table]:
    words, unit = problem.model.domain.words(), f"{problem.units['time']}s"
    has_cures = any(arm.cured for arm in trial.arms)

    def summary(arm: Arm) -> dict[str, Any]:
        cells = {"Arm": arm.name, f"With {words.event}": arm.events} | ({"Cured": arm.cured} if has_cures else {})
        if any(one.over_cap for one in trial.arms):
            cells["Over a cap on concentration"] = arm.over_cap
        cells[f"Median {unit} to {words.event}"] = _median(arm)
        for lever in problem.levers:
            cells[f"{lever.title}: mean total ({problem.effort_unit(lever)})"] = show_mean(arm.doses[lever.name])
        return cells

    rows = [summary(arm) for arm in trial.arms]
    tables = [Table("trial-arms", "Each arm, with 95% intervals.", list(rows[0]), [list(row.values()) for row in rows])]
    paired = [
        [
            arm.name,
            _share(pair.longer),
            _share(pair.shorter),
            pair.undecided,
            show_mean(pair.gain, signed=True),
            _saving(pair.saving),
        ]
        for arm in trial.arms
        if (pair := arm.against_control)
    ]
    columns = [
        "Arm",
        "Does better for",
        "Does worse for",
        "Tied or unknown",
        f"Mean {unit} gained",
        f"{words.lever.capitalize()} saved a {problem.units['time']}",
    ]
    caption = f"Each arm against '{trial.arms[0].name}', {words.member} by {words.member}, with 95% intervals."
    return [*tables, Table("trial-paired", caption, columns, paired)] if paired else tables


def trial_section(trial: Trial, problem: Problem) -> Section:
    words, settings = problem.model.domain.words(), problem.settings
    event = Event.of(settings, problem.model)
    condition = event.condition
    means = f"{words.event.capitalize()} means that {condition}"
    if condition.room(event.meter(problem.model).read(problem.model.start_coordinates)[0])[0] <= 0:
        means += f" again, after it has stopped being so; for a {words.member} in whom it never stops, the time is 0"
    deviation = 50 * float(settings.reading_error(settings.margin))
    text = [
        f"Each of {trial.members:,} virtual {words.member}s was given every arm, and followed for "
        f"{show_amount(trial.follow_up, problem.units['time'])}s. {means}. Those without it by then are censored. "
        f"Rules act on readings with normal errors of standard deviation {deviation:.3g}%, but {words.event} is "
        "timed from the true course.",
        f"As the arms share their {words.member}s, they are compared {words.member} by {words.member}. Intervals show "
        "only the chance in drawing them, not whether the model is right. There is no p-value, as it would measure "
        "little but how many were simulated.",
    ]
    if trial.failures:
        text.append(
            f"{len(trial.failures):,} more could not be run and are in no arm, the first for: {trial.failures[0]}"
        )
    size = (_WIDTH, 0.6 + _PANEL_HEIGHT * _grid(trial)[0])
    figures = [
        Figure(
            "kaplan-meier",
            "Kaplan-Meier curves with 95% bands. A tick marks those censored at the end.",
            partial(_kaplan_meier, trial, problem),
            (_CURVES_WIDTH, 3.9 + _risk_height(trial)),
        ),
        Figure(
            "waterfall",
            f"Each {words.member}'s best change in {condition.gauge.title} before {words.event}.",
            partial(_waterfall, trial, problem),
            size,
        ),
        Figure(
            "swimmer",
            f"The first {len(trial.arms[0].spells)} {words.member}s. Colour is time on {words.lever}, a cross is "
            f"{words.event}, and an arrow is none by the end.",
            partial(_swimmers, trial, problem),
            size,
        ),
    ]
    if not _responds(trial.frame):
        figures = [figure for figure in figures if figure.name != "waterfall"]
        text.append(f"No {words.member}'s best change in {condition.gauge.title} is over {_NO_RESPONSE:.0%}.")
    return Section("trial", "Virtual trial", text, figures, _tables(trial, problem), trial.to_dict())
