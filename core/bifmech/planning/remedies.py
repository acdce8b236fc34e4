"""What would have to change for a schedule to be found. Each remedy is planned exactly as it will be stated."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bifmech.kernels.fates import CYCLING
from bifmech.planning.rounding import EXACT, rounded_down, rounded_up
from bifmech.planning.switching import find_switch
from bifmech.planning.traps import escape_factor, looks_trapped
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import MAX_DOSES, Problem

_HEADROOM = (1.0, 1.01, 1.03, 1.1)  # on the least that was found to work, until the search finds a schedule there
_CAP_FACTORS = (1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10)  # on the levers' room
_PAST_THE_FASTEST = 1.005  # a search seldom finds a schedule with no time at all to spare
_BELOW_CEILING = 0.99
_PATIENT_PACES = 2000  # the longest horizon tried, unless four times the scenario's is longer
_PATIENT_DOSES = MAX_DOSES / 20  # more would make this side question slower than the plan


@dataclass(frozen=True)
class Changes:
    """New values for keys of [plan], where None removes the key, and for levers' caps and limits on their totals."""

    plan: Mapping[str, float | None] = field(default_factory=dict)
    caps: Mapping[str, float] = field(default_factory=dict)
    totals: Mapping[str, float] = field(default_factory=dict)

    def __or__(self, other: "Changes") -> "Changes":
        return Changes({**self.plan, **other.plan}, {**self.caps, **other.caps}, {**self.totals, **other.totals})

    def applied_to(self, problem: Problem) -> Problem:
        settings = {name: () if name == "tie" else value for name, value in self.plan.items()}
        return problem.changed(**settings).with_levers("high", self.caps).with_levers("max_total", self.totals)


@dataclass(frozen=True)
class Remedy:
    """Changes to the scenario, and the `outcome` of the schedule that is found once they are made."""

    changes: Changes
    outcome: Outcome = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        schedule, rule = [vars(step) for step in self.outcome.schedule], self.outcome.rule
        return {**vars(self.changes), "schedule": schedule, "rule": rule and rule.to_dict()}


def find_remedy(problem: Problem, *, keep_margin: bool) -> Remedy | None:
    """The first change that lets a schedule be found: of one limit if that does, and keeping the margin if possible."""
    for changes in _candidates(problem, keep_margin):
        if found := find_switch(changes.applied_to(problem)):
            return Remedy(changes, found)
    return None


def _candidates(problem: Problem, keep_margin: bool) -> Iterator[Changes]:
    if not problem.controls:
        return
    no_margin = Changes({"margin": 0.0})
    yield from _one_limit(problem)
    yield from _several_limits(problem)
    if keep_margin or not problem.settings.margin:
        return
    if problem.level:  # a switch without the margin would have been called fragile
        yield no_margin
    yield from (changes | no_margin for changes in _one_limit(no_margin.applied_to(problem)))


def _trapped(problem: Problem) -> bool:
    """Whether the caps keep the levers, once weakened by the margin, from reaching the target at all."""
    return problem.level is None and looks_trapped(problem.with_caps(1 - problem.settings.margin))


def _one_limit(problem: Problem) -> Iterator[Changes]:
    if not _trapped(problem):
        yield from _more_spending(problem)
        for name in ("welfare_floor", "min_step", "tie"):
            if getattr(problem.settings, name) not in (None, ()):
                yield Changes({name: None})
        yield from _more_time(problem)
    yield from _higher_caps(problem)


def _several_limits(problem: Problem) -> Iterator[Changes]:
    """Higher caps where they are needed, with whatever more time and spending it then takes."""
    caps = Changes()
    if _trapped(problem):
        if math.isinf(least := _least_factor(problem)):
            return
        caps = _caps(problem, _CAP_FACTORS[2] * least)
    roomy = caps.applied_to(problem)
    if caps.caps:
        yield from (caps | changes for changes in (*_more_spending(roomy), *_more_time(roomy)))
    if _limits_spending(problem):
        for time in _more_time(_unlimited(roomy)):
            yield from (caps | time | changes for changes in _more_spending(time.applied_to(roomy)))


def _limits_spending(problem: Problem) -> bool:
    return problem.settings.budget is not None or any(lever.max_total is not None for lever in problem.levers)


def _unlimited(problem: Problem) -> Problem:
    return problem.changed(budget=None).with_levers("max_total", dict.fromkeys(one.name for one in problem.levers))


def _more_spending(problem: Problem) -> Iterator[Changes]:
    """Raise each limit on spending that the cheapest schedule goes past; the budget alone, if that is enough."""
    if not _limits_spending(problem):
        return
    thrifty = problem.changed(objective="money" if problem.budget_is_money else "effort")
    cheapest = None
    if problem.settings.budget is not None and any(lever.max_total is not None for lever in problem.levers):
        cheapest = find_switch(thrifty.changed(budget=None))
    if not (cheapest := cheapest or find_switch(_unlimited(thrifty))):
        return
    spent = cheapest.money or 0.0 if problem.budget_is_money else cheapest.cost
    totals = problem.totals(problem.timetable(cheapest.schedule))[:, 0]
    for headroom in _HEADROOM:
        budget = problem.settings.budget
        changes = Changes(
            plan={"budget": rounded_up(headroom * spent)} if budget is not None and headroom * spent > budget else {},
            totals={
                lever.name: rounded_up(headroom * total)
                for lever, total in zip(problem.levers, totals, strict=True)
                if lever.max_total is not None and headroom * total > lever.max_total
            },
        )
        if changes != Changes():
            yield changes


def _more_time(problem: Problem) -> Iterator[Changes]:
    """Horizons from that of the fastest schedule on."""
    horizon = problem.settings.horizon
    most_doses = min((_PATIENT_DOSES * lever.interval for lever in problem.levers if lever.interval), default=math.inf)
    model = problem.model
    # Where things never come to rest, timing matters, and a very long horizon would hide the right moment.
    paces = 0 if model.system.drifts or model.unaided[0] == CYCLING else _PATIENT_PACES
    patient = problem.changed(horizon=min(max(4 * horizon, paces * model.pace), most_doses))
    if patient.settings.horizon <= horizon:
        return
    first = find_switch(patient.changed(objective="effort"), first_feasible=True, breadth=0.5)
    if first is None:
        return
    if fastest := find_switch(patient.changed(objective="time", horizon=max(first.deadline, horizon) * _HEADROOM[-1])):
        # The fastest schedule may run on after it has arrived, which a shorter horizon would not need.
        for time in sorted({fastest.goal_time or 0.0, fastest.deadline}):
            needed = _PAST_THE_FASTEST * max(time, horizon)
            yield from (Changes({"horizon": rounded_up(headroom * needed)}) for headroom in _HEADROOM)
    yield Changes({"horizon": rounded_down(patient.settings.horizon)})


def _least_factor(problem: Problem) -> float:
    """The factor on the levers' room below which no schedule keeps the margin, by the trap; at least 1."""
    if problem.level:
        return 1.0
    return max(1.0, escape_factor(problem) / (1 - problem.settings.margin))


def _caps(problem: Problem, factor: float) -> Changes:
    caps = {}
    for name, cap in problem.caps_times(factor).items():
        lever = next(one for one in problem.levers if one.name == name)
        highest = rounded_down(_BELOW_CEILING * lever.ceiling) if math.isfinite(lever.ceiling) else math.inf
        cap = lever.increment * math.ceil(cap / lever.increment) if lever.increment else rounded_up(cap)
        if (raised := min(float(f"{cap:.{EXACT}g}"), highest)) > lever.high:
            caps[name] = raised
    return Changes(caps=caps)


def _higher_caps(problem: Problem) -> Iterator[Changes]:
    least = _least_factor(problem)
    if math.isinf(least):
        return
    ladder = [_caps(problem, least * factor) for factor in _CAP_FACTORS]

    def works(changes: Changes) -> bool:
        quick = changes.applied_to(problem).changed(objective="effort")
        return find_switch(quick, first_feasible=True, breadth=0.5) is not None

    if ladder[-1].caps and works(ladder[-1]):
        yield from ladder[bisect_left(ladder, True, hi=len(ladder) - 1, key=works) :]


@dataclass(frozen=True)
class CapsRuledOut:
    """Caps up to which the trap holds, by lever: as they are, and once the margin has weakened the levers.

    Either is None where the trap holds at every cap.
    """

    caps: Mapping[str, float] | None
    with_margin: Mapping[str, float] | None


def caps_ruled_out(problem: Problem) -> CapsRuledOut:
    def up_to(factor: float) -> dict[str, float] | None:
        at_ceilings = problem.caps_times(factor) == problem.caps_times(2 * factor)
        if math.isinf(factor) or at_ceilings:
            return None
        return {name: rounded_down(cap) for name, cap in problem.caps_times(factor).items()}

    factor = escape_factor(problem)
    return CapsRuledOut(up_to(factor), up_to(factor / (1 - problem.settings.margin)))
