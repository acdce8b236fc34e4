"""Sobol indices of the plan's cost and outcome, by SALib."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from bifmech.domain.parameters import Parameters, parameter
from bifmech.domain.scenario import Scenario
from bifmech.errors import InputError, located
from bifmech.kernels.arrays import check_size
from bifmech.studies.runner import Runner
from bifmech.studies.sweep import plans
from bifmech.studies.variation import MAX_PLANS, Variants, pair, specified

_INDICES = {"S1": "first_order", "S1_conf": "first_order_95", "ST": "total", "ST_conf": "total_95"}
_FEWEST_SAMPLES = 2  # that have a variance


class SensitivitySettings(Parameters):
    """The [sensitivity] table."""

    vary: dict[str, Any] = parameter({}, "Parameters, each with a range [low, high] that it is uniform over")
    samples: int = parameter(
        64, "Base samples, a power of two; each takes two plans, and one more a parameter", at_least=4
    )
    in_report: bool = parameter(True, "Whether `run` adds it to the report")


@dataclass(frozen=True)
class Sensitivity:
    """`frame` has one row for each output and parameter, with 95% half-widths; `plans` has every plan behind it."""

    frame: Any
    plans: Any
    notes: list[str]

    def to_frame(self) -> Any:
        return self.frame

    def to_dict(self) -> dict[str, Any]:
        return {"indices": self.frame.to_dict("records"), "notes": self.notes}

    def _repr_html_(self) -> str:
        return str(self.frame._repr_html_())


def sensitivity(scenario: Scenario, settings: SensitivitySettings, runner: Runner) -> Sensitivity:
    import pandas as pd
    from SALib.analyze.sobol import analyze
    from SALib.sample.sobol import sample

    ranges = {}
    for address, spec in specified(scenario, settings.vary):
        with located(f"sensitivity.vary.{address.name}"):
            ranges[address] = low, high = pair(spec, address, "[low, high]")
            if low >= high:
                raise InputError("must be [low, high], with low below high")
    if not ranges:
        raise InputError(
            f"needs a range for each parameter, such as --vary {next(iter(scenario.addresses))}=1:3", "sensitivity"
        )
    if settings.samples.bit_count() != 1:
        raise InputError(f"must be a power of two, such as {2 ** settings.samples.bit_length()}", "sensitivity.samples")
    block, seed = len(ranges) + 2, scenario.document.seed + 1  # SALib takes a seed of 0 for none
    check_size(settings.samples * block, "plans", MAX_PLANS)
    design = {
        "num_vars": len(ranges),
        "names": [address.name for address in ranges],
        "bounds": list(map(list, ranges.values())),
    }
    points = sample(design, settings.samples, calc_second_order=False, seed=seed)
    found = plans(scenario, Variants.of(dict(zip(ranges, points.T, strict=True))), runner, "Sensitivity")
    whole = (found["verdict"] != "failed").to_numpy().reshape(-1, block).all(axis=1)
    notes = []
    if not whole.all():
        reasons = found["reason"][found["verdict"] == "failed"]
        failures = f"{len(reasons)} of {len(found)} plans failed, the first with: {reasons.iloc[0]}"
        if whole.sum() < _FEWEST_SAMPLES:
            raise InputError(f"has too few results for indices, as {failures}", "sensitivity")
        notes.append(f"{(~whole).sum()} of {len(whole)} base samples are left out, as {failures}")
    outputs = {
        "cost": found["cost"],
        "switches": found["verdict"].isin(["switch", "fragile"]).astype(float),
        "welfare change": found["welfare"] - found["welfare_unaided"],
    }
    if "event_time" in found:
        outputs["event time"] = found["event_time"].fillna(np.inf).clip(upper=scenario.plan.horizon)
    rows = []
    for output, series in outputs.items():
        values = series.to_numpy()[whole.repeat(block)]
        if np.ptp(values) <= 1e-9 * np.abs(values).max():
            notes.append(f"'{output}' does not vary over these ranges, so it has no indices.")
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a resample may have no variance
            indices = analyze(design, values, calc_second_order=False, seed=seed)
        for place, address in enumerate(ranges):
            rows.append(
                [output, address.name, *(float(np.nan_to_num(np.ravel(indices[name])[place])) for name in _INDICES)]
            )
    return Sensitivity(pd.DataFrame(rows, columns=["output", "parameter", *_INDICES.values()]), found, notes)
