"""The sentences on what would have to change for a schedule to be found."""

from collections.abc import Iterator, Mapping

from bifmech.planning.audit import measure
from bifmech.planning.decision import must_pay
from bifmech.planning.findings import Findings
from bifmech.planning.prices import gain_or_loss
from bifmech.planning.remedies import CapsRuledOut, Remedy
from bifmech.planning.rounding import EXACT
from bifmech.planning.traps import LARGEST_FACTOR, is_provable
from bifmech.planning.wording import (
    listed,
    show_time,
)
from bifmech.simulation.problem import Problem


def remedy_sentences(problem: Problem, findings: Findings) -> Iterator[str]:
    if findings.ruled_out:
        yield _caps_ruled_out(problem, findings.ruled_out)
    if findings.remedy:
        yield remedy_sentence(problem, findings.remedy)
    elif findings.searched_for_remedy and problem.controls and not findings.ruled_out:
        yield "Neither a much longer horizon nor ten times the room to act gave one; try relaxing several limits."


def _caps(problem: Problem, caps: Mapping[str, float]) -> str:
    """One cap if all free levers have the same, and otherwise each with its lever."""
    shown = {lever.title: lever.show(caps[lever.name], EXACT) for lever in problem.levers if lever.name in caps}
    if len(set(shown.values())) == 1 and len(shown) == sum(len(control.members) for control in problem.controls):
        return next(iter(shown.values()))
    return listed([f"{cap} for {title}" for title, cap in shown.items()])


def _allowed_caps(problem: Problem, names: Mapping[str, float]) -> str:
    return _caps(problem, {lever.name: lever.high for lever in problem.levers if lever.name in names})


def _caps_ruled_out(problem: Problem, ruled_out: CapsRuledOut) -> str:
    words, locked = problem.model.domain.words(), problem.settings.lock
    opening = "A switch" if is_provable(problem) else "If they are, a switch"
    unlocked = f" With {listed(locked)} unlocked, that may change." if locked else ""
    if ruled_out.caps is None:
        return (
            f"{opening} needs another kind of {words.lever}, such as one that changes payoffs: no {words.cap} would "
            f"do (checked up to {LARGEST_FACTOR:,.0f} times yours, or its ceiling).{unlocked}"
        )
    with_margin = ""
    if problem.settings.margin and ruled_out.with_margin is None:
        with_margin = " (none leaves your margin)"
    elif problem.settings.margin and ruled_out.with_margin:
        with_margin = f" (more than {_caps(problem, ruled_out.with_margin)} with your margin)"
    some = "" if len(ruled_out.caps) == 1 else f", on one {words.lever} at least,"
    return f"{opening} needs{some} a {words.cap} of more than {_caps(problem, ruled_out.caps)}{with_margin}.{unlocked}"


def remedy_sentence(problem: Problem, remedy: Remedy) -> str:
    changes, settings = remedy.changes, problem.settings
    needed, allowed = [], []
    if changes.caps:
        needed.append(f"a {problem.model.domain.words().cap} of {_caps(problem, changes.caps)}")
        allowed.append(_allowed_caps(problem, changes.caps))
    if horizon := changes.plan.get("horizon"):
        needed.append(f"a horizon of {show_time(problem, horizon, EXACT)}")
        allowed.append(show_time(problem, settings.horizon, digits=6))
    if budget := changes.plan.get("budget"):
        unit = problem.units["money" if problem.budget_is_money else "cost"]
        needed.append(f"a budget of {budget:.{EXACT}g} {unit}")
        allowed.append(f"{settings.budget:g} {unit}")
    for lever in problem.levers:
        if lever.name in changes.totals:
            needed.append(f"a max_total of {changes.totals[lever.name]:.{EXACT}g} {lever.dose_unit} for {lever.title}")
            allowed.append(f"{lever.max_total:g} {lever.dose_unit}")
    needed += [f"dropping plan.{name}" for name, value in changes.plan.items() if value is None]
    without_margin = " with plan.margin = 0" if "margin" in changes.plan else ""
    sentence = f"{listed(needed or ['a schedule'])} would do{without_margin}"
    sentence += f"; you allow {listed(allowed)}." if allowed else "."
    if must_pay(problem) and measure(problem, remedy.outcome) >= 0:
        sentence += f" Even then it is not worth its cost: the best switch found would {gain_or_loss(remedy.outcome)}."
    return sentence[0].upper() + sentence[1:]
