"""The planner: decides the verdict, and replays the schedule before it is shown."""

import html
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from bifmech.domain.scenario import effort_unit
from bifmech.domain.settings import FORMAT
from bifmech.planning import reasons
from bifmech.planning.holding import better_than_target, find_hold
from bifmech.planning.search import find_switch, most_robust
from bifmech.planning.traps import is_provable, looks_trapped
from bifmech.simulation.outcome import Outcome, point, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import Step, to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.theory.arrays import Point, sigmoid
from bifmech.theory.basins import NOWHERE
from bifmech.theory.dynamics import PURE_START

Verdict: TypeAlias = Literal["switch", "fragile", "hold", "no-gain", "impossible", "not-found"]


@dataclass(frozen=True)
class Plan:
    """The verdict and its schedule. `end` is the state at the horizon, and `outcome` the whole replay."""

    verdict: Verdict
    reason: str
    start: Point
    end: Point
    target: Point
    cost: float
    margin: float | None  # the margin reached, for a switch
    arrival: float | None
    welfare: dict[str, float]  # at the start, and at the horizon with and without the plan
    units: dict[str, str]
    schedule: list[Step]
    outcome: Outcome = field(repr=False, compare=False)
    format: int = FORMAT

    @property
    def switches(self) -> bool:
        return self.verdict in ("switch", "fragile")

    def to_dict(self) -> dict[str, Any]:
        fields = {name: list(v) if isinstance(v, tuple) else v for name, v in vars(self).items() if name != "outcome"}
        return {"format": self.format, **fields, "schedule": [vars(step) for step in self.schedule]}

    def to_frame(self) -> Any:
        """The schedule, one row a step."""
        import pandas as pd

        steps = [{"start": step.start, "end": step.end, **step.levers} for step in self.schedule]
        return pd.DataFrame(steps, columns=["start", "end", *self.outcome.levels])

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(index=False) if self.schedule else ""
        return f"<p><strong>{self.verdict}</strong>: {html.escape(self.reason)}</p>{table}"


def plan(problem: Problem, *, explain: bool = True) -> Plan:
    """Without `explain`, the reason skips the further searches for what is missing."""
    model, words = problem.model, problem.model.domain.words()
    verdict, table, details = _decide(problem, explain)
    outcome = replay(problem, to_schedule(table, problem.levers) if table else [])
    margin = None
    if table and verdict != "hold":
        margin = max(problem.margin_reached(table), problem.settings.margin if verdict == "switch" else 0.0)
        details = _switch_details(problem, verdict, outcome, margin) + details
        details += _holding_is_better(problem) if explain else []
    opening = reasons.headline(words, verdict)
    idle = replay(problem, []) if table else outcome
    return Plan(
        verdict,
        " ".join(filter(None, [opening, *details, words.remark])),
        point(sigmoid(model.start)),
        outcome.end,
        point(model.target),
        outcome.cost,
        margin,
        outcome.arrival,
        {"start": float(idle.welfare[0]), "end": float(outcome.welfare[-1]), "unaided": float(idle.welfare[-1])},
        {"time": model.domain.time_unit, "cost": reasons.cost_unit(problem)}
        | ({"dose": unit} if (unit := effort_unit(problem.levers)) else {}),
        outcome.schedule,
        outcome,
    )


def _decide(problem: Problem, explain: bool) -> tuple[Verdict, Timetable | None, list[str]]:
    model, settings = problem.model, problem.settings
    verdict: Verdict
    if model.unaided[0] == NOWHERE:
        verdict, why = "impossible", PURE_START
    elif model.unaided[0] == model.target_slot[0]:
        verdict, state = "no-gain", reasons.describe(problem, model.at(model.target_slot))
        if not model.landscape.bistable[0]:
            why = f"There is only one equilibrium, {state}, so the system returns to it whenever the levers are off."
        else:
            why = (
                f"The system reaches the target, {state}, "
                f"unaided{', and no equilibrium is better' * (settings.target == 'best')}."
            )
    elif is_provable(problem) and looks_trapped(problem):
        verdict = "impossible"
        why = "Within the levers' bounds the state provably stays trapped around its start. "
        why += reasons.needed_cap(problem) if explain else ""
    elif table := find_switch(problem):
        return "switch", table, []
    elif settings.margin and (table := find_switch(problem.changed(margin=0.0), first_feasible=True)):
        table = most_robust(problem, table)
        if problem.survives(table, np.array([settings.margin])).all():
            return "switch", table, []
        return "fragile", table, [reasons.why_fragile(problem)] if explain else []
    else:
        verdict, why = "not-found", reasons.what_is_missing(problem) if explain else ""
    found = find_hold(problem) if settings.target == "best" else None
    # Levers left on that end up tipping the system are no hold: they are a switch that needs more time.
    if found and not (verdict == "not-found" and run(model, found[0]).lasts()[0]):
        lasting = "No lasting switch was found within your limits. " if verdict == "not-found" else "No gain can last. "
        return (
            "hold",
            found[0],
            [f"Compared with doing nothing, {reasons.holding(problem, found[1])}.", lasting + why.strip()],
        )
    return verdict, None, [why.strip()]


def _switch_details(problem: Problem, verdict: Verdict, outcome: Outcome, margin: float) -> list[str]:
    model = problem.model
    short = f", short of the {problem.settings.margin:.1%} you asked for" if verdict == "fragile" else ""
    room = (
        f"It still works with each lever {margin:.1%} weaker or stronger{short}."
        if margin
        else f"It leaves no room for error{short}."
    )
    return [
        f"It moves from {reasons.describe(problem, model.start)} to "
        f"{reasons.describe(problem, model.at(model.target_slot))}, "
        f"and stays there after the schedule ends at {reasons.show_time(problem, outcome.schedule[-1].end)}.",
        room,
    ]


def _holding_is_better(problem: Problem) -> list[str]:
    held = better_than_target(problem) if problem.settings.target == "best" else None
    return [f"Holding would be better still: once at the target, {reasons.holding(problem, held)}."] if held else []
