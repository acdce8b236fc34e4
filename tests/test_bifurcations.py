import numpy as np
import pytest

from bifmech import Game
from bifmech.theory.branches import find_folds
from reference import IDENTITY, TABLE_1, TABLE_2, diagonal_game, relabellings


def temperatures(folds):
    return [fold.temperature for fold in folds]


@pytest.mark.parametrize(
    ("game", "ty", "want"),
    [
        (TABLE_2, 0.5, [5.490012]),
        (TABLE_2, 1, [3.947655]),
        (TABLE_2, 2, [1.511531]),
        (TABLE_2, 3, [0.620205]),
        (TABLE_2, 6, []),
        (diagonal_game(9, 1, 2, 4), 0.5, [1.590815, 4.867034, 5.888542]),
        (TABLE_1, 0.5, [1.535984, 2.083511]),
        (IDENTITY, 0.5, [0.5]),
    ],
)
def test_folds_in_tx(game, ty, want):
    assert temperatures(game.folds(ty)) == pytest.approx(want, abs=1e-6)


def test_folds_along_the_other_axes():
    assert temperatures(TABLE_2.bifurcation("ty", 1).folds) == pytest.approx([2.442538], abs=1e-6)
    assert temperatures(TABLE_2.bifurcation("both").folds) == pytest.approx([1.823550], abs=1e-6)
    (fold,) = Game([[3, 0], [2, 2]], [[3, 2], [0, 2]]).bifurcation("both").folds
    assert 1 / fold.temperature == pytest.approx(3.112974, abs=1e-6)
    (fork,) = IDENTITY.bifurcation("both").folds
    assert (fork.kind, fork.temperature, fork.x) == ("pitchfork", pytest.approx(0.5, abs=1e-8), pytest.approx(0.5))


def test_the_two_fold_finders_agree_and_the_count_changes_there():
    generator, seen = np.random.default_rng(5), 0
    for _ in range(200):
        game, ty = diagonal_game(*generator.uniform(-2, 9, 4) * generator.choice([-1, 1])), generator.uniform(0.1, 3)
        exact = [fold for fold in game.folds(ty) if fold.temperature > 1e-4]
        scanned = find_folds(lambda tx, game=game, ty=ty: (game.diagonal, tx, ty), np.geomspace(1e-4, 1e3, 300))
        assert temperatures(scanned) == pytest.approx(temperatures(exact), abs=1e-9)
        for one, other in zip(exact, scanned, strict=True):
            assert (one.x, one.y) == pytest.approx((other.x, other.y), abs=1e-8)
            assert {len(game.qre(one.temperature + step, ty)) for step in (-1e-8, 1e-8)} == {1, 3}
            seen += 1
    assert seen > 80


def test_folds_along_a_common_temperature_are_few_and_real():
    generator = np.random.default_rng(13)
    for index in range(400):
        tables = generator.integers(0, 4, (2, 2, 2)) if index % 2 else generator.uniform(0, 10, (2, 2, 2))
        game = Game(*tables)
        for fold in game.bifurcation("both").folds:
            assert game.diagonal.loop_gain(fold.x, fold.y, *[fold.temperature] * 2) == pytest.approx(1, abs=1e-5), game


def test_every_point_of_a_diagram_is_an_equilibrium_and_branches_meet_at_folds():
    game = diagonal_game(9, 1, 2, 4)
    diagram = game.bifurcation("tx", 0.5)
    for branch in diagram.branches:
        tx, y = game.second_form(branch.x, 0.5)
        resolved = (branch.x > 1e-6) & (branch.x < 1 - 1e-6)
        assert tx[resolved] == pytest.approx(branch.parameter[resolved], rel=1e-6)
        assert y == pytest.approx(branch.y, abs=1e-9)
    for fold in diagram.folds:
        assert sorted(b.stable for b in diagram.branches if fold.x in (b.x[0], b.x[-1])) == [False, True]


def test_the_tumours_window_closes_in_a_cusp():
    plane = TABLE_1.fold_curves()
    (cusp,) = plane.cusps
    assert (cusp.tx, cusp.ty) == pytest.approx((1.850, 1.501), abs=1e-3)
    assert [curve[-1].tolist() for curve in plane.curves] == [pytest.approx([cusp.tx, cusp.ty], abs=1e-5)] * 2


@pytest.mark.parametrize(("game", "heat"), [(TABLE_2, (1, 2)), (TABLE_1, (1.8, 0.5))])
def test_the_separatrix_flows_into_the_saddle(game, heat):
    border, saddle = game.separatrix(*heat), game.qre(*heat)[1]
    path = game.simulate(border, [(15, *heat)], samples=150).states
    assert len(border) > 50
    assert np.abs(path - (saddle.x, saddle.y)).max(axis=2).min(axis=0).max() < 1e-3


def test_thresholds_and_classes_do_not_depend_on_action_order():
    for game, _ in list(relabellings(TABLE_2.row, TABLE_2.column, (0, 0)))[:4]:
        found = game.thresholds()
        assert (found.inverting, found.branch, found.appearing) == pytest.approx((1.442695, 5.770780, 0), abs=1e-6)
        assert (game.kind, game.appendix_class[:2]) == ("coordination", "1a")
    assert (IDENTITY.thresholds().inverting, IDENTITY.thresholds().branch) == (0, np.inf)
    assert (TABLE_1.kind, TABLE_1.appendix_class[0], TABLE_1.thresholds().inverting) == ("dominant strategy", "2", None)
    assert (diagonal_game(2, 1, -1, -3).kind, diagonal_game(2, 1, -1, -3).appendix_class[:2]) == ("unique mixed", "1b")
    assert diagonal_game(0, 1, 1, 1).kind == "degenerate"


def test_t_a_is_where_the_upper_branch_appears():
    game = diagonal_game(4, 1, -1, 3)
    threshold = game.thresholds().appearing
    assert [game.qre(1e-6, threshold * factor)[-1].x > 0.5 for factor in (0.99, 1.01)] == [False, True]


def test_the_two_critical_temperatures_and_the_principal_branch():
    critical = diagonal_game(9, 1, 2, 4).critical_temperatures(0.5)
    assert (critical.off_principal, critical.unique) == pytest.approx((1.590815, 5.888542), abs=1e-6)
    assert TABLE_2.principal(1, 0.5).x < 0.5 < TABLE_2.principal(1, 2).x
    assert TABLE_2.principal(1, 2).stable


def test_prices_of_anarchy_and_stability():
    nash, qre = TABLE_2.efficiency("nash"), Game([[3, 20], [0, 21]], [[20, 17], [3, 4]]).efficiency("qre")
    assert (nash.price_of_anarchy, nash.price_of_stability) == pytest.approx((12 / (10 / 3 + 4 / 3), 1))
    assert qre.price_of_stability == pytest.approx(37 / 30)
    losing = Game(TABLE_2.row - 20, TABLE_2.column).efficiency()
    assert (losing.price_of_anarchy, losing.price_of_stability) == (None, None)
    assert "undefined" in losing.note


def test_achievable_states_are_those_with_positive_temperatures():
    generator = np.random.default_rng(6)
    for _ in range(200):
        game, (x, y) = diagonal_game(*generator.normal(1, 3, 4)), generator.random(2)
        heat = game.first_form(x, y)
        assert game.achievable(x, y) == (min(heat) > 0)
        if min(heat) > 0:
            (found,) = (one for one in game.qre(*heat) if abs(one.x - x) < 1e-7)
            assert game.achievable(x, y, stable=True) == found.stable
    # Theorem 5, A3: the corner is stable only when approached along x = 0.
    corner = diagonal_game(10, 5, 4, 2)
    assert corner.achievable([0.01, 1e-4, 0], [1 / 3 - 0.01] * 2 + [1 / 3], stable=True).tolist() == [False, True, True]
