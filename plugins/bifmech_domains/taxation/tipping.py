"""How high and how long a tax must be to tip the economy, and what it raises."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bifmech import (
    Figure,
    Lever,
    Numbers,
    Section,
    Study,
    Table,
    draw_branches,
    draw_tipping_map,
    label_lever,
    legend_below,
    rounded_up,
)
from bifmech_domains.panels import left_out, panels_for, size_for

_HIGHEST_RATE = 0.999
_LAFFER_SPAN = (0, 0.99)
_MOST_COORDINATES = 8  # past it, following every branch for every sector takes minutes
_MAP_RATES = 80
_MAP_DURATIONS = 120


def section(study: Study) -> Section:
    domain = study.domain
    text, figures, tables = [], [], []
    groups = {f"{sector} alone": [lever.name] for sector, lever in zip(domain.sectors, study.levers, strict=True)}
    if len({lever.baseline for lever in study.levers}) == 1:
        groups["both sectors" if len(domain.sectors) == 2 else "all sectors"] = list(domain.tax_names)
    smallest = {who: _tipping_rate(study, names) for who, names in groups.items()}
    if any(smallest.values()):
        shown = {who: "none" if rate is None else f"{100 * rounded_up(rate, 4):g}%" for who, rate in smallest.items()}
        rates = "; ".join(f"on {who}, {rate}" for who, rate in shown.items())
        text.append(
            f"The smallest rate that tips the economy, given unlimited time: {rates}. Near it, tipping takes very long."
        )
        steps = study.plan().schedule
        used = {
            lever.name for lever in study.levers if any(step.levers[lever.name] != lever.baseline for step in steps)
        }
        who = min((who for who in groups if smallest[who]), key=lambda who: (set(groups[who]) != used, smallest[who]))
        figures += _map(study, who, groups[who])
    if len(study.plan().start) <= _MOST_COORDINATES:
        figure, table = _laffer(study)
        figures.append(figure)
        tables.append(table)
    else:
        text.append(f"Laffer curves are drawn for up to {_MOST_COORDINATES} free shares, and this economy has more.")
    text.append(
        "Behaviour depends only on differences between payoffs, but revenue depends on their level: adding a constant "
        "to a sector's payoffs changes what it pays, not what it does. Read revenue only if your "
        "payoffs are the real tax base."
    )
    if losing := _with_losses(domain):
        text.append(
            f"Some payoffs of {' and '.join(losing)} are negative. A flat tax on a loss is a refund, so it "
            "counts as negative revenue."
        )
    facts = {"smallest_rate": {"+".join(groups[who]): rate for who, rate in smallest.items()}}
    return Section("tax-tipping", "Tipping rates and revenue", text, figures, tables, facts)


def _tipping_rate(study: Study, names: list[str]) -> float | None:
    standing = study.lever(names[0]).baseline
    return study.tipping_level(names, (standing, _HIGHEST_RATE)) if standing < _HIGHEST_RATE else None


def _with_losses(domain: Any) -> list[str]:
    games = [(link.between, link) for link in domain.links] or [(domain.sectors, domain)]
    tables = [pair for names, game in games for pair in zip(names, (game.row, game.column), strict=True)]
    return list(dict.fromkeys(name for name, table in tables if np.min(table) < 0))


def _map(study: Study, who: str, names: list[str]) -> list[Figure]:
    """None where every tax tried has the same outcome."""
    lever = study.lever(names[0])
    rates = np.linspace(lever.baseline, max(0.95, lever.high), _MAP_RATES)
    tipping = study.tipping_map(names, rates, np.linspace(0, study.settings.horizon, _MAP_DURATIONS))

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        draw_tipping_map(axes, tipping, Lever("", 1, label=f"Tax on {who}", unit="%"), "year")
        axes.axhline(lever.high, color="black", linestyle=":", label="Your cap")
        legend_below(canvas, axes)

    caption = f"Which constant taxes on {who} switch the economy for good, with no margin."
    return [Figure("rate-against-duration", caption, draw)] if 0 < tipping.lasts.mean() < 1 else []


def _revenue(study: Study, taxed: Lever) -> Callable[..., Numbers]:
    """All that is raised in a year, from one sector's rate and the coordinates."""
    baseline = {lever.name: lever.baseline for lever in study.levers}

    def revenue(rate: Numbers, *coordinates: Numbers) -> Numbers:
        now = study.domain.situation({**baseline, taxed.name: rate}, coordinates)
        total: Numbers = sum(study.domain.accounts(now)["tax"])
        return total

    return revenue


def _laffer(study: Study) -> tuple[Figure, Table]:
    levers, sectors = study.levers, study.domain.sectors
    diagrams = [study.bifurcation(lever.name, _LAFFER_SPAN) for lever in levers]
    heading = f"Revenue ({study.domain.currency} a year)"

    def draw(canvas: Any) -> None:
        panels = panels_for(canvas, [""] * len(levers))
        for axes, lever, diagram in zip(panels, levers, diagrams, strict=False):
            draw_branches(axes, diagram, _revenue(study, lever))
            label_lever(axes.xaxis, lever)
        panels[0].set_ylabel(heading)
        legend_below(canvas, *panels)

    rows = []
    for sector, lever, diagram in zip(sectors, levers, diagrams, strict=True):
        for number, branch in enumerate(diagram.branches, 1):
            raised = _revenue(study, lever)(branch.parameter, *branch.coordinates)
            points = np.column_stack([branch.parameter, raised, *branch.coordinates]).tolist()
            rows += [[sector, number, bool(branch.stable), *point] for point in points]
    caption = "The Laffer curve on each branch of equilibria, with every other sector's rate at baseline."
    columns = ["Sector", "Branch", "Stable", "Rate", heading, *study.plan().outcome.names]
    figure = Figure("laffer", caption + left_out(len(levers)), draw, size_for(len(levers)))
    return figure, Table("laffer", caption, columns, rows, on_page=False)
