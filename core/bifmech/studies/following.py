"""Follows one schedule or rule on every member of a cohort."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bifmech.domain.recording import shape_of
from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import CYCLING
from bifmech.simulation.appraisal import appraise, is_appraised
from bifmech.simulation.enacting import watch
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.goals import Level
from bifmech.simulation.model import Model
from bifmech.simulation.problem import Problem
from bifmech.simulation.reforms import Reform
from bifmech.simulation.rules import Rule
from bifmech.simulation.runs import run
from bifmech.simulation.tracing import ROUGH, trace
from bifmech.studies.members import Members, Orders
from bifmech.studies.runner import Runner
from bifmech.studies.shares import Share
from bifmech.studies.sweep import appraisal_columns, failure
from bifmech.studies.variation import Variants

MET, MISSED, NEEDLESS, NOT_BISTABLE, FAILED = range(5)
_STATUSES = ("switched", "not switched", "already at the target", "not bistable", "failed")
_LEVEL_STATUSES = ("reached", "not reached", "reached unaided", "not bistable", "failed")
_DELAY_STATUSES = ("put off", "not put off", "not within the horizon unaided", "not bistable", "failed")
_CHUNK = 1000
_PANELS = 16  # of an appraisal, before any is cut


def status_names(scenario: Scenario) -> tuple[str, ...]:
    """What MET, MISSED and the others are called."""
    if scenario.plan.objective == "delay":
        return _DELAY_STATUSES
    return _LEVEL_STATUSES if scenario.plan.reach else _STATUSES


def share_that_works(frame: Any) -> Share:
    """Of the members that would not meet the goal unaided."""
    status = frame["status"].to_numpy()
    return Share.of(np.count_nonzero(status == MET), np.count_nonzero(status <= MISSED))


def members_target(problem: Problem) -> Any:
    """As the scenario has it, unless the plan settles for less than the best state: then members aim at the same."""
    model = problem.model
    settles_for_less = model.asked == "best" and model.has_target and model.landscape.count[0] > 2
    if settles_for_less and model.values[model.target_slot[0], 0] < np.nanmax(model.values):
        return model.target[:, 0].tolist()
    return list(model.asked) if isinstance(model.asked, tuple) else model.asked


def _follow_group(members: Members, model: Model, course: Orders | Rule, numbers: Array) -> dict[str, Array]:
    """Each member's status, its state at the horizon, its effort, and any appraisal."""
    settings = members.scenario.plan
    model = members.dosed_for(model, course)
    event = Event.of(settings, model) if settings.objective == "delay" else None
    stopwatch = Stopwatch(model, event, model.size) if event else None
    own, capped = members.follow(model, course, numbers, stopwatch)
    columns: dict[str, Array] = {}
    done = run(model, own)
    followed = None
    if settings.reach or is_appraised(model, settings):
        followed = trace(model, own, settings.discount_rate, _PANELS, ROUGH)
    if event and stopwatch:
        unaided = Stopwatch(model, event, model.size)
        watch(model, own.merged().at_baseline(), settings.horizon, unaided)
        kinds = {NEEDLESS: np.isinf(unaided.times), MISSED: stopwatch.times <= (1 + settings.min_gain) * unaided.times}
        columns["event_time"] = np.minimum(stopwatch.times, settings.horizon)
    elif settings.reach and followed:
        level = Level.of(settings.reach, model.shape)
        kinds = {
            NEEDLESS: level.gap(followed.idle, settings.horizon) <= 0,
            MISSED: level.gap(followed.done, settings.horizon) > 0,
        }
    else:
        has_a_rest_to_gain = (model.unaided == CYCLING) & (model.landscape.count == 1)
        kinds = {
            NOT_BISTABLE: (model.landscape.count < 2) & ~has_a_rest_to_gain,
            NEEDLESS: model.unaided == model.target_slot,
            MISSED: ~done.lasts(),
        }
    ends = model.layout.coordinates(done.at(settings.horizon))
    efforts = zip(model.levers, own.efforts(model.levers).sum(axis=1), strict=True)
    columns |= {
        "status": np.select(list(kinds.values()), list(kinds), MET),
        **dict(zip(model.shape.keys, ends, strict=True)),
        "capped": capped,
        "cost": np.asarray(sum(settings.weights.get(lever.name, lever.weight) * total for lever, total in efforts)),
    }
    if followed and is_appraised(model, settings):
        rows = [appraisal_columns(one) for one in appraise(settings, own, followed, ROUGH)]
        columns |= {name: np.array([row[name] for row in rows], dtype=object) for name in rows[0]}
    return columns


def _follow_chunk(
    scenario: Scenario, variants: Variants, numbers: Array, course: Orders | Rule, target: Any
) -> dict[str, list[Any]]:
    """The columns of some members. Their `numbers` in the cohort decide the errors of their readings."""
    members = Members(scenario, variants, target)
    names = ("status", *shape_of(scenario.domain).keys, "capped", "reason")
    columns = {name: np.full(len(variants), None) for name in names}

    def store(places: Array, found: Mapping[str, Any]) -> None:
        for name, values in found.items():
            columns.setdefault(name, np.full(len(variants), None))[places] = values

    for places, model in members.groups:
        try:
            store(places, _follow_group(members, model, course, numbers[places]))
        except Exception as error:  # find the member at fault, and keep the others
            if len(places) == 1:
                members.failures[int(places[0])] = failure(error)
                continue
            for half in np.array_split(places, 2):
                store(half, _follow_chunk(scenario, variants.take(half), numbers[half], course, target))
    failed = np.array(list(members.failures), dtype=int)
    store(failed, {"status": FAILED, "reason": list(members.failures.values())})
    return {name: values.tolist() for name, values in columns.items()}


def outcomes_of(
    scenario: Scenario, problem: Problem, variants: Variants, course: Reform, runner: Runner, label: str
) -> Any:
    """A DataFrame with one row a member, whose `status` is MET, MISSED or one of the others."""
    import pandas as pd

    orders = course if isinstance(course, Rule) else Orders.of(course, scenario)
    target = members_target(problem)
    chunks = [(chunk, numbers, orders, target) for chunk, numbers in variants.numbered_chunks(_CHUNK)]
    frame = pd.concat(map(pd.DataFrame, runner.map(label, _follow_chunk, scenario, chunks)), ignore_index=True)
    texts = {name: frame.pop(name).fillna("") for name in ("losers", "reason") if name in frame}
    return frame.astype(float).astype({"status": int}).assign(**texts)
