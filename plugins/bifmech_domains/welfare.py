"""How both economic domains count welfare: the reading of noise, the parties, and the sentences of an appraisal."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from bifmech import Numbers, Outcome

Noise: TypeAlias = Literal["error", "taste"]

NOISE = 'Whether noisy choices are mistakes ("error") or differences in "taste", which add to welfare'
_LEAST_SHARE = 1e-300  # keeps the logarithm finite; the entropy of a pure share is zero


def other_reading(noise: Noise) -> dict[str, dict[str, object]]:
    other = "taste" if noise == "error" else "error"
    return {f"with noise read as {other}": {"noise": other}}


def taste(noise: Noise, temperature: Numbers, share: Numbers) -> Numbers:
    """What a population gains from its members following their own tastes: its temperature times its entropy."""
    if noise == "error":
        return 0.0
    entropy = -sum(part * np.log(np.maximum(part, _LEAST_SHARE)) for part in (share, 1 - share))
    return temperature * entropy


def party_names(populations: Sequence[str]) -> list[str]:
    """The row's, the column's and the treasury's, told apart if the scenario's own names clash."""
    names = [*populations, "Treasury"]
    if len(set(names)) == len(names):
        return names
    return [f"{populations[0]} (row)", f"{populations[1]} (column)", "Treasury"]


def break_even(outcome: Outcome) -> tuple[str, dict[str, Any]]:
    """A sentence on how much the discount rate matters, and the appraisal's numbers."""
    rate, found = outcome.break_even_rate(), outcome.appraisal
    assert found is not None  # both domains name a currency
    facts = {
        "net_present_value": found.net_present_value,
        "within_horizon": found.within_horizon,
        "payback_time": found.payback,
        "break_even_rate": rate,
    }
    if rate is None:
        return "No discount rate from 0.01% to 1,000% changes the sign of the net present value.", facts
    return f"For all time, it breaks even at a discount rate of {100 * rate:.3g}% a year.", facts
