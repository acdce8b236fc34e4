"""A plan for each of many variants of a scenario."""

from dataclasses import dataclass
from typing import Any

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import Names
from bifmech.errors import InputError
from bifmech.kernels.arrays import check_size
from bifmech.planning.planner import plan
from bifmech.simulation.appraisal import Appraisal
from bifmech.simulation.problem import Problem
from bifmech.studies.runner import Runner
from bifmech.studies.variation import MAX_PLANS, Variants, from_table, grid

_CHUNK = 5
_NUMBERS = ("cost", "welfare", "welfare_unaided", "net_present_value", "money", "payback", "event_time")


class SweepSettings(Parameters):
    """The [sweep] table."""

    vary: dict[str, Any] = parameter({}, "One or two parameters, each a list of values or {from, to, points}")
    table: str | None = parameter(None, "Instead, a CSV or xlsx file with one row a scenario")
    ignore: Names = parameter([], "Columns of the table to skip")
    in_report: bool = parameter(True, "Whether `run` adds it to the report")


def failure(error: Exception) -> str:
    """Why one member failed, without the file, which all members share."""
    return (
        str(InputError(error.message, error.field))
        if isinstance(error, InputError)
        else f"{type(error).__name__}: {error}"
    )


def appraisal_columns(appraisal: Appraisal | None) -> dict[str, Any]:
    """What a study's table shows of an appraisal; nothing where there is none."""
    if appraisal is None:
        return {}
    numbers = {name: getattr(appraisal, name) for name in ("net_present_value", "money", "payback")}
    return numbers | {"losers": "; ".join(appraisal.losers)}


def _plan_each(scenario: Scenario, variants: Variants) -> list[dict[str, Any]]:
    rows = []
    for values in variants.each():
        try:
            found = plan(Problem.of(scenario.with_values(values)), explain=False)
            # Under repeated doses the horizon is but one moment of a cycle.
            welfare = found.held["welfare"] if found.held and found.outcome.doses else found.welfare["end"]
            row = {"verdict": found.verdict, "cost": found.cost, "welfare": welfare}
            row |= {"welfare_unaided": found.welfare["unaided"], **appraisal_columns(found.appraisal)}
            if found.delay or found.outcome.problem.level:
                row["event_time"] = found.event_time
            rows.append(row | {"reason": found.reason})
        except Exception as error:  # one member must not stop the rest
            rows.append({"verdict": "failed", **dict.fromkeys(_NUMBERS[:3]), "reason": failure(error)})
    return rows


def plans(scenario: Scenario, variants: Variants, runner: Runner, label: str) -> Any:
    """A DataFrame of the variants with each one's verdict, cost, welfare at the horizon, and any appraisal."""
    import pandas as pd

    check_size(len(variants), "plans", MAX_PLANS)
    chunks = runner.map(label, _plan_each, scenario, [(chunk,) for chunk in variants.chunks(_CHUNK)])
    results = pd.DataFrame([row for chunk in chunks for row in chunk])
    results = results.astype({name: float for name in _NUMBERS if name in results})
    results["reason"] = results.pop("reason")  # last, whichever row came first
    return pd.concat([pd.DataFrame(variants.columns()), results], axis=1)


@dataclass(frozen=True)
class Sweep:
    """`frame` has one row a variant; `axes` are the headings of the parameters that were varied."""

    frame: Any
    axes: list[str]
    gridded: bool

    def to_frame(self) -> Any:
        return self.frame

    def to_dict(self) -> dict[str, Any]:
        rows = self.frame.drop(columns="reason").astype(object)
        return {
            "parameters": self.axes,
            "verdicts": self.frame["verdict"].value_counts().to_dict(),
            "scenarios": rows.where(rows.notna(), None).to_dict("records"),
        }

    def _repr_html_(self) -> str:
        return str(self.frame._repr_html_())


def sweep(scenario: Scenario, settings: SweepSettings, runner: Runner) -> Sweep:
    if settings.table and settings.vary:
        raise InputError("takes either vary or a table, not both", "sweep")
    variants = (
        from_table(scenario, scenario.beside(settings.table), [*settings.ignore, *scenario.document.ignore])
        if settings.table
        else grid(scenario, settings.vary)
    )
    return Sweep(plans(scenario, variants, runner, "Sweep"), variants.headings, not settings.table)
