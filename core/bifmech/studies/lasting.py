"""What would have to be different for a hold's gain to outlast it."""

import numpy as np

from bifmech.domain.addresses import Address
from bifmech.domain.scenario import Scenario
from bifmech.kernels.arrays import Array
from bifmech.planning.answer import Topic
from bifmech.planning.planner import Plan
from bifmech.planning.rounding import significant
from bifmech.planning.wording import show_amount
from bifmech.simulation.runs import run
from bifmech.studies.members import Members, Orders
from bifmech.studies.variation import Variants

_FACTORS = (1.1, 1.25, 1.5, 2, 4)  # by which a parameter is raised or lowered, the least first
_DIGITS = 2
_MOST_PARAMETERS = 40  # each takes the equilibria of ten games
_MOST_COORDINATES = 4  # beyond which those take too long
_MOST_NAMED = 2


def _value(address: Address) -> float:
    """0 for a pair or a table as a whole, and for what is no number."""
    value = address.current
    for place in address.index:
        value = value[place]
    return float(value) if isinstance(value, float) else 0.0


def _meaning(scenario: Scenario, address: Address) -> str:
    """In brackets, for a parameter that is one number."""
    descriptions = {entry.path: entry.description for entry in scenario.entries()}
    return f" ({descriptions[address.name]})" if address.name in descriptions else ""


def _leaves_a_gain(scenario: Scenario, plan: Plan, variants: Variants) -> Array:
    """Whether the plan's schedule leaves each variant in a better stable state than it comes to unaided."""
    members = Members(scenario, variants, "best")
    orders = Orders.planned(plan.outcome.problem.timetable(plan.schedule), scenario)
    gains = np.zeros(len(variants), dtype=bool)
    for places, model in members.groups:
        if (model.landscape.count > 1).any():
            table, capped = members.timetable(model, orders)
            fate, each = run(model, table).destination, np.arange(model.size)
            is_better = model.values[fate.clip(0), each] > model.values[model.unaided.clip(0), each]
            gains[places] = (fate >= 0) & (model.unaided >= 0) & is_better & ~capped
    return gains


def with_what_would_last(scenario: Scenario, plan: Plan) -> Plan:
    """A hold that no limit is to blame for, with some changes of one parameter that make its schedule a switch."""
    if plan.verdict != "hold" or plan.decision.obstacle not in ("needless", "no better rest"):
        return plan
    own = {
        address.name: address
        for address in scenario.addresses.values()
        if address.keys[0] != "plan" and _value(address)
    }
    if not 0 < len(own) <= _MOST_PARAMETERS or len(plan.start) > _MOST_COORDINATES:
        return plan.saying(last=Topic.LASTS.says("It would take a lasting change in the conditions themselves."))
    addresses = list(own.values())
    usual = np.array([_value(address) for address in addresses])
    changes = [(place, factor**way) for factor in _FACTORS for way in (-1, 1) for place in range(len(usual))]
    values = np.tile(usual, (len(changes), 1))
    for row, (place, factor) in zip(values, changes, strict=True):
        row[place] = significant(row[place] * factor, _DIGITS)
    variants = Variants(list(own), [address.unit for address in addresses], values)
    least: dict[int, str] = {}
    for row in np.flatnonzero(_leaves_a_gain(scenario, plan, variants)):
        place = changes[row][0]
        new, old = show_amount(values[row, place]), show_amount(usual[place], addresses[place].unit)
        least.setdefault(
            place, f"{addresses[place].name} were {new} rather than {old}{_meaning(scenario, addresses[place])}"
        )
    if not least:
        tried = f"No one parameter, changed by a factor of up to {_FACTORS[-1]}, was found to alter that."
        return plan.saying(last=Topic.LASTS.says(tried))
    some = ", or if ".join(list(least.values())[:_MOST_NAMED])
    return plan.saying(last=Topic.LASTS.says(f"The same schedule would leave a lasting gain if {some}."))
