"""Several schedules and rules on the same members of a cohort: how often each works, and at what cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bifmech.domain.scenario import Scenario
from bifmech.simulation.problem import Problem
from bifmech.simulation.reforms import Reform
from bifmech.studies.cohort import CohortSettings, members_of
from bifmech.studies.following import FAILED, MISSED, outcomes_of, share_that_works
from bifmech.studies.runner import Runner
from bifmech.studies.shares import Mean, Share

_MEASURES = ("cost", "money", "net_present_value", "event_time")


@dataclass(frozen=True)
class Rival:
    """`works` is among the members that need help. `means` are over all, and `extra` less the first rival's."""

    name: str
    works: Share
    means: dict[str, Mean]
    extra: dict[str, Mean]
    only_this_works: int  # members for which the first rival fails
    only_first_works: int


def rivals(
    scenario: Scenario, problem: Problem, settings: CohortSettings, courses: Mapping[str, Reform], runner: Runner
) -> list[Rival]:
    """Each is set against the first, member by member."""
    variants = members_of(scenario, settings)
    found = []
    first: Any = None
    for name, course in courses.items():
        frame = outcomes_of(scenario, problem, variants, course, runner, name)
        first = frame if first is None else first
        ran = (frame["status"] != FAILED) & (first["status"] != FAILED)
        measures = [measure for measure in _MEASURES if measure in frame and frame[measure].notna().any()]
        missed, first_missed = frame["status"][ran] == MISSED, first["status"][ran] == MISSED
        found.append(
            Rival(
                name=name,
                works=share_that_works(frame),
                means={measure: Mean.of(frame[measure][ran]) for measure in measures},
                extra={measure: Mean.of((frame[measure] - first[measure])[ran]) for measure in measures},
                only_this_works=int((first_missed & ~missed).sum()),
                only_first_works=int((missed & ~first_missed).sum()),
            )
        )
    return found
