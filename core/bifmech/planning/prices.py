"""What a schedule is worth and what it takes, in words."""

from collections.abc import Iterator, Sequence

from bifmech.planning.answer import Line, Topic
from bifmech.planning.wording import listed, show_amount, show_rate, show_time
from bifmech.simulation.appraisal import Appraisal
from bifmech.simulation.outcome import Outcome
from bifmech.simulation.problem import Problem

_AT_ONCE = 1e-3  # of a pace: an earlier payback is no wait worth naming


def appraisal_lines(problem: Problem, appraisal: Appraisal | None) -> Iterator[Line]:
    """The net present value and payback, the money, and who loses."""
    if appraisal is None:
        return
    yield from Topic.WORTH.says(f"{_worth(problem, appraisal)} {_payback(problem, appraisal)}")
    if appraisal.money is not None:
        words = problem.model.domain.words()
        period = f" over the first {show_time(problem, problem.settings.horizon)}" if appraisal.held else ""
        yield from Topic.TAKES.says(f"{words.money}: {show_amount(appraisal.money, appraisal.currency)}{period}.")
    if appraisal.parties:
        yield from Topic.LOSES.says(_who_loses(appraisal))


def price_lines(outcome: Outcome) -> Iterator[Line]:
    """The appraisal, and the effort unless money says what the schedule takes and effort is nothing asked about."""
    problem = outcome.problem
    words = problem.model.domain.words()
    yield from appraisal_lines(problem, outcome.appraisal)
    if outcome.money:
        yield from Topic.TAKES.says(words.money_note)
    if outcome.money is None or problem.settings.objective == "effort" or problem.effort_budget is not None:
        each = {name: total for name, total in outcome.efforts().items() if total}
        parts = [
            show_amount(each[one.name], f"{one.dose_unit} of {one.title}") for one in problem.levers if one.name in each
        ]
        adds_up = len(parts) > 1 and outcome.doses and (problem.weights == 1).all()
        split = f" ({listed(parts)})" if adds_up else ""
        lasts_throughout = (
            not problem.event and outcome.schedule and outcome.schedule[-1].end >= problem.settings.horizon
        )
        split += " up to the horizon" if lasts_throughout and not outcome.switches else ""
        yield from Topic.TAKES.says(
            f"{words.effort}: {show_amount(outcome.cost, problem.units['cost'], digits=5)}{split}."
        )


def _worth(problem: Problem, appraisal: Appraisal) -> str:
    total = show_amount(appraisal.net_present_value, appraisal.currency, signed=True)
    horizon = show_time(problem, problem.settings.horizon)
    if not problem.settings.discount_rate:
        return f"Net present value: {total} over {horizon}, undiscounted."
    held = " with the last levels kept on" if appraisal.held else ""
    early = show_amount(appraisal.within_horizon, signed=True)
    return f"Net present value: {total} for all time{held}, at {show_rate(problem)} ({early} within {horizon})."


def _payback(problem: Problem, appraisal: Appraisal) -> str:
    if appraisal.payback is None:
        return "It does not pay back."
    if appraisal.payback < _AT_ONCE * min(problem.settings.horizon, problem.model.pace):
        return "It pays from the start."
    return f"It pays back after {show_time(problem, appraisal.payback, digits=3)}."


def _who_loses(appraisal: Appraisal) -> str:
    def amounts(names: Sequence[str]) -> str:
        return listed([f"{name} ({show_amount(appraisal.parties[name], signed=True)})" for name in names])

    winners = [name for name, gain in appraisal.parties.items() if gain > 0]
    losing = f"Losers, in present value: {amounts(appraisal.losers) if appraisal.losers else 'nobody'}."
    return f"{losing} Winners: {amounts(winners) if winners else 'nobody'}."


def gain_or_loss(outcome: Outcome) -> str:
    """Such as "lose 6.57 EUR"."""
    value = outcome.net_present_value or 0.0
    return f"{'gain' if value > 0 else 'lose'} {show_amount(abs(value), outcome.problem.units.get('money', ''))}"
