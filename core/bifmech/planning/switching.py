"""Finds the best temporary schedule that meets the goal: the search proposes, and an exact replay decides."""

from dataclasses import replace

import numpy as np

from bifmech.planning.audit import failed_corners, holds_up, is_sound, margin_reached, measure
from bifmech.planning.evolution import Population
from bifmech.planning.judging import Judge, sampled_run
from bifmech.planning.pulses import Pulses
from bifmech.planning.search import search
from bifmech.planning.tidying import tidied
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.schedule import to_schedule

_ATTEMPTS = 6
_RANKS_REPLAYED = (0, 3, 15)  # the best may graze a limit that those just behind it keep
_FINEST = 8
_ESTIMATE_ERROR = 2e-3  # of the measure; with more, the search may have been misled, so it is repeated more finely
_LEAST_MARGIN_STEP = 1e-3


def _weaker_only(problem: Problem) -> Judge:
    """The judge to start with: of the margin's corners, all levers being weaker is the one that usually binds."""
    return Judge(problem, -np.ones((len(problem.levers), 1 if problem.settings.margin else 0)))


def _replayed(pulses: Pulses, population: Population, rank: int) -> Outcome:
    table = pulses.timetable(population.genes[:, 0, [rank]])
    return replay(pulses.problem, to_schedule(table, pulses.problem.levers))


def _misjudged(judge: Judge, outcome: Outcome) -> bool:
    problem = judge.problem
    if problem.settings.objective == "effort" or judge.fineness == _FINEST:
        return False
    estimate = judge.measure(sampled_run(problem, problem.timetable(outcome.schedule), judge.fineness))[0]
    exact = measure(problem, outcome)
    return bool(abs(estimate - exact) > _ESTIMATE_ERROR * max(abs(exact), 0.1 * judge.usual_measure))


def find_switch(
    problem: Problem, *, first_feasible: bool = False, breadth: float = 1.0, at_once: bool = False
) -> Outcome | None:
    """The best schedule found that keeps every limit, the margin included. With `at_once`, it may not wait.

    The search is repeated with each further corner of the margin that its answer fails, and on a finer mesh if the
    replay shows that its estimates were off.
    """
    if not problem.controls:
        return None
    pulses, judge = Pulses(problem, at_once=at_once), _weaker_only(problem)
    sound: list[Outcome] = []
    winner = None
    for attempt in range(_ATTEMPTS):
        population = search(pulses, judge, first_feasible=first_feasible, breadth=breadth, near=winner)
        if not population.any_feasible:
            break
        winner = population.genes[:, 0, 0]
        replays = (_replayed(pulses, population, rank) for rank in _RANKS_REPLAYED if not population.violation[0, rank])
        found = next((outcome for outcome in replays if holds_up(problem, outcome)), None)
        if found and (failed := failed_corners(problem, found)).size:
            judge = replace(judge, corners=np.hstack([judge.corners, failed[:, : 2**attempt]]))
            winner = None  # another shape may now be best
            continue
        sound += [found] if found else []
        if judge.fineness == _FINEST or (found and (first_feasible or not _misjudged(judge, found))):
            break
        judge = replace(judge, fineness=2 * judge.fineness)
    best = min(sound, key=lambda outcome: measure(problem, outcome), default=None)
    return best if first_feasible or best is None else tidied(problem, best, judge)


def most_robust(problem: Problem, found: Outcome) -> Outcome:
    """Given a schedule that switches, the best found with the largest margin that any reaches."""
    pulses, asked = Pulses(problem), problem.settings.margin
    # The schedule that comes closest to tipping at the margin asked is seldom far from the most robust.
    rival = _replayed(pulses, search(pulses, _weaker_only(problem), breadth=0.5), 0)
    if rival.schedule and holds_up(problem, rival):
        found = max(found, rival, key=lambda outcome: margin_reached(problem, outcome))
    reached, out_of_reach = margin_reached(problem, found), asked
    resolution = stride = max(0.02 * asked, _LEAST_MARGIN_STEP)
    while out_of_reach - reached > resolution:
        trial = round(min(reached + stride, (reached + out_of_reach) / 2), 4)
        if better := find_switch(problem.changed(margin=trial), first_feasible=True):
            found, reached = better, max(trial, margin_reached(problem, better))
            stride *= 3
        else:
            out_of_reach = trial - _LEAST_MARGIN_STEP / 10
    attainable = problem.changed(margin=min(reached, asked))
    candidates = [outcome for outcome in (find_switch(attainable), found) if outcome and is_sound(attainable, outcome)]
    best = min(candidates, key=lambda outcome: measure(problem, outcome), default=found)
    return tidied(attainable, best, _weaker_only(attainable))
