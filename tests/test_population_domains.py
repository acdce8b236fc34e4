"""Plans, studies and reports for domains of any shape, checked against SciPy and against the 2x2 theory."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import bifmech
import population_domains
from bifmech import Step
from bifmech.domain.scenario import EXAMPLES, Scenario
from bifmech.planning.holding import better_than_target
from bifmech.planning.planner import plan
from bifmech.simulation.model import Model
from bifmech.simulation.outcome import replay
from bifmech.testing import check_domain
from population_domains import DOMAINS, by_scipy, load

PLUGIN = population_domains.__file__
SOURCE = Path(PLUGIN).read_text()
WALLED = {"payoffs": [[10, 0, -4], [0, 7, 2], [0, 2, 6]], "max_electric": 0.2}  # hybrids do not lead on to electric


@pytest.mark.parametrize("kind", DOMAINS)
def test_each_keeps_the_contract(kind):
    check_domain(kind)


@pytest.mark.parametrize(
    ("domain", "horizon", "best_known", "target"),
    [("commons", 60, 1.478, (0.999243, 0.899318)), ("market", 30, 4.2952, None)],
)
def test_reference_costs(domain, horizon, best_known, target):
    study = load(domain, horizon=horizon, margin=0)
    found = study.plan()
    assert found.verdict == "switch"
    assert found.cost <= 1.01 * best_known
    assert target is None or found.target == pytest.approx(target, abs=1e-6)
    end = by_scipy(study, found.schedule, found.start, horizon)
    assert found.end == pytest.approx(end, abs=1e-6)
    assert end == pytest.approx(found.target, abs=study.settings.tolerance)


def test_rounding_does_not_stretch_a_leftover_pulse():
    row = [[4.653658483, -0.0079563005, -0.197342228], [-0.890905006, 3.241601967, -0.258884183]]
    row += [[0.287181972, -0.238533307, 3.355317399]]
    column = [[9.124188482, -0.062033205, 0.167718532], [0.604867987, 4.418140436, -0.346814985]]
    column += [[-0.622089281, 0.687995199, 3.263280278]]
    parameters = {"row": row, "column": column, "noise": 0.74964989, "cap": 3.623098377}
    by_casadi = 5.0041
    assert load("pairs", parameters, horizon=26.17345281, margin=0).plan(explain=False).cost < 1.01 * by_casadi


@pytest.mark.parametrize("domain", ["commons", "market", "crowd"])
def test_the_margin_and_the_arrival_hold_in_scipy(domain):
    study = load(domain, horizon=40)
    found = study.plan()
    weaker = [
        replace(step, levers={name: 0.9 * level for name, level in step.levers.items()}) for step in found.schedule
    ]
    assert by_scipy(study, weaker, found.start, 400) == pytest.approx(found.target, abs=1e-5)
    shape = study.problem.model.shape
    at_arrival = by_scipy(study, found.schedule, found.start, found.arrival)
    assert np.abs(shape.amounts(at_arrival) - shape.amounts(np.array(found.target))).max() == pytest.approx(
        0.01, abs=1e-5
    )


def test_best_is_the_best_in_reach_and_the_reason_says_what_bars_a_better_one():
    study = load("market", WALLED)
    found = study.plan()
    assert found.verdict == "switch"
    assert found.target[1] > 0.99
    assert "99.99% of buyers on electric, is provably out of reach" in found.reason
    assert study.simulate(found.schedule).lasting_effect == "switches for good"
    assert study.cohort({"noise": {"uniform": [0.99, 1.01]}}, size=8, share=0, individual=0).counts["switched"] == 8
    named = load("market", WALLED, target={"electric": 1})
    assert named.plan().verdict == "impossible"
    assert named.simulate(found.schedule).lasting_effect == "moves for good to a state other than the target"


@pytest.mark.parametrize(("domain", "parameters"), [("commons", {"max_fine": 0.15}), ("market", WALLED)])
def test_no_random_schedule_contradicts_a_proof(domain, parameters):
    study = load(domain, parameters, horizon=200, target=[1, 0.9] if domain == "commons" else [1, 0])
    assert study.plan(explain=False).verdict == "impossible"
    generator = np.random.default_rng(1)
    schedules = []
    for _ in range(200):
        times = np.sort([0, 200, *generator.uniform(0, 200, 5)])
        levels = [{one.name: one.high * (generator.random() < 0.8) for one in study.levers} for _ in times[1:]]
        schedules.append([Step(*step) for step in zip(times, times[1:], levels, strict=False)])
    assert not study.lasts(schedules).any()


def test_a_cycle_is_reported_as_one_with_its_period():
    study = load("rivals", horizon=100)
    found = study.plan()

    def slopes(_, logits):
        shares = np.exp(logits) / np.exp(logits).sum()
        return np.array([[0, -2, 1], [1, 0, -2], [-2, 1, 0]]) @ shares - 0.1 * logits

    def overtakes(_, logits):
        return logits[0] - logits[1]

    overtakes.direction = 1
    crossings = solve_ivp(slopes, (0, 500), [1, 0, 0], events=overtakes, rtol=1e-9).t_events[0]
    assert f"a cycle of {crossings[-1] - crossings[-2]:.3g} years" in found.reason
    assert (found.verdict, found.target, found.to_dict()["target"]) == ("no-gain", (), None)
    assert study.simulate([Step(0, 5, {"noise": 0.1})]).lasting_effect == "keeps cycling"
    (onset,) = study.bifurcation("noise").folds
    assert (onset.kind, onset.parameter) == ("onset of cycles", pytest.approx(1 / 6 - 0.1, abs=1e-6))


def test_a_switch_from_a_cycle_to_a_stable_state():
    study = load("hunt", start={"cull": 0.01, "prey": 1000, "wolves": 1000}, horizon=80)
    found = study.plan(explain=False)
    assert found.verdict == "switch"
    assert "does not come to rest" in found.reason
    assert study.simulate().cycles
    assert by_scipy(study, found.schedule, found.start, 1500) == pytest.approx(found.target, rel=1e-4)


def test_with_no_noise_a_missing_action_never_comes_back():
    with pytest.raises(bifmech.InputError, match=r"start: is the worst stable state.*start just inside"):
        load("market", {"noise": 0})
    study = load("market", {"noise": 0}, start=[0, 0.3], target={"hybrid": 1})
    found = study.plan()
    assert (found.verdict, found.end[0]) == ("switch", 0)
    assert by_scipy(study, found.schedule, found.start, 30) == pytest.approx((0, 1), abs=0.01)
    assert load("market", start=[0, 0.3], target={"electric": 1}).plan().verdict == "impossible"


def test_drift_is_followed_and_then_frozen_at_the_horizon():
    study = load("crowd", horizon=20)
    found = study.plan()
    assert found.schedule[0].start > 10  # the new way gets better, so a late push is cheaper
    assert found.end == pytest.approx(by_scipy(study, found.schedule, found.start, 20), abs=1e-6)
    assert found.target == pytest.approx(by_scipy(study, found.schedule, found.start, 200), abs=1e-8)
    assert load("crowd", {"progress": 0.5}, horizon=20).plan().verdict == "no-gain"


def test_states_may_be_written_by_name():
    by_name = load("commons", start={"overfish": "80 %", "fish": 0.3}, reach={"fish": 0.6})
    assert by_name.simulate().start == pytest.approx((0.2, 0.3))
    found = by_name.plan()
    assert found.verdict == "reach"
    assert by_scipy(by_name, found.schedule, found.start, found.event_time)[1] == pytest.approx(0.6, abs=1e-6)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ([0.5], "must give 2 numbers, for buyers.electric, buyers.hybrid"),
        ([0.7, 0.7], "more than 100% of buyers"),
        ({"electrik": 0.1}, "did you mean 'electric'"),
        ({"electric": 0.1}, "leaves open Buyers on hybrid, Buyers on petrol"),
    ],
)
def test_a_bad_start_is_explained(start, message):
    with pytest.raises(bifmech.InputError, match=f"start: .*{message}"):
        load("market", start=start)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('fish = state["fish"]', 'fish = state["fish"] if state["fish"] > 0.1 else 0.1', "np.exp"),
        ('fish = state["fish"]', 'fish = np.maximum(state["fish"], 0.1)', "cannot be used on the state"),
        ('fish = state["fish"]', 'fish = state["fishes"]', "did you mean 'fish"),
    ],
)
def test_code_that_cannot_be_recorded_is_shown_with_its_line(cli, write, old, new, message):
    plugin = write("mine.py", SOURCE.replace(old, new))
    error = cli("plan", write("mine.toml", 'domain = "commons"'), "--plugin", plugin, status=2)
    assert f"mine.py, line {SOURCE[: SOURCE.index(old)].count(chr(10)) + 1}:" in error
    assert message in error


def test_a_stock_may_not_leave_its_range(cli, write):
    plugin = write("mine.py", SOURCE.replace("low=0, high=1", "low=0, high=0.5"))
    error = cli("plan", write("mine.toml", 'domain = "commons"'), "--plugin", plugin, status=2)
    assert "lets the stock 'fish' pass its bound of 0.5" in error


def test_the_commons_gets_every_study(cli, write):
    scenario = write(
        "commons.toml",
        """
        domain = "commons"
        plan.horizon = "60 year"
        sweep.vary.max_fine = [0.01, 1]
        cohort = { size = 40, individual = 2, vary.temperature = { uniform = [0.2, 0.3] } }
        sensitivity = { samples = 8, vary.temperature = [0.2, 0.3], vary.max_fine = [0.8, 1] }
        """,
    )
    assert "Verdict: switch" in cli("run", scenario, "--plugin", PLUGIN, "-o", "out", "--workers", 1)
    assert "Missing from" not in Path("out/report.html").read_text()
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["coordinates"] == ["fishers.restrain", "fish"]
    assert {"sweep", "cohort", "sensitivity"} <= summary["sections"].keys()
    assert Path("out/trajectory.csv").read_text().startswith("time,fishers.restrain,fish,welfare,fine")


def test_each_member_of_a_cohort_ends_where_scipy_has_it():
    study = load("commons", horizon=60)
    cohort = study.cohort({"temperature": {"uniform": [0.15, 0.35]}}, size=6, share=0, individual=0)
    for row in cohort.frame.to_dict("records"):
        member = study.changed({"temperature": row["temperature"]})
        end = by_scipy(member, cohort.schedule, member.simulate().start, 60)
        assert (row["fishers.restrain"], row["fish"]) == pytest.approx(end, abs=1e-6)


@pytest.mark.parametrize("domain", ["market", "crowd", "rivals"])
def test_reports_fit_the_shape(tmp_path, domain):
    folder = load(domain).report(tmp_path / "report")
    page = (folder / "report.html").read_text()
    assert {path.stem for path in (folder / "figures").iterdir()} >= {"timeline", "phase-portrait", "bifurcation"}
    for only_in_2x2 in ("Missing from", "Q-learners", "paper&#39;s mechanism", "2x2"):
        assert only_in_2x2 not in page


def test_new_plugin_scaffolds_populations_too(cli):
    cli("new-plugin", "skills", "--populations")
    plugin = ["--plugin", "skills/bifmech_skills.py"]
    assert "FAULT" not in cli("plugins", *plugin)
    assert "Verdict: switch" in cli("run", "skills/example.toml", *plugin)
    assert not Path("reports/example/figures/phase-portrait.svg").exists()  # it has three coordinates


def as_populations(domain):
    """The same 2x2 domain, written as two populations."""

    def shares(state):
        return state["row"][0], state["column"][0]

    class General(bifmech.PopulationDomain):
        name = domain.name
        time_unit = domain.time_unit
        maximise = domain.maximise
        monotone = domain.monotone

        def levers(self):
            return domain.levers()

        def words(self):
            return domain.words()

        def populations(self):
            return {"row": ["first", "second"], "column": ["first", "second"]}

        def dynamics(self, level, state):
            now = domain.conditions(level)
            (x, not_x), (y, not_y) = state["row"], state["column"]
            row = [y * first + not_y * second for first, second in now.row]
            column = [x * first + not_x * second for first, second in zip(*now.column, strict=True)]
            return {
                "row": bifmech.Play(row, now.temperature[0], now.speed[0]),
                "column": bifmech.Play(column, now.temperature[1], now.speed[1]),
            }

        def welfare(self, level, state):
            return domain.welfare(level, *shares(state))

        def running_cost(self, level, state):
            return domain.running_cost(level, *shares(state))

        def money_moved(self, level, state):
            return domain.money_moved(level, *shares(state))

    return General()


TWO_BY_TWO = sorted(
    path.stem for path in EXAMPLES.glob("*.toml") if isinstance(Scenario.load(path).domain, bifmech.Domain)
)


@pytest.mark.parametrize("name", TWO_BY_TWO)
def test_every_2x2_example_gets_the_same_answer_from_the_general_system(example, name):
    study = example(name)
    exact = study.plan()
    model = Model(
        as_populations(study.domain), study.scenario.document.start, study.settings.target, study.settings.horizon
    )
    problem = replace(study.problem, model=model)
    assert model.landscape.complete[0]
    replayed = replay(problem, exact.schedule)
    assert (*replayed.start, *replayed.end) == pytest.approx((*exact.start, *exact.end), abs=1e-6)
    assert replayed.arrival == pytest.approx(exact.arrival, rel=1e-4)
    general = plan(problem, explain=False)
    assert (general.verdict, general.target) == (exact.verdict, pytest.approx(exact.target, abs=1e-9))
    measure = "net_present_value" if study.settings.objective == "welfare" else "cost"
    assert getattr(general, measure) == pytest.approx(getattr(exact, measure), rel=0.01)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('return state["fish"]', 'return np.mean([state["fish"], 1 - state["fish"] / 2])', "mixes the entries"),
        ('-level["fine"]', '-np.sum([level["fine"]])', "mixes the entries of an array in dynamics()"),
        ("def welfare(", "def wellfare(", "did you mean welfare()?"),
        ('-level["fine"]', '-level["fien"]', "did you mean 'fine'"),
        ('-level["fine"]', '-max(level["fine"], 0)', "np.maximum for an if or max"),
        ('"fish": fish *', '"fsh": fish *', "unknown name 'fsh' in dynamics(); did you mean 'fish'"),
        ('"fish": fish *', '"fish": 0 * fish *', "never changes the stock 'fish'"),
    ],
)
def test_a_slip_that_would_give_another_models_answer_is_refused(cli, write, old, new, message):
    plugin = write("mine.py", SOURCE.replace(old, new))
    assert message in cli("plan", write("mine.toml", 'domain = "commons"'), "--plugin", plugin, status=2)


def test_a_slow_switch_to_a_better_state_is_not_offered_as_a_hold():
    study = load("market", WALLED | {"max_electric": 5}, target={"hybrid": 1})
    held = better_than_target(study.problem)
    assert held.state[1] > 0.99
