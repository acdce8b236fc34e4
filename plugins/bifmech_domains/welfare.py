"""How both economic domains count welfare: the reading of noise, the parties, the yearly accounts, and who loses."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from bifmech import Numbers, Outcome, Section, Study, Table, rounded_up

Noise: TypeAlias = Literal["error", "taste"]

NOISE = 'Whether noisy choices are mistakes ("error") or differences in "taste", which add to welfare'
_NEGLIGIBLE = 1e-7  # of a payoff
_MOST_PERIODS = 100  # in the accounts
_LEAST_SHARE = 1e-300  # keeps the logarithm finite; the entropy of a pure share is zero


def other_reading(noise: Noise) -> dict[str, dict[str, object]]:
    other = "taste" if noise == "error" else "error"
    return {f"with noise read as {other}": {"noise": other}}


def taste(noise: Noise, temperature: Numbers, shares: Sequence[Numbers]) -> Numbers:
    """What a population gains from its members following their own tastes: its temperature times its entropy."""
    if noise == "error":
        return 0.0
    entropy: Numbers = -sum(share * np.log(np.maximum(share, _LEAST_SHARE)) for share in shares)
    return temperature * entropy


def party_names(populations: Sequence[str], *others: str) -> list[str]:
    """The populations' and then the others', told apart if the scenario's own names clash."""
    names = [*populations, *others]
    if len(set(names)) == len(names):
        return names
    places = ("row", "column") if len(populations) == 2 else range(1, len(populations) + 1)
    return [*(f"{name} ({place})" for name, place in zip(populations, places, strict=True)), *others]


def by_year(study: Study, caption: str, cases: Mapping[str, tuple[Outcome, Mapping[str, Numbers]]]) -> Table:
    """Each case's flows, by heading, summed over each year, or over several in a long horizon."""
    horizon = study.settings.horizon
    edges = np.append(np.arange(0, horizon, np.ceil(horizon / _MOST_PERIODS)), horizon)
    first_year = study.start_year or 1
    rows = []
    sums = {
        name: np.diff([np.interp(edges, outcome.time, outcome.cumulative(flow)) for flow in flows.values()]).T
        for name, (outcome, flows) in cases.items()
    }
    for period, (start, end) in enumerate(pairwise(edges)):
        first, last = int(start) + first_year, int(np.ceil(end)) + first_year - 1
        years = (f"{first}" if first == last else f"{first} to {last}") + (", in part" if end % 1 else "")
        rows += [[years, name, *sums[name][period].tolist()] for name in cases]
    (_, flows), *_ = cases.values()
    return Table("accounts", caption, ["Year", "Case", *flows], rows)


def _percent(ratio: float) -> str:
    """Three digits of a ratio that may be far above one."""
    return Table.shown(float(f"{100 * ratio:.3g}")) + "%"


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
    return f"For all time, it breaks even at a discount rate of {_percent(rate)} a year.", facts


def _yearly_at_horizon(study: Study, outcome: Outcome) -> dict[str, float]:
    level = {name: values[-1] for name, values in outcome.exposure.items()}
    now = study.domain.situation(level, outcome.end, study.settings.horizon)
    return {name: float(flow) for name, flow in study.domain.parties_in(now).items()}


def _move(name: str, before: float, after: float) -> str:
    size = _percent(abs(after / before - 1)) if before > 0 else Table.shown(abs(after - before))
    return f"that of {name} {'rises' if after > before else 'falls'} by {size}"


def winners(study: Study, baseline: Outcome, reform: Outcome) -> Section:
    currency, found = study.domain.currency, reform.appraisal
    assert found is not None  # the domain names a currency
    before, after = _yearly_at_horizon(study, baseline), _yearly_at_horizon(study, reform)
    noise = _NEGLIGIBLE * max(map(abs, [*before.values(), *after.values()]))
    before, after = ({name: flow * (abs(flow) > noise) for name, flow in case.items()} for case in (before, after))
    change = {name: after[name] - before[name] for name in before if abs(after[name] - before[name]) > noise}
    moves = "; ".join(_move(name, before[name], after[name]) for name in change) or "none changes"
    text = [f"Of the yearly payoffs at the horizon, {moves}."]
    yearly_loss = -sum(min(amount, 0.0) for amount in change.values())
    yearly_gain = sum(max(amount, 0.0) for amount in change.values())
    present_loss = -sum(found.parties[name] for name in found.losers)
    if found.losers and found.net_present_value > 0:
        text.append(
            f"It is no Pareto gain by itself. Lump sums of {Table.shown(rounded_up(present_loss, 4))} {currency} "
            f"in present value would make good the loss of {' and '.join(found.losers)}, and the others would "
            "still gain."
        )
    elif found.losers:
        text.append("In present value the losses exceed the gains, so no transfer makes it a Pareto gain.")
    elif yearly_loss:
        text.append("No party loses in present value, though one is worse off each year by the horizon.")
    elif found.net_present_value > 0:
        text.append("No party loses, the treasury included, so it is a Pareto gain with no transfer.")
    columns = ["Party", "Baseline, a year", "Reform, a year", "Change", "Present value of the change"]
    rows = [[name, before[name], after[name], change.get(name, 0.0), found.parties[name]] for name in before]
    tastes = ", with the worth of following their own tastes" if study.domain.noise == "taste" else ""
    table = Table("winners", f"Payoffs at the horizon after all transfers{tastes}, in {currency}.", columns, rows)
    facts = {
        "parties": list(before),
        "baseline": list(before.values()),
        "reform": list(after.values()),
        "present_value": list(found.parties.values()),
        "pareto_transfer": [yearly_loss, yearly_gain] if 0 < yearly_loss < yearly_gain else None,
    }
    return Section("winners", "Winners and losers", text, tables=[table], facts=facts)
