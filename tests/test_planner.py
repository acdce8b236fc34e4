from itertools import pairwise, product

import numpy as np
import pytest

from bifmech import Step
from reference import scipy_tax, tax

EXAMPLE_2 = {"row": [[0.2, 1], [0, 1.1]], "column": [[1.2, 1], [0, 0.1]], "base_temperature": 0.02}


@pytest.mark.parametrize(
    ("cap", "years", "start", "target", "best_known"),
    [(0.8, 20, "worst", "best", 3.8072), (0.5, 30, "worst", "best", 14.7737), (0.9, 20, "best", "worst", 6.5180)],
)
def test_least_effort_matches_optimal_control(cap, years, start, target, best_known):
    study = tax(cap, years, start, target=target)
    plan = study.plan()
    assert (plan.verdict, plan.cost, plan.schedule[0].start) == ("switch", pytest.approx(best_known, rel=2e-3), 0)
    assert len(plan.schedule) <= 3
    assert scipy_tax(study, plan.schedule, years) == pytest.approx(plan.end, abs=1e-6)
    assert plan.end == pytest.approx(plan.target, abs=0.01)


def test_the_same_input_gives_the_same_plan():
    assert tax(0.6).plan() == tax(0.6).plan()


def test_random_plans_keep_their_margin_under_scipy():
    generator, switched = np.random.default_rng(9), 0
    for _ in range(25):
        sign, (a, b, c, d) = generator.choice([-1, 1]), generator.uniform(3, 9, 4)
        tables = {
            "row": np.diag([a, b])[::sign],
            "column": np.diag([c, d])[::sign],
            "learning_rate": [f"{r} / year" for r in generator.uniform(0.5, 2, 2)],
        }
        study = tax(generator.uniform(0.7, 0.9), 30, parameters=tables, margin=0.1)
        plan = study.plan()
        if plan.verdict == "switch":
            switched += 1
            assert plan.cost == pytest.approx(sum((s.end - s.start) * sum(s.levers.values()) for s in plan.schedule))
            assert scipy_tax(study, plan.schedule, 30) == pytest.approx(plan.target, abs=0.01)
            for factors in product((0.9, 1.1), repeat=2):
                assert scipy_tax(study, plan.schedule, 200, factors) == pytest.approx(plan.target, abs=1e-6)
    assert switched > 10


def test_each_objective_wins_on_its_own_measure():
    plans = {objective: tax(objective=objective).plan() for objective in ("effort", "time", "money", "welfare")}
    measures = {
        "effort": [plan.cost for plan in plans.values()],
        "time": [plan.arrival for plan in plans.values()],
        "money": [plan.money for plan in plans.values()],
        "welfare": [-plan.net_present_value for plan in plans.values()],
    }
    for place, objective in enumerate(plans):
        assert measures[objective][place] == pytest.approx(min(measures[objective]), rel=2e-3)
        assert np.ptp(measures[objective]) > 1


def test_arrival_is_when_the_state_comes_within_tolerance():
    study = tax(objective="time")
    plan = study.plan()
    assert np.abs(scipy_tax(study, plan.schedule, plan.arrival) - plan.target).max() == pytest.approx(0.01, rel=1e-3)


def test_ties_locks_weights_and_steps():
    assert all(len(set(step.levers.values())) == 1 for step in tax(tie=["tax_row", "tax_column"]).plan().schedule)
    assert all(step.levers["tax_row"] == 0 for step in tax(0.7, 40, objective="time", lock="tax_row").plan().schedule)
    assert tax(weights={"tax_column": 2}).plan().cost == pytest.approx(2 * 3.8072, rel=2e-3)
    annual = tax(min_step="12 month", margin=0.1).plan()
    assert annual.verdict == "switch"
    assert all(time % 1 == 0 for step in annual.schedule for time in (step.start, step.end))


@pytest.mark.parametrize("objective", ["effort", "time", "welfare"])
def test_yearly_plans_have_no_token_steps(objective):
    plan = tax(years=50, parameters={"cost_of_funds": 0.1}, objective=objective, min_step="1 year", margin=0.1).plan()
    assert plan.verdict == "switch"
    assert not [level for step in plan.schedule for level in step.levers.values() if 0 < level < 0.02]


def test_a_budget_binds_and_the_reason_names_one_that_would_do():
    assert tax(objective="time", budget=4.2).plan().cost <= 4.2
    short = tax(budget=3).plan()
    assert (short.verdict, short.schedule) == ("not-found", [])
    assert "budget of 3.81" in short.reason


def test_a_welfare_floor_is_kept():
    free, kept = tax().plan(), tax(welfare_floor=5.05).plan()
    assert kept.verdict == "switch"
    assert kept.outcome.welfare.min() >= 5.05 > free.outcome.welfare.min()
    assert "welfare_floor" in tax(welfare_floor=8).plan().reason


def test_impossible_names_the_cap_and_that_cap_is_the_real_border():
    plan = tax(0.45, margin=0.1).plan()
    assert plan.verdict == "impossible"
    assert "a cap of more than 45.1% (more than 50.1% with your margin)" in plan.reason
    assert tax(0.452, 1000).plan().verdict == "switch"


def test_no_cap_leads_out_of_the_upper_quarter():
    plan = tax(
        0.99, start="best", parameters={"column": [[4, 0], [0, 2]], "base_temperature": 0.3}, target="worst"
    ).plan()
    assert plan.verdict == "impossible"
    assert "changes payoffs" in plan.reason


def test_not_found_names_a_horizon_that_does():
    plan = tax(years=6).plan()
    needed = float(plan.reason.split("A horizon of ")[1].split()[0])
    assert (plan.verdict, tax(years=needed).plan().verdict) == ("not-found", "switch")
    assert tax(years=0.97 * needed).plan(explain=False).verdict == "not-found"


def test_fragile_reports_the_margin_that_it_reaches():
    study = tax(0.48, 60, margin=0.1)
    plan = study.plan()
    assert plan.verdict == "fragile"
    assert 0.04 < plan.margin < 1 - 0.4516 / 0.48
    assert scipy_tax(study, plan.schedule, 400, [1 - plan.margin] * 2) == pytest.approx(plan.target, abs=1e-6)


def test_a_fragile_switch_also_says_when_holding_is_better():
    plan = tax(0.95, parameters=EXAMPLE_2, margin=0.9).plan()
    assert (plan.verdict, "Holding would be better still" in plan.reason) == ("fragile", True)


def test_hold_runs_to_the_horizon_and_beats_the_best_nash_equilibrium():
    plan = tax(0.95, start="best", parameters=EXAMPLE_2, margin=0.1).plan()
    assert (plan.verdict, plan.schedule[0].start, plan.schedule[-1].end) == ("hold", 0, 20)
    assert plan.welfare["end"] > 1.1 * 1.4
    assert tax(0.95, start="best", parameters=EXAMPLE_2, min_gain=0.5).plan().verdict == "no-gain"
    assert tax(0.95, start="best", parameters=EXAMPLE_2, target=[1, 1]).plan().verdict == "no-gain"
    assert "Holding would be better still" in tax(0.95, parameters=EXAMPLE_2).plan().reason


@pytest.mark.parametrize(
    ("study", "verdict"),
    [
        (lambda: tax(start="best"), "no-gain"),
        (lambda: tax(start=[0.9, 0.9]), "no-gain"),
        (lambda: tax(parameters={"base_temperature": 5}, min_gain=0.2), "no-gain"),
        (lambda: tax(parameters={"row": [[0, 0], [0, 0]], "column": [[0, 0], [0, 0]]}), "no-gain"),
        (lambda: tax(parameters={"row": [[5, 0], [0, 5]], "column": [[5, 0], [0, 5]]}), "no-gain"),
        (lambda: tax(start=[0, 0.3]), "impossible"),
        (lambda: tax(0), "impossible"),
        (lambda: tax(lock=["tax_row", "tax_column"]), "impossible"),
        (lambda: tax(years=1e6), "switch"),
        (lambda: tax(parameters={"learning_rate": ["1e5 / year", "1 / year"]}), "switch"),
    ],
)
def test_edge_verdicts(study, verdict):
    assert study().plan().verdict == verdict


def test_robustness_and_the_frontier():
    study = tax(margin=0.1)
    found, (step,) = study.robustness(), study.plan().schedule
    assert found.cost_without_margin == pytest.approx(3.8072, rel=1e-3)
    stopped = [[Step(0, found.point_of_no_return * factor, step.levers)] for factor in (0.999, 1.001)]
    assert study.lasts(stopped).tolist() == [False, True]
    assert found.learners["both"]["plan"] > 0.9 > found.learners["played"]["plan"] >= found.learners["both"]["unaided"]
    frontier = study.frontier()
    assert all(a[0] < b[0] and a[1] >= b[1] for a, b in pairwise(frontier))
    assert frontier[0][1] > frontier[-1][1] == pytest.approx(study.plan().cost, rel=2e-3)


def test_comparisons(example):
    compared = {one.name: one.outcome for one in example("tax-section-6-2").compare()}
    assert compared["Your schedule"].end[0] == pytest.approx(0.997, abs=5e-4)
    assert not compared["Do nothing"].lasts
    assert compared["The paper's mechanism, within the bounds"].lasts
    assert (
        compared["The plan"].cost
        < compared["Your schedule"].cost
        < compared["Tax changes always at their maximum"].cost
    )


def test_the_fastest_course_stops_once_it_has_arrived(example):
    plan = example("cancer-lactate-inhibitor").changed(objective="time").plan(explain=False)
    assert plan.arrival == pytest.approx(4.74795, abs=1e-4)
    assert plan.cost <= 100
