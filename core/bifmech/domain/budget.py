"""Tells a budget of money from one of effort."""

import re
from collections.abc import Mapping
from typing import Any

from bifmech.domain.units import Converted
from bifmech.errors import InputError
from bifmech.files.numbers import parse_number, split_number

_NUMBER_START = re.compile(r"[-+]?[.,]?\d")


def read_budget(plan: Mapping[str, Any], currency: str) -> tuple[dict[str, Any], bool]:
    """The [plan] table with a budget of money as a number, and whether its budget is one.

    The currency is a label, so its words may stand on either side of the number, and nothing is converted.
    """
    budget = plan.get("budget")
    least_money = plan.get("objective") == "money"
    if least_money and not currency:
        raise InputError('is "money", but this domain has none; choose "effort", "time" or "welfare"', "plan.objective")
    if not currency or budget is None:
        return dict(plan), least_money
    text = str(budget)
    start = _NUMBER_START.search(text)
    number, after = split_number(text[start.start() :]) if start else ("", "")
    words = f"{text[: start.start()]} {after}".casefold().split() if start else []
    if not number or not (words or least_money):
        return dict(plan), False
    if words and sorted(words) != sorted(currency.casefold().split()):
        raise InputError(
            f"'{text:.60}' is not in the scenario's currency; give the amount in {currency}, and write that after it",
            "plan.budget",
        )
    amount = parse_number(number, "" if isinstance(budget, str) else ".")
    return {**plan, "budget": Converted(amount)}, True
