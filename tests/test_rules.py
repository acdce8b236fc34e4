"""Feedback rules, reforms side by side, and time in rounds or calendar years."""

from itertools import product

import numpy as np
import pytest

import bifmech
from bifmech import InputError, Step
from population_domains import by_scipy, load

PAY = {"set": {"hybrid": 3}}


def followed_by_scipy(study, rule, strength=1.0, misread=1.0):
    """The last state under a rule as its JSON states it, with the market's shares read off SciPy's own run."""
    state, states = study.simulate().start, dict.fromkeys(range(len(rule["rule"])), "waiting")

    def holds(text):
        name, sign, level, _ = text.split()
        share = misread * {"electric": state[0], "hybrid": state[1], "petrol": 1 - sum(state)}[name]
        return {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}[sign](
            share, float(level) / 100
        )

    spent = 0
    for _ in range(round(study.settings.horizon / rule["review"])):
        levels = {"electric": 0, "hybrid": 0}
        for place, clause in enumerate(rule["rule"]):
            if states[place] == "waiting" and holds(clause.get("when", "petrol > 0 %")):
                states[place] = "on"
            if states[place] != "waiting" and "while" in clause:
                states[place] = "on" if holds(clause["while"]) else "off"
            if states[place] == "off" and "resume" in clause and holds(clause["resume"]):
                states[place] = "on"
            if states[place] == "on" and "until" in clause and holds(clause["until"]):
                states[place] = "off"
            if states[place] == "on":
                levels |= {name: min(strength * level, 3) for name, level in clause["set"].items()}
        spent += sum(levels.values()) * rule["review"]
        state = by_scipy(study, [Step(0, rule["review"], levels)], state, rule["review"])
    return state, spent


@pytest.mark.parametrize(
    "clauses",
    [
        [PAY | {"until": "hybrid > 35 %"}],
        [PAY | {"until": "hybrid > 15 %", "resume": "hybrid < 5 %"}],
        [{"set": {"hybrid": 1.5}, "while": "petrol >= 60 %"}, {"set": {"electric": 1}, "when": "hybrid > 50 %"}],
        [
            PAY | {"until": "petrol < 10 %"},
            {"set": {"hybrid": 0.5}, "when": "petrol < 80 %", "until": "electric > 9 %"},
        ],
        [{"set": {"hybrid": 0.4 * step}, "while": f"petrol > {10 * step} %"} for step in range(1, 8)],
    ],
)
def test_a_rule_does_what_it_says(clauses):
    study = load("market", horizon=8)
    outcome = study.simulate(study.rule(clauses, "0.5 year"))
    end, spent = followed_by_scipy(study, outcome.to_dict()["rule"])
    assert (*outcome.end, outcome.cost) == pytest.approx((*end, spent), abs=1e-6)


def test_the_planned_rule_survives_its_margin_and_misreadings():
    study = load("market", horizon=20, review="1 year")
    plan = study.plan(explain=False)
    stated = plan.to_dict()["rule"]
    assert (plan.verdict, plan.cost) == ("switch", pytest.approx(followed_by_scipy(study, stated)[1]))
    assert study.simulate(study.rule(stated["rule"])).schedule == plan.schedule
    assert "readings up to 5% too high or too low" in plan.reason
    for strength, misread in product((1 - plan.margin, 1 + plan.margin), (0.95, 1.05)):
        at_horizon, _ = followed_by_scipy(study, stated, strength, misread)
        assert by_scipy(study, [], at_horizon, 100)[0] > 0.99
    grid = [
        study.simulate(study.rule([{"set": {"hybrid": level}, "while": f"petrol > {share} %"}]))
        for level, share in product((1.5, 2, 2.5, 3), (40, 60, 80))
    ]
    assert plan.cost <= 1.05 * min(outcome.cost for outcome in grid if outcome.lasts)


def test_a_rule_can_meet_a_deadline_and_watch_a_stock():
    plan = load("commons", horizon=20, review="1 year", watch="fish", reach={"fish": 0.5}).plan(explain=False)
    assert (plan.verdict, plan.event_time <= 20) == ("reach", True)
    assert {clause.until.gauge.name for clause in plan.rule.clauses} == {"fish"}


def test_under_uncertainty_a_rule_is_set_against_the_fixed_schedule(example):
    study = example("tax-two-sectors").changed(review="1 year", objective="effort")
    vary = {"learning_rate": {"lognormal": ["1 / year", 1.5]}}
    rule, fixed = study.under_uncertainty(vary=vary, size=60)
    assert (rule.name, fixed.name, rule.works.total) == ("The plan", "Best fixed schedule", 60)
    assert rule.works.count - fixed.works.count == fixed.only_first_works - fixed.only_this_works > 5
    steps = study.side_by_side()[1].outcome.schedule
    members = study.changed(measurement_error=0).cohort(
        vary, schedule=study.plan().rule, size=60, share=0, individual=0
    )
    alone = [study.changed({"learning_rate": f"{rate} / year"}) for rate in members.frame.iloc[:, 0]]
    assert fixed.works.count == sum(one.lasts([steps])[0] for one in alone)
    assert members.frame["cost"][:5].tolist() == pytest.approx(
        [one.simulate(study.plan().rule).cost for one in alone[:5]]
    )


def test_a_cohort_counts_who_reaches_a_level(example):
    study = example("tax-two-sectors").changed(reach={"x": "50 %"}, horizon="5 year")
    steps = [Step(0, 5, {"tax_column": 0.8})]
    found = study.cohort(
        {"learning_rate": {"uniform": ["0.3 / year", "2 / year"]}}, schedule=steps, size=12, individual=0
    )
    times = [
        study.changed({"learning_rate": f"{rate} / year"}).simulate(steps).event_time for rate in found.frame.iloc[:, 0]
    ]
    assert found.frame["status"].tolist() == ["reached" if time and time <= 5 else "not reached" for time in times]
    assert 0 < found.counts["reached"] < 12


def test_reforms_stand_beside_the_plan_in_calendar_years(cli, write):
    summary = cli("simulate", "adoption-stepping-stone", "--reform", "Subsidise electric for ten years", "--json")
    assert (summary["lasts"], summary["schedule"][0]["end"]) == (False, 10)
    steps = write("steps.csv", "start,end,subsidy_hybrid\n2028,2030.5,3\n")
    study = bifmech.load("adoption-stepping-stone")
    assert study.in_words(study.simulate(steps).schedule).startswith("year 1 to 3.5 (2028-01-01 to 2030-06-30)")
    assert study.in_words([Step(0, 2, {"subsidy_hybrid": 3})]).startswith("year 0 to 2 (2027 to the end of 2028)")
    compared = {one.name: one.outcome.lasts for one in study.side_by_side()}
    assert compared == {"The plan": True} | dict(zip(study.reforms, (False, True), strict=True))


def test_time_may_be_counted_in_rounds(cli, write):
    plugin = write(
        "lab.py",
        "import bifmech\nfrom population_domains import Market\n"
        "class Lab(Market):\n    name = 'lab'\n    time_unit = 'round'\n"
        "@bifmech.hookimpl\ndef bifmech_domains():\n    return [Lab]\n",
    )
    bare, written = (
        bifmech.load({"domain": "lab", "plan": {"horizon": horizon, "discount_rate": rate}}, [plugin])
        for horizon, rate in ((30, 0.02), ("30 rounds", "2 % per round"))
    )
    assert bare.settings == written.settings
    assert "rounds" in bare.plan(explain=False).reason
    assert "time_unit" not in cli("plugins", "--plugin", plugin)
    with pytest.raises(InputError, match="wrong unit"):
        bare.changed(horizon="3 year")
    with pytest.raises(InputError, match=r"start_year: .* counts rounds"):
        bifmech.load({"domain": "lab", "start_year": 2027}, [plugin])


TAX = {"set": {"tax_row": 0.5}}


@pytest.mark.parametrize(
    ("reform", "message"),
    [
        ({"rule": [TAX | {"until": "xx > 3 %"}]}, "rule 1, until: 'xx' is not a share; did you mean 'x'"),
        ({"rule": [TAX | {"until": "__import__('os').getcwd()"}]}, "until: must compare one name with one number"),
        ({"rule": [TAX | {"until": "x > 3 % and y < 1 %"}]}, "until: must compare one name with one number"),
        ({"rule": [TAX | {"until": "x > 35"}]}, 'a percentage such as "35 %"'),
        ({"rule": [TAX | {"untill": "x > 3 %"}]}, "did you mean 'until'"),
        ({"rule": [TAX | {"resume": "x < 3 %"}]}, "add until"),
        ({"rule": [{"set": {"tax_rwo": 0.5}}]}, "set: 'tax_rwo' is not a lever; did you mean 'tax_row'"),
        ({"rule": [{"set": {"tax_row": 0.9}}]}, "outside its bounds"),
        ({"rule": [{"until": "x > 3 %"}]}, "set: must give some levers' levels"),
        ({"rule": [TAX], "review": None}, "review: must say how often"),
        ({"rule": [TAX], "review": "1 min"}, "over the limit"),
        ({"rule": [TAX], "schedule": []}, "either a schedule or a rule"),
    ],
)
def test_bad_rules_are_refused(reform, message):
    with pytest.raises(InputError, match=message):
        bifmech.load({"domain": "taxation", "reforms": [{"name": "Mine", "review": "1 year"} | reform]})


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"review": "1 year", "watch": "z"}, "plan.watch: 'z' is not a share"),
        ({"watch": "x"}, "needs plan.review"),
        ({"review": "18 month", "min_step": "1 year"}, "multiple of min_step"),
        ({"review": "30 year"}, "longer than the horizon"),
    ],
)
def test_bad_reviews_are_refused(plan, message):
    with pytest.raises(InputError, match=message):
        bifmech.load({"domain": "taxation", "plan": plan})
