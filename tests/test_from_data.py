"""From made-up measurements to a plan, which SciPy then tries on every parameter set that fits."""

import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit, logit

import bifmech
from bifmech.studies.assurance import most_telling

MARKET = """
domain = "technology-adoption"
[parameters]
sides = ["households"]
technologies = ["pumps", "boilers"]
network_benefit = 1
incumbent_benefit = 3
max_subsidy = 4
[calibrate]
data = "sales.csv"
time = "t"
levers.subsidy_pumps = "subsidy"
observe.pumps = { column = "share", error = "logit-normal" }
estimate.standalone_value = [-3, 2]
estimate.network_benefit = [0, 10]
estimate.learning_rate = ["0.1 / year", "5 / year"]
estimate."start.pumps" = [1e-3, 0.2]
[plan]
objective = "effort"
horizon = "40 year"
"""
TRUTH = {"standalone_value": -0.5, "network_benefit": 4.0, "learning_rate": 0.8}


def advance(values, logits, subsidy, years):
    def slope(_, u):
        gap = values["standalone_value"] + values["network_benefit"] * expit(u) - 3 * expit(-u) + subsidy
        return values["learning_rate"] * (gap - u)

    return solve_ivp(slope, (0, years), logits, rtol=1e-8, atol=1e-9).y[:, -1]


def subsidy_at(time):
    return 1.0 * (1 <= time < 3) + 1.6 * (5 <= time < 6.5)


def market(write, quarters, noise, plan=""):
    noises = np.random.default_rng(1).normal(0, noise, quarters)
    logits, rows = np.array([logit(0.03)]), ["t,subsidy,share"]
    for quarter, error in enumerate(noises):
        rows.append(f"{quarter / 4},{subsidy_at(quarter / 4)},{expit(logits[0] + error):.4f}")
        logits = advance(TRUTH, logits, subsidy_at(quarter / 4), 0.25)
    write("sales.csv", "\n".join(rows))
    return write("market.toml", MARKET + plan)


def sets_of(study):
    return {name: np.array(column) for name, column in study.evidence.calibration.part().sets.items()}


def share_that_switches(values, schedule):
    logits, now = logit(values["start.pumps"]), 0
    for step in schedule:
        logits = advance(values, logits, 0, step.start - now) if step.start > now else logits
        logits, now = advance(values, logits, step.levers["subsidy_pumps"], step.end - step.start), step.end
    return np.mean(advance(values, logits, 0, 400) > 0)


def test_the_schedule_works_for_nine_sets_in_ten_where_the_best_fits_own_does_not(write):
    study = bifmech.load(market(write, 36, 0.05, "margin = 0")).fitted()
    found, values = study.evidence.assurance, sets_of(study)
    assert share_that_switches(values, study.evidence.own_plan.schedule) == pytest.approx(found.own.works, abs=0.003)
    assert share_that_switches(values, study.plan().schedule) == pytest.approx(found.plan.works, abs=0.003)
    assert found.own.works < 0.7
    assert 0.9 <= found.plan.works < 0.97
    assert study.plan().verdict == "switch"
    assert f"works for {int(100 * found.plan.works)}% of the 400 parameter sets" in study.plan().reason
    low, _, high = found.bands.unaided[:, 0, -1]
    ends = expit(advance(values, logit(values["start.pumps"]), 0, 40))
    assert [low, high] == pytest.approx(np.quantile(ends, [0.05, 0.95]), rel=1e-4)


def test_a_rule_from_the_last_row_works_for_nine_sets_in_ten(write):
    scenario = market(write, 36, 0.05, 'margin = 0\nreview = "6 month"')
    study = bifmech.load(scenario).fitted(plan_from="last")
    values, (clause,) = sets_of(study), study.plan().rule.clauses
    logits = logit(values["start.pumps"])
    for quarter in range(35):
        logits = advance(values, logits, subsidy_at(quarter / 4), 0.25)
    assert study.plan().start[0] == pytest.approx(np.median(expit(logits)), rel=0.02)
    for _ in range(80):
        logits = advance(values, logits, clause.levers["subsidy_pumps"] * (expit(logits) < clause.until.level), 0.5)
    assert clause.is_while and clause.when is None
    assert np.mean(advance(values, logits, 0, 400) > 0) == pytest.approx(study.evidence.assurance.plan.works, abs=0.003)
    assert study.evidence.assurance.plan.works >= 0.9


def test_one_run_says_when_the_data_are_too_thin_and_what_to_measure(write, cli, tmp_path):
    printed = " ".join(cli("run", market(write, 10, 0.3), "-o", "out").split())
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    found = summary["sections"]["assurance"]
    assert summary["verdict"] == "fragile"
    assert found["too_thin"] and found["plan"]["works"] < 0.9
    assert "The data are too thin" in printed
    assert f"Measuring {found['telling']['name']} would help most" in printed
    assert "The data do not identify" in summary["answer"]["How sure"]
    assert summary["answer"]["Is it worth it?"].startswith("The data leave that open.")
    assert summary["scenario"] == MARKET
    assert "calibrated to sales.csv" in summary["sections"]["parameters"]["network_benefit"]["source"]
    assert (tmp_path / "out" / "figures" / "forecast-bands.svg").exists()


def test_the_most_telling_parameter_is_the_one_that_decides_even_if_not_in_one_direction():
    values = dict(zip("abc", np.random.default_rng(0).uniform(-1, 1, (3, 400)), strict=True))
    works = (np.abs(values["b"]) + 0.2 * values["a"] < 0.5).astype(float)
    found = most_telling(values, works, by_median=False)
    assert found.name == "b"
    assert found.best.low < 0 < found.best.high
    assert (found.best.outcome, found.worst.outcome) == (1, pytest.approx(0, abs=0.1))
    assert most_telling(values, np.ones(400), by_median=False) is None


def grown(growth, counts, drug, days):
    """Counts (2, sets), where the resistant cells grow at these rates."""

    def slope(_, flat):
        now = flat.reshape(2, -1)
        return (now * [0.027 - 0.0405 * drug, growth] * (1 - now.sum(axis=0))).ravel()

    return solve_ivp(slope, (0, days), counts.ravel(), rtol=1e-8, atol=1e-12).y[:, -1].reshape(2, -1)


def test_a_rule_for_several_patients_lasts_as_long_as_it_says_in_nine_sets_in_ten(write):
    generator, rows = np.random.default_rng(2), ["patient,day,psa,drug"]
    for patient, growth in {"A": 0.02, "B": 0.03, "C": 0.04}.items():
        counts = np.array([[0.5], [0.005]])
        for visit in range(12):
            rows.append(f"{patient},{28 * visit},{counts.sum() * generator.lognormal(0, 0.05)},{int(visit % 4 < 2)}")
            counts = grown(np.array([growth]), counts, np.array([visit % 4 < 2]), 28)
    calibrate = {
        "data": write("psa.csv", "\n".join(rows)),
        "time": "day",
        "series": "patient",
        "levers": {"drug": "drug"},
        "observe": {"size": {"column": "psa", "error": "lognormal"}},
        "estimate": {"growth.1": {"bounds": ["0.005 / day", "0.1 / day"], "also": "exposures.drug.growth.1"}},
    }
    scenario = {
        "domain": "tumour-competition",
        "parameters": {"counts": [0.5, 0.005], "capacity": 1},
        "plan": {"review": "14 day", "horizon": "1400 day", "margin": 0},
        "calibrate": calibrate,
    }
    study = bifmech.load(scenario).fitted()
    found, (clause,) = study.evidence.assurance, study.plan().rule.clauses
    assert "all 3 series" in study.plan().reason and "best fit to B" in study.plan().reason
    growth = study.evidence.handover.values["growth.1"]
    counts, times = np.array([[0.5], [0.005]]) + 0 * growth, np.full(len(growth), np.inf)
    for day in range(1, 1401):
        if day % 14 == 1:
            drug = clause.levers["drug"] * (counts.sum(axis=0) / 0.505 > clause.until.level)
        counts = grown(growth, counts, drug, 1)
        times = np.where(counts.sum(axis=0) > 1.2 * 0.505, np.minimum(times, day), times)
    assert found.plan.outlasted == pytest.approx(np.quantile(times, 0.1, method="lower") - 0.5, abs=0.6)
    assert found.plan.outlasted >= found.own.outlasted
    assert found.telling.best.high < found.telling.worst.low


def test_a_drifting_market_cannot_be_planned_from_the_last_row(write):
    scenario = market(write, 12, 0.1)
    with pytest.raises(bifmech.InputError, match=r"calibrate\.plan_from.*conditions change"):
        bifmech.load(scenario).changed({"value_trend": "0.1 / year"}).fitted(plan_from="last")


def test_the_best_fit_alone_recovers_the_truth_from_clean_data(write):
    (found,) = bifmech.load(market(write, 36, 0.0)).best_fits()
    (estimates,) = found.estimates.values()
    assert found.rmse < 1e-3
    assert {name: estimates[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.05)
