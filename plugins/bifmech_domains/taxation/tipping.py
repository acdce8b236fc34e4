"""How high and how long a tax must be to tip the economy, and what it raises."""

from typing import Any

import numpy as np

from bifmech import (
    Figure,
    Lever,
    Numbers,
    Section,
    Study,
    draw_branches,
    draw_tipping_map,
    label_lever,
    legend_below,
    rounded_up,
)
from bifmech_domains.taxation.model import LEVERS

_HIGHEST_RATE = 0.999


def section(study: Study) -> Section:
    domain, plan = study.domain, study.plan()
    levers = [study.lever(name) for name in LEVERS]
    groups = {f"{domain.sectors[side]} alone": [name] for side, name in enumerate(LEVERS)}
    if levers[0].baseline == levers[1].baseline:
        groups["both sectors"] = list(LEVERS)
    smallest = {
        who: study.tipping_level(names, (study.lever(names[0]).baseline, _HIGHEST_RATE))
        if study.lever(names[0]).baseline < _HIGHEST_RATE
        else None
        for who, names in groups.items()
    }
    text, figures = [], []
    if any(smallest.values()):
        shown = {who: "none" if rate is None else f"{100 * rounded_up(rate, 4):g}%" for who, rate in smallest.items()}
        rates = "; ".join(f"on {who}, {rate}" for who, rate in shown.items())
        text.append(
            f"The smallest rate that tips the economy, given unlimited time: {rates}. Near it, tipping takes very long."
        )
        used = {
            name for step in plan.schedule for name, level in step.levers.items() if level != study.lever(name).baseline
        }
        who = min((who for who in groups if smallest[who]), key=lambda who: (set(groups[who]) != used, smallest[who]))
        figures.append(_map(study, who, groups[who]))
    figures.append(_laffer(study, levers))
    text.append(
        "Behaviour depends only on differences between payoffs, but revenue depends on their level: adding a constant "
        "to a sector's payoffs changes what it pays, not what it does. Read revenue only if your "
        "payoffs are the real tax base."
    )
    if losing := [
        name for name, table in zip(domain.sectors, (domain.row, domain.column), strict=True) if np.min(table) < 0
    ]:
        text.append(
            f"Some payoffs of {' and '.join(losing)} are negative. A flat tax on a loss is a refund, so it "
            "counts as negative revenue."
        )
    facts = {"smallest_rate": {"+".join(groups[who]): rate for who, rate in smallest.items()}}
    return Section("tax-tipping", "Tipping rates and revenue", text, figures, facts=facts)


def _map(study: Study, who: str, names: list[str]) -> Figure:
    lever = study.lever(names[0])
    rates = np.linspace(lever.baseline, max(0.95, lever.high), 80)
    tipping = study.tipping_map(names, rates, np.linspace(0, study.settings.horizon, 120))

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        draw_tipping_map(axes, tipping, Lever("", 1, label=f"Tax on {who}", unit="%"), "year")
        axes.axhline(lever.high, color="black", linestyle=":", label="Your cap")
        legend_below(canvas, axes)

    return Figure(
        "rate-against-duration", f"Which constant taxes on {who} switch the economy for good, with no margin.", draw
    )


def _laffer(study: Study, levers: list[Lever]) -> Figure:
    baseline = {lever.name: lever.baseline for lever in levers}
    diagrams = [study.bifurcation(lever.name, (0, 0.99)) for lever in levers]

    def draw(canvas: Any) -> None:
        panels = canvas.subplots(1, 2, sharey=True)
        for axes, lever, diagram in zip(panels, levers, diagrams, strict=True):

            def revenue(rate: Numbers, x: Numbers, y: Numbers, name: str = lever.name) -> Numbers:
                return sum(study.domain.accounts(baseline | {name: rate}, x, y)["tax"])

            draw_branches(axes, diagram, revenue)
            label_lever(axes.xaxis, lever)
        panels[0].set_ylabel(f"Revenue\n({study.domain.currency} a year)")
        legend_below(canvas, *panels)

    return Figure(
        "laffer", "The Laffer curve on each branch, with the other sector's rate at baseline.", draw, (8.0, 3.3)
    )
