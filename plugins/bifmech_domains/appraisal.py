"""Cost-benefit measures that both economic domains report."""

from dataclasses import dataclass

import numpy as np

from bifmech import Numbers, Outcome, Study


def net_welfare(study: Study, outcome: Outcome) -> Numbers:
    return outcome.welfare - study.domain.running_cost(outcome.exposure, outcome.x, outcome.y)


@dataclass(frozen=True)
class Appraisal:
    """Of the gain in welfare over the baseline, net of the cost of funds, up to the horizon."""

    net_present_value: float
    in_perpetuity: float | None  # the same, if the gain at the horizon goes on for ever
    payback_time: float | None  # from when the discounted gain so far stays positive
    break_even_rate: float | None  # the lowest discount rate at which the net present value is zero

    def sentence(self, study: Study) -> str:
        rate, horizon = study.settings.discount_rate, study.settings.horizon
        payback = (
            "it does not pay back by then"
            if self.payback_time is None
            else f"it pays back after {self.payback_time:.3g} years"
        )
        if self.payback_time is not None and self.payback_time < 1e-3 * horizon:
            payback = "it pays from the start"
        even = "No discount rate up to 1,000% changes its sign."
        if self.break_even_rate is not None:
            even = f"It breaks even at a discount rate of {self.break_even_rate:.1%}."
        beyond = ""
        if self.in_perpetuity is not None:
            beyond = (
                f" If the gain at the horizon goes on for ever, the net present value is {self.in_perpetuity:,.4g}."
            )
        if self.net_present_value < 0 and study.settings.objective == "effort":
            beyond += ' The plan minimises effort; objective = "welfare" finds the one that is worth most.'
        return (
            f"Over {horizon:g} years, discounted continuously at {rate:.1%}, the net present value is "
            f"{self.net_present_value:,.4g} {study.domain.currency}, and {payback}. {even}{beyond}"
        )


def appraise(study: Study, baseline: Outcome, reform: Outcome) -> Appraisal:
    gain = net_welfare(study, reform) - np.interp(reform.time, baseline.time, net_welfare(study, baseline))
    so_far = reform.cumulative(gain, study.settings.discount_rate)
    behind = np.flatnonzero(so_far < 0)
    payback = None
    if so_far[-1] > 0:
        turn = slice(behind[-1], behind[-1] + 2) if len(behind) else slice(1)
        payback = float(np.interp(0, so_far[turn], reform.time[turn]))
    rates, rate = np.append(0, np.geomspace(1e-3, 10, 40)), None
    for _ in range(4):
        flips = np.flatnonzero(np.diff(np.sign([reform.integral(gain, discount=one) for one in rates])))
        if not len(flips):
            break
        rates = np.linspace(rates[flips[0]], rates[flips[0] + 1], 17)
        rate = float(rates[8])
    discount = study.settings.discount_rate
    forever = float(so_far[-1] + gain[-1] * np.exp(-discount * reform.time[-1]) / discount) if discount else None
    return Appraisal(float(so_far[-1]), forever, payback, rate)
