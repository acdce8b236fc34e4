"""Tumours that grow, against the published times and a replay of cell counts by SciPy."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import bifmech
from bifmech import InputError, Step

PUBLISHED = [{"set": {"drug": 1}, "until": "size < 50 %", "resume": "size > 100 %"}]
# First size, resistant share, and days: untreated, continuous, published rule, best weekly threshold, containment.
REFERENCE = [
    (0.75, 0.001, 40.689, 451.605, 663, 2032, 2193),
    (0.75, 0.01, 40.689, 368.680, 473, 1254, 1342),
    (0.25, 0.001, 9.308, 295.626, 315, 333, 333),
]
KILLS_SENSITIVE = {"growth": ["-0.06 / day", "0.027 / day"], "ec50": "30 ng/mL", "interval": "1 day"}
ORAL = KILLS_SENSITIVE | {
    "absorption": "0.195 / hour",
    "clearance": "30.3 L/h",
    "volume": "1777 L",
    "exchange": "6.37 L/h",
    "peripheral_volume": "588 L",
    "max_dose": "50 mg",
}
PLAIN = KILLS_SENSITIVE | {"half_life": "2 day", "volume": "1000 L", "max_dose": "50 mg"}


def tumour(size=0.75, resistant=0.001, parameters=None, days=3000, **plan):
    counts = {"counts": [size * (1 - resistant), size * resistant], "capacity": 1}
    table = {"domain": "tumour-competition", "parameters": counts | (parameters or {})}
    return bifmech.load(table | {"plan": {"horizon": f"{days} day", **plan}})


def dosed(drug, days=56, **plan):
    drug = {name: value for name, value in drug.items() if value is not None}
    return tumour(0.5, 0.1, {"drugs": {"d": drug}}, days, **plan)


def grown(counts, effect, start, end, limit):
    """The reference tumour's counts at the end, and when its size first passes the limit."""

    def slopes(_, cells):
        return cells * np.array([0.027 - 0.0405 * effect, 0.027]) * (1 - cells.sum())

    def passes(_, cells):
        return sum(cells) - limit

    found = solve_ivp(slopes, (start, end), counts, "DOP853", events=passes, rtol=1e-10, atol=1e-14, max_step=10)
    return found.y[:, -1], min(found.t_events[0], default=np.inf)


def progression(counts, schedule, strength=1.0):
    limit = 1.2 * sum(counts)
    for start, end in pairwise(sorted({0, 3000, *(time for step in schedule for time in (step.start, step.end))})):
        level = next((step.levers["drug"] for step in schedule if step.start <= start < step.end), 0)
        counts, time = grown(counts, min(strength * level, 1), start, end, limit)
        if time < np.inf:
            return time
    return np.inf


def under_rule(counts, clause, strength=1.0, misread=1.0):
    first, threshold = sum(counts), float(clause["while"].split()[2]) / 100
    for visit in range(0, 3000, 7):
        is_on = misread * sum(counts) > threshold * first
        counts, time = grown(counts, is_on * min(strength * clause["set"]["drug"], 1), visit, visit + 7, 1.2 * first)
        if time < np.inf:
            return time
    return np.inf


@pytest.mark.parametrize(("size", "resistant", "untreated", "continuous", "published", "rule", "fixed"), REFERENCE)
def test_the_published_times_and_the_best_known(size, resistant, untreated, continuous, published, rule, fixed):
    study = tumour(size, resistant, margin=0)
    times = [study.simulate(steps).event_time for steps in ([], [Step(0, 3000, {"drug": 1})])]
    assert times == pytest.approx([untreated, continuous], abs=2e-3)
    assert np.ceil(study.simulate(study.rule(PUBLISHED, "1 day")).event_time) == published
    plan = study.plan()
    assert (plan.verdict, plan.event_time > 0.95 * fixed) == ("delay", True)
    assert progression(study.domain.counts, plan.schedule) == pytest.approx(plan.event_time, abs=0.05)
    weekly = study.changed(review="7 day").plan()
    assert weekly.event_time > 0.95 * rule
    (clause,) = weekly.to_dict()["rule"]["rule"]
    assert under_rule(study.domain.counts, clause) == pytest.approx(weekly.event_time, abs=0.05)


def test_the_default_plan_keeps_its_margin_and_says_what_that_costs(example):
    study = example("tumour-adaptive-therapy")
    plan = study.plan()
    (clause,) = plan.to_dict()["rule"]["rule"]
    errors = product((0.9, 1.1), (0.95, 1.05))
    assert min(under_rule(study.domain.counts, clause, *error) for error in errors) >= plan.delay.assured - 0.05 > 1100
    lost = plan.delay.without_margin.event_time - plan.event_time
    assert f"That room for error costs {int(lost)} days" in plan.reason
    fixed = study.changed(review=None).plan(explain=False)
    worst = min(progression(study.domain.counts, fixed.schedule, strength) for strength in (0.9, 1, 1.1))
    assert worst == pytest.approx(fixed.delay.assured, abs=0.05)
    arms = {one.name: one for one in study.compare()}
    assert arms["Adaptive, at its best"].assured > 2 * arms["Adaptive, as published"].assured


def test_a_measured_game_with_crowding_and_death_follows_its_equations():
    generator = np.random.default_rng(2)
    table, treated, crowding = generator.uniform(0, 0.2, (3, 3)), generator.uniform(-0.1, 0.1, 3), 0.5 + np.eye(3)

    def rates(values):
        return np.vectorize(lambda value: f"{value} / day")(values).tolist()

    parameters = {
        "types": ["a", "b", "c"],
        "counts": [3e8, 1e8, 20],
        "capacity": 2e9,
        "growth": rates(table),
        "death": rates([0.01, 0.02, 0]),
        "competition": crowding.tolist(),
        "marker": [1, 2, 0],
        "exposures": {"e": {"growth": rates(treated)}},
    }
    outcome = tumour(parameters=parameters, days=30).simulate([Step(0, 30, {"e": 0.6})])

    def slopes(_, cells):
        growth = 0.4 * table @ cells / cells.sum() + 0.6 * treated
        return cells * (growth * (1 - crowding @ cells / 2e9) - [0.01, 0.02, 0])

    cells = solve_ivp(slopes, (0, 30), parameters["counts"], "DOP853", rtol=1e-11).y[:, -1]
    found = [outcome.reading(name)[-1] for name in ("count.a", "count.b", "count.c", "size", "marker")]
    assert found == pytest.approx([*cells, cells.sum(), cells[0] + 2 * cells[1]], rel=1e-5)


def test_a_cure_comes_before_a_delay():
    kills_all = {"exposures": {"drug": {"growth": ["-0.3 / day"]}}}
    one_type = {"types": ["all"], "counts": [1], "growth": ["0.03 / day"]} | kills_all
    plan = bifmech.load({"domain": "tumour-competition", "parameters": one_type, "plan": {"horizon": "200 day"}}).plan()
    # At 90% strength the size falls by 0.267 a day, and must fall by nine powers of ten.
    assert (plan.verdict, plan.event_time, plan.cost) == ("switch", None, pytest.approx(np.log(1e9) / 0.267, rel=0.01))
    assert plan.outcome.cure_time == pytest.approx(np.log(1e9) / 0.3, rel=1e-4)


def test_an_event_that_never_comes_needs_no_treatment():
    plan = tumour(0.9).plan()
    assert (plan.verdict, plan.schedule, plan.event_time) == ("no-gain", [], None)


def test_any_domain_can_delay_an_event():
    falling = {"sides": ["buyers"], "technologies": ["good", "bad"], "network_benefit": 3, "incumbent_benefit": 3}
    table = {"domain": "technology-adoption", "start": {"good": 0.9}}
    plan = {"objective": "delay", "event": "good < 50 %", "budget": 4, "margin": 0}
    study = bifmech.load(table | {"parameters": falling | {"value_trend": "-0.5 / year"}, "plan": plan})
    found = study.plan()
    even = [
        study.simulate([Step(start, start + 4 / level, {"subsidy_good": level})])
        for start, level in product((0, 2, 4), (1, 2, 4))
    ]
    assert (found.verdict, found.cost <= 4) == ("delay", True)
    assert found.event_time >= 0.99 * max(outcome.event_time for outcome in even) > found.delay.unaided


def concentration(study, schedule, times):
    outcome = study.simulate([*schedule, *(Step(time, time + 1e-6, {}) for time in times if time >= schedule[-1].end)])
    return 1000 * np.interp(times, outcome.time, outcome.exposure["d"]) / study.domain.drugs["d"].volume


def test_oral_kinetics_give_the_reference_concentrations():
    study = dosed(ORAL)
    single = concentration(study, [Step(0, 0.1, {"d": 50})], np.array([4, 12, 24, 168]) / 24)
    assert single == pytest.approx([14.5512, 21.5653, 19.0305, 1.9939], abs=1e-4)
    assert concentration(study, [Step(0, 27.5, {"d": 50})], [28, 42]) == pytest.approx([60.6049, 1.9727], abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_kinetics_agree_with_the_matrix_exponential(seed):
    generator = np.random.default_rng(seed)
    out, to, back, absorption = generator.uniform(0.2, 3, 4)
    to, back = (to, back) if seed % 2 else (0.0, 0.0)
    central = np.array([[-out - to, back], [to, -back]])
    if seed < 4:  # equal rates are a limit
        absorption = -np.linalg.eigvals(central).min()
    second = {"to_peripheral": to, "from_peripheral": back} if to else {}
    with_gut = np.block([[central, np.array([[absorption], [0]])], [np.zeros(2), -absorption]])
    times = [0, 0.3, 2, 9]
    oral = bifmech.Kinetics(out, absorption, 0.7, **second).after_dose(times)
    assert oral == pytest.approx([0.7 * expm(with_gut * time)[0, 2] for time in times], abs=1e-8)
    with_drip = np.block([[central, np.array([[2.0], [0]])], [np.zeros(3)]])
    infused = [(expm(central * max(time - 0.5, 0)) @ expm(with_drip * min(time, 0.5))[:2, 2])[0] for time in times]
    assert bifmech.Kinetics(out, infusion=0.5, **second).after_dose(times) == pytest.approx(infused, abs=1e-9)


def test_a_tumour_feels_infusions_on_the_days_of_its_cycle():
    study = dosed(PLAIN | {"infusion": "6 hour", "cycle": {"days": [1, 8, 15], "length": "28 day"}})
    outcome = study.simulate([Step(0, 40, {"d": 50})])
    assert [dose.time for dose in outcome.doses] == [0, 7, 14, 28, 35]

    def slopes(_, state, inflow):
        *cells, amount = state
        growth = np.array([0.027 - 0.087 * amount / (30 + amount), 0.027])
        return [*(cells * growth * (1 - sum(cells))), inflow - np.log(2) / 2 * amount]

    state = [0.45, 0.05, 0]
    for start, end in pairwise(sorted({56, *(dose.time + wait for dose in outcome.doses for wait in (0, 0.25))})):
        state = solve_ivp(
            slopes, (start, end), state, "DOP853", args=(200 * (start % 1 == 0),), rtol=1e-11, atol=1e-13
        ).y[:, -1]
    assert outcome.end == pytest.approx([state[0] / sum(state[:2]), sum(state[:2])], rel=1e-6)


@pytest.mark.parametrize("review", [None, "7 day"])
def test_the_plan_keeps_to_cycles_dose_levels_and_a_cap(review):
    limits = {"cycle": {"on": "5 day", "off": "2 day"}, "dose_levels": ["10 mg", "25 mg", "50 mg"]}
    study = dosed(PLAIN | limits | {"max_concentration": "90 ng/mL"}, review=review, margin=0)
    plan = study.plan()
    doses = plan.outcome.doses
    assert plan.verdict == "delay"
    assert all(dose.time % 7 < 5 and dose.amount in (10, 25, 50) for dose in doses)
    peaks = [
        sum(one.amount * 0.5 ** ((dose.time - one.time) / 2) for one in doses if one.time <= dose.time)
        for dose in doses
    ]
    assert max(peaks) == pytest.approx(plan.outcome.peak_exposure["d"])
    assert max(peaks) <= 90
    assert "over its cap" in " ".join(study.simulate([Step(0, 7, {"d": 50})]).over_limits)


def test_the_calendar_marks_the_doses_that_must_not_be_missed(example):
    study = example("cancer-short-course")
    (section,) = (section for section in study.sections()[0] if section.name == "dosing")
    (table,) = section.tables
    doses = study.plan().outcome.doses
    for dose, row in zip(doses, table.rows, strict=True):
        others = [Step(one.time, one.time + 0.25, {one.lever: one.amount}) for one in doses if one is not dose]
        assert (row[-1] == "must not be missed") == (not study.lasts([others])[0])


def test_an_assumed_size_shows_a_switch_as_days_gained():
    study = bifmech.load({"domain": "cancer-metabolism", "parameters": {"size": {}}})
    idle = study.simulate()
    assert idle.time_of("size > 120 %") == pytest.approx(np.log(1.2) / (0.002 * (idle.welfare[0] - 24)), rel=1e-5)
    treated = study.simulate([Step(0, 6, {"switcher": 10})])
    assert treated.lasts
    assert np.log(treated.end[-1]) == pytest.approx(0.002 * treated.integral(treated.welfare - 24), rel=1e-5)
    assert treated.time_of("size > 200 %") > idle.time_of("size > 200 %") + 10


def test_a_trial_times_every_patient_in_every_arm(cli, write):
    write("patients.csv", "patient,counts.0,counts.1\nA,0.7,0.001\nB,0.5,0.01\nC,0.9,0.001\nD,0.3,0.002\nE,3,0\n")
    reform = '[[reforms]]\nname = "Mine"\nreview = "7 day"\nrule = [{ set = { drug = 1 }, while = "size > 90 %" }]'
    plan = 'plan = { margin = 0, horizon = "700 day" }'
    write("trial.toml", f'domain = "tumour-competition"\nparameters.capacity = 1\n{plan}\n{reform}')
    arms = ("--arm", "Continuous maximum dose", "--arm", "Mine")
    summary = cli("trial", "trial.toml", "--table", "patients.csv", *arms, "-o", "out", "--json")
    frame = pytest.importorskip("pandas").read_csv("out/trial.csv")
    patients = [[0.7, 0.001], [0.5, 0.01], [0.9, 0.001], [0.3, 0.002]]
    expected = [progression(counts, [Step(0, 3000, {"drug": 1})]) for counts in patients]
    expected += [under_rule(counts, {"set": {"drug": 1}, "while": "size > 90 %"}) for counts in patients]
    assert frame["time"].tolist() == pytest.approx(np.minimum(expected, 700), abs=0.05)
    assert frame["status"].tolist() == [int(time < 700) for time in expected]
    assert frame["dose_drug"][:4].tolist() == pytest.approx(frame["time"][:4].tolist())
    assert (summary["members"], summary["failed"], frame["name"][:4].tolist()) == (4, 1, list("ABCD"))
    control, mine = summary["arms"]
    assert control["median"] == pytest.approx(np.median(frame["time"][:4]))
    gains = frame["time"][4:].to_numpy() - frame["time"][:4].to_numpy()
    assert mine["against_control"]["gain"]["value"] == pytest.approx(gains.mean())
    assert mine["against_control"]["longer"]["count"] == (gains > 0).sum()


@pytest.mark.parametrize("name", ["tumour-measured-assay", "cancer-relapse", "cancer-lactate-inhibitor"])
def test_tumour_reports_use_an_oncologists_words(example, tmp_path, name):
    page = (example(name).report(tmp_path) / "report.html").read_text("utf-8")
    text = re.sub(r"<[^>]*>", " ", page)
    assert not re.findall(r"\w*(?:lever|basin|discount|learner|q-learn)\w*", text, re.IGNORECASE)
    assert "research model" in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clearance": "30 L/h"}, "half_life: is 48 hours, but clearance and volume give a half-life of 23.1 hours"),
        ({"half_life": None}, "half_life: is missing"),
        ({"exchange": "5 L/h"}, "peripheral_volume: is missing"),
        ({"exchange": "5 L/h", "peripheral_volume": "9 L"}, "half_life: is ambiguous with two compartments"),
        ({"infusion": "1 hour", "absorption": "1 / hour"}, "absorption: is for a dose by mouth"),
        ({"infusion": "1 hour", "bioavailability": 0.5}, "bioavailability: is 1 for an infusion"),
        ({"infusion": "2 day"}, "infusion: outlasts the interval"),
        ({"cycle": {"days": [1, 8, 29], "length": "28 day"}}, "cycle.days: has day 29"),
        (
            {"cycle": {"on": "5 day", "off": "2 day", "length": "8 day"}},
            "cycle.length: is 8 days, but on and off make 7",
        ),
        ({"cycle": {"on": "5 day"}}, "cycle.length: is missing"),
        ({"cycle": {"on": "5 day", "off": "2 day"}, "interval": "2 day"}, "not a whole number of intervals"),
        ({"cycle": {"days": [1, 4], "length": "14 day"}, "interval": "7 day"}, "has day 4, on which no dose is due"),
        ({"dose_levels": ["10 mg"], "tablet": "5 mg"}, "tablet: cannot stand beside dose_levels"),
        ({"growth": ["0 / day"]}, "drugs.d.growth: has 1 rates, but there are 2 types"),
    ],
)
def test_contradictions_in_a_drug_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        dosed(PLAIN | changes)


def test_a_dose_on_a_rest_day_is_refused_rather_than_dropped(write):
    study = dosed(PLAIN | {"cycle": {"on": "5 day", "off": "2 day"}})
    with pytest.raises(InputError, match="row 3: gives d only when its cycle rests"):
        study.simulate(write("doses.csv", "time,d\n4,50\n5,50\n"))


def test_varying_a_value_adds_no_example_treatment():
    dish = {"exposures": {"dish": {"acts_on": "L", "max_intensity": 0.3}}}
    study = bifmech.load({"domain": "cancer-metabolism", "parameters": dish})
    assert [lever.name for lever in study.scenario.with_values({"T_h": 1.9}).levers] == ["dish"]


def test_no_run_of_misreadings_within_the_margin_undoes_the_rule():
    """Seldom visits and fast growth: a pause renewed just under the threshold would run past progression."""
    study = tumour(0.5, 0.01, days=900, review="14 day")
    plan = study.plan(explain=False)
    (clause,) = plan.rule.clauses
    generator = np.random.default_rng(5)
    for strength in generator.uniform(0.9, 1, 25):
        counts, time, day = np.array([0.495, 0.005]), np.inf, 0
        while time == np.inf:
            is_on = generator.choice([0.95, 1.05]) * counts.sum() / 0.5 > clause.until.level
            counts, time = grown(counts, is_on * strength * clause.levers["drug"], day, day + 14, 0.6)
            day += 14
        assert time > 0.95 * plan.delay.assured


def test_doses_of_fixed_sizes_are_left_out_where_that_lasts_longer():
    weekly = PLAIN | {"interval": "7 day", "max_dose": None, "dose_levels": ["300 mg"], "half_life": "1 day"}
    study = tumour(0.4, 0.025, {"drugs": {"d": {key: value for key, value in weekly.items() if value}}}, 560)
    every_dose = study.simulate([Step(0, 560, {"d": 300})]).event_time
    assert study.plan(explain=False).delay.assured > 1.05 * every_dose
