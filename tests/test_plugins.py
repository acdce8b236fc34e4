from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import bifmech
from bifmech import Step
from bifmech.domain.registry import registry_with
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
