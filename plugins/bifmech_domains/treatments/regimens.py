"""The usual ways to give a drug, to set beside the plan."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bifmech import Lever, Rule, Step, Strategy, Study

_MOST_VISITS = 5000
_DAYS_ON = 2  # of intermittent therapy
_DAYS_OFF = 5
_LONGEST_BEAT = 4  # of the longest interval
_MOST_CYCLES = 5000
_CHECK_IN_A_DISH = 0.5  # days, for an exposure, which has no dosing interval
_STOPS_TRIED = 12  # for the adaptive arm at its best, in each round
_ROUNDS = 2  # the second looks between the first's neighbours of its best
_THRESHOLD_DIGITS = 4


class AdaptiveArm(NamedTuple):
    """Thresholds are shares of the marker's first value. Its best are looked for between the two ends of `span`."""

    name: str
    marker: str
    stop_below: float
    resume_above: float
    review: float
    span: tuple[float, float]
    source: str


def _free(study: Study) -> list[Lever]:
    return [study.lever(name) for group in study.free_levers for name in group]


def full_doses(study: Study) -> dict[str, float]:
    """The largest that may be kept up for any time."""
    return {lever.name: lever.sustainable for lever in _free(study)}


def common_beat(study: Study) -> float:
    """The shortest time that is a whole number of every interval, or the longest interval if none is near."""
    intervals = np.array([lever.interval or _CHECK_IN_A_DISH for lever in _free(study)])
    for beat in intervals.max() * np.arange(1, _LONGEST_BEAT + 1):
        if np.allclose(beat / intervals, np.rint(beat / intervals)):
            return float(beat)
    return float(intervals.max())


def in_whole_beats(study: Study, days: float) -> float:
    """At least so long, and such that doses keep their times and visits are not too many."""
    beat = common_beat(study)
    return float(beat * np.ceil(max(days, study.settings.horizon / _MOST_VISITS) / beat - 1e-9))


def fixed_regimens(study: Study) -> Iterator[Strategy]:
    horizon, plan, levers = study.settings.horizon, study.plan(), _free(study)
    yield Strategy("Untreated", [])
    if not levers:
        return
    full = full_doses(study)
    yield Strategy("Continuous maximum dose", [Step(0, horizon, full)], is_control=True)
    if plan.schedule and plan.verdict != "delay":
        totals = plan.outcome.efforts()
        thin = {one.name: min(totals[one.name] / float(one.applications(0, horizon)), one.high) for one in levers}
        yield Strategy("Metronomic", [Step(0, horizon, thin)], "The plan's total, spread evenly to the horizon.")
    on, off = in_whole_beats(study, _DAYS_ON), in_whole_beats(study, _DAYS_OFF)
    if horizon / (on + off) <= _MOST_CYCLES and all(len(lever.cycle) == 1 for lever in levers):
        cycles = [Step(start, min(start + on, horizon), full) for start in np.arange(0, horizon - 1e-9, on + off)]
        yield Strategy("Intermittent", cycles, f"The maximum dose for {on:g} days, then {off:g} days off.")


def _percent(share: float) -> str:
    return f"{100 * share:.{_THRESHOLD_DIGITS}g}%"


def _rule(study: Study, arm: AdaptiveArm) -> Rule:
    levels = {name: f"{dose!r} {study.lever(name).dose_unit}" for name, dose in full_doses(study).items()}
    until, resume = f"{arm.marker} < {_percent(arm.stop_below)}", f"{arm.marker} > {_percent(arm.resume_above)}"
    return study.rule([{"set": levels, "until": until, "resume": resume}], f"{arm.review!r} day")


def _strategy(study: Study, arm: AdaptiveArm) -> Strategy:
    note = (
        f"{arm.source}The maximum dose until {arm.marker} is below {_percent(arm.stop_below)} of its first value, and "
        f"again once it is above {_percent(arm.resume_above)}; measured every {arm.review:g} days."
    )
    return Strategy(arm.name, _rule(study, arm), note.replace("every 1 days", "daily"))


def _at_its_best(study: Study, arm: AdaptiveArm) -> AdaptiveArm:
    """The same visits and marker, with the thresholds that do best by the plan's own objective, margin and limits."""
    best, (low, high) = arm, arm.span
    for _ in range(_ROUNDS):
        levels, gap = np.linspace(low, high, _STOPS_TRIED, retstep=True)
        pairs = [(stop, resume) for stop in levels for resume in dict.fromkeys([stop, max(stop, best.resume_above)])]
        arms = [best, *(arm._replace(stop_below=stop, resume_above=resume) for stop, resume in pairs)]
        rules = [_rule(study, one) for one in arms]
        best = arms[rules.index(study.best_of(rules))]
        low, high = max(best.stop_below - gap, arm.span[0]), min(best.stop_below + gap, arm.span[1])
    return best._replace(name="Adaptive, at its best", source="The best thresholds found, judged as the plan is. ")


def adaptive_regimens(study: Study, usual: AdaptiveArm) -> Iterator[Strategy]:
    """The domain's `usual` arm, the scenario's own if it has one, and the last of those at its best."""
    yield _strategy(study, usual)
    arm, own = usual, study.domain.adaptive
    if own:
        given = {name: value for name, value in vars(own).items() if value is not None}
        arm = usual._replace(name="Adaptive, as you set it", source="", **given)
        yield _strategy(study, arm)
    if study.settings.review and not (own and own.review):
        arm = arm._replace(review=study.settings.review)  # as often as the plan looks, so that neither has the edge
    yield _strategy(study, _at_its_best(study, arm))


def as_published(study: Study) -> AdaptiveArm:
    """The rule of the Moffitt abiraterone trial, as Strobl and others (2021) simulate it."""
    event_level = study.event_level or 1.0
    span = (0.1 * event_level, event_level)
    return AdaptiveArm(
        "Adaptive, as published", "size", 0.5, 1.0, in_whole_beats(study, 1), span, "After Strobl and others (2021). "
    )
