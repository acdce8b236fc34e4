"""Finds what averts an event for good or, failing that, puts it off longest. Exact replays decide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from bifmech.planning.audit import has_margin, margin_corners
from bifmech.planning.containment import by_thresholds, staircases
from bifmech.planning.families import Family
from bifmech.planning.proposals import Schedules
from bifmech.planning.rounding import rounded_down, rounded_up
from bifmech.planning.search import SEED, STEP_PENALTY, search
from bifmech.planning.thresholds import Thresholds
from bifmech.planning.timing import AvertJudge, DelayJudge, Trials, as_is, over_limits, short_of_averting, timed
from bifmech.simulation.enacting import Rules, review_times
from bifmech.simulation.events import Event
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.rules import Clause, Rule
from bifmech.simulation.schedule import Schedule, Step, to_schedule
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import FINE, resolved

_PANELS = 200  # of an exact replay, before any is cut
_LATTICE = 9  # levels, and
_DURATIONS = 4.0 ** -np.arange(4)  # shares of the horizon, tried to see whether anything averts the event
_RANKS_REPLAYED = (0, 3, 15)  # the best may graze the event, which those just behind it keep clear of
_AS_ESTIMATED = 0.95  # of the estimated time: a replay that gets so far bears it out
_AS_ESTIMATED_BY_TURNS = 0.9  # the same for a rule, whose many trials are bound to hold some bad luck
_REPLAYED_EXACTLY = 4  # of the trials, those whose event is estimated to come first
_PAST_THE_ESTIMATE = 1.02  # of its time, up to which they are replayed
_ATTEMPTS = 2  # searches, each with the errors under which the last one's best did worst
_ROUND_FORMS = ((1, 2), (1, 3), (2, 2), (2, 3), (1, 4), (2, 4))  # digits of a rule's levels and of its thresholds
_WORTH_ROUNDING = 0.985  # of the time that the unrounded rule gives
_CLEARLY_LONGER = 1.002  # times as long; less is within the precision of the search
_MANY_DOSES = 60  # within the horizon; with more, pulses are slow to search, and are needed only under limits
_BREADTH = 0.5  # of a full search, as there are few genes that matter
_DOSED_BREADTH = 0.17  # less again, where each candidate takes a run through every dose


@dataclass(frozen=True)
class Delay:
    """When the event comes: `unaided`, at the worst corner of the margin, and under the best plan with no margin.

    `assured` is None where it does not come by the horizon at any corner. `without_margin` is None where no margin
    was asked for, or it was not looked into. `at_full` has every lever as high as may be kept up, likewise.
    """

    unaided: float | None
    assured: float | None = None
    without_margin: Outcome | None = None
    at_full: Outcome | None = None

    def to_dict(self) -> dict[str, float | None]:
        bare = self.without_margin.event_time if self.without_margin else None
        return {"unaided": self.unaided, "assured": self.assured, "without_margin": bare}


def _every_trial(problem: Problem, outcome: Outcome) -> Trials:
    """A rule is tried twice at each corner: with readings off steadily, and with each fully off either way."""
    if not has_margin(problem, is_rule=outcome.rule is not None):
        return as_is(problem)
    steady = as_is(problem) + Trials.steady(margin_corners(outcome))
    if outcome.rule is None:
        return steady
    reviews = len(review_times(outcome.rule.review, problem.settings.horizon)) - 1
    corners = np.vstack([steady.corners[:-1], np.ones(steady.corners.shape[1])])
    return steady + Trials(corners, np.random.default_rng(SEED).choice([-1, 1], (reviews, corners.shape[1])))


def _outer_corners(problem: Problem, *, is_rule: bool) -> Trials:
    """Those that the search looks at: all levers weaker or stronger, with a rule's readings too low or high."""
    if not has_margin(problem, is_rule=is_rule):
        return as_is(problem)
    ends = product((-1.0, 1.0) if problem.settings.margin else (0.0,), (-1.0, 1.0) if is_rule else (0.0,))
    return Trials.steady(np.array([[*[strength] * len(problem.levers), reading] for strength, reading in ends]).T)


def delay_judge(problem: Problem, event: Event, *, is_rule: bool) -> DelayJudge:
    return DelayJudge(problem, event, _outer_corners(problem, is_rule=is_rule))


def trials_within_margin(problem: Problem, outcome: Outcome) -> int:
    return int(_every_trial(problem, outcome).corners.shape[1])


def _earliest_within_margin(problem: Problem, event: Event, outcome: Outcome) -> tuple[float, Trials]:
    """When the event comes in the worst trial, by an exact replay; and the worst few trials."""
    model, horizon = problem.model, problem.settings.horizon
    if not (outcome.schedule and has_margin(problem, is_rule=outcome.rule is not None)):
        time = outcome.event_time or np.inf
        return time if time <= horizon else np.inf, as_is(problem)
    trials = _every_trial(problem, outcome)
    versions, estimates = timed(problem, event, outcome.courses, trials)
    earliest = np.argsort(estimates[:, 0])[:_REPLAYED_EXACTLY]
    until = min(_PAST_THE_ESTIMATE * estimates[earliest[0], 0], horizon)
    table = versions.take(earliest)
    table = replace(table, knots=np.minimum(table.knots, until))
    exact, _ = event.times(resolved(model, table.with_times(np.linspace(0, until, _PANELS + 1)[:, None]), FINE))
    return float(min(exact.min(), until) if until < horizon else exact.min()), trials.take(earliest)


def assured_time(problem: Problem, event: Event, outcome: Outcome) -> float:
    """The earliest that the event comes in the trials within the margin; infinite if not by the horizon."""
    return _earliest_within_margin(problem, event, outcome)[0]


def _until_the_event(problem: Problem, outcome: Outcome) -> Outcome:
    """A schedule has no use once the event has come."""
    if outcome.rule or outcome.event_time is None or not outcome.schedule:
        return outcome
    period = max(control.period for control in problem.controls)
    end = float(np.ceil(outcome.event_time / period) * period) if period else rounded_up(outcome.event_time)
    if end >= outcome.schedule[-1].end:
        return outcome
    return replay(
        problem, [Step(one.start, min(one.end, end), one.levers) for one in outcome.schedule if one.start < end]
    )


def _in_round_numbers(judge: DelayJudge, rule: Rule) -> tuple[float, Rule]:
    """The roundest version of a rule that does about as well, and its estimated cost."""
    levers = {lever.name: lever for lever in judge.problem.levers}

    def level(name: str, value: float, digits: int) -> float:
        lever = levers[name]
        rounded = value if lever.is_discrete else float(f"{value:.{digits}g}")
        return float(np.clip(rounded, lever.low, max(lever.sustainable, value)))

    def rounded(clause: Clause, level_digits: int, digits: int, way: Callable[[float, int], float]) -> Clause:
        assert clause.until is not None  # every planned clause has one
        until = replace(clause.until, level=way(clause.until.level, digits))
        levels = {name: level(name, value, level_digits) for name, value in clause.levers.items()}
        return Clause(levels, None, until, until.opposite())

    forms = [(*digits, way) for digits in _ROUND_FORMS for way in (rounded_down, rounded_up)]
    rules = [replace(rule, clauses=tuple(rounded(clause, *form) for clause in rule.clauses)) for form in forms] + [rule]
    violation, cost = judge(Rules.stacked(rules, judge.problem.levers), np.full(len(rules), np.inf))
    roundest = int(((violation == 0) & (cost <= _WORTH_ROUNDING * cost[-1])).argmax())
    return float(cost[roundest]), rules[roundest]


def _candidates(judge: DelayJudge, unaided: float) -> list[tuple[float, Schedule | Rule]]:
    """Schedules or rules, each with its estimated cost, best first."""
    problem, event, review = judge.problem, judge.event, judge.problem.settings.review
    doses = sum(lever.applications(0, problem.settings.horizon) for lever in problem.levers if lever.interval)
    found: list[tuple[float, Schedule | Rule]] = []
    if review or doses <= _MANY_DOSES or problem.limits_totals:
        family: Family[Any] = Thresholds(problem, review) if review else Schedules(problem)
        ranked = search(family, judge, breadth=_DOSED_BREADTH if doses else _BREADTH)
        ranks = [rank for rank in _RANKS_REPLAYED if ranked.violation[0, rank] == 0]
        found += [(float(ranked.cost[0, rank]), family.stated(ranked.genes[:, 0, rank])) for rank in ranks]
        if found and isinstance(best_rule := found[0][1], Rule):
            found.insert(0, _in_round_numbers(judge, best_rule))
    if not review:
        strengths = problem.factors(judge.trials.corners, problem.settings.margin)[:-1]
        for table in (*staircases(problem, event, strengths, unaided), *by_thresholds(problem, event)):
            violation, cost = judge(table, np.full(table.size, np.inf))
            best = int(np.where(violation == 0, cost, np.inf).argmin())
            if violation[best] == 0:
                found.append((float(cost[best]), to_schedule(table.take(np.array([best])), problem.levers)))
    return found if review else sorted(found, key=lambda candidate: candidate[0])


def _replays(problem: Problem, event: Event, unaided: float) -> Iterator[tuple[float, Outcome]]:
    """Candidates that keep the limits, each with its assured time, until one bears out its estimate."""
    horizon = problem.settings.horizon
    judge = delay_judge(problem, event, is_rule=problem.settings.review is not None)
    for _ in range(_ATTEMPTS):
        worst = None
        for cost, course in _candidates(judge, unaided):
            outcome = _until_the_event(problem, replay(problem, course))
            if not outcome.schedule or outcome.over_limits:
                continue
            assured, trials = _earliest_within_margin(problem, event, outcome)
            yield assured, outcome
            if assured >= (_AS_ESTIMATED_BY_TURNS if len(trials.turns) > 1 else _AS_ESTIMATED) * -cost * horizon:
                return
            worst = worst or trials
            if len(trials.turns) > 1:  # its neighbours would fail in the same trials
                break
        if worst is None or not worst.corners.any():
            return
        judge = replace(judge, trials=judge.trials + worst)


def longest_delay(problem: Problem, event: Event, unaided: float) -> tuple[Outcome, Delay] | None:
    """The best found, if at every corner of the margin it gains `min_gain` of the time that the event takes unaided."""
    if not problem.controls:
        return None
    assured, outcome = max(_replays(problem, event, unaided), key=lambda pair: pair[0], default=(0.0, None))
    if outcome is None or assured <= unaided * (1 + problem.settings.min_gain):
        return None
    return outcome, Delay(unaided, assured if np.isfinite(assured) else None)


def with_price_of_margin(problem: Problem, event: Event, outcome: Outcome, delay: Delay) -> Delay:
    if not has_margin(problem, is_rule=outcome.rule is not None) or delay.unaided is None:
        return delay
    bare = longest_delay(problem.changed(margin=0.0, measurement_error=0.0), event, delay.unaided)
    is_longer = bare and (bare[0].event_time or np.inf) > _CLEARLY_LONGER * (outcome.event_time or np.inf)
    return replace(delay, without_margin=bare[0] if bare and is_longer else outcome)


def with_full_strength(problem: Problem, delay: Delay) -> Delay:
    """The usual practice, to set beside a plan."""
    push = problem.pushes(np.array([problem.sustainable(control) for control in problem.controls]).reshape(-1, 1, 1))
    steps = to_schedule(Timetable(np.array([[0], [problem.settings.horizon]]), push), problem.levers)
    return replace(delay, at_full=_until_the_event(problem, replay(problem, steps))) if steps else delay


def _anything_averts(problem: Problem, event: Event) -> bool:
    """Whether any even course does, which decides if a search for the least of them is worth its time."""
    push = problem.lattice(_LATTICE)
    ends = problem.settings.horizon * _DURATIONS.repeat(push.shape[1])
    table = Timetable(np.array([0 * ends, ends]), np.tile(push, len(_DURATIONS))[:, None])
    return bool((short_of_averting(problem, event, table) == 0).any())


def averts(problem: Problem, event: Event, outcome: Outcome) -> bool:
    """Whether the event never comes, as things are and at every corner of the margin."""
    versions = problem.enacted(_every_trial(problem, outcome).versions(problem, outcome.courses)[0])
    if outcome.event_time is not None or short_of_averting(problem, event, versions).any():
        return False
    return bool(np.isinf(assured_time(problem, event, outcome)))


def least_that_averts(problem: Problem, event: Event) -> Outcome | None:
    """The fixed schedule of least effort found after which the event never comes, at every corner of the margin."""
    if not problem.controls or not _anything_averts(problem, event):
        return None
    problem = problem.changed(review=None, watch="")
    family = Schedules(problem.changed(objective="effort"))
    trials = as_is(problem) + _outer_corners(problem, is_rule=False) if problem.settings.margin else as_is(problem)
    ranked = search(family, AvertJudge(problem, event, trials, STEP_PENALTY), breadth=_BREADTH)
    for rank in (rank for rank in _RANKS_REPLAYED if ranked.violation[0, rank] == 0):
        outcome = replay(problem, family.stated(ranked.genes[:, 0, rank]))
        if averts(problem, event, outcome) and not over_limits(problem, problem.timetable(outcome.schedule))[0]:
            return outcome
    return None
