import numpy as np
import pytest

import bifmech
from bifmech import InputError, Step
from reference import scipy_tumour, tumour

INHIBITOR = {"acts_on": "L", "effect": 0.25}


def course(doses, mg=10):
    return [Step(0, doses / 2, {"d": mg})]


def test_reference_states_and_fewest_doses():
    study = tumour()
    assert study.plan().welfare == pytest.approx({"start": 27.069058, "end": 25.185266, "unaided": 27.069058}, abs=1e-6)
    assert study.lasts([course(8), course(9), course(12, 6.436), course(12, 6.439)]).tolist() == [
        False,
        True,
        False,
        True,
    ]
    assert tumour(INHIBITOR).lasts([course(5), course(6)]).tolist() == [False, True]


@pytest.mark.parametrize(
    "drug",
    [{}, INHIBITOR, {"hill": 6}, {"hill": 0.5, "half_life": "20 min", "interval": "8 hour"}, {"half_life": "9 day"}],
)
def test_dosing_matches_scipy(drug):
    study, steps = tumour(drug, horizon="7 day"), [Step(0.2, 2, {"d": 10}), Step(3, 4.1, {"d": 4})]
    assert study.simulate(steps).end == pytest.approx(scipy_tumour(study, steps, 7), abs=1e-7)


def test_the_plan_beats_the_best_equal_doses_and_keeps_its_margin():
    assert tumour(margin=0).plan().cost <= 77.25
    study = tumour()
    plan = study.plan()
    for factor in (0.9, 1.1):
        assert scipy_tumour(study, plan.schedule, 60, factor) == pytest.approx(plan.target, abs=1e-4)


def test_a_switch_counts_only_once_the_drug_is_gone():
    study = tumour({"half_life": "2 day"}, {"T_h": 1.5}, horizon="30 day")
    assert study.simulate([Step(0, 30, {"d": 10})]).end[1] > 0.9
    assert study.plan().verdict == "hold"
    # Here the state at the horizon is short of the boundary, and the drug still in the body carries it over.
    late = tumour({"half_life": "10 day"}, horizon="2 day").simulate(course(4))
    assert (late.end[1] < 0.1, late.lasts) == (True, True)


def test_a_switch_that_only_lacks_time_is_not_called_a_hold():
    plan = tumour({"half_life": "21 day"}, horizon="5 day").plan()
    assert (plan.verdict, "A horizon of" in plan.reason) == ("not-found", True)


def test_other_units_give_the_same_plan():
    drug = {
        "ec50": "0.5 umol/L",
        "molar_mass": "400 g/mol",
        "half_life": "0.5 day",
        "interval": "720 min",
        "volume": "1 L/kg",
    }
    for dose in ("0.2 mg/kg", "5 mg/m^2", "5 mg/m2", "0.01 g", "25 µmol"):
        other = tumour(
            drug | {"max_dose": dose}, {"body_mass": "50 kg", "body_surface": "2 m^2", "selection_rate": "7 / week"}
        )
        assert (
            other.domain.drugs["d"].model_copy(update={"molar_mass": None, "dosed_per": None})
            == tumour().domain.drugs["d"]
        )
    assert other.plan() == tumour().plan()


def test_tablets_and_the_cumulative_limit():
    assert all(step.levers["d"] in (0, 4, 8) for step in tumour({"tablet": "4 mg"}).plan().schedule)
    limited = tumour({"max_total": "80 mg"}).plan()
    assert (limited.verdict, limited.cost <= 80) == ("fragile", True)
    assert tumour(budget="0.09 g", objective="time").plan().cost <= 90


def test_plain_intensity_tips_in_the_reference_time():
    dish = {
        "domain": "cancer-metabolism",
        "parameters": {"exposures": {"dish": {"acts_on": "T_h", "max_intensity": 1.2}}},
    }
    study = bifmech.load(dish)
    assert study.lasts([[Step(0, days, {"dish": 1.2})] for days in (2.00133, 2.00135)]).tolist() == [False, True]
    assert study.tipping_level("dish") == pytest.approx(2.083511 - 1.8, abs=1e-6)
    dish["parameters"]["exposures"]["dish"] = {"acts_on": "L", "max_intensity": 0.5}
    assert 34 * (1 - bifmech.load(dish).tipping_level("dish")) == pytest.approx(32.008139, abs=1e-6)


@pytest.mark.parametrize("cap", [100, 1e3, 1e6])
def test_a_generous_cap_does_not_raise_the_cost(cap):
    assert tumour({"max_dose": f"{cap} mg"}, margin=0).plan().cost <= 77.25
    dish = {"exposures": {"dish": {"acts_on": "T_h", "max_intensity": cap / 5}}}
    assert (
        bifmech.load({"domain": "cancer-metabolism", "parameters": dish, "plan": {"margin": 0}}).plan().cost
        <= 1.2 * 2.001339
    )


def test_examples_and_their_words(example):
    relapse = example("cancer-relapse").plan()
    assert (relapse.verdict, "only one equilibrium" in relapse.reason) == ("hold", True)
    assert "no symbiosis to break" in tumour(parameters={"L": 17}).plan().reason
    both = example("cancer-combination")
    assert both.plan().verdict == "switch"
    assert not both.lasts([[Step(0, 60, {lever.name: lever.high})] for lever in both.levers]).any()


def test_regimens_and_report_facts(example):
    study = example("cancer-short-course")
    sections, faults = study.sections()
    facts = {section.name: section.facts for section in sections}
    regimens = facts["regimens"]
    assert not faults
    assert facts["tumour"]["lasting_effect"] == pytest.approx(1 - 25.185266 / 27.069058)
    assert regimens.keys() >= {"Untreated", "Continuous maximum dose", "Metronomic", "Intermittent", "Adaptive"}
    assert regimens["Metronomic"]["dose"]["switcher"] == pytest.approx(study.plan().cost)
    assert regimens["Continuous maximum dose"]["peak_concentration"]["switcher"] == pytest.approx(0.4)
    assert (regimens["The plan"]["days_to_relapse"], regimens["Metronomic"]["days_to_relapse"] > 0) == (None, True)
    assert sum(dose["mg"] for dose in facts["dosing"]["doses"]) == pytest.approx(study.plan().cost)
    assert len(facts["dose-tipping"]["missed_doses"]) == len(facts["dosing"]["doses"])


def test_other_aims():
    x, y = tumour().plan().start
    assert tumour(parameters={"minimise": "lactate-use"}).plan().welfare["start"] == pytest.approx(34 * x * (1 - y))
    assert tumour(parameters={"minimise": "hypoxic-atp"}).plan().welfare["start"] == pytest.approx(
        np.dot([y, 1 - y], [1, 2]) * x
    )


@pytest.mark.parametrize(
    ("drug", "message"),
    [
        ({"max_dose": "10 hour"}, r"drugs\.d\.max_dose: .*wrong unit: it needs a unit of mass"),
        ({"half_life": 12}, r"drugs\.d\.half_life: needs a unit of time"),
        ({"max_dose": "1 mg/kg"}, r'drugs\.d\.max_dose: .*add body_mass = "70 kg"'),
        ({"ec50": "1 uM"}, r"drugs\.d\.ec50: .*molar_mass"),
        ({"acts_on": "Th"}, "did you mean 'T_h'"),
        ({"halflife": "1 day"}, "did you mean 'half_life'"),
        ({"acts_on": "L", "effect": 2}, r"drugs\.d\.effect: must be at most 1"),
    ],
)
def test_bad_drugs(drug, message):
    with pytest.raises(InputError, match=message):
        tumour(drug)


def test_a_million_years_of_hourly_doses_is_refused():
    with pytest.raises(InputError, match="limit of 5,000"):
        tumour({"interval": "1 hour"}, horizon="1e6 year")
