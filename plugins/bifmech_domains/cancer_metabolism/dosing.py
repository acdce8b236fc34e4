"""The dosing calendar, what it does in the body, and how much room for error it leaves."""

from typing import Any

import numpy as np

from bifmech import COLOURS, Figure, Section, Study, draw_tipping_map, legend_below
from bifmech_domains.treatments.calendar import calendar, missed_doses, without

_NAMES = {
    "T_h": "Hypoxic temperature",
    "T_o": "Oxygenated temperature",
    "L": "ATP from lactate",
    "G_h": "Hypoxic ATP from glucose",
    "G_o": "Oxygenated ATP from glucose",
}


def course(study: Study) -> Section:
    domain, plan = study.domain, study.plan()
    done, doses = plan.followed, plan.outcome.doses
    treated, used = domain.treated(done.exposure), [lever for lever in study.levers if done.exposure[lever.name].any()]
    targets = [name for name in _NAMES if np.ptp(treated[name])]
    span = min(done.time[-1], 2.5 * plan.schedule[-1].end, 40 * max(lever.interval or np.inf for lever in used))
    span = done.time[-1] if plan.held else span

    def pathway(canvas: Any) -> None:
        top, middle, *bottom = canvas.subplots(2 + len(targets), sharex=True)
        for lever, colour, marker in zip(used, COLOURS[2:] + COLOURS, "os^vD<>p", strict=False):
            own = np.array([(dose.time, dose.amount) for dose in doses if dose.lever == lever.name]).reshape(-1, 2).T
            top.vlines(own[0], 0, own[1], color=colour, linewidth=1)
            top.plot(*own, marker, color=colour, markersize=3.5, label=lever.name)
            volume = domain.drugs[lever.name].volume if lever.interval else 1
            middle.plot(done.time, done.exposure[lever.name] / volume, color=colour, linewidth=1.2)
        top.set(ylabel="Dose (mg)", xlim=(-0.01 * span, span))
        middle.set_ylabel("Concentration\n(mg/L)" + "\nor intensity" * bool(domain.exposures))
        legend_below(canvas, top)
        for axes, name in zip(bottom, targets, strict=True):
            axes.plot(done.time, treated[name], color="black", linewidth=1.2)
            axes.set_ylabel(_NAMES[name].replace(" ", "\n", 1))
        bottom[-1].set_xlabel("Time (days)")

    def atp(canvas: Any) -> None:
        panels = canvas.subplots(1, 2)
        for side, payoff in enumerate(domain.conditions(done.exposure).payoffs(done.x, done.y)):
            panels[side].plot(done.time, payoff, color=COLOURS[side])
            panels[side].set(title=domain.words().populations[side], xlabel="Time (days)", ylabel="ATP per glucose")

    figures = [Figure("atp", "ATP in each population.", atp, (8.0, 2.8))]
    if doses and targets:
        figures.insert(
            0,
            Figure("dose-to-effect", "From dose to concentration to effect.", pathway, (6.0, 2.9 + 1.3 * len(targets))),
        )
    text, tables, facts = calendar(study)
    return Section("dosing", "The course of treatment", text, figures, tables, facts)


def tipping(study: Study) -> Section:
    plan = study.plan()
    doses = plan.outcome.doses
    missed = missed_doses(study)
    vital = missed.vital if missed else []
    tried = doses[: len(vital)]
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
        if any(vital):
            text.append("The margin covers a steady error in exposure, not a missed dose.")
        left_out = tried[vital.index(True) if any(vital) else len(tried) // 2]
        short = study.simulate(without(study, left_out))

        def one_missed(canvas: Any) -> None:
            axes = canvas.subplots()
            axes.plot(plan.outcome.time, plan.outcome.welfare, label="Every dose")
            axes.plot(short.time, short.welfare, "--", label=f"Without the dose on day {left_out.time:.6g}")
            axes.set(xlabel="Time (days)", ylabel=study.domain.words().welfare, xlim=(0, longest))
            legend_below(canvas, axes, columns=2)

        figures.append(Figure("missed-dose", "What one missed dose does.", one_missed))
    facts = {
        "missed_doses": [
            {"time": dose.time, "drug": dose.lever, "lasts": not is_vital}
            for dose, is_vital in zip(tried, vital, strict=True)
        ]
    }
    return Section("dose-tipping", "Dose, duration and missed doses", text, figures, facts=facts)
