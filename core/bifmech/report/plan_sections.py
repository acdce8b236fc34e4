"""The parts of a scenario's report that every domain gets."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from textwrap import fill
from typing import Any

import numpy as np

from bifmech.domain.declaration import Levels, Words, percent
from bifmech.domain.lever import Lever
from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.planning.comparisons import Comparison
from bifmech.planning.planner import Plan
from bifmech.planning.robustness import LEARNER_PAIRS, LEARNER_STEP, Robustness
from bifmech.planning.rounding import TIME_DIGITS, rounded_up
from bifmech.planning.wording import listed, show_amount, show_moment, show_schedule, show_steps, used_levers
from bifmech.report.charts import PALE, draw_basins, draw_branches, label_lever, label_share, legend_below
from bifmech.report.parts import COLOURS, Figure, Section, Table, shown
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.schedule import Step
from bifmech.theory.branches import Diagram


@dataclass(frozen=True)
class Portrait:
    """The baseline's equilibria (2, 3) and basins, and the equilibria along one lever with the `others` held."""

    equilibria: Array
    separatrix: Array
    grid: Array  # shares, along both axes of
    target_basin: Array
    lever: Lever | None
    others: Levels
    diagram: Diagram | None


def welfare_label(words: Words) -> str:
    return words.welfare + (f" ({words.welfare_unit})" if words.welfare_unit else "")


def schedule_table(
    schedule: Sequence[Step], levers: Sequence[Lever], time_unit: str, name: str = "steps", named: Collection[str] = ()
) -> Table:
    """It shows the levers that leave their baseline, and those `named`."""
    used = [lever for lever in levers if lever.name in named or used_levers([lever], schedule)]
    unit, rows = show_steps(schedule, used, time_unit)
    caption = "The schedule. Other levers, and all levers outside these steps, stay at baseline."
    return Table(name, caption, [unit.capitalize(), *(lever.title for lever in used)], rows)


def before_and_after(plan: Plan, idle: Outcome, words: Words) -> Table:
    cases = {"Now": (plan.start, plan.welfare["start"]), "Left alone": (idle.end, plan.welfare["unaided"])}
    caption = f"Now, and at the horizon of {idle.time[-1]:g} {plan.units['time']}s."
    if plan.held and plan.outcome.doses:  # the horizon is but one moment of the cycle
        cases["On treatment"] = plan.held["state"], plan.held["welfare"]
        caption += " On treatment is the long-run mean over a cycle of doses."
    elif plan.schedule:
        cases["With the plan"] = plan.end, plan.welfare["end"]
    rows = [[words.share(side), *(percent(state[side]) for state, _ in cases.values())] for side in (0, 1)]
    rows.append([welfare_label(words), *(shown(welfare) for _, welfare in cases.values())])
    return Table("before-and-after", caption, ["", *cases], rows)


def _acting(lever: Lever, amount: float) -> str:
    if lever.interval:
        return f"{lever.show(amount)} of {lever.title} in the body, its peak as doses build up"
    return f"{lever.title} held at {lever.show(amount)}"


def course(plan: Plan, idle: Outcome, portrait: Portrait, levers: Sequence[Lever], words: Words) -> Section:
    done, time_label = plan.outcome, f"Time ({plan.units['time']}s)"
    used = used_levers(levers, plan.schedule) or list(levers[:1])
    units = list(dict.fromkeys(lever.unit for lever in used))
    side = int(np.ptp([*done.y, plan.target[1]]) > 1.3 * np.ptp([*done.x, plan.target[0]]))  # the one that moves more
    shares = (done.x, done.y)

    def timeline(canvas: Any) -> list[Any]:
        *tops, middle, bottom = canvas.subplots(len(units) + 2, sharex=True)
        tracks = [(middle, done.time, shares[side]), (bottom, done.time, done.welfare)]
        for unit, axes in zip(units, tops, strict=True):
            alike = [lever for lever in used if lever.unit == unit]
            for index, lever in enumerate(alike):
                axes.plot(
                    done.time,
                    done.levels[lever.name],
                    ("-", "--", ":")[index % 3],
                    color=COLOURS[2 + index % 6],
                    label=lever.title,
                )
                tracks.append((axes, done.time, done.levels[lever.name]))
            axes.update_datalim([(0, alike[0].baseline)])
            label_lever(axes.yaxis, alike[0])
            axes.set_ylabel(
                fill(
                    "Rate" if unit == "%" else f"{'Dose' if alike[0].interval else 'Level'}{f' ({unit})' * bool(unit)}",
                    18,
                )
            )
        for which, style in enumerate(("-", "--")):
            middle.plot(done.time, shares[which], style, color=COLOURS[which], label=words.share(which))
        label_share(middle.yaxis, "Share")
        middle.set_ylim(-0.04, 1.04)
        bottom.plot(done.time, done.welfare, color="black", label="With the plan" if plan.schedule else "Left alone")
        if plan.schedule:
            bottom.plot(idle.time, idle.welfare, ":", color=COLOURS[7], label="Left alone")
        bottom.set(xlabel=time_label, ylabel=fill(welfare_label(words), 16))
        for axes in (*tops, middle, bottom):
            axes.legend(
                loc="lower left", bbox_to_anchor=(0, 0.97), ncols=1 + (axes is bottom), borderpad=0, labelspacing=0.2
            )
        return tracks

    def phases(canvas: Any) -> list[Any]:
        axes = canvas.subplots()
        axes.contourf(portrait.grid, portrait.grid, portrait.target_basin, [-1, 0.5, 2], colors=PALE[::-1])
        axes.fill([], [], color=PALE[0], label="Leads to the target")
        axes.plot(done.x, done.y, color=COLOURS[1], label="Path")
        draw_basins(axes, portrait.equilibria, portrait.separatrix)
        label_share(axes.xaxis, words.share(0))
        label_share(axes.yaxis, words.share(1))
        legend_below(canvas, axes)
        return [(axes, done.x, done.y)]

    figures = [
        Figure(
            "timeline",
            "The schedule, the shares and welfare over time.",
            timeline,
            (5.0, max(7.4, 1.8 * len(units) + 4)),
        ),
        Figure(
            "phase-portrait",
            "Where each state leads once the levers are back at baseline, and the path taken.",
            phases,
            (5.0, 3.7),
        ),
    ]
    if (lever := portrait.lever) and (diagram := portrait.diagram):

        def bifurcation(canvas: Any) -> list[Any]:
            axes = canvas.subplots()
            draw_branches(axes, diagram, lambda _, x, y: (x, y)[side])
            axes.plot(done.exposure[lever.name], shares[side], color=COLOURS[1], linewidth=1.2, label="Path")
            label_lever(axes.xaxis, lever, " in the body" if lever.interval else " acting" if lever.half_life else "")
            label_share(axes.yaxis, words.share(side))
            legend_below(canvas, axes, columns=4)
            return [(axes, done.exposure[lever.name], shares[side])]

        held = "".join(
            f", with {_acting(one, portrait.others[one.name])}" for one in levers if one.name in portrait.others
        )
        along = f"amount of {lever.title} in the body" if lever.interval else f"level of {lever.title}"
        caption = f"Equilibria at each {along}{held}. Past a fold, an equilibrium is gone."
        figures.append(Figure("bifurcation", caption, bifurcation, (5.0, 3.7)))
    return Section("course", "What happens", figures=figures)


def _price_of_margin(plan: Plan, found: Robustness) -> str:
    objective = plan.outcome.problem.settings.objective
    if objective == "effort":
        extra = plan.cost / found.cost_without_margin - 1
        bare = f"{found.cost_without_margin:.4g} {plan.units['cost']}"
        return f" With no margin the plan would cost {bare}, so the margin adds {extra:.0%}."
    if found.net_present_value_without_margin is None:
        return ""
    bare = show_amount(found.net_present_value_without_margin, plan.units.get("money", ""), signed=True)
    return f" With no margin, the plan's net present value would be {bare}."


def _no_return(plan: Plan, found: Robustness, levers: Sequence[Lever]) -> str:
    unit, dose = plan.units["time"], found.last_dose
    end = show_moment(found.point_of_no_return, unit)
    stop = f"a course that ends at {end} or later still switches"
    if dose and all(lever.interval for lever in used_levers(levers, plan.schedule)):
        together = listed([f"dose {one.number} of {one.lever}" for one in plan.outcome.doses if one.time == dose.time])
        return (
            f"The last dose that must be taken is at {show_moment(dose.time, unit)} ({together}): {stop}, with no "
            "margin left, and one that stops just before that dose relapses."
        )
    earlier = "one step earlier" if plan.outcome.problem.settings.min_step else "just before that"
    return f"The point of no return: {stop}, with no margin left. Stopped {earlier}, the system falls back."


def certainty(plan: Plan, found: Robustness, asked: float, levers: Sequence[Lever]) -> Section:
    survives = (
        f"The switch survives every combination of levers {plan.margin:.1%} weaker or stronger; "
        f"you asked for {asked:.1%}."
    )
    if asked:
        survives += _price_of_margin(plan, found)
    elif (plan.margin or 0) < 0.01:
        survives = (
            "With plan.margin = 0 the schedule stops on the tipping boundary, where the least error undoes "
            "it. Set a margin before acting on it."
        )
    text = [survives, _no_return(plan, found, levers)]
    if not found.learners:
        return Section(
            "robustness",
            "How sure it is",
            [*text, "Stochastic learners were not run: it would take too many rounds."],
            facts=asdict(found),
        )
    text.append(
        f"The plan is built for large populations. It was also tried on {LEARNER_PAIRS} pairs of single stochastic "
        f"Q-learners (step size up to {LEARNER_STEP}). Those who learn only from the action they play find out about "
        "a rare action slowly, and usually need a much longer push."
    )
    kinds = {"both": "Both actions, every round", "played": "Only the action played"}
    rows = [[kinds[kind], f"{share['plan']:.0%}", f"{share['unaided']:.0%}"] for kind, share in found.learners.items()]
    table = Table(
        "learners",
        "How often stochastic learners end in the target's basin.",
        ["They update", "With the plan", "Left alone"],
        rows,
    )
    return Section("robustness", "How sure it is", text, tables=[table], facts=asdict(found))


def _measures(plan: Plan, done: Outcome | None) -> dict[str, Any]:
    """What a table shows of a schedule, by heading."""
    unit, money = plan.units["time"], plan.units.get("money")
    columns: dict[str, Any] = {f"Effort ({plan.units['cost']})": done and done.cost}
    if money:
        columns[f"Money ({money})"] = done and done.money
    if plan.appraisal:
        columns["Net present value"] = done and done.net_present_value
    arrival = done.arrival if done and done.switches else None
    columns[f"At the target from ({unit})"] = arrival and rounded_up(arrival, TIME_DIGITS)
    return columns


def alternatives(
    plan: Plan,
    compared: Sequence[Comparison],
    frontier: Sequence[tuple[float, Outcome]],
    levers: Sequence[Lever],
    words: Words,
) -> Section:
    unit, headings = plan.units["time"], list(_measures(plan, None))
    rows = []
    for one in compared:
        done = one.outcome
        mean = done and done.integral(done.welfare) / done.time[-1]
        rows.append([one.name, done and done.lasting_effect, *_measures(plan, done).values(), mean, one.note])
    columns = ["Strategy", "Once it stops", *headings, f"{words.welfare}, mean to the horizon", "Note"]
    tables, figures = [Table("comparisons", "Each schedule replayed.", columns, rows)], []
    if len(frontier) > 1:

        def draw(canvas: Any) -> None:
            import seaborn as sns

            deadlines, costs = [deadline for deadline, _ in frontier], [done.cost for _, done in frontier]
            axes = sns.lineplot(x=deadlines, y=costs, marker="o", estimator=None, ax=canvas.subplots())
            axes.set(xlabel=f"Deadline ({unit}s)", ylabel=headings[0])

        caption = "What haste costs: the least effort found for each deadline."
        figures.append(Figure("frontier", caption, draw, (5.0, 3.0)))
        rows = [
            [deadline, *_measures(plan, done).values(), show_schedule(done.schedule, levers, unit)]
            for deadline, done in frontier
        ]
        tables.append(Table("frontier", caption, [f"Deadline ({unit}s)", *headings, "Schedule"], rows))
    facts = {
        "strategies": [one.to_dict() for one in compared],
        "frontier": [{"deadline": deadline, **done.to_dict()} for deadline, done in frontier],
    }
    return Section("comparisons", "Other ways to do it", figures=figures, tables=tables, facts=facts)


def assumptions(scenario: Scenario) -> Section:
    def value(item: Any) -> str:
        if isinstance(item, dict):
            return ", ".join(f"{name}: {value(part)}" for name, part in item.items())
        return (
            f"[{', '.join(map(value, item))}]"
            if isinstance(item, tuple)
            else f"{item:.10g}"
            if isinstance(item, float)
            else shown(item)
        )

    rows = []
    for entry in scenario.entries():
        default = entry.declared.source if entry.declared and not entry.given else ""
        if entry.path in scenario.sources:
            source = f"sourced: {scenario.sources[entry.path]}"
        elif entry.path.startswith("plan.") or not entry.declared:
            source = "chosen" if entry.given else "default"
        else:
            source = "assumed" + ("" if entry.given else f" (the default{'; ' * bool(default)}{default})")
        if entry.value not in (None, (), {}):
            rows.append(
                [
                    entry.path,
                    value(entry.value),
                    entry.declared.unit if entry.declared else "",
                    source,
                    entry.description,
                ]
            )
    columns = ["Parameter", "Value", "Unit", "Source", "Meaning"]
    table = Table(
        "parameters",
        "A value is assumed unless the scenario's [sources] table says where it comes from.",
        columns,
        rows,
    )
    return Section(
        "parameters",
        "Parameters",
        tables=[table],
        facts={row[0]: dict(zip(("value", "unit", "source"), row[1:], strict=False)) for row in rows},
    )


METHODS = Section(
    "methods",
    "Methods",
    [
        "Two populations play a 2x2 game and follow Boltzmann Q-learning dynamics (Yang, Basanta and Piliouras, "
        "Bifurcation Mechanism Design, Games, 2018, Eq. 2), whose rest points are logit quantal response equilibria. "
        "All equilibria were found from a scalar fixed-point map that has at most three. The dynamics were integrated "
        "in logits by an adaptive Taylor method with a local error of 1e-9. Schedules were searched by differential "
        "evolution over one pulse for each lever and direction, so the plan is the best found, not a proved optimum. "
        "It was then replayed, at the stated margin too, and counts as lasting only if the state lies in the target's "
        "basin once every lever has returned to baseline. The verdict 'impossible' rests on a region that no allowed "
        "lever levels lead out of, never on a failed search. Results are those of the model with the parameters above."
    ],
)
