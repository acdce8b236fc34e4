"""Finds the best schedule or rule that meets the goal: the search proposes, and an exact replay decides."""

from dataclasses import replace
from typing import Any

import numpy as np

from bifmech.planning.audit import failed_corners, has_margin, holds_up, is_sound, margin_reached, measure
from bifmech.planning.evolution import Population
from bifmech.planning.families import Family
from bifmech.planning.judging import Further, Judge, sampled_run
from bifmech.planning.proposals import Schedules
from bifmech.planning.round_numbers import in_round_numbers
from bifmech.planning.search import search
from bifmech.planning.thresholds import Thresholds
from bifmech.planning.tidying import tidied
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.problem import Problem

_ATTEMPTS = 6  # searches at most, to bound the time; the corners that may be added double with each
_RANKS_REPLAYED = (0, 3, 15)  # the best may graze a limit that those just behind it keep
_FINEST = 8  # times the first mesh's panels; a run takes about as many times longer
_ESTIMATE_ERROR = 2e-3  # of the measure; with more, the search may have been misled, so it is repeated more finely
_LEAST_MEASURE = 0.1  # of its usual size, so that a measure near zero does not make every error seem large
_FIT_TOLERANCE = 1e-4  # of doses and drift in estimates; the error is a hundredth of that, and a replay decides
_RIVAL_BREADTH = 0.5  # of a full search, as its answer is only a first guess
_MARGIN_RESOLUTION = 0.02  # of the margin asked; each finer step would take a search of its own
_LEAST_MARGIN_STEP = 1e-3  # margins are shown to a tenth of a percent
_MARGIN_DECIMALS = 4  # one more than that
_STRIDE_GROWTH = 3  # after each success, so that a distant limit takes few searches


def family_for(problem: Problem, *, at_once: bool = False) -> Family[Any]:
    review = problem.settings.review
    return Thresholds(problem, review) if review else Schedules(problem, at_once=at_once)


def weaker_only(problem: Problem) -> Judge:
    """The judge to start with: of the margin's corners, all levers being weaker is the one that usually binds."""
    is_rule = problem.settings.review is not None
    readings = [-1.0, 1.0] if is_rule else [-1.0]
    corners = np.vstack([np.full((len(problem.levers), len(readings)), -1.0), readings])
    return Judge(
        replace(problem, model=problem.model.roughly(_FIT_TOLERANCE)),
        corners if has_margin(problem, is_rule=is_rule) else corners[:, :0],
    )


def _replayed(family: Family[Any], population: Population, rank: int) -> Outcome:
    return replay(family.problem, family.stated(population.genes[:, 0, rank]))


def _first_that_holds_up(family: Family[Any], population: Population) -> Outcome | None:
    """The replay of a ranked population's best, or of one just behind it, if that bears out the estimate."""
    for rank in _RANKS_REPLAYED:
        if population.violation[0, rank] == 0:
            outcome = _replayed(family, population, rank)
            if holds_up(family.problem, outcome):
                return outcome
    return None


def _misjudged(judge: Judge, outcome: Outcome) -> bool:
    """Whether the judge's measure of a schedule is so far from the replay's that a finer mesh is worth a search."""
    problem = outcome.problem
    if problem.settings.objective == "effort" or judge.fineness == _FINEST:
        return False
    sampled = sampled_run(problem, problem.timetable(outcome.schedule), judge.fineness)
    estimate = judge.measure(sampled)[0]
    exact = measure(problem, outcome)
    size = max(abs(exact), _LEAST_MEASURE * judge.usual_measure)
    return bool(abs(estimate - exact) > _ESTIMATE_ERROR * size)


def find_switch(
    problem: Problem,
    *,
    first_feasible: bool = False,
    breadth: float = 1.0,
    at_once: bool = False,
    further: Further | None = None,
    to_enact: bool = False,
) -> Outcome | None:
    """The best schedule found that keeps every limit, the margin included. With `at_once`, it may not wait.

    `further` is as in `Judge`. A schedule `to_enact` is put in round numbers.

    The search is repeated with each further corner of the margin that its answer fails, and on a finer mesh if the
    replay shows that its estimates were off.
    """
    if not problem.controls:
        return None
    family = family_for(problem, at_once=at_once)
    judge = replace(weaker_only(problem), further=further)
    sound: list[Outcome] = []
    winner = None
    for attempt in range(_ATTEMPTS):
        population = search(family, judge, first_feasible=first_feasible, breadth=breadth, near=winner)
        if not population.any_feasible:
            break
        winner = population.best
        found = _first_that_holds_up(family, population)
        if found and (failed := failed_corners(problem, found)).size:
            # Each corner slows every run, and a few often settle the rest.
            spread = np.linspace(0, failed.shape[1] - 1, 2 ** (attempt + 1)).astype(int)  # a rule's are many and alike
            added = np.unique(failed[:, spread], axis=1) if found.rule else failed[:, : 2**attempt]
            judge = replace(judge, corners=np.hstack([judge.corners, added]))
            winner = None  # another shape may now be best
            continue
        if found:
            sound.append(found)
            if first_feasible or not _misjudged(judge, found):
                break
        if judge.fineness == _FINEST:
            break
        judge = replace(judge, fineness=2 * judge.fineness)
    best = min(sound, key=lambda outcome: measure(problem, outcome), default=None)
    if first_feasible or best is None:
        return best
    best = tidied(problem, best, judge)
    rounder = in_round_numbers(best, judge) if to_enact else best
    return best if rounder is best else tidied(problem, rounder, judge)


def _widest_margin(problem: Problem, found: Outcome) -> tuple[Outcome, float]:
    """The schedule with the largest margin found, and that margin: by growing strides, and then by bisection."""
    reached = margin_reached(problem, found)
    out_of_reach = problem.settings.margin
    resolution = max(_MARGIN_RESOLUTION * problem.settings.margin, _LEAST_MARGIN_STEP)
    stride = resolution
    while out_of_reach - reached > resolution:
        halfway = (reached + out_of_reach) / 2
        trial = round(min(reached + stride, halfway), _MARGIN_DECIMALS)
        if better := find_switch(problem.changed(margin=trial), first_feasible=True):
            found = better
            reached = max(trial, margin_reached(problem, better))
            stride *= _STRIDE_GROWTH
        else:
            out_of_reach = trial - 10.0**-_MARGIN_DECIMALS  # so that its rounding cannot bring the same trial back
    return found, reached


def most_robust(problem: Problem, found: Outcome) -> Outcome:
    """Given a schedule that switches, the best found with the largest margin that any reaches."""
    family = family_for(problem)
    # The schedule that comes closest to tipping at the margin asked is seldom far from the most robust.
    closest = search(family, weaker_only(problem), breadth=_RIVAL_BREADTH)
    rival = _replayed(family, closest, rank=0)
    if rival.schedule and holds_up(problem, rival):
        found = max(found, rival, key=lambda outcome: margin_reached(problem, outcome))
    found, reached = _widest_margin(problem, found)
    attainable = problem.changed(margin=min(reached, problem.settings.margin))
    candidates = [outcome for outcome in (find_switch(attainable), found) if outcome and is_sound(attainable, outcome)]
    best = min(candidates, key=lambda outcome: measure(problem, outcome), default=found)
    return tidied(attainable, best, weaker_only(attainable))
