"""Guards that ordinary runs never need, each on a case that goes wrong without it."""

import pytest
from scipy.optimize import brentq
from scipy.special import logit

from bifmech import Step
from by_scipy import Replay
from reference import diagonal_game, tumour


@pytest.mark.parametrize("bias", [1e-11, 1e-12])
def test_slow_cooling_leaves_an_equilibrium_that_has_become_a_saddle(bias):
    """Below a temperature of 0.5 the even split is a saddle, which long implicit steps would never leave."""
    duration, hot, cold = 1e6, 0.6, 0.4

    def temperature(time):
        return hot + (cold - hot) * time / duration

    # The bias keeps both shares above a half, and the cooling is slow enough for them to follow the upper equilibrium.
    game = diagonal_game(1 + bias, 1, 1 + bias, 1)
    upper = brentq(lambda x: 2 * x - 1 - cold * logit(x), 0.6, 0.99)
    end = game.simulate((0.5, 0.5), [(duration, temperature, temperature)]).end
    assert end == pytest.approx((upper, upper), abs=1e-4)


def test_a_drug_that_works_only_at_its_accumulated_peak_is_not_ruled_out():
    """One dose gives 0.2 mg/L and repeated ones a mean of 0.29. Only their peak of 0.4 passes the steep threshold."""
    study = tumour({"effect": 2, "ec50": "0.35 mg/L", "hill": 20}, margin=0, min_gain=0.5)
    _, on_glucose_untreated = Replay(study, []).rest()
    _, on_glucose_treated = Replay(study, [Step(0, 20, {"d": 10})]).rest()
    assert on_glucose_untreated < 0.01
    assert on_glucose_treated > 0.99
    assert study.plan(explain=False).verdict == "switch"
