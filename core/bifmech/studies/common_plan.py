"""One schedule or rule for parameter sets that all fit the data, where the best fit's own plan serves too few."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.planning.audit import measure
from bifmech.planning.decision import Decision, Verdict
from bifmech.planning.delaying import Delay, assured_time, averts
from bifmech.planning.search import STEP_PENALTY, search
from bifmech.planning.switching import family_for, find_switch
from bifmech.planning.timing import over_limits
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Courses, Problem
from bifmech.studies.panel import Panel
from bifmech.studies.shares import enough_for
from bifmech.studies.variation import Variants

GOAL = 0.9  # the share of the sets that a plan must work for
_ROUNDS = 4  # searches at most
_ADDED = 6  # sets in each round
_SPARE = 0.025  # the share of the sets by which a plan may pass its aim before a cheaper one is looked for
_EASED = 2 * _ADDED  # sets fewer, at least, that are then asked for
_BREADTH = 0.5  # of a plan's search, as every candidate is run on several sets
_DELAY_SETS = 40  # that the search for a delay runs every candidate on
_DELAY_BREADTH = 0.15
_WORST_PART = 0.2  # of those sets; their mean time is a steadier guide than the one time that 90% outlast
_FINALISTS = 6  # of that search, which are then run on all the sets


@dataclass(frozen=True)
class Sets:
    """The `variants` that fit, and the `problem` at the best fit. `target` is written as in a scenario."""

    scenario: Scenario
    problem: Problem
    variants: Variants
    target: Any

    @classmethod
    def of(cls, scenario: Scenario, own: Decision, variants: Variants) -> Self:
        """Each set aims at its stable state nearest to where the plan goes, whether or not it is that set's best."""
        model = own.problem.model
        goes_there = own.outcome and not own.holding and model.has_target
        return cls(scenario, own.problem, variants, model.target[:, 0].tolist() if goes_there else model.asked)

    def panel(self, chosen: Array) -> Panel:
        return Panel(self.scenario, self.variants.take(chosen), self.target, chosen)

    @cached_property
    def everyone(self) -> Panel:
        return self.panel(np.arange(len(self.variants)))

    @cached_property
    def lack_the_target(self) -> Array:
        """Which sets have no stable state to aim at, or only one that is nearer to where the best fit is stuck."""
        lacking = np.zeros(len(self.variants), dtype=bool)
        best_fit = self.problem.model
        if self.problem.level or self.problem.event or best_fit.unaided[0] < 0:
            return lacking
        stuck_at = best_fit.aiming_at(int(best_fit.unaided[0])).target
        for places, model in self.everyone.members.groups:
            distance = model.layout.distance
            is_nearer = distance(model.target, stuck_at) < distance(model.target, best_fit.target)
            has_no_choice = (model.landscape.count == 1) | isinstance(self.target, list)
            lacking[places] = (model.landscape.count == 0) | (is_nearer & has_no_choice)
        return lacking

    def shortfalls(self, outcome: Outcome) -> Array:
        """0 for each set in which the outcome's schedule or rule meets the goal."""
        return np.where(self.lack_the_target, np.inf, self.everyone.shortfalls(outcome.courses)[0])

    def event_times(self, outcome: Outcome) -> Array:
        return np.asarray(self.everyone.event_times(outcome.courses)[0])


def outlasted(times: Array) -> Array:
    """The time that GOAL of the event times (..., sets) come at or after."""
    return np.asarray(np.quantile(times, round(1 - GOAL, 9), axis=-1, method="lower"))


def common_switch(sets: Sets, own: Decision) -> Decision | None:
    """The best found that is a sound plan for the best fit, and meets the goal in enough of the sets.

    Each round takes the sets that only just need to be served, going by how near they came to tipping, and searches
    again for what serves those too. It aims a little above GOAL, as the sets are a sample.
    """
    assert own.outcome is not None
    problem, count = own.problem, len(sets.variants)
    shortfalls = sets.shortfalls(own.outcome)
    aim = min(enough_for(GOAL, count), int(np.isfinite(shortfalls).sum()))
    if aim < GOAL * count:
        return None
    easiest_first = np.argsort(shortfalls, kind="stable")
    needed = aim
    stubborn = easiest_first[:needed][-_ADDED:]
    enough: list[tuple[bool, float, Outcome]] = []  # whether short of the aim, and the measure
    for _ in range(_ROUNDS):
        found = find_switch(problem, breadth=_BREADTH, further=sets.panel(stubborn).total_shortfall, to_enact=True)
        shortfalls = sets.shortfalls(found) if found else shortfalls
        served = int(np.count_nonzero(shortfalls == 0))
        if found and served >= GOAL * count:
            enough.append((served < aim, measure(problem, found), found))
        if found and served < aim:
            stubborn = np.union1d(stubborn, np.argsort(shortfalls, kind="stable")[:aim][-_ADDED:])
        elif found and served <= aim + _SPARE * count:
            break
        else:  # those sets were harder than they looked
            needed -= _EASED if found is None else max(served - aim, _EASED)
            stubborn = easiest_first[: max(needed, 1)][-_ADDED:]
    if not enough:
        return None
    best = min(enough, key=lambda candidate: candidate[:2])[2]
    verdict: Verdict = "reach" if problem.level else "switch"
    return replace(own, verdict=verdict, outcome=best, without_waiting=None, is_for_many=True)


def common_delay(sets: Sets, own: Decision) -> Decision | None:
    """What was found to put off the event longest in GOAL of the sets, if that beats the best fit's own plan."""
    problem, event = own.problem, own.problem.event
    assert own.outcome is not None and own.delay is not None and event is not None
    horizon = problem.settings.horizon
    few = sets.panel(np.arange(min(_DELAY_SETS, len(sets.variants))))
    own_effort = own.outcome.cost
    worst = max(1, round(_WORST_PART * few.count))

    def assess(courses: Courses, to_beat: Array) -> tuple[Array, Array]:
        violation, cost = np.full((2, courses.size), np.inf)
        if len(wanted := np.flatnonzero(to_beat > -np.inf)):
            chosen = courses.take(wanted)
            table = problem.enacted(chosen)
            violation[wanted] = over_limits(problem, table)
            earliest_first = np.sort(np.minimum(few.event_times(chosen), horizon))
            effort = problem.effort(table) / own_effort
            charge = STEP_PENALTY * (chosen.changes() + effort / (1 + effort))  # settles ties at the horizon
            cost[wanted] = -earliest_first[:, :worst].mean(axis=1) / horizon * (1 - charge)
        return violation, cost

    family: Any = family_for(problem.changed(review=None, watch="") if own.outcome.rule is None else problem)
    ranked = search(family, assess, breadth=_DELAY_BREADTH)
    finalists = ranked.genes[:, 0, np.flatnonzero(ranked.violation[0] == 0)[:_FINALISTS]]
    if not finalists.size:
        return None
    times = outlasted(sets.everyone.event_times(family.courses(finalists)))
    found = replay(problem, family.stated(finalists[:, times.argmax()]))
    to_beat = outlasted(sets.event_times(own.outcome)) * (1 + problem.settings.min_gain)
    if found.over_limits or not found.schedule or times.max() <= to_beat:
        return None
    assured = assured_time(problem, event, found)
    if own.verdict == "switch" and not averts(problem, event, found):
        return None
    delay = Delay(own.delay.unaided, assured if np.isfinite(assured) else None)
    return replace(own, outcome=found, delay=delay, is_for_many=True)
