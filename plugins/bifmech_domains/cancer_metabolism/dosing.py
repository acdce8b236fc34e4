"""The dosing calendar, what it does in the body, and how much room for error it leaves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Lever, Section, Step, Study, Table, draw_tipping_map, legend_below

_MISSED_DOSES_TRIED = 100
_NAMES = {
    "T_h": "Hypoxic temperature",
    "T_o": "Oxygenated temperature",
    "L": "ATP from lactate",
    "G_h": "Hypoxic ATP from glucose",
    "G_o": "Oxygenated ATP from glucose",
}


def _doses(study: Study) -> Iterator[tuple[float, Lever, float]]:
    for step in study.plan().schedule:
        for lever in study.levers:
            if lever.interval and step.levers[lever.name]:
                first = lever.applications(0, step.start)
                for count in range(int(lever.applications(step.start, step.end))):
                    yield (first + count) * lever.interval, lever, step.levers[lever.name]


def _without(study: Study, time: float, lever: Lever) -> list[Step]:
    """The plan with one dose left out."""
    steps, until = [], time + 0.01 * (lever.interval or 0)
    for step in study.plan().schedule:
        if not step.start - 1e-9 <= time < step.end - 1e-9:
            steps.append(step)
            continue
        parts = [
            (step.start, time, step.levers),
            (time, until, {**step.levers, lever.name: 0.0}),
            (until, step.end, step.levers),
        ]
        steps += [Step(start, end, levels) for start, end, levels in parts if end > start + 1e-9]
    return steps


def calendar(study: Study) -> Section:
    domain, plan = study.domain, study.plan()
    done, doses = plan.outcome, sorted(_doses(study), key=lambda dose: dose[0])
    treated, used = domain.treated(done.exposure), [lever for lever in study.levers if done.exposure[lever.name].any()]
    targets = [name for name in _NAMES if np.ptp(treated[name])]
    span = min(done.time[-1], 2.5 * plan.schedule[-1].end, 40 * max(lever.interval or np.inf for lever in used))

    def pathway(canvas: Any) -> None:
        top, middle, *bottom = canvas.subplots(2 + len(targets), sharex=True)
        for lever, colour, marker in zip(used, COLOURS[2:] + COLOURS, "os^vD<>p", strict=False):
            own = np.array([(time, amount) for time, which, amount in doses if which is lever]).reshape(-1, 2).T
            top.vlines(own[0], 0, own[1], color=colour, linewidth=1)
            top.plot(*own, marker, color=colour, markersize=3.5, label=lever.name)
            volume = domain.drugs[lever.name].volume if lever.interval else 1
            middle.plot(done.time, done.exposure[lever.name] / volume, color=colour, linewidth=1.2)
        top.set(ylabel="Dose (mg)", xlim=(-0.01 * span, span))
        middle.set_ylabel("Concentration\n(mg/L)" + "\nor intensity" * bool(domain.exposures))
        top.legend(loc="upper right")
        for axes, name in zip(bottom, targets, strict=True):
            axes.plot(done.time, treated[name], color="black", linewidth=1.2)
            axes.set_ylabel(_NAMES[name].replace(" ", "\n", 1))
        bottom[-1].set_xlabel("Time (days)")

    def atp(canvas: Any) -> None:
        panels = canvas.subplots(1, 2)
        for side, payoff in enumerate(domain.conditions(done.exposure).payoffs(done.x, done.y)):
            panels[side].plot(done.time, payoff, color=COLOURS[side])
            panels[side].set(title=domain.words().populations[side], xlabel="Time (days)", ylabel="ATP per glucose")

    rows = [
        [
            int(time + 1e-9),
            f"{round(time % 1 * 1440) // 60 % 24:02d}:{round(time % 1 * 1440) % 60:02d}",
            lever.name,
            amount,
            round(amount / lever.increment) if lever.increment else None,
        ]
        for time, lever, amount in doses
    ]
    columns = ["Day", "Time", "Drug", "Dose (mg)", "Tablets"][: 4 + any(lever.increment for lever in used)]
    table = Table(
        "dosing-calendar",
        "The dosing calendar; the first dosing time is day 0, 00:00.",
        columns,
        [row[: len(columns)] for row in rows],
    )
    figures = [Figure("atp", "ATP in each population.", atp, (8.0, 2.8))]
    if doses and targets:
        figures.insert(
            0,
            Figure("dose-to-effect", "From dose to concentration to effect.", pathway, (8.0, 2.9 + 1.3 * len(targets))),
        )
    facts = {"doses": [{"time": time, "drug": lever.name, "mg": amount} for time, lever, amount in doses]}
    return Section("dosing", "The course of treatment", figures=figures, tables=[table], facts=facts)


def tipping(study: Study) -> Section:
    plan, doses = study.plan(), list(_doses(study))
    tried = doses[:: max(1, -(-len(doses) // _MISSED_DOSES_TRIED))]
    survives = study.lasts([_without(study, time, lever) for time, lever, _ in tried])
    lever = max(
        study.levers, key=lambda one: plan.outcome.integral(plan.outcome.levels[one.name]) / (one.high or np.inf)
    )
    longest = min(study.settings.horizon, 4 * plan.schedule[-1].end)
    stride = lever.interval * np.ceil(longest / lever.interval / 60) if lever.interval else longest / 60
    lengths = np.minimum(np.arange(0, longest + stride / 2, stride), study.settings.horizon)
    partners = {one.name: plan.outcome.levels[one.name].max() for one in study.levers if one is not lever}
    found = study.tipping_map(lever.name, np.linspace(0, lever.high, 41), lengths, partners)

    def boundary(canvas: Any) -> None:
        axes = canvas.subplots()
        draw_tipping_map(axes, found, lever, "day")
        legend_below(canvas, axes)

    beside = "".join(f" with {study.lever(name).show(level)} of {name}" for name, level in partners.items() if level)
    caption = f"Which even courses of {lever.name}{beside} switch the tumour for good, with no margin."
    figures, text = [Figure("dose-against-duration", caption, boundary)], []
    if (np.diff(found.lasts.astype(int), axis=0) < 0).any():
        text.append("More is not always better here: some courses fail where a lower dose for as long succeeds.")
    if tried:
        relapses = int((~survives).sum())
        text.append(
            f"Of {len(tried)} doses left out in turn, {relapses} lead to relapse"
            + (
                ". The margin covers a steady error in exposure, not a missed dose; raise plan.margin to cover one."
                if relapses
                else "."
            )
        )
        time, which, _ = tried[int(survives.argmin()) if relapses else len(tried) // 2]
        missed = study.simulate(_without(study, time, which))

        def one_missed(canvas: Any) -> None:
            axes = canvas.subplots()
            axes.plot(plan.outcome.time, plan.outcome.welfare, label="Every dose")
            axes.plot(missed.time, missed.welfare, "--", label=f"Without the dose on day {time:.3g}")
            axes.set(xlabel="Time (days)", ylabel=study.domain.words().welfare, xlim=(0, longest))
            legend_below(canvas, axes, columns=2)

        figures.append(Figure("missed-dose", "What one missed dose does.", one_missed))
    facts = {
        "missed_doses": [
            {"time": time, "drug": one.name, "lasts": bool(lasts)}
            for (time, one, _), lasts in zip(tried, survives, strict=True)
        ]
    }
    return Section("dose-tipping", "Dose, duration and missed doses", text, figures, facts=facts)
