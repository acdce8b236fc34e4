"""Reads a scenario's [plan] over the domain's defaults, and tells whose fault a bad value is."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from bifmech.domain.budget import read_budget
from bifmech.domain.calls import broken
from bifmech.domain.declaration import BaseDomain
from bifmech.domain.lever import Lever
from bifmech.domain.settings import PlanSettings
from bifmech.domain.units import COUNTED_TIMES, factor
from bifmech.errors import InputError, suggest

_CALENDAR_YEARS = range(1900, 2200)
_TIMED = ("horizon", "discount_rate", "min_step", "review")  # the keys whose units follow the domain's time_unit


def effort_unit(levers: Sequence[Lever]) -> str:
    """The dose unit, where every lever is dosed in the same one. Other effort is a bare number."""
    units = {lever.dose_unit for lever in levers}
    return units.pop() if len(units) == 1 else ""


def plan_units(domain: BaseDomain, levers: Sequence[Lever], budget_is_money: bool) -> dict[str, str]:
    """What fills in the units that [plan] declares."""
    budget = domain.words().currency if budget_is_money else effort_unit(levers)
    return {"time": domain.time_unit, "budget": budget}


def check_time_unit(kind: type[BaseDomain]) -> None:
    try:
        is_time = kind.time_unit in COUNTED_TIMES or factor(kind.time_unit, "day") is not None
    except InputError:
        is_time = False
    if not is_time:
        fault = (
            f'has the time_unit {kind.time_unit!r}, which is no unit of time; use one such as "day", "year" or "round"'
        )
        raise broken(kind, "time_unit", fault)


def read_plan(domain: BaseDomain, levers: Sequence[Lever], written: Mapping[str, Any]) -> tuple[PlanSettings, bool]:
    """The settings, and whether their budget is money."""
    kind = type(domain)
    if kind.time_unit == "year" and type(written.get("horizon")) is int and written["horizon"] in _CALENDAR_YEARS:
        raise InputError(
            'looks like a calendar year; write how long it is from the start, as in "6 year"', "plan.horizon"
        )
    try:
        table, in_money = read_budget({**kind.default_plan(), **written}, domain.words().currency)
        plan = PlanSettings.read(table, "plan", plan_units(domain, levers, in_money))
        _check_lever_names(plan, [lever.name for lever in levers])
        _check_review(plan)
        _check_delay(plan)
    except InputError as error:
        name = error.field.removeprefix("plan.").partition(".")[0]
        if name in _TIMED and isinstance(written.get(name, ""), str):
            check_time_unit(kind)
        if name in kind.plan_defaults and name not in written:
            raise broken(kind, "plan_defaults", f"has bad plan_defaults: {error}") from error
        raise
    return plan, in_money


def _check_lever_names(plan: PlanSettings, levers: Sequence[str]) -> None:
    tied = [name for group in plan.tie for name in group]
    for field, names in (("lock", plan.lock), ("tie", tied), ("weights", plan.weights)):
        for name in names:
            if name not in levers:
                raise InputError(f"'{name}' is not a lever; {suggest(name, levers)}", f"plan.{field}")
    if len(set(tied)) < len(tied):
        raise InputError("a lever appears twice; put all levers that move together in one group", "plan.tie")


def _check_review(plan: PlanSettings) -> None:
    if plan.review is None:
        if plan.watch:
            raise InputError(
                "names what a rule measures, so it needs plan.review; add that, or remove it", "plan.watch"
            )
        return
    if plan.review > plan.horizon:
        raise InputError("is longer than the horizon, so the rule would never be looked at; shorten it", "plan.review")
    steps = plan.review / (plan.min_step or plan.review)
    if not math.isclose(steps, round(steps)):
        raise InputError("must be a multiple of min_step, as levers change at each review", "plan.review")


def _check_delay(plan: PlanSettings) -> None:
    if plan.objective != "delay":
        return
    if plan.reach or plan.target != "best":
        fix = 'remove it, or choose another objective, such as "effort"'
        raise InputError(
            f'has no meaning under the objective "delay"; {fix}', "plan.reach" if plan.reach else "plan.target"
        )
