"""A virtual trial: every arm on the same members, timed to an event."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from bifmech.domain.lever import Lever
from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import Names
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array, check_size
from bifmech.simulation.events import Event, Stopwatch
from bifmech.simulation.exposure import peak_exposures
from bifmech.simulation.model import Model
from bifmech.simulation.reforms import Reform
from bifmech.simulation.rules import Rule
from bifmech.simulation.timetable import Timetable
from bifmech.studies.members import Members, Orders
from bifmech.studies.runner import Runner
from bifmech.studies.shares import Mean, Share
from bifmech.studies.survival import Survival
from bifmech.studies.sweep import failure
from bifmech.studies.variation import MAX_MEMBERS, Variants

_CHUNK = 1000
SWIMMERS = 20  # the first members, whose spells on treatment are kept to be drawn
_TIED = 1e-6  # of the follow-up


class TrialSettings(Parameters):
    """The [trial] table."""

    vary: dict[str, Any] = parameter({}, "As in [cohort], whose members it takes if it names none itself")
    table: str | None = parameter(None, "Instead, a CSV or xlsx file with one row a member")
    size: int = parameter(200, "How many members to draw", at_least=1)
    arms: Names = parameter([], "Names from the report's comparisons, the control first; by default, all")
    ignore: Names = parameter([], "Columns of the table to skip")
    in_report: bool = parameter(True, "Whether `run` adds it to the report")


@dataclass(frozen=True)
class Paired:
    """An arm against the control, member by member.

    Attributes:
        longer: The members for whom the event comes later, or only under the control.
        shorter: Likewise, sooner.
        undecided: How many tie, or have it in neither arm.
        gain: The mean gain in time without the event, up to the end of follow-up.
        saving: The share by which its mean effort for each unit of time is less; None if the control takes none.
    """

    longer: Share
    shorter: Share
    undecided: int
    gain: Mean
    saving: Mean | None


@dataclass(frozen=True)
class Arm:
    """`time` is the mean time without the event, up to the end of follow-up. `doses` are each lever's until then."""

    name: str
    events: int
    cured: int
    over_cap: int  # members in whom a lever's exposure passes its cap
    median: float | None
    median_interval: tuple[float | None, float | None]
    time: Mean
    doses: dict[str, Mean]
    against_control: Paired | None
    survival: Survival = field(repr=False)
    spells: list[list[list[float]]] = field(repr=False)  # for each of the first members, when it is on treatment


@dataclass(frozen=True)
class Trial:
    """`frame` has one row for each member and arm. The first of the `arms` is the control."""

    frame: Any
    arms: list[Arm]
    members: int
    follow_up: float
    failures: list[str]  # why each member that was left out of every arm failed

    def to_frame(self) -> Any:
        return self.frame

    def to_dict(self) -> dict[str, Any]:
        def summary(arm: Arm) -> dict[str, Any]:
            return {name: value for name, value in asdict(arm).items() if name not in ("survival", "spells")}

        counts = {"members": self.members, "failed": len(self.failures), "follow_up": self.follow_up}
        return counts | {"arms": list(map(summary, self.arms))}

    def _repr_html_(self) -> str:
        return str(self.frame._repr_html_())


def _spells(table: Timetable, member: int) -> list[list[float]]:
    is_on = table.push[:, :, member].any(axis=0) & (np.diff(table.knots[:, member]) > 0)
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    spells: list[list[float]] = table.knots[edges, member].reshape(-1, 2).tolist()
    return spells


def _is_over_a_cap(levers: Sequence[Lever], table: Timetable) -> Array:
    is_over = np.zeros(table.size, dtype=bool)
    if any(lever.max_exposure is not None for lever in levers):
        for lever, peak in zip(levers, peak_exposures(levers, table), strict=True):
            is_over |= lever.max_exposure is not None and peak > lever.max_exposure
    return is_over


def _follow_arm(members: Members, model: Model, course: Orders | Rule, numbers: Array) -> dict[str, Any]:
    settings = members.scenario.plan
    model = members.dosed_for(model, course)
    stopwatch = Stopwatch(model, Event.of(settings, model), model.size)
    own, _ = members.follow(model, course, numbers, stopwatch)
    # One whose condition held throughout never responded, so its event is at the start.
    times = np.where(stopwatch.armed, stopwatch.times, 0.0)
    until = np.minimum(np.minimum(stopwatch.times, stopwatch.cured), settings.horizon)
    given = replace(own, knots=np.minimum(own.knots, until))
    efforts = dict(zip((lever.name for lever in model.levers), given.efforts(model.levers).sum(axis=1), strict=True))
    first = stopwatch.meter.read(model.start_coordinates)[0]
    usual = members.scenario.levers
    effort = sum(settings.weights.get(one.name, one.weight) * efforts.get(one.name, 0.0) for one in usual)
    return {
        "time": np.minimum(times, settings.horizon),
        "status": np.isfinite(times),
        "cured": np.isfinite(stopwatch.cured),
        "best_response": stopwatch.best / np.where(first == 0, np.nan, first) - 1,
        **{f"dose_{lever.name}": efforts.get(lever.name, 0.0 * until) for lever in usual},
        "over_cap": _is_over_a_cap(model.levers, given),
        "intensity": effort / until,
        "spells": [_spells(given, place) if number < SWIMMERS else None for place, number in enumerate(numbers)],
    }


def _follow_arms(scenario: Scenario, variants: Variants, numbers: Array, arms: list[Orders | Rule]) -> dict[str, Any]:
    """Each arm's columns for the members that ran in all of them, and why the others failed."""
    members = Members(scenario, variants, target=None)
    found: dict[str, Any] = {"failures": list(members.failures.values()), "parts": []}
    for places, model in members.groups:
        try:
            columns = [_follow_arm(members, model, course, numbers[places]) for course in arms]
        except Exception as error:  # find the member at fault, and keep the others
            if len(places) == 1:
                found["failures"].append(failure(error))
                continue
            for half in np.array_split(places, 2):
                for name, values in _follow_arms(scenario, variants.take(half), numbers[half], arms).items():
                    found[name] += values
            continue
        for arm, own in enumerate(columns):
            plain = {name: values if isinstance(values, list) else values.tolist() for name, values in own.items()}
            found["parts"].append({"member": numbers[places].tolist(), "arm": arm, **plain})
    return found


def _paired(own: Any, control: Any, follow_up: float) -> Paired:
    gain = own["time"].to_numpy() - control["time"].to_numpy()
    longer, shorter = np.count_nonzero(gain > _TIED * follow_up), np.count_nonzero(gain < -_TIED * follow_up)
    used, usual = own["intensity"].to_numpy(), control["intensity"].to_numpy()
    saving = None
    if usual.any():  # a ratio of two means, whose interval is by the delta method
        ratio = used.mean() / usual.mean()
        saving = Mean.of(1 - ratio - (used - ratio * usual) / usual.mean())
    return Paired(
        Share.of(longer, len(gain)),
        Share.of(shorter, len(gain)),
        int(len(gain) - longer - shorter),
        Mean.of(gain),
        saving,
    )


def _arm(name: str, own: Any, control: Any, scenario: Scenario) -> Arm:
    survival = Survival.of(own["time"].to_numpy(), own["status"].to_numpy(dtype=bool))
    return Arm(
        name=name,
        events=int(own["status"].sum()),
        cured=int(own["cured"].sum()),
        over_cap=int(own["over_cap"].sum()),
        median=survival.median,
        median_interval=survival.median_interval,
        time=Mean.of(own["time"]),
        doses={lever.name: Mean.of(own[f"dose_{lever.name}"]) for lever in scenario.levers},
        against_control=None if own is control else _paired(own, control, scenario.plan.horizon),
        survival=survival,
        spells=own["spells"].dropna().tolist(),
    )


def trial(scenario: Scenario, variants: Variants, courses: Mapping[str, Reform], runner: Runner) -> Trial:
    """`courses` are the arms, the control first."""
    import pandas as pd

    check_size(len(variants) * len(courses), "members times arms", 2 * MAX_MEMBERS)
    orders = [course if isinstance(course, Rule) else Orders.of(course, scenario) for course in courses.values()]
    chunks = [(chunk, numbers, orders) for chunk, numbers in variants.numbered_chunks(_CHUNK)]
    found = runner.map("Trial", _follow_arms, scenario, chunks)
    failures = [reason for chunk in found for reason in chunk["failures"]]
    if len(failures) == len(variants):
        raise InputError(f"has no member that can be run; the first fails with: {failures[0]}", "trial")
    frame = pd.concat(pd.DataFrame(part) for chunk in found for part in chunk["parts"])
    frame = frame.sort_values(["arm", "member"], ignore_index=True).astype(
        {"status": int, "cured": int, "over_cap": int, "best_response": float}
    )
    by_arm = [own for _, own in frame.groupby("arm")]
    arms = [_arm(name, own, by_arm[0], scenario) for name, own in zip(courses, by_arm, strict=True)]
    values = pd.DataFrame(variants.columns()).iloc[frame["member"]].reset_index(drop=True)
    tidy = frame.drop(columns=["spells", "intensity"]).assign(
        arm=np.array(list(courses))[frame["arm"]], member=frame["member"] + 1
    )
    member = scenario.domain.words().member
    tidy = pd.concat([tidy.rename(columns={"member": member}), values], axis=1)
    return Trial(tidy, arms, len(variants) - len(failures), scenario.plan.horizon, failures)
