"""The parts of a scenario's report that every domain gets."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bifmech.domain.declaration import Words, percent
from bifmech.domain.lever import Lever
from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import point
from bifmech.planning.audit import checks_every_corner
from bifmech.planning.comparisons import Comparison
from bifmech.planning.instructions import cycles_sentence
from bifmech.planning.planner import Plan
from bifmech.planning.robustness import Robustness
from bifmech.planning.rounding import EXACT, TIME_DIGITS, rounded_up
from bifmech.planning.wording import (
    allowances,
    listed,
    show_amount,
    show_moment,
    show_schedule,
    show_steps,
    show_time,
    used_levers,
)
from bifmech.report.charts import is_flat
from bifmech.report.parts import Figure, Section, Table, shown
from bifmech.simulation.calendar import show_dates
from bifmech.simulation.long_run import left_alone
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import Step


def welfare_label(words: Words) -> str:
    return words.welfare + (f" ({words.welfare_unit})" if words.welfare_unit else "")


def schedule_table(
    schedule: Sequence[Step],
    problem: Problem,
    name: str = "steps",
    named: Collection[str] = (),
    *,
    is_held: bool = False,
) -> Table:
    """It shows the levers that leave their baseline, and those `named`."""
    used = [lever for lever in problem.levers if lever.name in named or used_levers([lever], schedule)]
    time_unit = problem.units["time"]
    unit, rows = show_steps(schedule, used, time_unit)
    columns = [unit.capitalize(), *(lever.title for lever in used)]
    if year := problem.start_year:
        columns = ["Calendar", f"{unit.capitalize()}s from the start", *columns[1:]]
        rows = [
            [show_dates(year, step.start, step.end, time_unit), *row] for step, row in zip(schedule, rows, strict=True)
        ]
    caption = (
        f"The schedule. Nothing else is done, within these steps or outside them. {cycles_sentence(used, time_unit)}"
    )
    if is_held:
        caption = f"The schedule up to the horizon; its last levels then stay on. {cycles_sentence(used, time_unit)}"
    return Table(name, caption.strip(), columns, rows)


def before_and_after(plan: Plan, idle: Outcome, words: Words) -> Table:
    """Where the reason names a state that the plan comes to, so does this: no share is given as two numbers."""
    model, done = idle.problem.model, plan.outcome
    cases = {"At the start": (plan.start, plan.welfare["start"])}
    if plan.held or plan.switches or (plan.target and not plan.schedule and idle.lasts and not idle.problem.level):
        caption = "At the start, and in the long run."
        alone = left_alone(model, model.start)
        cases["Left alone"] = point(alone.coordinates), float(alone.welfare[0])
        if plan.held:
            cases["With the plan"] = plan.held["state"], plan.held["welfare"]
        elif plan.switches:
            cases["With the plan"] = (
                plan.target,
                model.welfare(model.at_rest(model.baseline, model.target_state)).item(),
            )
        if idle.cycles or (plan.held and done.doses):
            caption += " Where things cycle, these are means."
    else:
        caption = f"At the start, and at the horizon of {show_time(idle.problem, idle.time[-1], EXACT)}."
        cases["Left alone"] = idle.end, plan.welfare["unaided"]
        if plan.schedule:
            cases["With the plan"] = plan.end, plan.welfare["end"]
        if idle.cycles:
            caption += " Left alone it keeps cycling, so that column is one moment of the cycle."
    shape = idle.problem.model.shape
    amounts = shape.amounts(np.array([state for state, _ in cases.values()]).T)
    rows = [
        [shape.labels[row], *map(percent if shape.is_share(row) else shown, amounts[row].tolist())]
        for row in shape.shown_rows
    ]
    rows.append([welfare_label(words), *(shown(welfare) for _, welfare in cases.values())])
    return Table("before-and-after", caption, ["", *cases], rows)


def _price_of_margin(plan: Plan, found: Robustness) -> str:
    objective = plan.outcome.problem.settings.objective
    if objective == "effort":
        extra = plan.cost / found.cost_without_margin - 1
        bare = show_amount(found.cost_without_margin, plan.units["cost"])
        return f" With no room for error the plan would cost {bare}, so that room adds {extra:.0%}."
    if found.net_present_value_without_margin is None:
        return ""
    bare = show_amount(found.net_present_value_without_margin, plan.units.get("money", ""), signed=True)
    return f" With no room for error, the plan's net present value would be {bare}."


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
    return f"The point of no return: {stop}, with no margin left. Stopped {earlier}, the switch fails."


def certainty(plan: Plan, found: Robustness, asked: float, levers: Sequence[Lever]) -> Section:
    words = plan.outcome.problem.model.domain.words()
    tried = f"every combination of {words.lever}s"
    if not checks_every_corner(plan.outcome):
        tried = f"all {words.lever}s, or each against the rest,"
    survives = f"The switch survives {tried} {plan.margin:.1%} weaker or stronger; you asked for {asked:.1%}."
    if plan.rule:
        survives = (
            f"The rule works with {allowances(plan.outcome.problem, plan.outcome, plan.margin or 0.0) or 'no errors'}."
        )
    if asked:
        survives += _price_of_margin(plan, found)
    elif (plan.margin or 0) < 0.01:
        survives = (
            "With plan.margin = 0 the schedule stops on the tipping boundary, where the least error undoes "
            "it. Set a margin before acting on it."
        )
    text = [survives, _no_return(plan, found, levers)]
    paper = plan.outcome.problem.model.system.paper
    if paper is None or not words.learners:
        return Section("robustness", "How sure it is", text, facts=asdict(found))
    if not found.learners:
        return Section(
            "robustness",
            "How sure it is",
            [*text, "Stochastic learners were not run: it would take too many rounds."],
            facts=asdict(found),
        )
    text.append(
        f"The plan is built for large populations. It was also tried on {paper.learner_pairs} pairs of single "
        f"stochastic Q-learners (step size up to {paper.learner_step}). Those who learn only from the action they play "
        "find out about a rare action slowly, and usually need a much longer push."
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


def measures(plan: Plan, done: Outcome | None) -> dict[str, Any]:
    """What a table shows of a schedule, by heading."""
    unit, money = plan.units["time"], plan.units.get("money")
    effort = plan.outcome.problem.model.domain.words().effort.replace("Cost", "Effort")
    columns: dict[str, Any] = {f"{effort} ({plan.units['cost']})": done and done.cost}
    if money:
        columns[f"Money ({money})"] = done and done.money
    if plan.appraisal:
        columns["Net present value"] = done and done.net_present_value
    if plan.outcome.problem.level:
        met = done.event_time if done else None
        return columns | {f"Level met by ({unit})": met and rounded_up(met, TIME_DIGITS)}
    if plan.outcome.halfway:
        return columns | {f"Time gained ({unit}s)": done and done.time_gained}
    arrival = done.arrival if done and done.switches else None
    columns[f"At the target from ({unit})"] = arrival and rounded_up(arrival)
    return columns


def alternatives(
    plan: Plan,
    compared: Sequence[Comparison],
    frontier: Sequence[tuple[float, Outcome]],
    levers: Sequence[Lever],
    words: Words,
) -> Section:
    unit, headings = plan.units["time"], list(measures(plan, None))
    rows = []
    for one in compared:
        done = one.outcome
        mean = done and done.integral(done.welfare) / done.time[-1]
        rows.append([one.name, done and done.lasting_effect, *measures(plan, done).values(), mean, one.note])
    columns = ["Strategy", "Once it stops", *headings, f"{words.welfare}, mean to the horizon", "Note"]
    tables, figures = [Table("comparisons", "Each schedule replayed.", columns, rows)], []
    if len(frontier) > 1:

        def draw(canvas: Any) -> None:
            deadlines, costs = np.array(sorted((deadline, done.cost) for deadline, done in frontier)).T
            axes = canvas.subplots()
            axes.plot(deadlines, costs, marker="o")
            axes.set(xlabel=f"Deadline ({unit}s)", ylabel=headings[0])

        caption = "What haste costs: the least effort found for each deadline."
        if not is_flat([done.cost for _, done in frontier]):
            figures.append(Figure("frontier", caption, draw, (5.0, 3.0)))
        rows = [
            [deadline, *measures(plan, done).values(), show_schedule(done.schedule, levers, unit)]
            for deadline, done in frontier
        ]
        tables.append(Table("frontier", caption, [f"Deadline ({unit}s)", *headings, "Schedule"], rows))
    facts = {
        "strategies": [one.to_dict() for one in compared],
        "frontier": [{"deadline": deadline, **done.to_dict()} for deadline, done in frontier],
    }
    return Section("comparisons", "Other ways to do it", figures=figures, tables=tables, facts=facts)


def _unused_settings(scenario: Scenario) -> list[str]:
    """Those that have no bearing on this scenario."""
    objective = scenario.plan.objective
    names = ["target", "tolerance"] if objective == "delay" else ["event", "cure"] * (scenario.document.trial is None)
    if not scenario.domain.words().currency and objective != "welfare":
        names += ["discount_rate", "effort_price"]
    return [f"plan.{name}" for name in names]


def assumptions(scenario: Scenario) -> Section:
    def value(item: Any) -> str:
        if isinstance(item, dict):
            return ", ".join(f"{name}: {value(part)}" for name, part in item.items())
        return (
            f"[{', '.join(map(value, item))}]"
            if isinstance(item, tuple)
            else show_amount(item, digits=10)
            if isinstance(item, float)
            else shown(item)
        )

    unused = _unused_settings(scenario)
    rows = []
    for entry in scenario.entries():
        default = entry.declared.source if entry.declared and not entry.given else ""
        if entry.path in scenario.sources:
            source = f"sourced: {scenario.sources[entry.path]}"
        elif entry.path.startswith("plan.") or not entry.declared:
            source = "chosen" if entry.given else "default"
        else:
            source = "assumed" + ("" if entry.given else f" (the default{'; ' * bool(default)}{default})")
        if entry.value not in (None, (), {}, "") and (entry.given or entry.path not in unused):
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


_PAPER = "Yang, Basanta and Piliouras, Bifurcation Mechanism Design, Games, 2018"
_LEARNING = "Boltzmann Q-learning dynamics"
_SELECTION = "replicator dynamics, with any noise as an entropy term"
_ROOTS = (
    "Its rest points are logit quantal response equilibria, and all were found from a scalar fixed-point map that has "
    "at most three."
)
_PROVED = (
    "Interval arithmetic proved the list of the baseline's equilibria complete, and eigenvalues gave their stability."
)
_UNPROVED = "The baseline's equilibria were searched for from many starts, and their list is not proved complete."
_INTEGRATION = "The dynamics were integrated in logits by an adaptive Taylor method with a local error of 1e-9."
_SEARCH = (
    "The plan was searched for by differential evolution over one pulse, or one clause of a rule, for each {lever} and "
    "direction, so it is the best found, not a proved optimum."
)
_SWITCHING = (
    "It was then replayed, at the stated margin too, and counts as lasting only if the state goes on to the target "
    "once every {lever} has ended. The verdict 'impossible' rests on a region that no allowed levels lead out of, "
    "never on a failed search."
)
_DELAYING = (
    "Fixed schedules were also built step by step, from the least that keeps {event} away. Every time shown comes from "
    "a replay, and the margin was tried with each error at both of its ends."
)


def methods(plan: Plan) -> Section:
    problem = plan.outcome.problem
    model, words = problem.model, problem.model.domain.words()
    dynamics = f"{_LEARNING if words.learners else _SELECTION} ({_PAPER}, Eq. 2"
    if model.system.paper:
        sentences = [f"Two populations play a 2x2 game and follow {dynamics})."]
    else:
        sentences = [
            f"Each population follows {dynamics}, for any number of types or actions).",
            "Any other quantity follows its own equation.",
        ]
    if not problem.event:
        sentences.append(_ROOTS if model.system.paper else _PROVED if model.landscape.complete[0] else _UNPROVED)
    planning = f"{_SEARCH} {_DELAYING if problem.event else _SWITCHING}".format(lever=words.lever, event=words.event)
    sentences += [_INTEGRATION, planning, "Results are those of the model with the parameters above."]
    return Section("methods", "Methods", [" ".join(sentences)])
