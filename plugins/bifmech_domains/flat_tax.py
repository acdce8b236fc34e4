"""The flat tax that both economic domains use."""

from bifmech import Conditions, Lever, Numbers


def tax_lever(
    name: str, population: str, cap: Numbers, floor: Numbers = 0.0, standing: Numbers = 0.0, weight: Numbers = 1.0
) -> Lever:
    return Lever(name, cap, floor, standing, label=f"Tax on {population}", unit="%", weight=weight, ceiling=1.0)


def taxed_learners(row: Numbers, column: Numbers, temperature: Numbers, tax: Numbers, rate: Numbers) -> Conditions:
    """Q-learners paid net of a flat tax: keeping `1 - tax` of every payoff is a temperature of `T / (1 - tax)`."""
    heat = [temperature[side] / (1 - tax[side]) for side in (0, 1)]
    return Conditions(row, column, heat, [rate[side] / heat[side] for side in (0, 1)])
