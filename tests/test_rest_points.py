"""Every rest point of a record, against reference values and SciPy, and the bounds on which the proofs rest."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import root
from scipy.special import softmax

from bifmech.kernels.layout import Layout
from bifmech.kernels.record import Recorder
from bifmech.populations.intervals import dot
from bifmech.populations.rest_points import rest_points
from bifmech.populations.tape import decays, enclosed, linearised, slope_bounds
from bifmech.theory.payoffs import EQ_2, Diagonal

CASES = [json.loads(line) for line in (Path(__file__).parent / "data/equilibria.jsonl").read_text().splitlines()]
THREE_BY_THREE = [np.diag([12, 8, 5]), np.diag([3, 3.5, 4])]
MARKET = [[10, 5, -4], [4, 7, 2], [0, 2, 6]]


def expected(table, shares):
    if not shares:
        return float(table)
    return sum(share * expected(part, shares[1:]) for share, part in zip(shares[0], table, strict=True))


def payoffs(tables, shares):
    """A single table is a population that plays itself."""
    for player, table in enumerate(tables):
        others = shares[:player] + shares[player + 1 :] or shares
        yield [expected(part, others) for part in np.moveaxis(table, player, 0)]


def recorded(recorder, every_payoff, temperatures, stocks=()):
    drives, rates = [], []
    for own, temperature in zip(every_payoff, temperatures, strict=True):
        drives += [payoff - own[-1] for payoff in own[:-1]]
        rates += [temperature] * (len(own) - 1)
    return recorder.finish([*drives, *stocks], rates)


def game(tables, temperature):
    recorder = Recorder(np.shape(tables[0])[: len(tables)])
    temperatures = np.broadcast_to(temperature, len(tables)).astype(float).tolist()
    return recorded(recorder, payoffs(tables, recorder.shares), temperatures)


def commons(temperature=1.0):
    recorder = Recorder((2,), stocks=1)
    [(restrain, overfish)], [fish] = recorder.shares, recorder.stocks
    gain = 4 * (fish * (3 * restrain - 1) - 0.5 * overfish)
    return recorded(recorder, [[gain, 0]], [temperature], [fish * (0.5 * (1 - fish) - 0.45 * overfish - 0.05)])


def stock(slope):
    recorder = Recorder((), stocks=1)
    return recorder.finish([slope(*recorder.stocks)], [])


def every_operation():
    recorder = Recorder((3, 2), stocks=1)
    [(a, b, c), (x, y)], [size] = recorder.shares, recorder.stocks
    first = [np.exp(a * x) - size**2, -np.log(1 + b + size) * y, c / (0.5 + a * size)]
    return recorded(recorder, [first, [np.tanh(a - c), size]], [0.5 + size * x, 0.3], [size * (b - size)])


def shares_of(record, states):
    layout = Layout(record.actions)
    return layout.shares(layout.coordinates(states))


def by_scipy(tables, temperature, random):
    actions = tables[0].shape[: len(tables)]

    def residual(logits):
        shares = [softmax(np.append(logits[block], 0)) for block in Layout(actions).blocks]
        gaps = [np.subtract(own[:-1], own[-1]) for own in payoffs(tables, shares)]
        return np.concatenate(gaps) / temperature - logits

    results = [root(residual, start, tol=1e-12) for start in random.normal(0, 3, (25, sum(actions) - len(actions)))]
    return [result.x for result in results if np.abs(result.fun).max() < 1e-9], residual


def test_jacobians_match_differences():
    record, coefficients = every_operation()
    state = np.array([[0.3], [-0.8], [1.1], [0.4]])
    _, [jacobian] = linearised(record, coefficients[:, None], state)
    above, _ = linearised(record, coefficients[:, None], state + 1e-6 * np.eye(4))
    below, _ = linearised(record, coefficients[:, None], state - 1e-6 * np.eye(4))
    assert jacobian == pytest.approx((above - below) / 2e-6, abs=1e-8)
    rate = 0.5 + 0.4 / (1 + np.exp(-1.1))
    assert decays(record, coefficients[:, None], state)[:, 0] == pytest.approx([rate, rate, 0.3])


@pytest.mark.parametrize(
    "equations",
    [every_operation(), commons(), game([MARKET], 1), game(np.random.default_rng(0).normal(size=(3, 2, 3, 2)), 0.1)],
)
def test_bounds_hold_all_over_a_box(equations):
    record, coefficients = equations
    random = np.random.default_rng(1)
    logits = Layout(record.actions).free_shares
    for width in np.geomspace(1e-6, 30, 100):
        corners = random.normal(0, 2, record.dimensions) + width * random.normal(size=(2, record.dimensions))
        corners[:, logits:] = corners[:, logits:] % 1
        low, high = np.sort(corners, axis=0)
        states = low + (high - low) * random.uniform(-0.5, 1.5, (200, record.dimensions)).clip(0, 1)
        slopes, jacobians = linearised(record, coefficients[:, None], states.T)
        bounds = slope_bounds(record, coefficients, low, high)
        assert (bounds.low - 1e-13 <= slopes.T).all() and (bounds.high + 1e-13 >= slopes.T).all()
        assert (bounds.jacobian_low - 1e-13 <= jacobians).all() and (jacobians <= bounds.jacobian_high + 1e-13).all()


@pytest.mark.parametrize("size", [1e-170, 1.0, 1e150])
def test_a_dot_product_holds_the_exact_one_however_it_cancels(size):
    random = np.random.default_rng(2)
    for _ in range(200):
        weights, values = random.normal(size=(2, 6)) * size
        values[-1] = -(weights[:-1] / weights[-1]) @ values[:-1]
        low, high = dot(weights, np.column_stack([values, values]))
        assert low <= sum(Fraction(one) * Fraction(other) for one, other in zip(weights, values, strict=True)) <= high
        assert high - low < 1e-9 * size**2 + 1e-140


def test_bounds_on_a_matrix_game_are_sharp():
    bounds = enclosed(*game([np.add(MARKET, 1000)], 1), np.array([[-np.inf, np.inf]] * 2))
    assert bounds.outputs[:2] == pytest.approx(np.array([[-10, 10], [-4, 5]]))


@pytest.mark.parametrize("slope", [lambda size: np.log(size - 0.5), lambda size: np.exp(1 / (size - 0.5))])
def test_bounds_are_infinite_where_the_record_is_undefined(slope):
    bounds = slope_bounds(*stock(slope), np.zeros(1), np.ones(1))
    assert (bounds.low[0], bounds.high[0], bounds.jacobian_high[0, 0]) == (-np.inf, np.inf, np.inf)


def test_reference_equilibria_of_240_games():
    for case in CASES:
        found = rest_points(EQ_2, Diagonal.of(case["row"], case["column"]).field((case["tx"], case["ty"]), (1, 1)))
        want = np.array([(one["x"], one["y"], one["stable"]) for one in case["equilibria"]])
        assert pytest.approx(want, abs=1e-9) == np.vstack([Layout((2, 2)).coordinates(found.states), found.stable]).T
        assert found.complete


@pytest.mark.parametrize("budget", [None, 0])
def test_three_by_three_with_and_without_proof(budget):
    record, coefficients = game(THREE_BY_THREE, 0.8)
    found = rest_points(record, coefficients, budget)
    rows, columns = shares_of(record, found.states[:, found.stable])
    welfare = np.einsum("ik,ij,jk->k", rows, sum(THREE_BY_THREE), columns)
    assert (len(found.stable), found.complete) == (7, budget is None)
    assert sorted(welfare) == pytest.approx([8.836394, 11.215878, 14.326136], abs=1e-6)


def test_one_population_with_three_actions():
    record, coefficients = game([MARKET], 1)
    found = rest_points(record, coefficients)
    want = [(0.000059, 0.021811, 0.978130), (0.004958, 0.392337, 0.602706), (0.997430, 0.002524, 0.000046)]
    assert pytest.approx(np.array(want), abs=1e-6) == shares_of(record, found.states)[0].T
    assert found.stable.tolist() == [True, False, True] and found.complete


def test_minimum_effort():
    recorder = Recorder((5,))
    [shares] = recorder.shares
    all_reach = [sum(shares[level:]) ** 3 for level in range(1, 5)]
    own = [200 - 50 * level + 140 * sum(all_reach[:level]) for level in range(5)]
    record, coefficients = recorded(recorder, [own], [16.0])
    found = rest_points(record, coefficients)
    efforts = np.arange(0, 50, 10) @ shares_of(record, found.states)[0]
    assert found.complete
    assert sorted(efforts[found.stable]) == pytest.approx(
        [0.45988, 10.42006, 20.417371, 30.381228, 39.959826], abs=1e-6
    )
    assert sorted(efforts[~found.stable]) == pytest.approx([8.354114, 18.348564, 28.321459, 38.025803], abs=1e-6)


@pytest.mark.parametrize(("heat", "count"), [(1 / 1.38, 1), (1 / 1.39, 3)])
def test_either_side_of_a_pitchfork(heat, count):
    table = np.array([[[4, 0], [1, 2]], [[1, 2], [4, 0]]])
    found = rest_points(*game([table, table, -table], heat))
    assert (len(found.stable), found.complete) == (count, True)


@pytest.mark.parametrize("temperature", [0.05, 0.01, 1e-4])
@pytest.mark.parametrize(("tables", "count"), [([np.eye(5)], 31), ([np.eye(3)] * 2, 7)])
def test_symmetric_games_list_each_point_once(tables, count, temperature):
    found = rest_points(*game(tables, temperature))
    assert (len(found.stable), found.stable.sum(), found.complete) == (count, len(tables[0]), True)


@pytest.mark.parametrize("shape", [(2, 3, 3), (3, 2, 2, 2), (1, 5, 5), (4, 2, 2, 2, 2), (3, 3, 2, 2)])
@pytest.mark.parametrize("temperature", [0.1, 0.01])
def test_random_games_against_scipy(shape, temperature):
    random = np.random.default_rng(2)
    for _ in range(2):
        tables = list(100 + random.uniform(size=shape))
        record, coefficients = game(tables, temperature)
        found = rest_points(record, coefficients)
        points, residual = by_scipy(tables, temperature, random)
        _, jacobians = linearised(record, coefficients[:, None], found.states)
        assert found.complete and np.sign(np.linalg.det(-jacobians)).sum() == 1
        assert all(np.abs(residual(state)).max() < 1e-8 for state in found.states.T)
        assert all(np.abs(found.states.T - point).max(axis=1).min() < 1e-6 for point in points)


def test_the_commons_has_a_rest_point_on_its_edge():
    record, coefficients = commons()
    found = rest_points(record, coefficients)
    stable = Layout((2,), ((0, 1),)).coordinates(found.states[:, found.stable])
    assert found.complete
    assert pytest.approx(np.array([(0.114942, 0.103448), (0.999243, 0.899318)]), abs=1e-6) == stable.T
    assert found.stable[found.states[1] == 0].tolist() == [False]


def test_only_points_in_a_stocks_range_are_listed():
    found = rest_points(*stock(lambda size: (size + 1e-6) * (size - 0.5) * (1 - size) * (2 - size)))
    assert found.states[0] == pytest.approx([0.5, 1]) and found.complete


def test_the_flats_of_a_steep_step_are_stable():
    found = rest_points(*stock(lambda size: 0.1 + 0.8 / (1 + np.exp(-2000 * (size - 0.5))) - size))
    assert found.states[0] == pytest.approx([0.1, 0.5, 0.9])
    assert found.stable.tolist() == [True, False, True]


def test_degenerate_points_are_listed_once_and_not_called_complete():
    fold = rest_points(*stock(lambda size: (size - 0.3) ** 2))
    pitchfork = rest_points(*game([np.eye(2)] * 2, 0.5))
    assert fold.states == pytest.approx(np.array([[0.3]]), abs=1e-6) and not fold.complete
    assert pitchfork.states == pytest.approx(np.zeros((2, 1)), abs=1e-3) and not pitchfork.complete


def test_a_continuum_is_neither_complete_nor_stable():
    found = rest_points(*game([np.ones((2, 2))], 0))
    assert len(found.stable) > 2 and not found.stable.any() and not found.complete


@pytest.mark.parametrize("growth", [(3.0, 2.0, 1.0), (100.0, 1.0), (1.0, 30.0), (2.0, 5.0, 0.1)])
@pytest.mark.parametrize("capacity", [0.5, 7.0, 2e9])
def test_no_point_on_a_crowded_tumours_line_of_equilibria_is_stable(growth, capacity):
    recorder = Recorder([len(growth)], stocks=1)
    size = np.exp(np.log(1e60) * recorder.stocks[0] + np.log(1e-30))
    net = [rate * (1.0 - size / capacity) for rate in growth]
    mean = sum(share * own for share, own in zip(recorder.shares[0], net, strict=True))
    drives = [*(own - net[-1] for own in net[:-1]), mean / np.log(1e60)]
    found = rest_points(*recorder.finish(drives, [0.0] * (len(growth) - 1)))
    is_full = np.isclose(1e-30 * 1e60 ** found.states[-1], capacity)
    assert is_full.sum() > len(growth)
    assert not found.stable[is_full].any()


def test_travellers_dilemma_with_240_dimensions():
    claims = np.arange(80.0, 201)
    recorder = Recorder((121, 121))
    every_payoff = []
    for other in recorder.shares[::-1]:
        from_lower = np.cumsum([0, *(share * (claim - 10) for share, claim in zip(other, claims, strict=True))])
        higher = 1 - np.cumsum(other)
        every_payoff.append([from_lower[i] + other[i] * own + higher[i] * (own + 10) for i, own in enumerate(claims)])
    record, coefficients = recorded(recorder, every_payoff, [8.3, 8.3])
    found = rest_points(record, coefficients)
    assert np.abs(claims @ shares_of(record, found.states)[0] - 174.933).min() < 1e-3 and not found.complete


def test_one_replicator_population_settles_at_one_half():
    record, coefficients = game([[[2.6, 3.5], [3.1, 3.0]]], 0)
    found = rest_points(record, coefficients)
    assert shares_of(record, found.states)[0][0] == pytest.approx([0, 0.5, 1])
    assert found.stable.tolist() == [False, True, False] and found.complete


def test_replicator_rests_on_every_face():
    record, coefficients = game([-np.diag([1, 2, 3]) + np.array([0, 0, -5])[:, None]], 0)
    found = rest_points(record, coefficients)
    assert pytest.approx(np.array([[2 / 3, 1 / 3, 0]])) == shares_of(record, found.states[:, found.stable])[0].T
    coordination = rest_points(*game([np.diag([1, 2, 3])], 0))
    assert (len(coordination.stable), coordination.stable.sum(), coordination.complete) == (7, 3, True)


def test_a_centre_is_not_stable():
    found = rest_points(*game([np.eye(2), -np.eye(2)], 0))
    assert (len(found.stable), found.stable.any(), found.complete) == (5, False, True)


def test_replicator_beside_a_noisy_population_or_a_stock():
    record, coefficients = game([np.eye(2)] * 2, (0, 1))
    found = rest_points(record, coefficients)
    assert found.states == pytest.approx(np.array([[-np.inf, 0, 700], [-1, 0, 1]]))
    assert found.stable.tolist() == [True, False, True] and found.complete
    found = rest_points(*commons(temperature=0.0))
    assert Layout((2,), ((0, 1),)).coordinates(found.states)[:, -1] == pytest.approx([1, 0.9]) and found.stable[-1]


def test_the_search_finds_each_consensus_in_a_large_ring():
    recorder = Recorder((3,) * 30, 0)
    worth = [7.0, 4.0, 5.0]
    drives = []
    for left, right in zip(recorder.shares, recorder.shares[2:] + recorder.shares[:2], strict=True):
        *earned, last = (value * (one + other) / 2 for value, one, other in zip(worth, left, right, strict=True))
        drives += [payoff - last for payoff in earned]
    record, coefficients = recorder.finish(drives[-2:] + drives[:-2], [0.6] * 60)
    found = rest_points(record, coefficients)
    least = np.min(Layout((3,) * 30).shares(Layout((3,) * 30).coordinates(found.states[:, found.stable])), axis=0)
    assert (least.max(axis=1) > 0.99).all()
