"""No unit or label decides a plan, and more freedom never makes it worse."""

import numpy as np
import pytest

import bifmech
from bifmech import Step
from scenarios import (
    OBJECTIVES,
    random_scenario,
    with_actions_swapped,
    with_payoffs_times,
    with_sides_swapped,
    with_time_times,
)

CASES = [(domain, objective, seed) for domain in OBJECTIVES for objective in OBJECTIVES[domain] for seed in (2, 6)]
CASES.append(("taxation", "welfare", 23))  # its longer horizon lies beyond the end of the search's runs
PAYOFF_FACTOR = 0.0137
TIME_FACTOR = 2.9
WITHIN = 0.01


def measure(outcome, objective):
    """Less is better."""
    if objective == "welfare":
        return -outcome.net_present_value
    return {"effort": outcome.cost, "time": outcome.arrival, "money": outcome.money}[objective]


def planned(scenario):
    """The target is named, so that a switch is planned whatever it is worth."""
    study = bifmech.load(scenario)
    plan = study.changed(target=study.problem.model.target[:, 0].tolist()).plan(explain=False)
    assert plan.verdict == "switch"
    return plan


def change_of_unit(domain, objective):
    if objective == "time" or (objective, domain) == ("effort", "taxation"):
        return TIME_FACTOR
    return 1 if (objective, domain) == ("effort", "cancer-metabolism") else TIME_FACTOR * PAYOFF_FACTOR


def loosened(scenario):
    parameters, plan = dict(scenario["parameters"]), dict(scenario["plan"])
    if "drugs" in parameters:
        parameters["drugs"] = {name: drug | {"max_dose": "30 mg"} for name, drug in parameters["drugs"].items()}
    elif "max_subsidy" in parameters:
        parameters["max_subsidy"] = np.multiply(parameters["max_subsidy"], 1.1).tolist()
    else:
        parameters["max_rate"] = 0.93
    plan["horizon"] = "50 " + plan["horizon"].split()[1]
    return [scenario | {"parameters": parameters}, scenario | {"plan": plan}]


@pytest.mark.parametrize(("domain", "objective", "seed"), CASES)
def test_units_labels_and_looser_limits(domain, objective, seed):
    scenario = random_scenario(domain, objective, seed)
    # Without a margin, welfare can reward balancing on the tipping point, where the last digit of a dose decides.
    scenario["plan"]["margin"] = 0.1
    plan = planned(scenario)
    value = measure(plan.outcome, objective)

    relabelled = with_sides_swapped(with_actions_swapped(scenario))
    other = planned(with_time_times(with_payoffs_times(relabelled, PAYOFF_FACTOR), TIME_FACTOR))
    assert measure(other.outcome, objective) == pytest.approx(value * change_of_unit(domain, objective), rel=WITHIN)

    for looser in loosened(scenario):
        assert measure(planned(looser).outcome, objective) <= value + WITHIN * abs(value)

    study = bifmech.load(scenario)
    for step in plan.schedule:
        without = [other for other in plan.schedule if other is not step]
        done = study.simulate(without)
        if done.switches and done.arrival <= study.settings.horizon and keeps_margin(study, without):
            assert measure(done, objective) > value


def keeps_margin(study, schedule):
    def weaker(name, level):
        baseline = study.lever(name).baseline
        return baseline + (1 - study.settings.margin) * (level - baseline)

    steps = [Step(s.start, s.end, {name: weaker(name, level) for name, level in s.levers.items()}) for s in schedule]
    return study.lasts([steps])[0]
