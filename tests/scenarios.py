"""Seeded random scenarios in every domain, and the same scenarios in other units and labels."""

import numpy as np

import bifmech

OBJECTIVES = {
    "taxation": ("effort", "time", "money", "welfare"),
    "technology-adoption": ("effort", "time", "money", "welfare"),
    "cancer-metabolism": ("effort", "time", "welfare"),
}
IN_PAYOFF_UNITS = (
    "row", "column", "base_temperature", "standalone_value", "network_benefit", "incumbent_benefit", "max_subsidy",
    "max_trial", "G_h", "G_o", "L", "T_h", "T_o",
)  # fmt: skip


def _draw(generator, low, high, size=None):
    return np.round(generator.uniform(low, high, size), 3).tolist()


def _economy(generator):
    return {
        "base_temperature": _draw(generator, 0.6, 1.3, 2),
        "learning_rate": [f"{rate} / year" for rate in _draw(generator, 0.5, 2, 2)],
        "cost_of_funds": float(generator.choice([0, 0.1, 0.3])),
        "noise": str(generator.choice(["error", "taste"])),
    }


def _taxation(generator):
    row_new, row_old, column_new, column_old = _draw(generator, [8, 3, 2.5, 3], [14, 6, 7, 6])
    return _economy(generator) | {
        "row": [[row_new, 0], [0, row_old]],
        "column": [[column_new, 0], [0, column_old]],
        "max_rate": _draw(generator, 0.7, 0.92, 2),
        "baseline_rate": [0, float(generator.choice([0, 0, 0.2]))],
        "rebate": str(generator.choice(["payer", "equal", "none"])),
    }


def _adoption(generator):
    return _economy(generator) | {
        "standalone_value": _draw(generator, -0.8, 0.3, 2),
        "network_benefit": _draw(generator, 6, 12, 2),
        "incumbent_benefit": _draw(generator, 3, 6, 2),
        "max_subsidy": _draw(generator, 2, 6, 2),
        "max_trial": (np.array(_draw(generator, 0.5, 2.5, 2)) * (generator.random(2) < 0.5)).tolist(),
        "max_rate": (np.array(_draw(generator, 0.5, 0.85, 2)) * (generator.random(2) < 0.35)).tolist(),
        "trial_cost": _draw(generator, 0.1, 0.6),
    }


def _drug(generator, acts_on):
    return {
        "acts_on": acts_on,
        "effect": _draw(generator, 0.8, 1.5) if acts_on == "T_h" else _draw(generator, 0.2, 0.4),
        "ec50": f"{_draw(generator, 0.1, 0.3)} mg/L",
        "hill": int(generator.choice([1, 2])),
        "half_life": f"{_draw(generator, 6, 30)} hour",
        "volume": "50 L",
        "interval": f"{generator.choice([8, 12, 24])} hour",
        "max_dose": f"{_draw(generator, 10, 25)} mg",
    }


def _tumour(generator):
    targets = [["T_h"], ["L"], ["T_h", "L"]][generator.integers(3)]
    return {
        "G_h": 2,
        "G_o": 36,
        "L": _draw(generator, 33.5, 34.5),
        "T_h": _draw(generator, 1.7, 1.95),
        "T_o": _draw(generator, 0.4, 0.7),
        "selection_rate": [f"{rate} / day" for rate in _draw(generator, 0.7, 1.5, 2)],
        "drugs": {f"on_{target}": _drug(generator, target) for target in targets},
    }


def random_scenario(domain, objective, seed):
    """A scenario that is stuck in the worse of two stable states."""
    generator = np.random.default_rng([seed, list(OBJECTIVES).index(domain)])
    is_tumour = domain == "cancer-metabolism"
    while True:
        make = {"taxation": _taxation, "technology-adoption": _adoption, "cancer-metabolism": _tumour}[domain]
        plan = {
            "objective": objective,
            "horizon": f"{generator.integers(25, 45)} {'day' if is_tumour else 'year'}",
            "margin": float(generator.choice([0, 0.1, 0.1])),
            "discount_rate": "0 / day" if is_tumour else f"{generator.choice([2, 3, 5])} % / year",
        }
        if not is_tumour and generator.random() < 0.3:
            plan["min_step"] = "1 year"
        scenario = {"domain": domain, "parameters": make(generator), "plan": plan}
        if not bifmech.load(scenario).simulate().lasts:
            return scenario


def _times(quantity, factor):
    if isinstance(quantity, list):
        return [_times(one, factor) for one in quantity]
    number, unit = quantity.split(" ", 1)
    return f"{float(number) * factor!r} {unit}"


def with_payoffs_times(scenario, factor):
    """The same system with payoffs counted in another unit."""
    parameters = dict(scenario["parameters"])
    for name in parameters.keys() & IN_PAYOFF_UNITS:
        parameters[name] = np.multiply(parameters[name], factor).tolist()
    if "drugs" in parameters:
        parameters["selection_rate"] = _times(parameters["selection_rate"], 1 / factor)
        parameters["drugs"] = {
            name: drug | {"effect": drug["effect"] * (factor if drug["acts_on"] == "T_h" else 1)}
            for name, drug in parameters["drugs"].items()
        }
    return scenario | {"parameters": parameters}


def with_time_times(scenario, factor):
    """The same system, slower by this factor."""
    parameters, plan = dict(scenario["parameters"]), dict(scenario["plan"])
    for name in parameters.keys() & {"learning_rate", "selection_rate"}:
        parameters[name] = _times(parameters[name], 1 / factor)
    if "drugs" in parameters:
        parameters["drugs"] = {
            name: drug | {key: _times(drug[key], factor) for key in ("half_life", "interval")}
            for name, drug in parameters["drugs"].items()
        }
    for name in plan.keys() & {"horizon", "min_step"}:
        plan[name] = _times(plan[name], factor)
    plan["discount_rate"] = _times(plan["discount_rate"], 1 / factor)
    return scenario | {"parameters": parameters, "plan": plan}


def with_sides_swapped(scenario):
    """The populations the other way round. A tumour's cannot be, so its drugs are listed the other way round."""
    parameters = dict(scenario["parameters"])
    if "drugs" in parameters:
        return scenario | {"parameters": parameters | {"drugs": dict(reversed(parameters["drugs"].items()))}}
    swapped = {name: value[::-1] if isinstance(value, list) else value for name, value in parameters.items()}
    if "row" in parameters:
        swapped["row"] = np.transpose(parameters["column"]).tolist()
        swapped["column"] = np.transpose(parameters["row"]).tolist()
    return scenario | {"parameters": swapped}


def with_actions_swapped(scenario):
    """Only taxation has tables whose actions can be listed in another order."""
    parameters = dict(scenario["parameters"])
    for name in parameters.keys() & {"row", "column"}:
        parameters[name] = parameters[name][::-1]
    return scenario | {"parameters": parameters}
