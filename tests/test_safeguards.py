"""Guards that ordinary runs never need, each on a case that goes wrong without it."""

from pathlib import Path

import pytest
from scipy.optimize import brentq
from scipy.special import logit

import bifmech
from bifmech import Step
from by_scipy import Replay
from reference import diagonal_game, tax, tumour


@pytest.mark.parametrize(("bias", "duration", "hot"), [(1e-11, 1e6, 0.6), (1e-12, 1e6, 0.6), (1e-9, 1e5, 2)])
def test_slow_cooling_leaves_an_equilibrium_that_has_become_a_saddle(bias, duration, hot):
    """Below a temperature of 0.5 the even split is a saddle, which long implicit steps would never leave."""
    cold = 0.4

    def temperature(time):
        return hot + (cold - hot) * time / duration

    # The bias keeps both shares above a half, and the cooling is slow enough for them to follow the upper equilibrium.
    game = diagonal_game(1 + bias, 1, 1 + bias, 1)
    upper = brentq(lambda x: 2 * x - 1 - cold * logit(x), 0.6, 0.99)
    end = game.simulate((0.5, 0.5), [(duration, temperature, temperature)]).end
    assert end == pytest.approx((upper, upper), abs=1e-3)


def test_a_drug_that_works_only_at_its_accumulated_peak_is_not_ruled_out():
    """One dose gives 0.2 mg/L and repeated ones a mean of 0.29. Only their peak of 0.4 passes the steep threshold."""
    study = tumour({"effect": 2, "ec50": "0.35 mg/L", "hill": 20}, margin=0, min_gain=0.5)
    _, on_glucose_untreated = Replay(study, []).rest()
    _, on_glucose_treated = Replay(study, [Step(0, 20, {"d": 10})]).rest()
    assert on_glucose_untreated < 0.01
    assert on_glucose_treated > 0.99
    assert study.plan(explain=False).verdict == "switch"


def test_a_lever_that_backfires_when_stronger_keeps_its_margin(cli, write):
    """The search starts with weaker levers only, and would settle just short of the level at which this one fails."""
    cli("new-plugin", "habits")
    source = Path("habits/bifmech_habits.py").read_text().replace("monotone = True", "monotone = False")
    backfiring = source.replace('level["reward"]', '2 * level["reward"] / (1 + (level["reward"] / 2) ** 60)')
    study = bifmech.load({"domain": "habits", "plan": {"margin": 0.2}}, [write("backfiring.py", backfiring)])
    plan = study.plan()
    assert plan.verdict == "switch"
    for factor in (0.8, 1.2):
        scaled = [Step(step.start, step.end, {"reward": factor * step.levers["reward"]}) for step in plan.schedule]
        assert study.simulate(scaled).lasts


def test_a_hold_keeps_half_of_its_gain_at_the_margin():
    """In the paper's Example 2, nearly all the gain comes from the last few points of the tax."""
    example_2 = {"row": [[0.2, 1], [0, 1.1]], "column": [[1.2, 1], [0, 0.1]], "base_temperature": 0.02}
    exact = tax(0.99, start="best", parameters=example_2)
    schedule, unaided = exact.plan().schedule, exact.plan().welfare["unaided"]
    gain = Replay(exact, schedule).welfare(20) - unaided
    gain_if_weaker = Replay(exact, schedule, {"tax_column": 0.75}).welfare(20) - unaided
    assert (exact.plan().verdict, gain_if_weaker < gain / 2) == ("hold", True)
    assert exact.changed(margin=0.25).plan().schedule != schedule
