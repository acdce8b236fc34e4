"""Economies of any shape, against the reference values and a replay by SciPy from the formulas alone."""

import csv
from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import softmax

import bifmech
from bifmech import InputError, Step

STEPPING_STONE = {"technologies": ["electric", "hybrid", "petrol"], "payoffs": [[10, 5, -4], [4, 7, 2], [0, 2, 6]]}
NEW, OLD = {"a": 5, "b": 4, "c": 1}, {"a": 2.5, "b": 2.5, "c": 2}
LINKS = [
    {"between": [i, j], "row": [[NEW[i], 0], [0, OLD[i]]], "column": [[NEW[j], 0], [0, OLD[j]]]}
    for i, j in ("ab", "ac", "bc")
]
SECTORS = {"sectors": ["a", "b", "c"], "links": LINKS}
THREE_BY_THREE = {"row": np.diag([12, 8, 5]).tolist(), "column": np.diag([3, 3.5, 4]).tolist(), "base_temperature": 0.8}


def load(domain, parameters, years=30, **plan):
    return bifmech.load({"domain": domain, "parameters": parameters, "plan": {"horizon": f"{years} year", **plan}})


def market(parameters=None, **plan):
    return load("technology-adoption", STEPPING_STONE | {"max_subsidy": 3} | (parameters or {}), **plan)


def facts(study):
    sections, faults = study.sections()
    assert not faults
    return {section.name: section.facts for section in sections}


def replayed(slopes, state, schedule, until):
    times = sorted({0, until, *(time for step in schedule for time in (step.start, step.end) if time < until)})
    for begin, end in pairwise(times):
        level = next((step.levers for step in schedule if step.start <= begin < step.end), {})
        state = solve_ivp(slopes, (begin, end), state, "DOP853", args=(level,), rtol=1e-10, atol=1e-12).y[:, -1]
    return state


@pytest.mark.parametrize(
    ("domain", "parameters", "years", "best_known"),
    [
        ("taxation", THREE_BY_THREE | {"max_rate": 0.85}, 30, 3.0996),
        ("taxation", SECTORS, 25, 6.0445),
        ("technology-adoption", STEPPING_STONE | {"max_subsidy": 3}, 30, 4.2952),
    ],
)
def test_least_effort_is_the_best_known(domain, parameters, years, best_known):
    plan = load(domain, parameters, years, objective="effort", margin=0).plan(explain=False)
    assert (plan.verdict, plan.cost) == ("switch", pytest.approx(best_known, rel=0.01))


def test_hybrids_tip_the_market_when_electric_cannot():
    study = market(objective="effort", margin=0)
    levels = [study.tipping_level(f"subsidy_{name}", (0, 10)) for name in ("electric", "hybrid")]
    assert levels == pytest.approx([5.658, 0.928], abs=1e-3)
    assert not study.simulate([Step(0, 30, {"subsidy_electric": 3})]).lasts
    assert study.simulate([Step(0, 1.5, {"subsidy_hybrid": 3})]).lasts


def test_uneven_links_and_their_revenue_follow_the_formulas():
    generator = np.random.default_rng(1)
    sizes = {"a": 2, "b": 3, "c": 2}
    tables = {pair: generator.uniform(0, 4, (2, sizes[pair[0]], sizes[pair[1]])) for pair in ("ba", "bc")}
    links = [
        {"between": list(pair), "row": both[0].tolist(), "column": both[1].tolist()} for pair, both in tables.items()
    ]
    rates = ["1 / year", "0.5 / year", "2 / year"]
    study = load("taxation", {"sectors": list(sizes), "links": links, "learning_rate": rates}, years=6)
    schedule = [Step(0, 2, {"tax_a": 0.3, "tax_b": 0.7}), Step(2, 3, {"tax_c": 0.5})]

    def slopes(_, state, level):
        values = dict(zip(sizes, np.split(state[:-1], [2, 5]), strict=True))
        shares = {name: softmax(own) for name, own in values.items()}
        payoffs = dict.fromkeys(sizes, 0)
        for (first, second), (row, column) in tables.items():
            payoffs[first] = payoffs[first] + row @ shares[second]
            payoffs[second] = payoffs[second] + shares[first] @ column
        tax = {name: level.get(f"tax_{name}", 0) for name in sizes}
        moves = [rate * ((1 - tax[n]) * payoffs[n] - values[n]) for n, rate in zip(sizes, (1, 0.5, 2), strict=True)]
        return [*np.concatenate(moves), sum(tax[name] * payoffs[name] @ shares[name] for name in sizes)]

    outcome = study.simulate(schedule)
    a, b1, b2, c = outcome.start
    *values, revenue = replayed(slopes, [*np.log([a, 1 - a, b1, b2, 1 - b1 - b2, c, 1 - c]), 0], schedule, 6)
    expected = np.concatenate([softmax(own)[:-1] for own in np.split(values, [2, 5])])
    assert (outcome.end, outcome.money) == (pytest.approx(expected, abs=1e-7), pytest.approx(revenue, rel=1e-6))
    assert sum(outcome.appraisal.parties.values()) == pytest.approx(outcome.net_present_value, abs=1e-6)


def test_falling_costs_a_standing_subsidy_and_carbon_follow_the_formulas():
    parameters = {
        "sides": ["homes"],
        "technologies": ["pump", "boiler"],
        "network_benefit": 4,
        "incumbent_benefit": 3,
        "standalone_value": 3,
        "switching_cost": 4,
        "cost_decline": "3 % / year",
        "cost_per_doubling": "20 %",
        "cost_floor": "25 %",
        "experience": "0.5 year",
        "standing_subsidy": 0.2,
        "outside_cost": {"boiler": 2},
        "cost_of_funds": 0.3,
        "noise": "error",
    }
    plan = {"horizon": "15 year", "discount_rate": "0 / year"}
    study = bifmech.load(
        {"domain": "technology-adoption", "start": {"pump": 0.03}, "parameters": parameters, "plan": plan}
    )

    def slopes(time, state, level):
        logit, adoption_so_far, _ = state
        share, subsidy = 1 / (1 + np.exp(-logit)), level.get("subsidy_pump", 0.2)
        cost = 1 + 3 * np.exp(-0.03 * time) * 0.8 ** np.log2(1 + adoption_so_far / 0.5)
        pump, boiler = 3 - cost + 4 * share, 3 * (1 - share)
        welfare = share * pump + (1 - share) * (boiler - 2) - 0.3 * subsidy * share
        return [pump + subsidy - boiler - logit, share - 0.05 * adoption_so_far, welfare]

    schedule = [Step(0, 3, {"subsidy_pump": 2})]
    done, idle = (replayed(slopes, [np.log(0.03 / 0.97), 0, 0], steps, 15) for steps in (schedule, []))
    outcome = study.simulate(schedule)
    assert outcome.end == pytest.approx([1 / (1 + np.exp(-done[0])), 0.05 * done[1]], abs=1e-6)
    assert outcome.net_present_value == pytest.approx(done[2] - idle[2], rel=1e-5)
    assert list(outcome.appraisal.parties) == ["homes", "Treasury", "Everyone else"]


def test_a_market_that_would_tip_anyway_is_brought_forward(example):
    study = example("adoption-falling-costs")
    plan, idle, support = study.plan(), study.simulate(), facts(study)["support"]
    assert (plan.verdict, plan.switches, idle.lasts) == ("switch", False, True)
    pulses = [[Step(0, years, {"subsidy_heat_pumps": level})] for years in (3, 6, 9) for level in (1, 2)]
    assert plan.net_present_value >= max(study.simulate(steps).net_present_value for steps in pulses) * 0.999 > 0
    halfway = (plan.start[0] + plan.target[0]) / 2
    crossings = [one.time[np.argmax(one.x > halfway)] for one in (idle, plan.outcome)]
    assert support["years_gained"] == pytest.approx(crossings[0] - crossings[1], abs=0.1)
    done = plan.outcome
    added = done.levels["subsidy_heat_pumps"] - 0.2
    regardless = np.trapezoid(added * np.interp(done.time, idle.time, idle.x), done.time)
    assert support["windfall_share"] == pytest.approx(regardless / plan.money, rel=1e-3)
    dear = study.changed({"outside_cost": {}, "cost_of_funds": 1, "network_benefit": 0, "incumbent_benefit": 0})
    assert dear.plan(explain=False).verdict == "no-gain"


def test_the_general_form_of_two_sides_agrees_with_the_special_case():
    links = [{"between": ["Side A", "Side B"], "row": [[10, 0], [0, 5]], "column": [[2, 0], [0, 4]]}]
    usual = load("technology-adoption", {}).simulate([Step(0, 4, {"subsidy_row": 4})])
    linked = load("technology-adoption", {"links": links}).simulate([Step(0, 4, {"subsidy_Side_A": 4})])
    barely_drifts = {"switching_cost": 1, "standalone_value": 1, "cost_decline": "1e-12 / year"}
    general = load("technology-adoption", barely_drifts).simulate([Step(0, 4, {"subsidy_row": 4})])
    for other in (linked, general):
        assert other.names == ["x", "y"]
        assert (*other.end, other.net_present_value) == pytest.approx((*usual.end, usual.net_present_value), rel=1e-6)


def test_links_and_values_by_name_can_be_varied():
    changed = load("taxation", SECTORS).changed({"links.2.row.0.0": 7})
    assert [link.row[0][0] for link in changed.domain.links] == [5, 5, 7]
    study = market({"outside_cost": {"petrol": 1}})
    members = study.cohort(
        {"outside_cost.petrol": {"uniform": [0, 3]}},
        schedule=[Step(0, 2, {"subsidy_hybrid": 3})],
        size=8,
        share=0,
        individual=0,
    ).frame
    assert members.sort_values("outside_cost.petrol")["net_present_value"].is_monotonic_increasing


def test_a_report_of_three_sectors_has_accounts_losers_and_the_laffer_curve(tmp_path):
    folder = load("taxation", SECTORS, 25, min_step="1 year", objective="effort").report(tmp_path)
    assert "Missing from" not in (folder / "report.html").read_text("utf-8")
    with (folder / "tables/laffer.csv").open(encoding="utf-8-sig") as file:
        points = [row for row in csv.DictReader(file) if row["Sector"] == "c"]
    assert points
    for point in points[::20]:
        a, b, c = (float(point[f"{name}.Technology 1"]) for name in "abc")
        gross = c * (a + b) + 2 * (1 - c) * (2 - a - b)
        assert float(point["Revenue (payoff units a year)"]) == pytest.approx(float(point["Rate"]) * gross)


def link(**changes):
    return SECTORS | {"links": [LINKS[0] | changes, *LINKS[1:]]}


@pytest.mark.parametrize(
    ("domain", "parameters", "message"),
    [
        ("taxation", link(between=["a", "d"]), "links.0.between: 'd' is not in sectors"),
        ("taxation", link(between=["a", "a"]), "links.0.between: links 'a' to itself"),
        ("taxation", link(between=["c", "a"]), "links.1.between: joins the same pair as links.0"),
        ("taxation", link(between="a"), "links.0.between: must be two names"),
        ("taxation", link(row=[[1, 2], [3]]), "links.0.row: has rows of 2, 1 numbers"),
        ("taxation", link(**THREE_BY_THREE | {"base_temperature": 1}), "links.0.base_temperature: is not a known key"),
        ("taxation", link(row=THREE_BY_THREE["row"]), "links.0.column: is 2x2, but row is 3x3"),
        ("taxation", link(row=np.eye(3).tolist(), column=np.eye(3).tolist()), "links.1.row: gives 'a' 2 actions"),
        ("taxation", SECTORS | {"links": LINKS[:1]}, "links: has none for 'c'"),
        ("taxation", SECTORS | {"links": LINKS[0]}, "double brackets"),
        ("taxation", SECTORS | {"row": [[1, 0], [0, 1]]}, "row: cannot stand beside links"),
        ("taxation", SECTORS | {"max_rate": [0.5, 0.5]}, "max_rate: must be one value, or a list of 3"),
        ("taxation", {"sectors": ["a", "b", "c"]}, "sectors: must be two names"),
        ("taxation", THREE_BY_THREE | {"actions": ["new", "old"]}, "actions: names 2 for Sector A"),
        ("technology-adoption", {"payoffs": STEPPING_STONE["payoffs"]}, "payoffs: is 3x3, but technologies names 2"),
        ("technology-adoption", STEPPING_STONE | {"network_benefit": 1}, "cannot stand beside payoffs"),
        ("technology-adoption", STEPPING_STONE | {"max_subsidy": {"hybird": 1}}, "did you mean 'hybrid'"),
        ("technology-adoption", STEPPING_STONE | {"max_subsidy": {"petrol": 1}}, "is the incumbent"),
        ("technology-adoption", {"technologies": ["a", "b", "c"]}, "may mean the sides or the technologies"),
        ("technology-adoption", {"cost_decline": "5 % / year"}, "cost_decline: lowers switching_cost, which is 0"),
        ("technology-adoption", {"standing_subsidy": 5}, "standing_subsidy: is 5, above max_subsidy"),
        ("technology-adoption", {"outside_cost": 2}, "outside_cost: must name the technologies"),
    ],
)
def test_bad_links_and_tables_are_refused(domain, parameters, message):
    with pytest.raises(InputError, match=message):
        load(domain, parameters)
