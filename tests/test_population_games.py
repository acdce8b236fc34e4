"""`PopulationGame` and `bifmech solve`, against reference values and against SciPy on the shares themselves."""

from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime
from scipy.special import softmax, xlogy

import bifmech
from bifmech import InputError
from bifmech.populations.tables import Tables

from_tables = bifmech.PopulationGame.from_tables

MARKET = [[10, 5, -4], [4, 7, 2], [0, 2, 6]]
THREE_BY_THREE = [np.diag([12.0, 8, 5]), np.diag([3, 3.5, 4])]
TABLE_2 = [[[10, 0], [0, 5]], [[2, 0], [0, 4]]]
EFFORTS = np.arange(0, 50, 10)


def minimum_effort():
    efforts = np.array(np.meshgrid(*[EFFORTS] * 4, indexing="ij"))
    return 200 - 5 * efforts[0] + 14 * efforts.min(axis=0)


def pennies():
    """Each of three players wants to match the next, except the last, who wants to differ from the first."""
    first, second, third = np.indices((2, 2, 2))
    return [1.0 * (first == second), 1.0 * (second == third), 1.0 * (third != first)]


def action_payoffs(tables, shares):
    seats = shares * np.ndim(tables[0]) if len(tables) == 1 else shares
    return [
        np.einsum(
            table,
            range(len(seats)),
            *(part for seat, share in enumerate(seats) if seat != own for part in (share, [seat])),
            [own],
        )
        for own, table in enumerate(tables)
    ]


def by_scipy(tables, shares, steps, speeds):
    """Eq. 2 in the shares, where a share of zero needs no care."""
    cuts = np.cumsum([len(own) for own in shares])[:-1]

    def slopes(_, state, heat):
        parts = np.split(state.clip(0), cuts)
        gains = [
            x * pay - t * xlogy(x, x) for x, pay, t in zip(parts, action_payoffs(tables, parts), heat, strict=True)
        ]
        return np.concatenate([s * (g - x * g.sum() / x.sum()) for s, g, x in zip(speeds, gains, parts, strict=True)])

    state = np.concatenate(shares)
    for duration, *heat in steps:
        heat = np.broadcast_to(heat, len(shares))
        state = solve_ivp(slopes, (0, duration), state, "DOP853", args=(heat,), rtol=1e-11, atol=1e-14).y[:, -1]
    return np.concatenate([own[:-1] for own in np.split(state, cuts)])


def assert_is_qre(tables, shares, temperature):
    for own, pay in zip(shares, action_payoffs(tables, list(map(np.array, shares))), strict=True):
        assert own == pytest.approx(softmax(pay / temperature), rel=1e-6, abs=1e-300)


def test_seven_equilibria_of_a_three_by_three_game():
    found = from_tables(*THREE_BY_THREE).qre(0.8)
    assert (len(found), found.complete) == (7, True)
    assert sorted(one.welfare for one in found if one.stable) == pytest.approx([8.836394, 11.215878, 14.326136])
    for one in found:
        assert_is_qre(THREE_BY_THREE, one.shares, 0.8)


def test_one_population_of_three_actions():
    found = from_tables(MARKET).qre(1)
    expected = [(0.000059, 0.021811, 0.978130), (0.004958, 0.392337, 0.602706), (0.997430, 0.002524, 0.000046)]
    assert np.array([one.shares[0] for one in found]) == pytest.approx(np.array(expected), abs=1e-6)
    assert ([one.stable for one in found], found.complete) == ([True, False, True], True)


def test_an_unproved_list_holds_each_equilibrium_once():
    assert len(from_tables(MARKET).qre(1e-9)) == len(from_tables(MARKET).qre(1e-3)) == 5


def test_one_population_that_meets_in_fours():
    found = from_tables(minimum_effort()).qre(16)
    efforts, stable = zip(*sorted((one.shares[0] @ EFFORTS, one.stable) for one in found), strict=True)
    assert efforts[::2] == pytest.approx([0.459880, 10.420060, 20.417371, 30.381228, 39.959826], abs=1e-6)
    assert efforts[1::2] == pytest.approx([8.354114, 18.348564, 28.321459, 38.025803], abs=1e-6)
    assert (stable, found.complete) == ((True, False) * 4 + (True,), True)


def test_a_game_too_large_to_search_gives_gambits_point():
    claims = np.arange(80, 201)
    table = np.minimum.outer(claims, claims) + 10 * np.sign(claims - claims[:, None])
    game = from_tables(table, table.T)
    found = game.qre(8.3)
    assert (len(found), found.complete, found[0].stable) == (1, False, True)
    assert found[0].shares[0] @ claims == pytest.approx(174.933, abs=1e-3)
    with pytest.raises(InputError, match="over the limit of 4,000"):
        game.simulate(found[0].coordinates, [(1, 8.3)])


def test_two_by_two_agrees_with_the_exact_theory():
    general, exact = from_tables(*TABLE_2), bifmech.Game(*TABLE_2)
    for found in (general.qre(1, 2), general.qre([1, 2])):
        assert np.array([[*one.coordinates, one.stable] for one in found]) == pytest.approx(np.array(exact.qre(1, 2)))
    starts = np.random.default_rng(0).random((40, 2))
    assert general.basin(starts, 1, 2).tolist() == exact.basin(starts, 1, 2).tolist()
    steps = [(3, np.linspace(1, 6, 40), 2), (2, 0, 0.5)]
    assert general.simulate(starts, steps).end == pytest.approx(exact.simulate(starts, steps).end, abs=1e-8)
    assert abs(general.from_uniform(1).coordinates[0] - exact.principal(1, 1).x) > 0.9


def test_one_population_is_not_two_alike():
    table = np.array([[2.6, 3.5], [3.1, 3.0]])
    assert from_tables(table).simulate([0.1], [(200, 0)]).end == pytest.approx([0.5])
    assert from_tables(table, table.T).simulate([0.45, 0.55], [(200, 0)]).end == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize(("shape", "count"), [((3, 2, 4), 3), ((3, 1, 3), 3), ((3, 3, 3), 1), ((3,), 1)])
def test_runs_agree_with_scipy_inside_and_on_every_kind_of_face(shape, count):
    random = np.random.default_rng(1)
    tables, speeds = list(random.normal(size=(count, *shape))), random.uniform(0.5, 2, count)
    firsts = [[0.2, 0.3, 0.5], [0, 0.4, 0.6], [0.3, 0.7, 0], [0, 1, 0], [0, 0, 1]]
    starts = [[np.array(first), *(random.dirichlet(np.ones(size)) for size in shape[1:count])] for first in firsts]
    steps = [(2, *random.uniform(0.1, 1, count)), (3, 0), (1, 0.4)]
    coordinates = [np.concatenate([own[:-1] for own in start]) for start in starts]
    run = from_tables(*tables).simulate(coordinates, steps, speed=speeds, samples=2)
    assert run.end == pytest.approx(np.array([by_scipy(tables, start, steps, speeds) for start in starts]), abs=1e-7)
    assert (run.times.tolist(), len(run.to_frame())) == ([0, 1, 2, 3.5, 5, 5.5, 6], 35)


def test_a_rounding_error_does_not_seed_the_last_action():
    last_is_best = np.outer([0, 0, 0, 1], np.ones(4))
    assert from_tables(last_is_best).simulate([0.7, 0.2, 0.1], [(100, 0)]).end == pytest.approx([0.7, 0.2, 0.1])


@pytest.mark.parametrize(("shape", "count"), [((3, 2, 2), 3), ((3, 3, 3), 1)])
def test_stability_is_what_runs_show(shape, count):
    game = from_tables(*np.random.default_rng(5).normal(size=(count, *shape)) + 6 * (np.ptp(np.indices(shape), 0) == 0))
    found = game.qre(0.5)
    assert {one.stable for one in found} == {True, False}
    for one in found:
        end = game.simulate(one.coordinates * (1 - 1e-4), [(300, 0.5)]).end
        assert np.allclose(end, one.coordinates, atol=1e-6) == one.stable


@pytest.mark.parametrize(("shape", "count"), [((3, 2, 4), 3), ((3, 3, 3), 1)])
def test_the_jacobian_for_large_games_agrees_with_differences(shape, count):
    random = np.random.default_rng(3)
    tables = Tables(tuple(random.normal(size=(count, *shape))))
    heat, logits = random.random(count), random.normal(size=tables.layout.dimensions)

    def slopes(logits):
        payoffs = action_payoffs(tables.tables, tables.shares(logits))
        gaps = np.concatenate([own[:-1] - own[-1] for own in payoffs])
        return gaps - heat.repeat(np.subtract(shape[:count], 1)) * logits

    assert tables.jacobian(tables.shares(logits), heat) == pytest.approx(approx_fprime(logits, slopes), abs=1e-6)


def test_basins_name_the_equilibrium_that_a_run_reaches():
    game = from_tables(MARKET)
    starts = np.random.default_rng(2).dirichlet(np.ones(3), 30)[:, :2]
    reached = np.array([game.qre(1)[place].coordinates for place in game.basin(starts, 1)])
    assert reached == pytest.approx(game.simulate(starts, [(500, 1)]).end, abs=1e-6)
    assert game.basin([[0, 0.5], [0.5, 0.5]], 1).tolist() == [-1, -1]


def test_three_player_pennies_cycle_when_cold(cli, write):
    game = from_tables(*pennies())
    (onset,) = game.bifurcation().special_points
    assert onset.parameter == pytest.approx(0.25, abs=1e-6)  # the eigenvalues are -T + (cube roots of -1) / 2
    assert game.basin([0.6, 0.5, 0.4], 0.1) == -2
    payoffs = " ".join(map(str, np.ravel(pennies(), order="F")))
    output = cli("solve", write("g.nfg", f'NFG 1 R "" {{ "a" "b" "c" }} {{ 2 2 2 }} {payoffs}'), "-t", 0.1)
    assert "cycles" in output
    assert "proved complete" in output


def test_the_pitchfork_of_three_players():
    table = np.array([[[4, 0], [1, 2]], [[1, 2], [4, 0]]])
    game = from_tables(table, table, -table)
    assert pytest.approx(1.385313, abs=1e-5) in [1 / point.parameter for point in game.bifurcation().special_points]
    assert_is_qre([table, table, -table], game.from_uniform(0.2).shares, 0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_tables(), "one table for each player"),
        (lambda: from_tables([[1, 2], [3]]), "table 1: must hold only numbers"),
        (lambda: from_tables(np.eye(2), np.eye(3)), "table 2: is 3x3, but table 1 is 2x2"),
        (lambda: from_tables(*[np.eye(2)] * 3), "one axis for each of 3 players"),
        (lambda: from_tables([[np.nan]]), "must be finite"),
        (lambda: from_tables(np.eye(501)), "over the limit of 500"),
        (lambda: from_tables(np.zeros((1,) * 17)), "over the limit of 16"),
        (lambda: from_tables(np.zeros((200,) * 3)), "over the limit of 2,000,000"),
        (lambda: from_tables(MARKET).qre(1, 2), "temperature: must be one number"),
        (lambda: from_tables(MARKET).qre(0), "above zero"),
        (lambda: from_tables(MARKET).simulate([0.2, 0.3, 0.5], [(1, 1)]), "except its last"),
        (lambda: from_tables(MARKET).simulate([0.7, 0.7], [(1, 1)]), "sum to at most 1"),
        (lambda: from_tables(MARKET).simulate([0.2, 0.3], (1, 1)), "the steps come in a list"),
        (lambda: from_tables(MARKET).simulate([[0.2, 0.3]] * 2, [(1, [1, 2, 3])]), "as many numbers as"),
        (lambda: from_tables(MARKET).bifurcation(span=(2, 1)), "low below high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_solve_one_population(cli, write):
    path = write("g.toml", f'payoffs = {MARKET}\nactions = ["electric", "hybrid", "petrol"]')
    found = cli("solve", "-t", 1, path, "--json", "-o", "out")
    assert (found["complete"], found["actions"]) == (True, [["electric", "hybrid", "petrol"]])
    assert [one["stable"] for one in found["equilibria"]] == [True, False, True]
    assert sum(one["from_uniform"] for one in found["equilibria"]) == 1
    assert "thresholds" not in found
    assert sorted(figure.stem for figure in Path("out/figures").iterdir()) == ["basins", "branches-population"]
    assert "--temperature: must be one number" in cli("solve", path, "-t", 1, 2, status=2)


def test_solve_tells_gambits_point_from_the_papers(cli, write):
    found = cli("solve", write("g.toml", f"row = {TABLE_2[0]}\ncolumn = {TABLE_2[1]}"), "--json")["equilibria"]
    assert [(one["principal"], one["from_uniform"]) for one in found] == [(True, False), (False, False), (False, True)]


@pytest.mark.parametrize(
    ("strategies", "payoffs", "shares"),
    [("1 1", "3 4", [[1], [1]]), ("1 2", "0 1 0 0", [[1], softmax([0.5, 0])])],
)
def test_solve_with_players_who_have_no_choice(cli, write, strategies, payoffs, shares):
    path = write("g.nfg", f'NFG 1 R "" {{ "a" "b" }} {{ {strategies} }} {payoffs}')
    (found,) = cli("solve", path, "--temperature=1", 2, "--json", "-o", "out")["equilibria"]
    assert found["shares"] == [pytest.approx(own) for own in shares]
    assert "Missing from" not in Path("out/solve.html").read_text("utf-8")
