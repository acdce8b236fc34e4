import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from bifmech import Game, InputError
from reference import IDENTITY, TABLE_1, TABLE_2, gains

# Every QRE of 240 games, refined in 60-digit arithmetic.
CASES = [json.loads(line) for line in (Path(__file__).parent / "data/equilibria.jsonl").read_text().splitlines()]


def listed(found):
    return np.array([(one.x, one.y, one.stable) for one in found])


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_reference_equilibria_at_any_scale(scale):
    for case in CASES:
        game = Game(np.multiply(case["row"], scale), np.multiply(case["column"], scale))
        want = np.array([(one["x"], one["y"], one["stable"]) for one in case["equilibria"]])
        assert listed(game.qre(case["tx"] * scale, case["ty"] * scale)) == pytest.approx(want, abs=1e-9)


@pytest.mark.parametrize(
    ("game", "heat", "want"),
    [
        (
            TABLE_2,
            (1, 2),
            [(0.048908034, 0.135488728, 1), (0.389625472, 0.303407547, 0), (0.997381868, 0.729511511, 1)],
        ),
        (TABLE_2, (5, 2), [(0.571150753, 0.428849247, 1)]),
        (
            TABLE_1,
            (1.8, 0.5),
            [(0.635782671, 0.997209116, 1), (0.68999584, 0.559820268, 0), (0.752130967, 0.001982088, 1)],
        ),
        (IDENTITY, (0.5, 0.5), [(0.5, 0.5, 1)]),
        (IDENTITY, (1 / 3, 1 / 3), [(0.070720182, 0.070720182, 1), (0.5, 0.5, 0), (0.929279818, 0.929279818, 1)]),
        (TABLE_2, (1e-300, 1e-300), [(0, 0, 1), (2 / 3, 1 / 3, 0), (1, 1, 1)]),
        (TABLE_2, (1e300, 1e300), [(0.5, 0.5, 1)]),
        (Game([[2, 0], [0, 1]], [[0, 1], [3, 0]]), (1e-30, 1e-30), [(0.75, 1 / 3, 1)]),
        (Game(np.zeros((2, 2)), np.zeros((2, 2))), (1, 1), [(0.5, 0.5, 1)]),
    ],
)
def test_known_equilibria(game, heat, want):
    assert listed(game.qre(*heat)) == pytest.approx(np.array(want), abs=1e-9)


def test_random_games_have_the_roots_that_a_dense_scan_finds():
    generator = np.random.default_rng(1)
    for _ in range(300):
        game = Game(*generator.integers(-6, 7, (2, 2, 2)))
        tx, ty = 10 ** generator.uniform(-1, 0.7, 2)
        a, b, c, d = game.diagonal
        u = np.linspace(-121, 121, 48_400)
        residual = ((a + b) * expit(((c + d) * expit(u) - d) / ty) - b) / tx - u
        found = game.qre(tx, ty)
        assert len(found) == np.count_nonzero(np.diff(residual > 0))
        for one in found:
            assert expit(gains(game.row, game.column, one.x, one.y) / (tx, ty)) == pytest.approx(
                (one.x, one.y), abs=1e-11
            )
            assert one.stable == (game.diagonal.loop_gain(one.x, one.y, tx, ty) < 1)


def test_very_cold_games_have_as_many_equilibria_as_nash():
    generator, heat = np.random.default_rng(12), np.geomspace(1e-30, 1e-7, 300)
    for _ in range(200):
        game = Game(*generator.uniform(0, 10, (2, 2, 2)))
        grid, nash = game.qre_grid(heat, generator.permutation(heat)), game.nash()
        assert (np.isfinite(grid.x).sum(axis=1) == len(nash)).all()
        assert np.abs(grid.x[:, : len(nash)] - [box.x[0] for box in nash]).max() < 1e-3
        assert np.abs(grid.y[:, : len(nash)] - [box.y[0] for box in nash]).max() < 1e-3


def test_grid_broadcasts_and_agrees_with_single_calls():
    tx, ty = np.geomspace(0.1, 9, 7)[:, None], np.geomspace(0.1, 9, 5)
    grid = TABLE_2.qre_grid(tx, ty)
    assert grid.x.shape == grid.y.shape == grid.stable.shape == (7, 5, 3)
    for i, j in np.ndindex(7, 5):
        want = listed(TABLE_2.qre(tx[i, 0], ty[j]))
        assert (np.array([grid.x[i, j], grid.y[i, j], grid.stable[i, j]]).T[: len(want)] == want).all()
        assert np.isnan(grid.x[i, j, len(want) :]).all()
        assert not grid.stable[i, j, len(want) :].any()
    assert TABLE_2.qre_grid(1, 2).x.shape == (3,)
    assert TABLE_2.qre_grid([], 2).x.shape == (0, 3)


def test_nash_equilibria_are_exactly_the_mutual_best_replies():
    generator, lattice = np.random.default_rng(2), np.arange(13) / 12
    for _ in range(150):
        game = Game(*generator.integers(0, 3, (2, 2, 2)))
        boxes = game.nash()
        for x in lattice:
            for y in lattice:
                gain = gains(game.row, game.column, x, y)
                regret = np.maximum(gain, 0) - gain * (x, y)
                assert any(box.contains(x, y) for box in boxes) == (regret.max() < 1e-12), game


def test_nash_continua():
    assert [(box.x, box.y) for box in Game(np.zeros((2, 2)), np.zeros((2, 2))).nash()] == [((0, 1), (0, 1))]
    assert [(box.x, box.y) for box in Game([[-3, 3], [-3, 5]], [[2, 7], [4, 2]]).nash()] == [((0, 2 / 7), (1, 1))]
    assert all(box.is_point for box in TABLE_2.nash())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Game([[1, np.nan], [0, 1]], np.eye(2)), "row: payoffs must be finite"),
        (lambda: Game(np.eye(2), np.eye(3)), "column: must be a 2x2"),
        (lambda: Game([[1, 2], [3]], np.eye(2)), "row: must hold only numbers"),
        (lambda: TABLE_2.qre(-1, 1), "tx: a temperature"),
        (lambda: TABLE_2.qre_grid(1, [1, 0]), "ty: a temperature"),
        (lambda: TABLE_2.qre_grid(np.ones((40_000, 1)), np.ones(25_000)), "limit of 50,000,000"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
