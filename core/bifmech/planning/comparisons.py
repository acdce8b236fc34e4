"""The plan beside other schedules, and its cost against the deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bifmech.domain.checks import Moment
from bifmech.errors import InputError
from bifmech.planning.audit import failed_corners, is_in_time
from bifmech.planning.decision import decide
from bifmech.planning.delaying import assured_time, delay_judge
from bifmech.planning.planner import Plan
from bifmech.planning.rounding import TIME_DIGITS, rounded_up
from bifmech.planning.switching import find_switch, weaker_only
from bifmech.simulation.enacting import Rules
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Schedule, Step, Strategy, to_schedule
from bifmech.simulation.timetable import Timetable

if TYPE_CHECKING:
    from bifmech.simulation.systems.paper import Paper

FIXED_RIVAL = "Best fixed schedule"
_DEADLINES = np.linspace(0, 1, 4)[1:] ** 2  # of the way from the fastest switch to the latest deadline
_PRECISION = 0.01  # of the search: costs that are closer than this tie


@dataclass(frozen=True)
class Comparison:
    """`outcome` is None where the strategy does not apply, and `note` then says why.

    Under the objective `delay`, `assured` is the earliest that the event comes within the margin, if by the horizon.
    """

    name: str
    outcome: Outcome | None
    note: str = ""
    assured: float | None = None
    is_control: bool = False

    def to_dict(self) -> dict[str, object]:
        if (done := self.outcome) is None:
            return {"name": self.name, "note": self.note}
        results = {
            name: value
            for name, value in done.to_dict().items()
            if name not in ("format", "coordinates", "start", "units")
        }
        measures = {"welfare": float(done.welfare[-1]), "present_value": done.present_value}
        return {"name": self.name, "note": self.note, "assured": self.assured, **measures, **results}


def _own(plan: Plan) -> list[Comparison]:
    return (
        [Comparison("The plan", plan.outcome, assured=plan.delay.assured if plan.delay else None)]
        if plan.schedule
        else []
    )


def best_of(problem: Problem, rules: Sequence[Rule]) -> Rule:
    """By the problem's own objective, margin and limits; if none keeps those, the one that comes closest."""
    problem = problem.changed(review=rules[0].review)
    judge = delay_judge(problem, problem.event, is_rule=True) if problem.event else weaker_only(problem)
    violation, cost = judge(Rules.stacked(rules, problem.levers), np.full(len(rules), np.inf))
    return rules[int(np.lexsort((cost, violation))[0])]


def fixed_rival(problem: Problem) -> Outcome | None:
    """Beside a rule, the best schedule that is set in advance and changes only at the rule's reviews."""
    fixed = problem.changed(review=None, watch="", min_step=problem.settings.review)
    return decide(fixed).outcome


def side_by_side(problem: Problem, plan: Plan, others: Sequence[Strategy]) -> list[Comparison]:
    own = _own(plan)
    return own + [_tried(problem, strategy) for strategy in others]


def compare(problem: Problem, plan: Plan, own: Schedule | None, added: Sequence[Strategy]) -> list[Comparison]:
    horizon = problem.settings.horizon
    highest = problem.pushes(np.array([control.up for control in problem.controls]).reshape(-1, 1, 1))
    always = to_schedule(Timetable(np.array([[0], [horizon]]), highest), problem.levers)
    extra = [_tried(problem, strategy) for strategy in added]
    plain = [one.outcome for one, strategy in zip(extra, added, strict=True) if not strategy.note]
    named_by_domain = [outcome.schedule for outcome in plain if outcome]
    words, paper = problem.model.domain.words(), problem.model.system.paper
    usual = [Strategy("Do nothing", [])]
    if not any(strategy.is_control for strategy in added):
        usual.append(Strategy(f"{words.lever.capitalize()}s always at their maximum", always))
    return [
        *(_own(plan)),
        *(_tried(problem, strategy) for strategy in usual if strategy.schedule not in named_by_domain),
        *([_papers_mechanism(problem, plan, paper)] if paper and words.learners and not problem.event else []),
        *([] if own is None else [_tried(problem, Strategy("Your schedule", own))]),
        *extra,
    ]


def _tried(problem: Problem, strategy: Strategy) -> Comparison:
    try:
        outcome = replay(problem, strategy.schedule)
    except InputError as error:
        return Comparison(strategy.name, None, f"Not run: {error}")
    notes = [strategy.note, *outcome.over_limits]
    if problem.level and outcome.event_time is None:
        notes.append("It never meets the level.")
    if outcome.schedule and outcome.goal_time is not None and (outcome.switches or problem.level):
        if not is_in_time(problem, outcome):
            notes.append("It misses your horizon.")
        if failed_corners(problem, outcome).size:
            notes.append("It lacks your margin.")
    if outcome.appraisal and outcome.appraisal.held and problem.settings.discount_rate:
        notes.append("Its net present value is that of keeping its last levels for ever.")
    assured = assured_time(problem, problem.event, outcome) if problem.event else np.inf
    note = " ".join(filter(None, notes))
    return Comparison(strategy.name, outcome, note, assured if np.isfinite(assured) else None, strategy.is_control)


def _papers_mechanism(problem: Problem, plan: Plan, paper: "Paper") -> Comparison:
    """Theorem 4's steps, or beside a hold Theorem 5's, each at the allowed levels whose temperatures come closest."""
    name, model = "The paper's mechanism, within the bounds", problem.model
    baseline = {lever.name: lever.baseline for lever in problem.levers}
    if not paper.is_coordination(baseline):
        return Comparison(name, None, "It needs a coordination game, and this is none.")

    def value(x: float, y: float) -> float:
        return float(model.value(Moment(baseline, np.array([[x], [y]]), 0.0))[0])

    holds = plan.verdict == "hold" and min(plan.start) > 0 and max(plan.start) < 1
    if holds:
        settings = paper.holding_temperatures(baseline, value, (plan.start[0], plan.start[1]))
    else:
        settings = paper.switching_temperatures(baseline, (float(model.target[0, 0]), float(model.target[1, 0])))
    if not settings or not problem.controls:
        return Comparison(name, None, "No temperatures lead to this target (Theorem 4), or no lever is free.")
    push = problem.lattice(4000)
    heat = paper.temperatures(model.levels(push))
    if not np.ptp(heat, axis=1).any():
        return Comparison(name, None, "It works through temperatures, which these levers do not change.")
    # The paper gives no durations; these let each step settle, and leave time to come to rest.
    length = min(8 * model.pace, problem.settings.horizon / (len(settings) + 1))
    period = max(control.period for control in problem.controls)
    length = period * np.floor(length / period) if period else length
    steps = []
    for index, (tx, ty) in enumerate(settings if length else []):
        nearest = (np.abs(np.log(heat / [[tx], [ty]])).sum(axis=0) + 1e-9 * np.abs(push).sum(axis=0)).argmin()
        end = problem.settings.horizon if holds and index == len(settings) - 1 else (index + 1) * length
        levels = {name: float(level) for name, level in model.levels(push[:, nearest]).items()}
        steps.append(Step(index * length, end, levels))
    return _tried(problem, Strategy(name, steps, "The paper gives no durations; each step is left to settle."))


def frontier(problem: Problem, plan: Plan) -> list[tuple[float, Outcome]]:
    """Deadlines from the fastest switch to the horizon, each with the schedule of least effort found for it.

    All have the plan's margin. Where the plan itself is of least effort, one that ties with it shows the plan.
    """
    settings = problem.settings
    problem = problem.changed(margin=min(settings.margin, plan.margin or 0.0), objective="effort")
    by_effort = settings.objective == "effort"
    fastest = find_switch(problem.changed(objective="time"), breadth=0.5) or plan.outcome
    # Past the cheapest plan's own arrival there is nothing more to save.
    latest = plan.outcome.deadline if by_effort else settings.horizon
    soonest = min(fastest.deadline, (1 + _PRECISION) * (fastest.goal_time or fastest.deadline))
    deadlines = list(soonest + (latest - soonest) * (_DEADLINES[:-1] if by_effort else _DEADLINES))
    if soonest < fastest.deadline:  # its levers stay on after it has arrived
        deadlines.append(soonest)
    hurried = [
        find_switch(problem.changed(horizon=rounded_up(deadline, TIME_DIGITS)), breadth=0.5) for deadline in deadlines
    ]
    found = [fastest, *filter(None, hurried)]
    if by_effort:
        found = [one for one in found if not (1 - _PRECISION) * plan.cost <= one.cost < plan.cost]
    found.append(plan.outcome)

    points: list[tuple[float, Outcome]] = []
    for one in sorted(found, key=lambda one: (one.deadline, one.cost)):
        if not points or one.cost < points[-1][1].cost:
            points.append((min(rounded_up(one.deadline, TIME_DIGITS), settings.horizon), one))
    points.append((settings.horizon, points[-1][1]))
    return list(dict(points).items())  # of those that round to one deadline, the last is the cheapest
