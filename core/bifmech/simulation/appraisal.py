"""Whether a schedule is worth it: net present value, money, payback, and who loses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bifmech.domain.checks import checked_money, checked_parties
from bifmech.domain.settings import PlanSettings
from bifmech.kernels.arrays import Array
from bifmech.simulation.long_run import cycle_length, long_run
from bifmech.simulation.model import Model
from bifmech.simulation.runs import Run
from bifmech.simulation.timetable import Timetable
from bifmech.simulation.tracing import Trace, settling_times, trace

_NEGLIGIBLE = 1e-7  # of the size of welfare: a smaller gain is the integrator's error
_MOST_CYCLES = 2000  # that a hold under doses is followed for past the horizon; its orbit's mean stands for the rest


@dataclass(frozen=True)
class Appraisal:
    """A schedule against doing nothing. Amounts are in `currency`, where the domain has one.

    Attributes:
        net_present_value: The discounted gain in welfare, net of running cost, for all time. With no discounting it
            stops at the horizon.
        within_horizon: The part of that which comes by the horizon.
        money: The undiscounted sum paid out or raised by the horizon; None in a domain with no money.
        payback: The time from which the discounted gain so far stays positive; None if it never does.
        parties: Each party's part of the net present value.
        held: Whether the last levels were taken to go on for ever, as a hold's do.
        currency: The domain's; empty where it names none.

    >>> import bifmech
    >>> study = bifmech.load("tax-two-sectors")
    >>> appraisal = study.simulate([bifmech.Step(0, 8, {"tax_column": 0.8})]).appraisal
    >>> appraisal.net_present_value > appraisal.within_horizon, appraisal.held
    (True, False)
    """

    net_present_value: float
    within_horizon: float
    money: float | None
    payback: float | None
    parties: dict[str, float]
    held: bool
    currency: str

    @property
    def losers(self) -> list[str]:
        """The parties that are worse off than if nothing were done."""
        return [name for name, gain in self.parties.items() if gain < 0]


def appraisal_fields(appraisal: Appraisal | None) -> dict[str, Any]:
    """The keys that an appraisal adds to JSON and to tables. All are None where there is none."""
    names = ("net_present_value", "within_horizon", "money", "payback", "parties", "losers")
    return {name: appraisal and getattr(appraisal, name) for name in names}


def is_appraised(model: Model, settings: PlanSettings) -> bool:
    return bool(model.domain.words().currency) or settings.objective == "welfare"


def present_value(done: Run, flow: Array, settings: PlanSettings, for_ever: Array | None = None) -> Array:
    """The discounted total (n,) of a flow at the nodes. After the run it is `for_ever`, by default its last value."""
    rate = settings.discount_rate
    if not rate:
        return done.integral(flow, settings.horizon)
    lasting = flow[-1, -1] if for_ever is None else for_ever
    # The lasting part has a closed form, and what is left fades out, so long panels late in the run do no harm.
    return np.asarray(done.integral((flow - lasting) * np.exp(-rate * done.time)) + lasting / rate)


def money_moved(done: Run, horizon: float) -> Array:
    """What each run pays out or raises by the horizon, undiscounted."""
    return done.integral(checked_money(done.model.domain, done.model.shape, done.nodes), horizon)


def goes_on(settings: PlanSettings, table: Timetable, released: Trace) -> Array:
    """For each member, whether the schedule is a hold: it runs to the horizon, and is no switch done by then."""
    model = released.done.model
    to_horizon = table.last_active() >= settings.horizon
    if settings.reach or settings.objective == "delay" or not to_horizon.any():
        return np.zeros(model.size, dtype=bool)
    in_time = released.arrival(settings.tolerance) <= settings.horizon
    return np.asarray(to_horizon & ~(in_time & (model.unaided != model.target_slot)))


def for_all_time(settings: PlanSettings, table: Timetable, released: Trace, tolerance: float) -> Trace:
    """The trace that the net present value is taken over: `released`, unless a hold goes on past the horizon."""
    model = released.done.model
    held = goes_on(settings, table, released)
    if not held.any() or not settings.discount_rate:
        return released
    lag = released.done.table.knots[-1, 0] - settings.horizon
    if cycle := cycle_length(model.levers):
        lag = min(lag, settling_times(model, settings.discount_rate)[-1] / 50, _MOST_CYCLES * cycle)
    longer = table.continued(settings.horizon + lag, held)
    return trace(model, longer, settings.discount_rate, panels=24, tolerance=tolerance, settle=False)


def appraise(settings: PlanSettings, table: Timetable, released: Trace, tolerance: float) -> list[Appraisal]:
    """One appraisal for each member. `released` is the schedule's trace with its levers off after the horizon."""
    model = released.done.model
    currency = model.domain.words().currency
    held = goes_on(settings, table, released)
    followed = for_all_time(settings, table, released, tolerance)
    done, idle = followed.done, followed.idle
    noise = _NEGLIGIBLE * np.abs(model.value(idle.nodes)).max(axis=(0, 1))

    def cleaned(gain: Array) -> Array:
        return np.where(np.abs(gain) > noise, gain, 0.0)

    gain = cleaned(followed.gain)
    for_ever = None
    if followed is not released and cycle_length(model.levers):
        orbit = long_run(model, done.table.push[:, -1], done.path[-1])
        for_ever = np.where(held, orbit.value - model.value(idle.nodes)[-1, -1], gain[-1, -1])
    total = present_value(done, gain, settings, for_ever)
    so_far = done.curve(gain * np.exp(-settings.discount_rate * done.time)).cumulative()
    (within_horizon,) = so_far.at(settings.horizon)
    counted = done.time <= (np.inf if settings.discount_rate else settings.horizon)
    payback = done.curve(np.where(counted, -so_far.values, 0.0)).last_above_zero()
    money = money_moved(done, settings.horizon) if currency else None
    before = checked_parties(model.domain, model.shape, idle.nodes)
    after = checked_parties(model.domain, model.shape, done.nodes)
    parties = {name: present_value(done, cleaned(after[name] - before[name]), settings) for name in after}
    return [
        Appraisal(
            net_present_value=float(total[member]),
            within_horizon=float(within_horizon[member]),
            money=None if money is None else float(money[member]),
            payback=float(payback[member]) if total[member] > 0 and np.isfinite(payback[member]) else None,
            parties={name: float(values[member]) for name, values in parties.items()},
            held=bool(held[member]),
            currency=currency,
        )
        for member in range(len(total))
    ]
