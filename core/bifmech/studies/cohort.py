"""One schedule over many virtual patients or economies."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.recording import shape_of
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import Names
from bifmech.errors import InputError
from bifmech.kernels.arrays import Array
from bifmech.kernels.fates import CYCLING
from bifmech.simulation.appraisal import appraise, is_appraised
from bifmech.simulation.model import Model
from bifmech.simulation.problem import Problem
from bifmech.simulation.runs import run
from bifmech.simulation.schedule import Step
from bifmech.simulation.schedule_files import Prescription, as_planned
from bifmech.simulation.tracing import ROUGH, trace
from bifmech.studies.common_schedule import cheapest_schedule
from bifmech.studies.members import Members, Orders
from bifmech.studies.runner import Runner
from bifmech.studies.shares import Share
from bifmech.studies.sweep import appraisal_columns, failure, plans
from bifmech.studies.variation import Variants, from_table, sample
from bifmech.studies.worth import Worth

STATUSES = ("switched", "not switched", "already at the target", "not bistable", "failed")
_CHUNK = 1000
_PANELS = 16  # of an appraisal, before any is cut
_SCALE_SAMPLE, _FRESH_SAMPLE = 3000, 10_000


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


@dataclass(frozen=True)
class Cohort:
    """`frame` has one row a member. A member is stuck if it is bistable and would not reach its target unaided."""

    frame: Any
    axes: list[str]
    schedule: list[Step]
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
        } | {name: part and asdict(part) for name, part in parts.items()}

    def _repr_html_(self) -> str:
        return f"<p>The schedule switches {self.of_all}.</p>{self.frame._repr_html_()}"


def _follow_group(members: Members, model: Model, orders: Orders) -> dict[str, Array]:
    """Each member's place in STATUSES, its state at the horizon, and any appraisal."""
    settings = members.scenario.plan
    if orders.charted:
        model = members.at_usual_intervals(model)
    own, capped = members.timetable(model, orders)
    done = run(model, own)
    has_a_rest_to_gain = (model.unaided == CYCLING) & (model.landscape.count == 1)
    kinds = {
        "not bistable": (model.landscape.count < 2) & ~has_a_rest_to_gain,
        "already at the target": model.unaided == model.target_slot,
        "not switched": ~done.lasts(),
    }
    status = np.select(list(kinds.values()), [STATUSES.index(kind) for kind in kinds], STATUSES.index("switched"))
    ends = model.layout.coordinates(done.at(settings.horizon))
    columns = {"status": status, **dict(zip(model.shape.keys, ends, strict=True)), "capped": capped}
    if is_appraised(model, settings):
        followed = trace(model, own, settings.discount_rate, _PANELS, ROUGH)
        rows = [appraisal_columns(one) for one in appraise(settings, own, followed, ROUGH)]
        columns |= {name: np.array([row[name] for row in rows], dtype=object) for name in rows[0]}
    return columns


def _follow_schedule(scenario: Scenario, variants: Variants, orders: Orders, target: Any) -> dict[str, list[Any]]:
    """The columns of a chunk of members."""
    members = Members(scenario, variants, target)
    columns = {
        name: np.full(len(variants), None) for name in ("status", *shape_of(scenario.domain).keys, "capped", "reason")
    }

    def store(places: Array, found: Mapping[str, Any]) -> None:
        for name, values in found.items():
            columns.setdefault(name, np.full(len(variants), None))[places] = values

    for places, model in members.groups:
        try:
            store(places, _follow_group(members, model, orders))
        except Exception as error:  # find the member at fault, and keep the others
            if len(places) == 1:
                members.failures[int(places[0])] = failure(error)
                continue
            for half in np.array_split(places, 2):
                store(half, _follow_schedule(scenario, variants.take(half), orders, target))
    failed = np.array(list(members.failures), dtype=int)
    store(failed, {"status": STATUSES.index("failed"), "reason": list(members.failures.values())})
    return {name: values.tolist() for name, values in columns.items()}


def _outcomes(
    scenario: Scenario, variants: Variants, prescribed: Prescription, target: Any, runner: Runner, label: str
) -> Any:
    """A DataFrame with one row a member, and `status` as a place in STATUSES."""
    import pandas as pd

    orders = Orders.of(prescribed, scenario)
    parts = runner.map(
        label, _follow_schedule, scenario, [(chunk, orders, target) for chunk in variants.chunks(_CHUNK)]
    )
    frame = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    texts = {name: frame.pop(name).fillna("") for name in ("losers", "reason") if name in frame}
    return frame.astype(float).astype({"status": int}).assign(**texts)


def _of_stuck(status: Array) -> Share:
    return Share.of(np.count_nonzero(status == 0), np.count_nonzero(status <= 1))


def _target(problem: Problem) -> Any:
    """As the scenario has it, unless the plan settles for less than the best state: then members aim at the same."""
    model = problem.model
    settles_for_less = model.asked == "best" and model.has_target and model.landscape.count[0] > 2
    if settles_for_less and model.values[model.target_slot[0], 0] < np.nanmax(model.values):
        return model.target[:, 0].tolist()
    return list(model.asked) if isinstance(model.asked, tuple) else model.asked


def cohort(
    scenario: Scenario, problem: Problem, settings: CohortSettings, prescribed: Prescription, runner: Runner
) -> Cohort:
    import pandas as pd

    if settings.table and settings.vary:
        raise InputError("takes either vary or a table, not both", "cohort")
    variants = (
        from_table(scenario, scenario.beside(settings.table), [*settings.ignore, *scenario.document.ignore])
        if settings.table
        else sample(scenario, settings.vary, settings.size, 0)
    )
    for name in variants.names:
        if name.startswith("plan."):
            raise InputError("is the same for all members of a cohort; vary it in a sweep", name)
    target = _target(problem)
    outcomes = _outcomes(scenario, variants, prescribed, target, runner, "Cohort")
    schedule = prescribed.steps
    capped = int(outcomes.pop("capped").sum())
    status = outcomes["status"].to_numpy()
    frame = pd.concat([pd.DataFrame(variants.columns()), outcomes], axis=1)
    frame["status"] = pd.Categorical.from_codes(status, STATUSES)
    stuck = variants.take(np.random.default_rng(scenario.document.seed).permutation(np.flatnonzero(status <= 1)))

    def cost_of(steps: list[Step]) -> float:
        return float(problem.effort(problem.timetable(steps))[0])

    cheapest = None
    if settings.share and len(stuck) > 1 and problem.controls:
        if settings.table:  # there are no more members to draw, so half are held back
            design, fresh = stuck.take(slice(0, 2 * _SCALE_SAMPLE, 2)), stuck.take(slice(1, None, 2))
        else:
            design, fresh = (
                stuck.take(slice(_SCALE_SAMPLE)),
                sample(scenario, settings.vary, min(settings.size, _FRESH_SAMPLE), 1),
            )
        (found,) = runner.map("Cheapest schedule", cheapest_schedule, scenario, [(design, settings.share, target)])
        steps = [Step(**step) for step in found["schedule"]]
        fitted, checked = (
            _outcomes(scenario, part, as_planned(steps, scenario.levers), target, runner, "Check")
            for part in (design, fresh)
        )
        cheapest = Cheapest(
            goal=settings.share,
            reached=found["reached"],
            schedule=steps,
            cost=cost_of(steps),
            design=_of_stuck(fitted["status"].to_numpy()),
            fresh=_of_stuck(checked["status"].to_numpy()),
            worth=Worth.of(checked),
        )
    individual = None
    if settings.individual and len(stuck):
        # A member's own plan knows that member exactly, so it needs no margin.
        exact = scenario.with_plan(margin=0, objective="effort", reach={}, target=target)
        own = plans(exact, stuck.take(slice(settings.individual)), runner, "Individual plans")
        costs, single = own["cost"][own["verdict"] == "switch"], cheapest.cost if cheapest else cost_of(schedule)
        mean = float(costs.mean()) if len(costs) else None
        individual = Individual(len(own), len(costs), mean, 1 - mean / single if mean and single else None)
    counts = dict(zip(STATUSES, np.bincount(status, minlength=len(STATUSES)).tolist(), strict=True))
    return Cohort(
        frame,
        variants.headings,
        schedule,
        counts,
        Share.of(counts["switched"], len(status)),
        _of_stuck(status),
        cheapest,
        individual,
        Worth.of(outcomes),
        named=list(prescribed.named),
        dosed_per=Orders.of(prescribed, scenario).dosed_per,
        capped=capped,
    )
