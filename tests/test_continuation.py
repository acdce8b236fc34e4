"""Branches of equilibria: Gambit's from uniform play, and whole diagrams."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq, fsolve
from scipy.special import expit, logit, softmax

from bifmech.errors import InputError
from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Recorder
from bifmech.populations.diagrams import diagram
from bifmech.populations.logit_branch import branch_from_uniform, trace_from_uniform
from bifmech.populations.rest_points import rest_points

TABLE_2 = [np.diag([10.0, 5.0]), np.diag([2.0, 4.0])]
SEVEN_EQUILIBRIA = [np.diag([12.0, 8.0, 5.0]), np.diag([3.0, 3.5, 4.0])]
TEAM = np.array([[[4.0, 0], [1, 2]], [[1, 2], [4, 0]]])
TEAM_PENNIES = [TEAM, TEAM, -TEAM]
# McKelvey and McLennan's game with nine equilibria, and a symmetric game of Shapley's.
NINE_EQUILIBRIA = [
    np.array([[[a, 0], [0, b]], [[0, b], [c, 0]]], dtype=float) for a, b, c in [(9, 3, 9), (8, 4, 8), (12, 6, 2)]
]
SHAPLEY = np.array([[0.0, 3, 0], [2, 2, 0], [3, 0, 1]])


def payoffs(tables, shares, player):
    table = np.moveaxis(tables[player], player, 0)
    others = shares * (table.ndim - 1) if len(tables) == 1 else shares[:player] + shares[player + 1 :]
    for other in reversed(others):
        table = table @ other
    return table


def logit_error(tables, shares, precisions):
    each = np.broadcast_to(precisions, len(tables))
    replies = [softmax(each[player] * payoffs(tables, shares, player)) for player in range(len(tables))]
    return np.abs(np.concatenate(replies) - np.concatenate(shares)).max()


def path_of(tables, temperatures):
    """`temperatures(values)` gives one for each player."""

    def path(values):
        recorder = Recorder(tables[0].shape[: len(tables)])
        shares = [np.array(own, dtype=object) for own in recorder.shares]
        drives, decays = [], []
        for player, temperature in enumerate(temperatures(values)):
            earned = payoffs([(table - table.take([-1], player)).astype(object) for table in tables], shares, player)
            drives += list(earned[:-1])
            decays += [temperature] * (len(earned) - 1)
        return recorder.finish(drives, decays, like=values)

    return path


def cooling(tables, low, high, geometric=False):
    path = path_of(tables, lambda values: [values] * len(tables))
    return diagram(path, Layout(tables[0].shape[: len(tables)]), low, high, geometric)


def states_at(found, value):
    """The (stable, coordinates) of each branch at a parameter value."""
    states = []
    for branch in found.branches:
        order = branch.parameter.argsort()
        if branch.parameter.min() < value < branch.parameter.max():
            coordinates = [np.interp(value, branch.parameter[order], row[order]) for row in branch.coordinates]
            states.append((branch.stable, np.array(coordinates)))
    return sorted(states, key=lambda state: state[1].round(2).tolist())


def listed(points):
    return [(point.kind, pytest.approx(point.parameter, abs=2e-6)) for point in points]


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (20, 20), (1, 3), (5, 4, 3), (2, 2, 2, 2, 2)])
def test_the_branch_is_of_equilibria_until_shares_underflow(shape):
    tables = list(np.random.default_rng(0).random((len(shape), *shape)))
    precisions = [30.0, 0.0, 1e5, 2.0, 2.0]
    for precision, shares in zip(precisions, branch_from_uniform(tables, precisions), strict=True):
        assert logit_error(tables, shares, precision) < 1e-8


def test_the_branch_is_the_one_that_slow_cooling_follows():
    def mismatch(logits, precision):
        x, y = expit(logits)
        return logits - precision * np.array([15 * y - 5, 6 * x - 4]) * [1, 0.5]

    logits = np.zeros(2)
    for precision in np.linspace(0, 1, 201):
        logits = fsolve(mismatch, logits, args=(precision,))
    [(row, column)] = branch_from_uniform(TABLE_2, [1.0], ratios=[1, 0.5])
    assert [row[0], column[0]] == pytest.approx(expit(logits))


def test_the_branch_does_not_depend_on_the_currency():
    [plain] = branch_from_uniform(SEVEN_EQUILIBRIA, [0.7])
    [inflated] = branch_from_uniform([1e9 * table + 1e12 for table in SEVEN_EQUILIBRIA], [0.7e-9])
    assert np.array(inflated) == pytest.approx(np.array(plain))


@pytest.mark.parametrize("players", [1, 2])
def test_travellers_dilemma(players):
    claims = np.arange(80.0, 201)
    table = np.minimum.outer(claims, claims) + 10 * np.sign(claims - claims[:, None])
    [shares] = branch_from_uniform([table, table.T][:players], [1 / 8.3])
    assert shares[0] @ claims == pytest.approx(174.933, abs=1e-3)


def test_one_population_that_meets_in_groups():
    efforts = np.meshgrid(*[np.arange(0.0, 50, 10)] * 4, indexing="ij")
    [(shares,)] = branch_from_uniform([200 - 5 * efforts[0] + 14 * np.min(efforts, axis=0)], [1 / 16])
    assert shares @ np.arange(0, 50, 10) == pytest.approx(0.459880, abs=1e-6)


@pytest.mark.parametrize(
    ("tables", "precision", "digits"),
    [(TEAM_PENNIES, 1.385313, 6), (NINE_EQUILIBRIA, 0.59675, 5), ([SHAPLEY, SHAPLEY.T], 1.7202, 4)],
)
def test_branch_points_are_found_and_passed(tables, precision, digits):
    branch = trace_from_uniform(tables, until=1000)
    first = branch.special_points[0]
    assert (first.kind, first.parameter) == ("branch point", pytest.approx(precision, abs=10**-digits))
    assert branch.precisions[-1] == pytest.approx(1000)
    assert logit_error(tables, [shares[:, -1] for shares in branch.shares], 1000) < 1e-8

    folds = cooling(tables, 0.5 / precision, 2 / precision).folds
    [same] = [fold for fold in folds if abs(1 / fold.parameter - first.parameter) < 1e-6]
    assert same.kind == "branch point"


def test_the_branch_turns_off_where_gambit_does():
    """The values are pygambit's. At the second precision, Shapley's game has passed two branch points."""
    first, second = branch_from_uniform([SHAPLEY, SHAPLEY.T], [2.5, 4])
    assert first[0] == pytest.approx([0.5144, 0.2718, 0.2138], abs=1e-4)
    assert second[0] == pytest.approx([0.1891, 0.2800, 0.5309], abs=1e-4)
    [shares] = branch_from_uniform(NINE_EQUILIBRIA, [0.6086901])
    assert [own[0] for own in shares] == pytest.approx([0.9954, 0.9920, 0.9992], abs=1e-4)


@pytest.mark.parametrize("precision", [2 - 1e-9, 2, 2 + 1e-9, 2 + 1e-6, 2.001])
def test_precisions_at_a_pitchfork(precision):
    [shares] = branch_from_uniform([np.eye(2)] * 2, [precision])
    assert logit_error([np.eye(2)] * 2, shares, precision) < 1e-8


@pytest.mark.parametrize("edge", [1e-2, -1e-2, 1e-5, -1e-5])
def test_a_slight_edge_decides_the_side(edge):
    branch = trace_from_uniform([np.diag([1 + edge, 1])] * 2, until=20)
    assert not branch.special_points
    assert branch.shares[0][0, -1] == pytest.approx(float(edge > 0), abs=1e-6)


@pytest.mark.parametrize("edges", [(1e-2, 0, 3e-3), (0, 1e-3, -1e-3), (0, 3e-5, 1e-4)])
def test_a_slight_edge_decides_among_three(edges):
    """Two directions turn nearly singular together, so a leap onto the mixed branch would leave no change of sign."""
    [(row, _)] = branch_from_uniform([np.diag(np.add(1, edges))] * 2, [30])
    assert row[np.argmax(edges)] == pytest.approx(1)


@pytest.mark.parametrize(
    ("tables", "precisions", "ratios", "field"),
    [
        ([np.ones((2, 3))], [1], None, "tables"),
        ([np.ones((2, 3)), np.ones((3, 2))], [1], None, "tables"),
        ([np.full((2, 2), np.nan)], [1], None, "tables"),
        ([], [1], None, "tables"),
        (TABLE_2, [-1], None, "precisions"),
        (TABLE_2, [np.inf], None, "precisions"),
        (TABLE_2, [1], [1], "ratios"),
    ],
)
def test_bad_input_names_its_field(tables, precisions, ratios, field):
    with pytest.raises(InputError, match=field):
        branch_from_uniform(tables, precisions, ratios)


@pytest.mark.parametrize(
    ("tables", "temperatures", "folds"),
    [
        (TABLE_2, lambda t: [t, 0.5], [5.490012]),
        (TABLE_2, lambda t: [t, 1.0], [3.947655]),
        (TABLE_2, lambda t: [t, 2.0], [1.511531]),
        (TABLE_2, lambda t: [t, 3.0], [0.620205]),
        (TABLE_2, lambda t: [t, 6.0], []),
        (TABLE_2, lambda t: [1.0, t], [2.442538]),
        (TABLE_2, lambda t: [t, t], [1.823550]),
        ([np.diag([9.0, 1]), np.diag([2.0, 4])], lambda t: [t, 0.5], [1.590815, 4.867034, 5.888542]),
    ],
)
def test_folds_of_the_papers_games(tables, temperatures, folds):
    found = diagram(path_of(tables, temperatures), Layout((2, 2)), 0.1, 8)
    assert listed(found.folds) == [("fold", fold) for fold in folds]
    for fold in found.folds:
        meeting = [branch.stable for branch in found.branches if fold.parameter in branch.parameter[[0, -1]]]
        assert sorted(meeting) == [False, True]


def test_matching_pennies_of_three_start_to_cycle():
    """Each earns one for matching the next, but the last for differing from the first.

    At uniform play the eigenvalues are -T plus half a cube root of -1, whose real part reaches zero at T = 1/4.
    """
    first, second, third = np.indices((2, 2, 2))
    found = cooling([1.0 * (first == second), 1.0 * (second == third), 1.0 * (third != first)], 0.05, 1)
    [onset] = found.folds
    assert (onset.kind, onset.coordinates) == ("onset of cycles", pytest.approx([0.5] * 3))
    assert abs(onset.parameter - 0.25) <= onset.precision < 1e-4
    assert [states_at(found, value)[0][0] for value in (0.2, 0.3)] == [False, True]


@pytest.mark.parametrize("tables", [SEVEN_EQUILIBRIA, NINE_EQUILIBRIA, [np.eye(3)], [SHAPLEY, SHAPLEY.T]])
def test_a_diagram_holds_every_equilibrium_once(tables):
    found = cooling(tables, 0.1, 5, geometric=True)
    layout = Layout(tables[0].shape[: len(tables)])
    for temperature in (0.13, 0.3, 0.35, 0.8, 0.9, 2.2):
        record, coefficients = path_of(tables, lambda values: [values] * len(tables))(np.array([temperature]))
        proved = rest_points(record, coefficients[:, 0])
        drawn = states_at(found, temperature)
        assert len(drawn) == len(proved.stable)
        for stable, coordinates in zip(proved.stable, layout.coordinates(proved.states).T, strict=True):
            assert any(stable == mark and np.abs(coordinates - near).max() < 2e-3 for mark, near in drawn)
    for branch in found.branches:
        for temperature, coordinates in zip(branch.parameter, branch.coordinates.T, strict=True):
            assert logit_error(tables, layout.shares(coordinates), 1 / temperature) < 1e-6
    assert len(found.to_frame()) == sum(len(branch.parameter) for branch in found.branches)


def stock_path(slope):
    """One stock with the given slope, beside a population that is indifferent."""

    def path(values):
        assert values.min() >= 0 and values.max() <= 1
        recorder = Recorder([2], stocks=1)
        return recorder.finish([0.0, slope(recorder.stocks[0], values)], [1.0], like=values)

    return path


def test_a_closed_loop_ends():
    circle = stock_path(lambda stock, value: 0.04 - (stock - 0.5) ** 2 - (value - 0.4) ** 2)
    found = diagram(circle, Layout((2,), ((0, 10),)), 0, 1)
    assert listed(found.folds) == [("fold", 0.2), ("fold", 0.6)]
    assert sorted(branch.stable for branch in found.branches) == [False, True]
    assert found.folds[0].coordinates == pytest.approx((0.5, 5))


def test_a_branch_ends_where_its_stock_leaves_its_range():
    harvested = stock_path(lambda stock, effort: stock * (1.2 - stock - 2 * effort))
    found = diagram(harvested, Layout((2,), ((0, 1),)), 0, 1)
    assert listed(found.folds) == [("branch point", 0.6)]
    spans = sorted((b.parameter.min().round(6), b.parameter.max().round(6), b.stable) for b in found.branches)
    assert spans == [(0, 0.6, False), (0.1, 0.6, True), (0.6, 1, True)]


def test_a_small_loop_is_reached_from_its_branch_points():
    crossed = stock_path(lambda stock, value: (stock - 0.5) * (0.02**2 - (stock - 0.5) ** 2 - (value - 0.5) ** 2))
    found = diagram(crossed, Layout((2,), ((0, 1),)), 0, 1)
    assert listed(found.folds) == [("branch point", 0.48), ("branch point", 0.52)]
    assert [coordinates[1] for _, coordinates in states_at(found, 0.5)] == pytest.approx([0.48, 0.5, 0.52], abs=1e-4)


def subsidised(temperature):
    def path(subsidies):
        recorder = Recorder([2])
        [(new, old)] = recorder.shares
        return recorder.finish([2 * new - old + subsidies], [temperature], like=subsidies)

    return path


@pytest.mark.parametrize("temperature", [0.74, 0.3, 1e-3])
def test_both_folds_of_a_narrow_or_sharp_bend(temperature):
    share = brentq(lambda x: 3 * x * (1 - x) - temperature, 0, 0.5)
    expected = [temperature * logit(x) - 3 * x + 1 for x in (1 - share, share)]
    assert listed(diagram(subsidised(temperature), Layout((2,)), -3, 3).folds) == [("fold", at) for at in expected]


def test_without_noise_the_branches_are_of_nash_equilibria():
    found = diagram(subsidised(0.0), Layout((2,)), -3, 3)
    for fold, exact in zip(found.folds, (-2, 1), strict=True):
        assert abs(fold.parameter - exact) <= fold.precision < 1e-3
    stable, shares = zip(*states_at(found, 0), strict=True)
    assert stable == (True, False, True)
    assert np.ravel(shares) == pytest.approx([0, 1 / 3, 1], abs=1e-4)


def test_a_range_may_start_at_zero_temperature():
    found = cooling(TABLE_2, 0, 3)
    assert [fold.parameter for fold in found.folds] == pytest.approx([1.823550], abs=1e-4)
    coldest = sorted(tuple(b.coordinates[:, b.parameter.argmin()].round(3)) for b in found.branches)
    assert coldest == [(0, 0), (0.667, 0.333), (1, 1)]


@pytest.mark.parametrize(("low", "high"), [*product([1.0], [1.0, 0.5, np.inf, np.nan]), (0.0, 1.0)])
def test_a_bad_range_is_refused(low, high):
    with pytest.raises(InputError, match="range must"):
        cooling(TABLE_2, low, high, geometric=True)
