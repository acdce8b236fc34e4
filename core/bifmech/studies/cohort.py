"""One schedule or rule over many virtual patients or economies."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import Names
from bifmech.errors import InputError
from bifmech.simulation.outcome import replay
from bifmech.simulation.problem import Problem
from bifmech.simulation.reforms import Reform
from bifmech.simulation.rules import Rule
from bifmech.simulation.schedule import Step
from bifmech.simulation.schedule_files import as_planned
from bifmech.studies.common_schedule import cheapest_schedule
from bifmech.studies.following import MET, MISSED, members_target, outcomes_of, share_that_works, status_names
from bifmech.studies.members import Orders
from bifmech.studies.runner import Runner
from bifmech.studies.shares import Mean, Share
from bifmech.studies.sweep import plans
from bifmech.studies.trial import TrialSettings
from bifmech.studies.variation import Variants, from_table, sample
from bifmech.studies.worth import Worth

_SCALE_SAMPLE = 3000  # members that the cheapest schedule is sized on
_FRESH_SAMPLE = 10_000  # and that it is then checked on


class CohortSettings(Parameters):
    """The [cohort] table."""

    vary: dict[str, Any] = parameter({}, "Parameters, each with a normal, lognormal or uniform distribution")
    table: str | None = parameter(None, "Instead, a CSV or xlsx file with one row a member")
    size: int = parameter(1000, "How many members to draw", at_least=1)
    share: float = parameter(
        0.9, "Find the cheapest schedule that switches this share of the stuck; 0 skips it", at_least=0, at_most=1
    )
    individual: int = parameter(20, "How many members get a plan of their own, to see what that saves", at_least=0)
    ignore: Names = parameter([], "Columns of the table to skip")
    in_report: bool = parameter(True, "Whether `run` adds it to the report")


@dataclass(frozen=True)
class Cheapest:
    """The cheapest single schedule found for the `goal`; if not `reached`, the one that came closest."""

    goal: float
    reached: bool
    schedule: list[Step]
    cost: float
    design: Share
    fresh: Share
    worth: Worth | None  # on the fresh members


@dataclass(frozen=True)
class Individual:
    """Of `tried` stuck members, `planned` have a switch of their own; `saving` is on the single schedule's cost."""

    tried: int
    planned: int
    mean_cost: float | None
    saving: float | None
    saving_interval: tuple[float, float] | None  # 95%


@dataclass(frozen=True)
class Cohort:
    """`frame` has one row a member. A member is stuck if it is bistable and would not reach its target unaided."""

    frame: Any
    axes: list[str]
    schedule: list[Step]  # under a rule, what that comes to at the scenario's own values
    rule: Rule | None
    counts: dict[str, int]
    of_all: Share
    of_stuck: Share
    cheapest: Cheapest | None
    individual: Individual | None
    worth: Worth | None
    named: list[str]  # the levers that the schedule sets
    dosed_per: dict[str, str]  # the drugs whose doses follow each member's size, with the unit that says how
    capped: int  # members whose own bounds did not allow the schedule's levels

    def to_frame(self) -> Any:
        return self.frame

    def to_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("of_all", "of_stuck", "cheapest", "individual", "worth")}
        return {
            "counts": self.counts,
            "capped": self.capped,
            "dosed_per": self.dosed_per,
            "schedule": [vars(step) for step in self.schedule],
            "rule": self.rule and self.rule.to_dict(),
        } | {name: part and asdict(part) for name, part in parts.items()}

    def _repr_html_(self) -> str:
        return f"<p>The schedule switches {self.of_all}.</p>{self.frame._repr_html_()}"


def members_of(scenario: Scenario, settings: CohortSettings | TrialSettings) -> Variants:
    table = "trial" if isinstance(settings, TrialSettings) else "cohort"
    if settings.table and settings.vary:
        raise InputError("takes either vary or a table, not both", table)
    variants = (
        from_table(scenario, scenario.beside(settings.table), [*settings.ignore, *scenario.document.ignore])
        if settings.table
        else sample(scenario, settings.vary, settings.size, 0, table)
    )
    for name in variants.names:
        if name.startswith("plan."):
            raise InputError("is the same for all members of a cohort; vary it in a sweep", name)
    return variants


def _cheapest(
    scenario: Scenario, problem: Problem, settings: CohortSettings, stuck: Variants, runner: Runner
) -> Cheapest:
    if settings.table:  # there are no more members to draw, so half are held back
        design, fresh = stuck.take(slice(0, 2 * _SCALE_SAMPLE, 2)), stuck.take(slice(1, None, 2))
    else:
        design = stuck.take(slice(_SCALE_SAMPLE))
        fresh = sample(scenario, settings.vary, min(settings.size, _FRESH_SAMPLE), 1)
    asked = (design, settings.share, members_target(problem))
    (found,) = runner.map("Cheapest schedule", cheapest_schedule, scenario, [asked])
    steps = [Step(**step) for step in found["schedule"]]
    prescribed = as_planned(steps, scenario.levers)
    fitted, checked = (outcomes_of(scenario, problem, part, prescribed, runner, "Check") for part in (design, fresh))
    return Cheapest(
        goal=settings.share,
        reached=found["reached"],
        schedule=steps,
        cost=float(problem.effort(problem.timetable(steps))[0]),
        design=share_that_works(fitted),
        fresh=share_that_works(checked),
        worth=Worth.of(checked),
    )


def _individual(scenario: Scenario, problem: Problem, stuck: Variants, single: float, runner: Runner) -> Individual:
    """A member's own plan knows that member exactly, so it needs no margin or rule. `single` is the cost to beat."""
    exact = scenario.with_plan(margin=0, objective="effort", review=None, watch="", target=members_target(problem))
    own = plans(exact, stuck, runner, "Individual plans")
    costs = own["cost"][own["verdict"].isin(["switch", "reach"])]
    if not len(costs) or not single:
        return Individual(len(own), len(costs), float(costs.mean()) if len(costs) else None, None, None)
    savings = Mean.of(1 - costs / single)
    interval = savings.interval and (savings.interval[0], min(savings.interval[1], 1.0))  # none can save more than all
    return Individual(len(own), len(costs), float(costs.mean()), savings.value, interval)


def cohort(scenario: Scenario, problem: Problem, settings: CohortSettings, course: Reform, runner: Runner) -> Cohort:
    import pandas as pd

    variants = members_of(scenario, settings)
    outcomes = outcomes_of(scenario, problem, variants, course, runner, "Cohort")
    capped = int(outcomes.pop("capped").sum())
    status = outcomes["status"].to_numpy()
    names = status_names(scenario)
    frame = pd.concat([pd.DataFrame(variants.columns()), outcomes], axis=1)
    frame["status"] = pd.Categorical.from_codes(status, names)
    stuck = variants.take(np.random.default_rng(scenario.document.seed).permutation(np.flatnonzero(status <= MISSED)))
    rule = course if isinstance(course, Rule) else None
    prescribed = as_planned(replay(problem, course).schedule, scenario.levers) if isinstance(course, Rule) else course

    cheapest = individual = None
    if settings.share and len(stuck) > 1 and problem.controls and not problem.event:
        cheapest = _cheapest(scenario, problem, settings, stuck, runner)
    if settings.individual and len(stuck) and not problem.event:
        single = cheapest.cost if cheapest else float(problem.effort(problem.timetable(prescribed.steps))[0])
        individual = _individual(scenario, problem, stuck.take(slice(settings.individual)), single, runner)
    return Cohort(
        frame=frame,
        axes=variants.headings,
        schedule=prescribed.steps,
        rule=rule,
        counts=dict(zip(names, np.bincount(status, minlength=len(names)).tolist(), strict=True)),
        of_all=Share.of(np.count_nonzero(status == MET), len(status)),
        of_stuck=share_that_works(outcomes),
        cheapest=cheapest,
        individual=individual,
        worth=Worth.of(outcomes),
        named=list(prescribed.named),
        dosed_per=Orders.of(prescribed, scenario).dosed_per,
        capped=capped,
    )
