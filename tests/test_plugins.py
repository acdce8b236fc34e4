import json
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from scipy.special import expit

import bifmech
from bifmech import Step
from bifmech.cli import main
from bifmech.domain.checks import checked_conditions
from bifmech.domain.declaration import VERDICTS
from bifmech.domain.registry import registry_with
from bifmech.planning.decision import Verdict
from bifmech.testing import check_domain
from reference import scipy_run

SCENARIO = {"domain": "habits"}


@pytest.fixture
def plugin(cli):
    """The plugin that new-plugin writes, with some of its text replaced."""
    cli("new-plugin", "habits")
    source = Path("habits/bifmech_habits.py")

    def edited(*swaps, add=""):
        text = source.read_text()
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        Path("edited.py").write_text(text + add)
        return "edited.py"

    return edited


def test_a_new_plugin_is_short_and_gets_everything(cli, plugin):
    assert len(Path(plugin()).read_text().splitlines()) < 50
    Path("mine.toml").write_text(cli("init", "habits", "--plugin", plugin()))
    assert "Verdict: switch" in cli("run", "mine.toml", "--plugin", plugin())
    assert "Missing from" not in Path("reports/mine/report.html").read_text()
    assert cli("sweep", "habits/example.toml", "--plugin", plugin(), "--workers", 2, "--json")["verdicts"].keys() == {
        "switch",
        "impossible",
    }
    assert cli("cohort", "habits/example.toml", "--plugin", plugin(), "--individual", 2, "--json")["cheapest"][
        "reached"
    ]
    assert "exists already" in cli("new-plugin", "habits", status=2)
    assert "not an installed domain" in cli("plan", "mine.toml", status=2)


@pytest.mark.parametrize("name", ["taxation", "cancer-metabolism", "technology-adoption"])
def test_built_in_domains_keep_the_contract_and_their_templates_run(cli, write, name):
    check_domain(registry_with().domain(name))
    study = bifmech.load(write("mine.toml", cli("init", name)))
    assert study.domain.model_dump() == bifmech.load({"domain": name}).domain.model_dump()
    assert study.plan().verdict == "switch"


@pytest.mark.parametrize(
    ("swaps", "message"),
    [
        (("import bifmech\n", "import bifmech_is_not_here\n"), "ModuleNotFoundError"),
        (("import bifmech\n", "raise SystemExit\n"), "SystemExit"),
        (("def bifmech_domains", "def bifmech_domain"), "did you mean 'bifmech_domains'?"),
        (("@bifmech.hookimpl\n", ""), "must mark 'bifmech_domains'"),
        (("def bifmech_domains()", "def bifmech_domains(typo)"), "typo"),
        (('name = "habits"', 'name = "taxation"'), "reuses the domain name 'taxation'"),
        (("[0, self.habit]],\n            column", '[0, float("nan")]],\n            column'), "returned NaN"),
    ],
)
def test_a_faulty_plugin_is_named_and_the_others_work(cli, plugin, swaps, message):
    listing = cli("plugins", "--plugin", plugin(*swaps))
    assert message in listing.split("edited.py (local file)")[1]
    assert cli("plan", "tax-two-sectors", "--plugin", "edited.py", "--json")["verdict"] == "switch"


@pytest.mark.parametrize(
    ("swaps", "message"),
    [
        (('level["reward"]', 'max(level["reward"], 0)'), "use NumPy functions"),
        (('level["reward"]', 'level["rewards"]'), "KeyError"),
        (('level["reward"]', 'level["reward"].max()'), "mixes the entries"),
        (('level["reward"]', "0"), "changes nothing"),
        (('level["reward"]', '(level["reward"] - 1) ** 2'), "monotone is True"),
        (("temperature=(self.noise,", "temperature=(self.noise - reward,"), "not above zero"),
        (("high=self.max_reward", "high=-1"), "low <= baseline <= high"),
        (
            ('parameter(4, "Each group\'s payoff when both keep the old way", above=0)', "4"),
            "'habit' has no description",
        ),
    ],
)
def test_check_domain_names_mistakes(plugin, swaps, message):
    with pytest.raises(AssertionError, match=message):
        check_domain(registry_with([plugin(*swaps)]).domain("habits"))


def test_a_lever_whose_effect_turns_is_used_in_moderation_and_never_called_impossible(plugin):
    turning = plugin(
        'level["reward"]', 'level["reward"] * (6 - 2 * level["reward"])', "monotone = True", "monotone = False"
    )
    plan = bifmech.load(SCENARIO, [turning]).plan()
    assert plan.verdict == "switch"
    assert all(0 < step.levers["reward"] <= 1.5 for step in plan.schedule)
    weak = bifmech.load(SCENARIO | {"parameters": {"max_reward": 0.01}}, [turning]).plan()
    assert (weak.verdict, "no proof" in weak.reason) == ("not-found", True)


def test_a_lagged_lever_matches_scipy(plugin):
    study = bifmech.load(SCENARIO | {"plan": {"horizon": "5 year"}}, [plugin('label="Reward"', "half_life=0.7")])

    def slope(time, state, piece):
        reward = 3 * (1 - 0.5 ** (min(time, 2) / 0.7)) * 0.5 ** (max(time - 2, 0) / 0.7)
        return 10 * expit(state[::-1]) - 4 + [reward, 0] - state

    done = study.simulate([Step(0, 2, {"reward": 3})])
    assert done.end == pytest.approx(scipy_run(slope, (done.x[0], done.y[0]), [0, 2, 5]), abs=1e-7)


@pytest.mark.parametrize("habit", ["float(self.habit)", "__import__('numpy').mean(self.habit)"])
def test_a_domain_that_takes_no_array_parameters_still_gets_a_right_cohort(plugin, habit):
    options = {"vary": {"habit": {"normal": [4, 0.5]}}, "size": 30, "share": 0, "individual": 0}
    want = bifmech.load(SCENARIO, [plugin()]).cohort(**options).frame
    got = bifmech.load(SCENARIO, [plugin("[0, self.habit]", f"[0, {habit}]")]).cohort(**options).frame
    assert got["status"].tolist() == want["status"].tolist()
    assert np.allclose(got["x"], want["x"])


def test_added_sections_and_strategies_appear_and_failures_are_noted(cli, plugin):
    added = """
@bifmech.hookimpl
def bifmech_strategies(study):
    yield bifmech.Strategy("One big year", [bifmech.Step(0, 1, {"reward": 3})])
    yield bifmech.Strategy("Too much", [bifmech.Step(0, 1, {"reward": 30})])

@bifmech.hookimpl
def bifmech_report_sections(study):
    yield bifmech.Section("mine", "My part", ["Hello"], [bifmech.Figure("broken", "", lambda canvas: 1 / 0)])
"""
    cli("run", "habits/example.toml", "--plugin", plugin(add=added), "-o", "out")
    page = Path("out/report.html").read_text()
    assert all(text in page for text in ("One big year", "outside its bounds", "My part", "ZeroDivisionError"))


ROW = "row=[[self.benefit + reward, reward], [0, self.habit]]"
HEAT = "temperature=(self.noise, self.noise)"
UNIT = 'time_unit = "year"'
WORDS = "    def words(self):"
PEOPLE = 'populations=("Leaders", "Followers")'


def attribute(line):
    return UNIT, f"{UNIT}\n    {line}"


def method(signature, result):
    return WORDS, f"    def {signature}:\n        return {result}\n\n{WORDS}"


def place(text):
    """Where the edited plugin has this text, as a fault names it."""
    source = Path("edited.py").read_text()
    line = source[: source.index(text)].count("\n") + 1
    return f"edited.py, line {line}: "


@pytest.mark.parametrize(
    ("swaps", "where", "message"),
    [
        ((ROW, "row=[[6 + reward, reward, 0], [0, 4, 0], [0, 0, 9]]"), "def conditions", "not 2x2"),
        ((ROW, "row=[[6 + reward, reward], [0, 4, 1]]"), "def conditions", "not 2x2"),
        ((ROW, "row=[6 + reward, reward, 0, 4]"), "def conditions", "not 2x2"),
        ((ROW, "row=__import__('numpy').ones((2, 2, 2))"), "def conditions", "one payoff in each cell"),
        ((HEAT, "temperature=(1, 1, 1)"), "def conditions", "one temperature, or two"),
        (("return bifmech.Conditions(", "bifmech.Conditions("), "def conditions", "got None"),
        (("return 2 * (", "2 * ("), "def welfare", "got None"),
        (("return [bifmech.Lever(", "[bifmech.Lever("), "def levers", "got None"),
        (("return bifmech.Words(", "bifmech.Words("), "def words", "got None"),
        (('Lever("reward"', 'Lever("time"'), "def levers", "reserved"),
        (('level["reward"]', 'level["rewards"]'), 'level["rewards"]', "KeyError"),
        (('level["reward"]', '__import__("numpy").zeros(3).reshape(2)'), "reshape", "ValueError"),
        (('level["reward"]', 'bifmech.convert("two")'), "convert", "InputError"),
        ((PEOPLE, 'populations="LF"'), "bifmech.Words", "populations must be two names"),
        ((PEOPLE, 'verdicts={"swich": "Go."}'), "bifmech.Words", "did you mean 'switch'"),
        (('"1 / year"', '"1 kg"'), "class ", "bad default for 'pace'"),
        ((UNIT, "time_unit = None"), "class ", "time_unit"),
        ((UNIT, 'time_unit = "yaer"'), "class ", "no unit of time"),
        (attribute('plan_defaults = {"horizn": "5 year"}'), "class ", "did you mean 'horizon'"),
        (attribute('plan_defaults = {"margin": 7}'), "class ", "bad plan_defaults"),
        (attribute('plan_defaults = {"lock": "rewad"}'), "class ", "not a lever"),
        (attribute('plan_defaults = ["horizon"]'), "class ", "needs a dict"),
        (attribute('temperature_parameters = ("noise", "nois")'), "class ", "did you mean 'noise'"),
        (attribute('temperature_parameters = "noise"'), "class ", "two names"),
        (method("describe(self, x, y)", "None"), "def describe", "got None"),
        (method("money_moved(self, level, x, y)", "'much'"), "def money_moved", "a number or an array"),
        (method("payoffs_by_party(self, level, x, y)", "{'All': x}"), "def payoffs_by", "do not add up"),
        (method("other_readings(self)", "{'if so': {'habbit': 1}}"), "def other_readings", "did you mean 'habit'"),
    ],
)
def test_a_broken_contract_is_named_at_load_with_the_plugins_line(cli, plugin, swaps, where, message):
    error = cli("plan", "habits/example.toml", "--plugin", plugin(*swaps), status=2)
    assert place(where) in error
    assert message in error
    assert "example.toml" not in error
    with pytest.raises(AssertionError, match=f"{place(where)}.*{message}"):
        check_domain(registry_with(["edited.py"]).domain("habits"))


def test_a_users_bad_value_is_not_blamed_on_the_plugin(cli, plugin):
    Path("mine.toml").write_text('domain = "habits"\n[plan]\nmargin = 7')
    defaults = plugin(*attribute('plan_defaults = {"margin": 0.2}'))
    assert "mine.toml: plan.margin" in cli("plan", "mine.toml", "--plugin", defaults, status=2)


@pytest.mark.parametrize(
    "swaps",
    [
        (HEAT, "temperature=self.noise", "speed=(self.pace / self.noise, self.pace / self.noise)", "speed=self.pace"),
        (HEAT, "temperature=self.noise + 0 * reward"),
        (HEAT, "temperature=__import__('numpy').array([self.noise, self.noise])"),
        ('("the new way", "the old way")', '[("the new way", "the old way")] * 2'),
        ("hookimpl\ndef bifmech_domains", 'hookimpl(specname="bifmech_domains")\ndef mine'),
    ],
)
def test_other_ways_to_write_a_domain_give_the_same_plan(plugin, swaps):
    want = bifmech.load(SCENARIO, [plugin()]).plan()
    study = bifmech.load(SCENARIO, [plugin(*swaps)])
    check_domain(study.domain)
    assert (study.plan().schedule, study.plan().reason) == (want.schedule, want.reason)
    assert "the new way" in want.reason


def test_one_temperature_at_two_levels_is_not_taken_for_a_pair(plugin):
    domain = bifmech.load(SCENARIO, [plugin(HEAT, "temperature=self.noise + reward")]).domain
    conditions = checked_conditions(domain, {"reward": np.array([0.0, 2.0])})[0]
    assert np.array_equal(conditions.temperature, [[1, 3], [1, 3]])


def test_words_know_every_verdict():
    assert set(VERDICTS) == set(get_args(Verdict))


def test_check_domain_tries_an_instance_at_its_own_values(cli, plugin):
    required = plugin("parameter(3,", "parameter(...,", HEAT, "temperature=4 - reward", "= True", "= False")
    kind = registry_with([required]).domain("habits")
    check_domain(kind(max_reward=3))
    with pytest.raises(AssertionError, match="not above zero"):
        check_domain(kind(max_reward=5))
    with pytest.raises(AssertionError, match=r"HabitsDomain\(max_reward=...\)"):
        check_domain(kind)
    assert "FAULT" not in cli("plugins", "--plugin", required)


@pytest.mark.parametrize(
    ("swaps", "where"),
    [
        (("import bifmech\n", "import bifmech\n1 / 0\n"), "1 / 0"),
        (("def levers(self):", "def levers(self)"), "def levers"),
        (("def bifmech_domains()", "def bifmech_domains(typo)"), "@bifmech.hookimpl"),
        (("return [HabitsDomain]", "return HabitsDomain"), "@bifmech.hookimpl"),
        (('name = "habits"', 'name = "taxation"'), "class "),
    ],
)
def test_a_skipped_plugin_has_its_line_and_a_traceback_on_request(cli, plugin, swaps, where):
    listing = cli("plugins", "--plugin", plugin(*swaps))
    assert place(where) in listing
    assert "Traceback" not in listing
    assert "Traceback" in cli("plugins", "--plugin", "edited.py", "--debug")


def test_debug_works_before_and_after_the_command_and_for_late_failures(cli, plugin):
    late = plugin(*method("describe(self, x, y)", "'here' if x < 0.9 else {}['late']"))
    command = ["plan", "habits/example.toml", "--plugin", late]
    for arguments in (["--debug", *command], [*command, "--debug"], ["--debug", *command, "--debug"]):
        assert cli(*arguments, status=2).count("The command failed:\nTraceback") == 1
    error = cli(*command, status=2)
    assert place("['late']") in error
    assert "Traceback" not in error
    assert all("--debug" in cli(name, "--help") for name in main.commands)


def test_failed_hooks_and_figures_have_their_lines_and_tracebacks(cli, plugin):
    added = """
@bifmech.hookimpl
def bifmech_strategies(study):
    yield study.no_such_thing

@bifmech.hookimpl
def bifmech_report_sections(study):
    yield bifmech.Section("mine", "Mine", [], [bifmech.Figure("bad", "", lambda canvas: canvas.subplots(-1))])
"""
    output = cli("run", "habits/example.toml", "--plugin", plugin(add=added), "-o", "out", "--debug")
    assert output.count("Traceback") >= 2
    page = Path("out/report.html").read_text()
    assert place("no_such_thing") in page
    assert place("subplots") in page


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_legacy_console_gets_its_report(write, tmp_path, encoding):
    path = write("city.toml", 'title = "Łódź"\ndomain = "taxation"\n[parameters]\nsectors = ["Łódź", "Kraków"]')
    command = [sys.executable, "-m", "bifmech", "run", path, "-o", tmp_path / "out"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text("utf-8"))["title"] == "Łódź"


def test_a_closed_pipe_gives_no_traceback():
    command = [sys.executable, "-m", "bifmech", "init", "taxation"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
