"""How a plan fares over the parameter sets that fit some data, and which measurement would tell most."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from bifmech.kernels.arrays import Array
from bifmech.planning.decision import Decision
from bifmech.simulation.appraisal import is_appraised
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.schedule_files import as_planned
from bifmech.studies.common_plan import GOAL, Sets, common_delay, common_switch, outlasted
from bifmech.studies.following import outcomes_of
from bifmech.studies.runner import Runner
from bifmech.studies.worth import Worth

_BAND = (0.05, 0.5, 0.95)
_BAND_TIMES = 120
_PAST_THE_EVENT = 1.1  # of the time by which it has come in all but 5% of the sets, up to which the bands run
_BINS = 5  # of a parameter's values, each with as many sets


@dataclass(frozen=True)
class Fared:
    """One schedule or rule over the sets.

    Attributes:
        works: The share in which it meets the goal, or puts the event off by `min_gain`.
        outlasted: Under the objective `delay`, the time that the event takes at least in 90%; else None.
        median: Likewise, in half. Neither is more than the horizon.
    """

    works: float
    outlasted: float | None = None
    median: float | None = None


@dataclass(frozen=True)
class Fifth:
    """The sets in which a parameter is between `low` and `high`, and their share that works, or their median time."""

    low: float
    high: float
    outcome: float


@dataclass(frozen=True)
class Telling:
    """The parameter whose value says most about the outcome, with its `best` and its `worst` fifth."""

    name: str
    best: Fifth
    worst: Fifth


@dataclass(frozen=True)
class Bands:
    """The 5%, 50% and 95% points (3, amounts, times) of `Panel.amounts`, under the plan and left alone."""

    times: Array
    planned: Array
    unaided: Array


@dataclass(frozen=True)
class Assurance:
    """What the parameter sets that fit say of the plan.

    Attributes:
        sets: How many there are.
        unaided: How doing nothing fares.
        own: How the best fit's own plan fares; None if that has no goal to meet, as a hold has none.
        plan: Likewise for the plan to follow.
        lack_the_target: The share of the sets that have no better stable state to switch to.
        telling: None where all the sets fare alike.
        worth: Of the plan to follow, in a domain with money.
    """

    sets: int
    unaided: Fared
    own: Fared | None
    plan: Fared | None
    lack_the_target: float
    telling: Telling | None
    worth: Worth | None
    bands: Bands = field(repr=False)

    @property
    def is_too_thin(self) -> bool:
        """Whether no plan was found that works for 90% of the sets."""
        return self.plan is not None and self.plan.works < GOAL

    def to_dict(self) -> dict[str, Any]:
        facts = {name: value for name, value in asdict(self).items() if name != "bands"}
        return facts | {"goal": GOAL, "too_thin": self.is_too_thin}


def most_telling(values: Mapping[str, Array], outcomes: Array, *, by_median: bool) -> Telling | None:
    """By the share of the outcomes' variance that lies between a parameter's fifths: its first-order Sobol index."""
    if not values or np.ptp(outcomes) == 0:
        return None
    fifths = {name: np.array_split(np.argsort(column), _BINS) for name, column in values.items()}
    name = max(fifths, key=lambda name: float(np.var([outcomes[sets].mean() for sets in fifths[name]])))
    typical = np.median if by_median else np.mean
    column = values[name]
    found = [
        Fifth(float(column[one].min()), float(column[one].max()), float(typical(outcomes[one]))) for one in fifths[name]
    ]
    found.sort(key=lambda fifth: fifth.outcome)
    return Telling(name, best=found[-1], worst=found[0])


def _fared(sets: Sets, outcome: Outcome, idle: Outcome) -> tuple[Fared, Array]:
    """With each set's outcome: 1 where it works and 0 where not, or else its time to the event."""
    settings = sets.problem.settings
    if not sets.problem.event:
        works = sets.shortfalls(outcome) == 0
        return Fared(float(works.mean())), works.astype(float)
    times = sets.event_times(outcome)
    works = np.isinf(times) | (times > (1 + settings.min_gain) * sets.event_times(idle))
    times = np.minimum(times, settings.horizon)
    return Fared(float(works.mean()), float(outlasted(times)), float(np.median(times))), times


def _for_most(sets: Sets, own: Decision, fared: Fared) -> Decision:
    """The best fit's own plan stands unless the data leave more doubt than its margin allows for."""
    if own.delay is None:
        return own if fared.works >= GOAL else common_switch(sets, own) or own
    promised = own.delay.assured or own.problem.settings.horizon
    return own if (fared.outlasted or 0.0) >= promised else common_delay(sets, own) or own


def _bands(sets: Sets, outcome: Outcome, idle: Outcome, outcomes: Array) -> Bands:
    end = sets.problem.settings.horizon
    if sets.problem.event:
        end = min(end, _PAST_THE_EVENT * float(np.quantile(outcomes, _BAND[-1])))
    times = np.linspace(0, end, _BAND_TIMES)
    planned, unaided = (
        np.quantile(sets.everyone.amounts(one.courses, times), _BAND, axis=2) for one in (outcome, idle)
    )
    return Bands(times, planned, unaided)


def assure(sets: Sets, own: Decision, values: Mapping[str, Array], runner: Runner) -> tuple[Decision, Assurance]:
    """The decision to follow, given that for the best fit. `values` has each estimate's value in every set."""
    problem = sets.problem
    idle = replay(problem, [])
    unaided, outcomes = _fared(sets, idle, idle)
    decision, own_fared, fared = own, None, None
    if own.outcome and not own.holding:
        own_fared, _ = _fared(sets, own.outcome, idle)
        decision = _for_most(sets, own, own_fared)
        fared, outcomes = _fared(sets, decision.outcome or idle, idle)
    outcome = decision.outcome or idle
    worth = None
    if outcome.schedule and is_appraised(problem.model, problem.settings):
        course = outcome.rule or as_planned(outcome.schedule, problem.levers)
        worth = Worth.of(outcomes_of(sets.scenario, problem, sets.variants, course, runner, "Parameter sets"))
    return decision, Assurance(
        sets=len(sets.variants),
        unaided=unaided,
        own=own_fared,
        plan=fared,
        lack_the_target=float(sets.lack_the_target.mean()),
        telling=most_telling(values, outcomes, by_median=problem.event is not None),
        worth=worth,
        bands=_bands(sets, outcome, idle, outcomes),
    )
