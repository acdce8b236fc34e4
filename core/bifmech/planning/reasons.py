"""The sentences behind each verdict, and the searches that find out what is missing."""

import math
from bisect import bisect_left
from dataclasses import replace

from bifmech.domain.declaration import Words
from bifmech.domain.scenario import effort_unit
from bifmech.planning.holding import Holding
from bifmech.planning.search import find_switch
from bifmech.planning.traps import LARGEST_FACTOR, escape_factor, is_provable, looks_trapped
from bifmech.simulation.outcome import point, replay
from bifmech.simulation.problem import MAX_DOSES, Problem
from bifmech.simulation.schedule import to_schedule
from bifmech.theory.arrays import Array, sigmoid

_HEADLINES = {
    "switch": "A temporary intervention switches the system for good.",
    "fragile": "A temporary intervention switches the system, but with less room for error than you asked for.",
    "hold": "Things improve only for as long as the intervention stays on.",
    "no-gain": "No intervention is called for.",
    "impossible": "These levers cannot reach the target.",
    "not-found": "No schedule was found, and none is ruled out.",
}
_CAP_FACTORS = (1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10)


def headline(words: Words, verdict: str) -> str:
    return words.verdicts.get(verdict, _HEADLINES[verdict])


def rounded_up(value: float, digits: int = 3) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) + 1 - digits) if value > 0 else 1.0
    return math.ceil(value / unit - 1e-9) * unit


def show_time(problem: Problem, time: float) -> str:
    return f"{time:.4g} {problem.model.domain.time_unit}{'' if time == 1 else 's'}"


def cost_unit(problem: Problem) -> str:
    if all(lever.unit == "%" for lever in problem.levers) and problem.levers:
        return f"rate-{problem.model.domain.time_unit}s"
    return effort_unit(problem.levers) or f"lever-{problem.model.domain.time_unit}s"


def describe(problem: Problem, logits: Array) -> str:
    return problem.model.domain.describe(*point(sigmoid(logits)))


def holding(problem: Problem, held: Holding) -> str:
    """Which levels sustain what, and at what running cost."""
    model, used = problem.model, [(lever, push) for lever, push in zip(problem.levers, held.push, strict=True) if push]
    levels = " and ".join(f"{lever.title} at {lever.show(lever.baseline + push)}" for lever, push in used)
    rate = sum(
        w * abs(p) / (lever.interval or 1)
        for w, p, lever in zip(problem.weights, held.push, problem.levers, strict=True)
    )
    gain = f"{held.share:.1%}" if math.isfinite(held.share) else f"{held.gain:.3g}"
    return (
        f"keeping {levels} sustains {model.domain.describe(*held.state)}, which improves on it by {gain}, at a running "
        f"cost of {rate:.3g} {cost_unit(problem)} a {model.domain.time_unit}"
    )


def _caps(problem: Problem, factor: float) -> str:
    """The caps of the free levers, with their room multiplied."""
    levers = problem.with_caps(factor).levers
    free = [levers[member] for control in problem.controls for member in control.members]
    caps = {lever.title: lever.show(lever.high if factor == 1 else rounded_up(lever.high)) for lever in free}
    return (
        next(iter(caps.values()))
        if len(set(caps.values())) == 1
        else " and ".join(f"{c} for {t}" for t, c in caps.items())
    )


def needed_cap(problem: Problem) -> str:
    """What the trap says the caps must be, with and without the margin."""
    cap, margin, locked = problem.model.domain.words().cap, problem.settings.margin, problem.settings.lock
    unlock = f", or unlocking {' and '.join(locked)}" if locked else ""
    if not problem.controls:
        return f"Every lever is locked or has no room to move; a switch needs a higher {cap}{unlock}."
    factor = escape_factor(problem)
    if math.isinf(factor):
        return (
            f"No {cap} would do (checked up to {LARGEST_FACTOR:,.0f} times yours, or its ceiling): a switch needs "
            f"another kind of lever, such as one that changes payoffs{unlock}."
        )
    with_margin = ""
    if margin:
        fits = all(c.lever.baseline + c.up * factor / (1 - margin) < c.lever.ceiling for c in problem.controls)
        with_margin = (
            f" ({_caps(problem, factor / (1 - margin))} with your margin)" if fits else " (none leaves your margin)"
        )
    bound = "more than " if problem.model.delayed else ""  # the trap allows for the peak after each dose, held for ever
    return (
        f"A switch needs a {cap} of {bound}{_caps(problem, factor)}{with_margin}, you allow "
        f"{_caps(problem, 1)}{unlock}."
    )


def why_fragile(problem: Problem) -> str:
    """Empty unless the caps themselves are proved too low for the margin."""
    weaker = problem.with_caps(1 - problem.settings.margin)
    return needed_cap(problem) if is_provable(problem) and looks_trapped(weaker) else ""


def what_is_missing(problem: Problem) -> str:
    """Relax one limit at a time, and report the first that lets a schedule be found."""
    settings, unit = problem.settings, cost_unit(problem)
    if looks_trapped(problem):
        return (
            "The levers' bounds appear to trap the state, but this domain does not promise that they are its "
            f"extremes, so that is no proof. If they are: {needed_cap(problem)}"
        )
    for margin in dict.fromkeys((settings.margin, 0.0)):
        loose, caveat = problem.changed(margin=margin), " (without your margin)" * (margin != settings.margin)
        if settings.budget is not None or any(lever.max_total is not None for lever in problem.levers):
            free = replace(
                loose.changed(budget=None, objective="effort"),
                levers=[replace(lever, max_total=None) for lever in problem.levers],
            )
            if table := find_switch(free):
                return (
                    f"A budget of {rounded_up(free.cost(table)[0][0]):g} {unit} would do{caveat}, which "
                    "is more than you allow."
                )
        for name in ("welfare_floor", "min_step", "tie"):
            if getattr(settings, name) not in (None, ()) and find_switch(
                loose.changed(**{name: () if name == "tie" else None}), first_feasible=True
            ):
                return f"A schedule exists without plan.{name}{caveat}."
        if needed := _horizon_that_would_do(loose):
            return (
                f"A horizon of {show_time(problem, needed)} would do{caveat}, you allow "
                f"{show_time(problem, settings.horizon)}."
            )

    def works(factor: float) -> bool:
        return find_switch(problem.with_caps(factor), first_feasible=True, breadth=0.5) is not None

    if not works(_CAP_FACTORS[-1]):
        return (
            "Neither a much longer horizon nor ten times the levers' room gave one; try relaxing "
            "several limits together."
        )
    factor = _CAP_FACTORS[bisect_left(_CAP_FACTORS, True, hi=len(_CAP_FACTORS) - 1, key=works)]
    cap = problem.model.domain.words().cap
    return f"A {cap} of {_caps(problem, factor)} would do, you allow {_caps(problem, 1)}."


def _horizon_that_would_do(problem: Problem) -> float | None:
    longest = min((MAX_DOSES / 20 * lever.interval for lever in problem.levers if lever.interval), default=math.inf)
    horizon = max(problem.settings.horizon, min(max(4 * problem.settings.horizon, 2000 * problem.model.pace), longest))
    if horizon == problem.settings.horizon:
        return None
    patient = problem.changed(horizon=horizon, objective="time")
    if not find_switch(patient.changed(objective="effort"), first_feasible=True, breadth=0.5) or not (
        table := find_switch(patient)
    ):
        return None
    outcome = replay(patient, to_schedule(table, problem.levers))
    return rounded_up(1.005 * max(outcome.arrival or horizon, outcome.schedule[-1].end, problem.settings.horizon))
