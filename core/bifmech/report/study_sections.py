"""Sections for sweeps, cohorts and sensitivity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bifmech.domain.declaration import percent
from bifmech.planning.instructions import rule_sentences
from bifmech.planning.wording import listed, show_amount
from bifmech.report.colours import COLOURS
from bifmech.report.parts import Figure, Section, Table
from bifmech.report.plan_sections import schedule_table
from bifmech.report.wrapping import wrapped
from bifmech.simulation.problem import Problem
from bifmech.studies.cohort import Cohort
from bifmech.studies.sensitivity import Sensitivity
from bifmech.studies.sweep import Sweep
from bifmech.studies.worth import Worth

_NAME_WIDTH = 20  # letters
_NAME_LINE = 0.18  # inches
_VERDICTS = dict(
    zip(("switch", "impossible", "hold", "not-found", "fragile", "reach", "failed", "no-gain"), COLOURS, strict=True)
)
_VERDICTS["delay"] = _VERDICTS["reach"]  # no sweep has both


def _outside(axes: Any) -> None:
    import seaborn as sns

    sns.move_legend(axes, "center left", bbox_to_anchor=(1, 0.5), title=None)


def sweep_section(sweep: Sweep, units: dict[str, str], welfare: str) -> Section:
    frame, names = sweep.frame, sweep.axes
    palette = {verdict: colour for verdict, colour in _VERDICTS.items() if verdict in set(frame["verdict"])}
    measures = {"cost": f"Cost ({units['cost']})", "welfare": f"{welfare} at the horizon"}
    if "money" in units and "money" in frame:
        measures = {
            "net_present_value": f"Net present value\n({units['money']})",
            "money": f"Money\n({units['money']})",
        }
    if "event_time" in frame and "delay" in palette:
        measures = {"event_time": f"Time to the event ({units['time']}s)", "cost": f"Cost ({units['cost']})"}
    mapped = next(iter(measures))
    marks = {
        "hue": "verdict",
        "style": "verdict",
        "palette": palette,
        "hue_order": list(palette),
        "s": 45,
        "rasterized": len(frame) > 2000,
    }

    def along(canvas: Any) -> None:
        import seaborn as sns

        panels = canvas.subplots(2, sharex=True)
        for axes, (column, label) in zip(panels, measures.items(), strict=True):
            sns.scatterplot(frame, x=names[0], y=column, legend=column == mapped, ax=axes, **marks).set(ylabel=label)
        if panels[0].get_legend():
            _outside(panels[0])

    def regimes(canvas: Any) -> None:
        import seaborn as sns
        from matplotlib.colors import ListedColormap

        axes = canvas.subplots()
        if not sweep.gridded:
            _outside(sns.scatterplot(frame, x=names[0], y=names[1], ax=axes, **marks))
            return
        _cells(
            axes,
            frame.assign(code=frame["verdict"].map(list(palette).index)),
            names,
            "code",
            cmap=ListedColormap(list(palette.values())),
            vmin=-0.5,
            vmax=len(palette) - 0.5,
        )
        for verdict, colour in palette.items():
            axes.fill([], [], color=colour, label=verdict)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    def costs(canvas: Any) -> None:
        axes = canvas.subplots()
        switching = frame.assign(
            shown=frame[mapped].where(frame["verdict"].isin(["switch", "fragile", "reach", "delay"]))
        )
        canvas.colorbar(_cells(axes, switching, names, "shown", cmap="cividis"), label=measures[mapped])

    figures = [Figure("regimes", "The verdict in each scenario.", along if len(names) == 1 else regimes, (5.5, 4.2))]
    if len(palette) == 1 and (len(names) > 1 or all(frame[column].nunique() <= 1 for column in measures)):
        figures = []  # the sentence says as much
    if sweep.gridded and len(names) == 2 and palette.keys() & {"switch", "fragile", "reach", "delay"}:
        caption = f"The {mapped.replace('_', ' ')} of a temporary schedule, where there is one."
        figures += [Figure("sweep-cost", caption, costs, (5.5, 4.2))] * (frame[mapped].nunique() > 1)
    facts = sweep.to_dict()
    text = (
        f"{len(frame):,} scenarios, each with a plan of its own: "
        f"{', '.join(f'{n:,} {v}' for v, n in facts['verdicts'].items())}."
    )
    failures = frame["reason"].where(frame["verdict"] == "failed", "")
    listed = frame.assign(reason=failures) if failures.any() else frame.drop(columns="reason")
    table = Table.of_frame("sweep", "Every scenario.", listed)
    return Section("sweep", f"Sweep of {', '.join(names)}", [text], figures, [table], facts)


def _cells(axes: Any, frame: Any, names: Sequence[str], column: str, **style: Any) -> Any:
    table = frame.drop_duplicates(list(names)).pivot(index=names[1], columns=names[0], values=column)
    axes.set(xlabel=names[0], ylabel=names[1])
    return axes.pcolormesh(
        table.columns,
        table.index,
        table.to_numpy(dtype=float),
        shading="nearest",
        rasterized=table.size > 2000,
        **style,
    )


def _worth_in_words(worth: Worth, units: dict[str, str]) -> str:
    currency = units.get("money", "")
    low, high = (show_amount(value, signed=True) for value in worth.middle_90)
    text = (
        f"Its mean net present value is {show_amount(worth.net_present_value, currency, signed=True)} (90% of members "
        f"lie between {low} and {high}), and it pays back for {percent(worth.pays_back)} of them"
    )
    text += "." if worth.payback is None else f", after a median of {show_amount(worth.payback)} {units['time']}s."
    if worth.money is not None:
        text += f" It pays out or raises {show_amount(worth.money, currency)} on average."
    if worth.losers:
        losers = listed([f"{name} in {percent(share)}" for name, share in worth.losers.items()])
        text += f" Who loses: {losers} of members."
    return text


def _saving(own: Any) -> str:
    """With its interval, counted in the same direction."""
    sign, direction = (1, "less") if own.saving >= 0 else (-1, "more")
    interval = ""
    if own.saving_interval:
        low, high = sorted(sign * end for end in own.saving_interval)
        interval = f" (95% interval {low:.0%} to {high:.0%})"
    return f"{abs(own.saving):.0%}{interval} {direction} than the single schedule's"


def cohort_section(cohort: Cohort, problem: Problem) -> Section:
    frame, names, units = cohort.frame, cohort.axes, problem.units
    subject = "rule" if cohort.rule else "schedule"
    works = "meets the level for" if problem.level else "switches"
    stuck = "short of the level if left alone" if problem.level else "bistable and not bound for their target anyway"
    if problem.event:
        works, stuck = f"puts off {problem.model.domain.words().event} for", "bound for it within the horizon"
    text = [
        f"The {subject} {works} {cohort.of_all} of all members. Of those that are stuck, meaning {stuck}, it {works} "
        f"{cohort.of_stuck}."
    ]
    if cohort.rule:
        text.append(" ".join(rule_sentences(cohort.rule, problem)))
    elif not cohort.schedule:
        text.append("That schedule is empty, because the scenario's own plan has no steps.")
    for name, per in cohort.dosed_per.items():
        text.append(f"Doses of {name} are in {per} for every member; the tables show them for the scenario's own size.")
    if cohort.capped:
        text.append(f"For {cohort.capped:,} members the schedule is over their own limits, so they ran at those.")
    if cohort.worth:
        text.append(_worth_in_words(cohort.worth, units))
    tables = [
        Table("cohort-counts", "Every member, by outcome.", ["Outcome", "Members"], list(cohort.counts.items())),
    ]
    if not cohort.rule:
        tables.append(schedule_table(cohort.schedule, problem, "cohort-schedule", cohort.named))
    if best := cohort.cheapest:
        opening = f"The cheapest single schedule found for {best.goal:.0%} of the stuck members"
        opening = (
            opening
            if best.reached
            else f"No single schedule was found that {works} {best.goal:.0%} of the stuck members. The closest"
        )
        text.append(
            f"{opening} costs {show_amount(best.cost, units['cost'])}. On members that it was not fitted to, "
            f"it {works} {best.fresh}."
        )
        if best.worth:
            text[-1] += f" {_worth_in_words(best.worth, units)}"
        table = schedule_table(best.schedule, problem)
        tables.append(Table("cohort-cheapest", "The single schedule for the cohort.", table.columns, table.rows))
    if own := cohort.individual:
        text.append(f"Planned one by one with no margin, {own.planned} of {own.tried} stuck members meet the goal.")
        if own.saving is not None:
            text[-1] += f" Their mean cost is {show_amount(own.mean_cost or 0.0, units['cost'])}, {_saving(own)}."
    if cohort.counts["failed"]:
        text.append(
            f"{cohort.counts['failed']:,} members failed, the first with: "
            f"{frame['reason'][frame['status'] == 'failed'].iloc[0]}"
        )
    present = {
        status: COLOURS[index]
        for status, index in zip(cohort.counts, (0, 1, 2, 7, 6), strict=True)
        if cohort.counts[status]
    }

    def draw(canvas: Any) -> None:
        import seaborn as sns

        axes, colours = canvas.subplots(), {"hue": "status", "hue_order": list(present), "palette": present}
        if len(names) == 1:
            sns.histplot(frame, x=names[0], multiple="stack", bins=40, linewidth=0, ax=axes, **colours).set(
                ylabel="Members"
            )
        else:
            sns.scatterplot(
                frame[:3000],
                x=names[0],
                y=names[1],
                style="status",
                style_order=list(present),
                s=14,
                linewidth=0,
                rasterized=True,
                ax=axes,
                **colours,
            )
        _outside(axes)

    figure = Figure(
        "cohort",
        "Members by outcome" + (" (the first 3,000)." if len(frame) > 3000 and len(names) > 1 else "."),
        draw,
        (6.0, 4.0),
    )
    return Section("cohort", "Cohort", text, [figure] * (len(present) > 1), tables, cohort.to_dict())


def _index(share: float, half_width: float) -> str:
    return f"{share:z.3f} ({share - half_width:z.3f} to {share + half_width:z.3f})"


def sensitivity_section(found: Sensitivity) -> Section:
    frame = found.frame
    names = [wrapped(name, _NAME_WIDTH) for name in frame["parameter"].unique()]

    def draw(canvas: Any) -> None:
        outputs = frame.groupby("output", sort=False)
        for axes, (output, part) in zip(
            canvas.subplots(len(outputs), sharex=True, squeeze=False)[:, 0], outputs, strict=True
        ):
            places = np.arange(len(part))
            for shift, column, label in ((-0.2, "first_order", "Alone"), (0.2, "total", "With interactions")):
                axes.barh(places + shift, part[column], 0.4, xerr=part[f"{column}_95"], label=label)
            axes.set(title=output.capitalize(), yticks=places, yticklabels=names)
        axes.set_xlabel("Share of variance")
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)

    text = (
        f"Sobol indices from {len(found.plans):,} plans, with each parameter uniform over its range. Cost is that of "
        "the plan recommended, which is zero where there is none. Wide intervals call for more samples."
    )
    lines = max((len(name.splitlines()) for name in names), default=0)
    size = (6.0, 0.9 + frame["output"].nunique() * (0.6 + _NAME_LINE * (lines + 1) * len(names)))
    figures = [Figure("sensitivity", "What drives the cost and the outcome, with 95% intervals.", draw, size)] * (
        len(frame) > 0
    )
    rows = [
        [one.output, one.parameter, _index(one.first_order, one.first_order_95), _index(one.total, one.total_95)]
        for one in frame.itertuples()
    ]
    columns = ["Output", "Parameter", "Alone", "With interactions"]
    table = Table("sensitivity", "Sobol indices, with 95% intervals.", columns, rows)
    return Section("sensitivity", "Sensitivity", [text, *found.notes], figures, [table], found.to_dict())
