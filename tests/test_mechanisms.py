from collections import Counter

import numpy as np
import pytest

from bifmech import Game, InputError
from reference import IDENTITY, TABLE_1, TABLE_2, diagonal_game, relabellings, scipy_steps


def coordination_tables(generator):
    a_x, b_x, a_y, b_y = generator.integers(1, 9, 4) if generator.random() < 0.3 else generator.uniform(0.3, 9, 4)
    bonus = generator.uniform(-1, 1, (2, 2)) * generator.choice([1, 25])
    return np.diag([a_x, b_x]) + bonus[0].round(), np.diag([a_y, b_y]) + bonus[1].round()[:, None]


def test_steps_reach_the_best_reachable_corner_in_every_case_and_labelling():
    generator, cases = np.random.default_rng(7), Counter()
    for index in range(640):
        start = generator.uniform(0.01, 0.99, 2) * generator.choice([0.15, 1])
        game, start = list(relabellings(*coordination_tables(generator), start))[index % 8]
        found = game.mechanism(start)
        cases[found.case] += 1
        assert np.isfinite(found.steps).all()
        assert np.min(found.steps) > 0
        assert game.simulate(start, found.steps).end == pytest.approx(found.target, abs=1e-3)
        assert any(
            one.stable and np.allclose((one.x, one.y), found.target, atol=1e-6)
            for one in game.qre(*found.steps[-1][1:])
        )
        slack = 1e-3 * np.ptp(game.row + game.column)
        if found.case != "unreachable":
            assert found.welfare > found.paper_welfare - slack
        if index % 16 == 0:
            assert scipy_steps(game, start, found.steps) == pytest.approx(found.target, abs=1e-3)
    assert set(cases) >= {"C1", "D1", "D2", "unreachable", "A3'", *(f"{letter}{n}" for letter in "AB" for n in "1234")}


def test_welfare_reached_does_not_depend_on_labels():
    generator = np.random.default_rng(8)
    for _ in range(25):
        versions = relabellings(*coordination_tables(generator), generator.uniform(0.05, 0.95, 2))
        assert np.ptp([game.mechanism(start).welfare for game, start in versions]) < 0.02


def test_example_1():
    found = TABLE_2.mechanism((0.05, 0.14))
    assert (found.theorem, found.case, found.paper_target) == (4, "D2", (1, 1))
    assert found.target == pytest.approx((1, 1), abs=1e-3)
    assert len(found.names) == len(found.steps)


def test_a_target_better_than_the_papers():
    found = Game([[3, 20], [0, 21]], [[20, 17], [3, 4]]).mechanism((0.01, 0.01))
    assert (found.paper_target, found.paper_welfare) == ((0.25, 0), 28)
    assert (*found.target, found.welfare) == pytest.approx((1, 0.5, 30), abs=0.01)


def test_the_upper_quarter_cannot_be_left():
    game = Game([[2, 9], [0, 10]], [[2, 0], [9, 10]])
    assert game.mechanism((0.9, 0.9)).case == "unreachable"
    assert game.mechanism((0.1, 0.1)).target == pytest.approx((0, 0), abs=1e-3)
    # One share above a half is no trap: heat wipes it out, and the other then pulls it down.
    assert game.mechanism((0.02, 0.99)).target == pytest.approx((0, 0), abs=1e-3)


@pytest.mark.parametrize(
    "game", [IDENTITY, diagonal_game(3, 3, 1, 2), diagonal_game(3, 2.999, 1, 2), diagonal_game(1e9, 5e8, 2e-3, 4e-3)]
)
@pytest.mark.parametrize("start", [(0.1, 0.2), (0.9, 0.7), (0.5, 0.5), (0.2, 0.8)])
def test_ties_and_extreme_scales(game, start):
    found = game.mechanism(start)
    assert game.simulate(start, found.steps).end == pytest.approx(found.target, abs=1e-3)


def test_other_games_are_sent_to_the_planner():
    with pytest.raises(InputError, match="planner"):
        TABLE_1.mechanism((0.5, 0.5))
