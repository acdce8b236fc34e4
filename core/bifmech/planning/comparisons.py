"""The plan beside other schedules, and its cost against the deadline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bifmech.domain.checks import checked_conditions
from bifmech.errors import InputError
from bifmech.planning.planner import Plan
from bifmech.planning.search import find_switch
from bifmech.simulation.outcome import Outcome, point, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import Schedule, Step, Strategy, to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.theory.analysis import game_class
from bifmech.theory.arrays import rows
from bifmech.theory.mechanisms import hysteresis_settings, mechanism
from bifmech.theory.payoffs import Diagonal


@dataclass(frozen=True)
class Comparison:
    """`outcome` is None where the strategy does not apply, and `note` then says why."""

    name: str
    outcome: Outcome | None
    note: str = ""

    def to_dict(self) -> dict[str, object]:
        done = self.outcome
        results = done and {"welfare": float(done.welfare[-1]), "present_value": done.present_value} | {
            name: value for name, value in done.to_dict().items() if name in ("end", "cost", "lasts", "arrival")
        }
        return {"name": self.name, "note": self.note, **(results or {})}


def compare(problem: Problem, plan: Plan, own: Schedule | None, added: Sequence[Strategy]) -> list[Comparison]:
    horizon = problem.settings.horizon
    highest = problem.pushes(np.array([control.up for control in problem.controls]).reshape(-1, 1, 1))
    always = to_schedule(Timetable(np.array([[0], [horizon]]), highest), problem.levers)
    extra = [_tried(problem, strategy) for strategy in added]
    named_by_domain = [one.outcome.schedule for one in extra if one.outcome and not one.note]
    usual = [Strategy("Do nothing", []), Strategy("Levers always at their maximum", always)]
    return [
        *([Comparison("The plan", plan.outcome)] if plan.schedule else []),
        *(_tried(problem, strategy) for strategy in usual if strategy.schedule not in named_by_domain),
        _papers_mechanism(problem, plan),
        *([] if own is None else [_tried(problem, Strategy("Your schedule", own))]),
        *extra,
    ]


def _tried(problem: Problem, strategy: Strategy) -> Comparison:
    try:
        outcome = replay(problem, strategy.schedule)
    except InputError as error:
        return Comparison(strategy.name, None, f"Not run: {error}")
    overspent = problem.cost(problem.timetable(outcome.schedule))[1][0] > 0
    broken = ["Over your budget."] * bool(overspent) + ["Breaks your welfare floor."] * bool(
        np.any(problem.breach(outcome.run))
    )
    return Comparison(strategy.name, outcome, " ".join(filter(None, [strategy.note, *broken])))


def _papers_mechanism(problem: Problem, plan: Plan) -> Comparison:
    """Theorem 4's steps, or beside a hold Theorem 5's, each at the allowed levels whose temperatures come closest."""
    name, model = "The paper's mechanism, within the bounds", problem.model
    base = checked_conditions(model.domain, model.baseline)[0].gains
    gains = Diagonal(*base.packed()[:, 0].tolist())
    if game_class(gains) != "coordination":
        return Comparison(name, None, "It needs a coordination game, and this is none.")
    settings = hysteresis_settings(gains, point(model.target))[:2]
    holds = plan.verdict == "hold" and min(plan.start) > 0 and max(plan.start) < 1
    if holds:
        found = mechanism(gains, lambda x, y: float(model.value(model.baseline, x, y).ravel()[0]), plan.start)
        settings = [(label, tx, ty) for label, (_, tx, ty) in zip(found.names, found.steps, strict=True)]
    if not settings or not problem.controls:
        return Comparison(name, None, "No temperatures lead to this target (Theorem 4), or no lever is free.")
    push = problem.lattice(4000)
    heat = rows(*checked_conditions(model.domain, model.levels(push))[0].temperature, push[0])[:2]
    if not np.ptp(heat, axis=1).any():
        return Comparison(name, None, "It works through temperatures, which these levers do not change.")
    # The paper gives no durations; these let each step settle, and leave time to come to rest.
    length, period = (
        min(8 * model.pace, problem.settings.horizon / (len(settings) + 1)),
        max(c.period for c in problem.controls),
    )
    length = period * np.floor(length / period) if period else length
    steps = []
    for index, (_, tx, ty) in enumerate(settings if length else []):
        nearest = (np.abs(np.log(heat / [[tx], [ty]])).sum(axis=0) + 1e-9 * np.abs(push).sum(axis=0)).argmin()
        end = problem.settings.horizon if holds and index == len(settings) - 1 else (index + 1) * length
        steps.append(Step(index * length, end, model.levels(push[:, nearest])))
    return _tried(problem, Strategy(name, steps, "The paper gives no durations; each step is left to settle."))


def frontier(problem: Problem, plan: Plan, points: int = 3) -> list[tuple[float, float]]:
    """(deadline, least cost found), from the fastest switch to the horizon, at the margin that the plan has."""
    settings = problem.settings
    problem = problem.changed(margin=min(settings.margin, plan.margin or 0.0), objective="effort")
    found = [plan.outcome]
    if fastest := find_switch(problem.changed(objective="time"), breadth=0.5):
        found.append(replay(problem, to_schedule(fastest, problem.levers)))
    first, last = (_deadline(outcome) for outcome in (found[-1], found[0]))
    if settings.objective != "effort":
        last = settings.horizon
    # Past the cheapest plan's own arrival there is nothing more to save.
    for deadline in (
        first + (last - first) * np.linspace(0, 1, points + 1)[1 : points + (settings.objective != "effort")] ** 2
    ):
        if table := find_switch(problem.changed(horizon=float(deadline)), breadth=0.5):
            found.append(replay(problem, to_schedule(table, problem.levers)))
    deadlines = sorted({*map(_deadline, found), settings.horizon})
    return [(deadline, min(one.cost for one in found if _deadline(one) <= deadline)) for deadline in deadlines]


def _deadline(outcome: Outcome) -> float:
    """The shortest horizon that this schedule meets."""
    return max(outcome.time[-1] if outcome.arrival is None else outcome.arrival, outcome.schedule[-1].end)
