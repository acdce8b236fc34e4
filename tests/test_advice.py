"""Inputs on which advice is easily wrong, each with a value from separate SciPy code."""

from pathlib import Path

import pandas as pd
import pytest

import bifmech
from bifmech import InputError, Step
from by_scipy import Replay
from reference import tax

CASES = Path(__file__).parent / "data/advice"


def case(name):
    return bifmech.load(CASES / f"{name}.toml")


def facts(study):
    sections, faults = study.sections()
    assert not faults
    return {section.name: section.facts for section in sections}


def test_the_default_tax_plan_is_worth_most_and_says_who_loses(cli):
    found = cli("plan", "tax-two-sectors", "--json")
    assert found["net_present_value"] >= 34.7
    assert found["within_horizon"] == pytest.approx(1.58, abs=0.01)
    assert (found["margin"] >= 0.1, found["losers"]) == (True, ["Car makers"])
    assert sum(found["parties"].values()) == pytest.approx(found["net_present_value"])
    text = cli("plan", "tax-two-sectors")
    assert all(part in text for part in ("+34.7", "pays back after 18.", "Tax raised", "Car makers (-69."))


def test_least_effort_is_given_with_its_loss_first():
    plan = tax().plan()
    assert (plan.verdict, plan.net_present_value < 0) == ("switch", False)
    losing = tax(discount_rate="10 % / year").plan()
    assert losing.verdict == "switch"
    assert losing.reason.removeprefix(losing.headline).startswith(" It is not worth its cost")


def test_a_switch_that_loses_is_no_gain_unless_its_target_is_named():
    study = case("not-worth-it")
    assert (study.plan().verdict, study.plan().schedule) == ("no-gain", [])
    assert "would lose 6.5" in study.plan().reason
    assert study.changed(target=[1, 1]).plan().net_present_value == pytest.approx(-6.568, rel=0.005)


def test_the_currency_decides_nothing():
    plan = case("billions").plan()
    assert (plan.schedule[0].start, plan.schedule[-1].end) == (0, 5)
    for objective in ("effort", "money"):
        whole, tenths = (case(name).changed(objective=objective).plan() for name in ("mixed", "mixed-tenths"))
        assert tenths.cost == pytest.approx(whole.cost / 10, rel=5e-3)
        assert tenths.money == pytest.approx(whole.money / 10, rel=5e-3)


def test_the_order_of_the_sides_decides_nothing():
    given, swapped = case("sides-as-given").plan(), case("sides-swapped").plan()
    assert given.cost == pytest.approx(swapped.cost, rel=2e-3)
    assert given.cost <= 14.67
    assert min(step.end - step.start for step in given.schedule + swapped.schedule) > 14 / 365


def test_a_plan_waits_only_for_a_stated_gain():
    assert case("idle").plan().schedule[0].start == 0
    waiting = case("idle").changed(objective="effort").plan()
    assert waiting.schedule[0].start > 0
    assert "Waiting until year" in waiting.reason
    assert "saves" in waiting.reason


def test_the_treasury_is_a_party():
    study = case("treasury")
    assert study.plan().appraisal.losers == ["Treasury"]
    assert facts(study)["appraisal"]["revenue"] == pytest.approx(-57.03, abs=0.01)
    assert "no Pareto gain" in " ".join(study.sections()[0][1].text)
    held = Replay(study, study.plan().schedule, held=True)
    assert list(study.plan().appraisal.parties.values()) == pytest.approx(held.parties(), rel=1e-4)


def test_a_subsidy_cannot_help_a_market_with_no_externality():
    study = case("no-externality")
    assert study.plan().verdict == "no-gain"
    assert "with noise read as error, the verdict is hold" in study.plan().reason
    subsidised = study.simulate([Step(0, 20, {"subsidy_row": 4, "subsidy_column": 4})])
    assert subsidised.welfare[-1] / subsidised.welfare[0] - 1 == pytest.approx(-0.213, abs=1e-3)
    assert "with noise read as taste, this schedule would lose" in study.changed({"noise": "error"}).plan().reason


def test_a_target_that_is_no_equilibrium_points_to_reach_and_that_works():
    study = case("target-half")
    assert "no stable equilibrium" in study.plan().reason
    assert "plan.reach" in study.plan().reason
    asked = study.changed(reach={"the new technology": "50 %"}, objective="money")
    plan = asked.plan()
    assert (plan.verdict, "does not last" in plan.reason) == ("reach", True)
    assert min(Replay(asked, plan.schedule).at(plan.event_time)) == pytest.approx(0.5, abs=1e-5)
    assert asked.changed(reach={"x": 0.2}).plan().verdict == "no-gain"
    with pytest.raises(InputError, match=r"plan\.reach: 'the new tech' is not a share; did you mean"):
        study.changed(reach={"the new tech": 0.5})


def test_least_money_and_budgets_of_money(example):
    study = example("adoption-electric-vehicles").changed({"max_trial": 0})
    assert study.changed(objective="money").plan().money <= 2.8514
    for budget in ("4 EUR billion", "EUR 4 billion"):
        assert 3.9 < study.changed(budget=budget).plan().money <= 4
    assert "A budget of 2." in study.changed(objective="money", budget=1).plan().reason
    frame = study.changed(budget="4 EUR billion").sweep({"plan.budget": ["1 EUR billion", "5 EUR billion"]}).frame
    assert frame["verdict"].tolist() == ["not-found", "switch"]
    assert 4.8 < frame["money"][1] <= 5
    with pytest.raises(InputError, match="not in the scenario's currency"):
        study.changed(budget="4000 EUR million")
    with pytest.raises(InputError, match="this domain has none"):
        example("cancer-relapse").changed(objective="money")


def test_simulate_sweeps_and_cohorts_give_the_appraisal(cli, write):
    schedule = write("s.csv", "start,end,tax_column\n0,6,0.8\n")
    study = bifmech.load("tax-two-sectors")
    want = Replay(study, study.simulate(schedule).schedule)
    found = cli("simulate", "tax-two-sectors", "--schedule", schedule, "--json")
    assert [found[key] for key in ("net_present_value", "money", "payback")] == pytest.approx(
        [want.net_present_value(), want.money(), want.payback()], rel=1e-4
    )
    members = write("members.csv", "row.0.0\n10\n7\n")
    text = cli("cohort", "tax-two-sectors", "--table", members, "--schedule", schedule, "--individual", 0, "-o", "out")
    first = pd.read_csv("out/cohort.csv").iloc[0]
    assert [first["net_present_value"], first["money"], first["payback"]] == pytest.approx(
        [want.net_present_value(), want.money(), want.payback()], rel=1e-4
    )
    assert (first["losers"], "Who loses: Car makers" in text) == ("Car makers", True)
    (swept,) = cli("sweep", "tax-two-sectors", "--vary", "max_rate=0.8", "--json")["scenarios"]
    assert (swept["net_present_value"], swept["losers"]) == (study.plan().net_present_value, "Car makers")


@pytest.mark.parametrize(
    ("name", "days", "gain"),
    [("weekly-hold", 63, 0.0707), ("short-half-life", 63, 0.0495)]
    + [("three-weekly", days, 0.0173) for days in (105, 106, 110, 112, 126)],
)
def test_a_hold_is_judged_on_its_periodic_orbit(name, days, gain):
    plan = case(name).changed(horizon=f"{days} day").plan()
    assert (plan.verdict, plan.held["gain"]) == ("hold", pytest.approx(gain, abs=1e-4))
    assert ("98.5% of oxygenated cells on lactate" in plan.reason) == (name == "weekly-hold")


@pytest.mark.parametrize(
    ("name", "days", "regimen", "relapse"),
    [
        ("three-weekly", 126, "Continuous maximum dose", 5.153),
        ("two-years", 60, "Continuous maximum dose", 3.511),
        ("two-years", 730, "Intermittent", 3.619),
        ("slow-relapse", 730, "Continuous maximum dose", 70.131),
    ],
)
def test_relapse_is_solved_for(name, days, regimen, relapse):
    found = facts(case(name).changed(horizon=f"{days} day"))["regimens"]
    assert found[regimen]["days_to_relapse"] == pytest.approx(relapse, abs=2e-3)
    if name == "three-weekly":
        assert (found[regimen]["days_on_drug"], found[regimen]["counted_from"]) == (6, "the last dose")
    if regimen == "Intermittent":
        assert found[regimen]["dose"]["switcher"] == 4200
        assert found["Continuous maximum dose"]["days_to_relapse"] == pytest.approx(3.511, abs=2e-3)


def test_passing_through_the_target_is_no_arrival():
    study = case("passing-through")
    plan = study.plan()
    assert plan.verdict == "not-found"
    longer = study.changed(**{"horizon": f"{plan.remedy.changes.plan['horizon']} day"})
    want = Replay(longer, longer.plan().schedule).arrival(plan.target, 0.01)
    assert longer.plan().arrival == pytest.approx(want, abs=1e-3)
    assert study.simulate(longer.plan().schedule).arrival == pytest.approx(want, abs=1e-3)
    assert 100 < want < longer.settings.horizon


def test_the_limit_that_binds_is_the_one_named():
    plan = case("wrong-limit").plan()
    assert ("A max_total of" in plan.reason, "budget" in plan.reason) == (True, False)
    changes = plan.remedy.changes
    followed = case("wrong-limit").changed({"drugs.a.max_total": f"{changes.totals['a']} mg"}, **changes.plan)
    assert followed.plan().verdict == "switch"


def test_the_plan_is_not_beaten_on_its_own_page(cli, example):
    study = example("cancer-combination")
    assert min(cost for _, cost in study.frontier()) == study.plan().cost
    page = (study.report("out") / "report.html").read_text()
    assert ("held at" in page, "in the body, its peak" in page) == (False, True)


def test_no_treatment_is_no_lasting_change(example):
    untreated = next(one for one in example("cancer-relapse").compare() if one.name == "Untreated")
    assert untreated.outcome.lasting_effect == "no lasting change"
