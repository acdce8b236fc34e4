import io

import numpy as np
import pytest
from scipy import optimize, special, stats

import bifmech
from bifmech import Choices, Game, PopulationGame, fit
from bifmech.api.fit_table import scenario_fit
from reference import IDENTITY, TABLE_2

# Ochs (1995); the expected estimate is Gambit's.
OCHS = Game([[1.1140, 0], [0, 0.2785]], [[0, 1.1141], [1.1141, 0]])
HEADER = "game,row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"

MARKET = [[10, 5, -4], [4, 7, 2], [0, 2, 6]]
BUYER = np.array([[4, 0, 1], [0, 3, 2]])
SELLER = np.array([[0, 3, 1], [4, 0, 2]])
TRADE = PopulationGame.from_tables(BUYER, SELLER)
TRADE_FILE = f"""row = {BUYER.tolist()}
column = {SELLER.tolist()}
populations = ["Buyer", "Seller"]
actions = [["Buy", "Wait"], ["Low", "Mid", "High"]]
"""
TRADE_COUNTS = {
    ("Buyer", "Buy"): 33,
    ("Buyer", "Wait"): 27,
    ("Seller", "Low"): 16,
    ("Seller", "Mid"): 13,
    ("Seller", "High"): 11,
}


def line(game, *counts, name="g"):
    return ",".join(map(str, [name, *game.row.ravel(), *game.column.ravel(), *counts]))


def test_ochs(cli, write):
    assert fit(Choices.of(OCHS, 128, 128 * 0.527, 128 * 0.366)).precision == pytest.approx(1.845871, abs=1e-5)
    late = write(
        "late.csv", f"{HEADER.replace('n_up,n_left', 'share_up,share_left')}\n{line(OCHS, 128, '45.5%', 0.285)}"
    )
    found = cli("fit", late, "--json")
    assert (found["lambda"], found["status"], found["estimates"][0]["interval"][1]) == (None, "unbounded", None)
    assert "unbounded" in cli("fit", late)


def test_a_fit_off_the_principal_branch():
    low = TABLE_2.qre(1.5, 1.5)[0]
    assert TABLE_2.bifurcation("both").folds[0].x < 0.5  # so the lower branch is not joined to uniform play
    assert fit(Choices.of(TABLE_2, 500, 500 * low.x, 500 * low.y)).estimates[0].temperature == pytest.approx(
        1.5, rel=1e-5
    )


def test_one_temperature_for_each_population():
    seen = TABLE_2.qre(1, 2)[0]
    found = fit(Choices.of(TABLE_2, 900, 900 * seen.x, 900 * seen.y), per_population=True)
    assert [one.temperature for one in found.estimates] == pytest.approx([1, 2], rel=1e-4)
    assert all(one.interval[0] < one.precision < one.interval[1] for one in found.estimates)


def test_what_the_data_cannot_tell():
    def statuses(game, *counts, **options):
        return [one.status for one in fit(Choices.of(game, *counts), **options).estimates]

    assert statuses(Game(np.zeros((2, 2)), np.zeros((2, 2))), 100, 30, 60) == ["not identified"]
    assert statuses(IDENTITY, 100, 50, 50) == ["not identified"]
    assert statuses(Game([[1, 1], [0, 0]], np.zeros((2, 2))), 100, 70, 50, per_population=True) == [
        "estimated",
        "not identified",
    ]
    assert statuses(Game([[1, 1], [0, 0]], [[1, 0], [1, 0]]), 100, 30, 40) == ["zero"]
    assert statuses(TABLE_2, 100, 100, 100) == ["unbounded"]


def test_pooled_fits_match_a_dense_search_at_any_scale(write):
    generator = np.random.default_rng(10)
    for _ in range(15):
        games, counts = (
            [Game(*generator.integers(0, 9, (2, 2, 2))) for _ in range(4)],
            generator.integers(5, 96, (4, 2)),
        )
        heat, dense = np.geomspace(1e-2, 1e3, 20_000), 0
        for game, (up, left) in zip(games, counts, strict=True):
            grid = game.qre_grid(heat, heat)
            x, y = grid.x.clip(1e-300, 1 - 1e-16), grid.y.clip(1e-300, 1 - 1e-16)
            each = up * np.log(x) + (100 - up) * np.log1p(-x) + left * np.log(y) + (100 - left) * np.log1p(-y)
            dense = dense + np.where(grid.stable & (np.maximum(x, y) < 1 - 1e-12), each, -np.inf).max(axis=1)
        for scale in (1, 1e6):
            rows = [
                line(Game(game.row * scale, game.column * scale), 100, *seen)
                for game, seen in zip(games, counts, strict=True)
            ]
            assert fit(write("data.csv", "\n".join([HEADER, *rows]))).log_likelihood >= dense.max() - 1e-6


def test_intervals_cover_about_95_percent():
    generator, truth, covered = np.random.default_rng(11), OCHS.qre(0.5, 0.5)[0], 0
    for up, left in generator.binomial(400, (truth.x, truth.y), (600, 2)):
        low, high = fit(Choices.of(OCHS, 400, up, left)).estimates[0].interval
        covered += low <= 2 <= (high or np.inf)
    assert 0.925 < covered / 600 < 0.975


def test_the_bootstrap_widens_with_differences_between_groups(write):
    seen = [OCHS.qre(heat, heat)[0] for heat in np.geomspace(0.25, 1.5, 12)]
    rows = [line(OCHS, 2000, round(2000 * one.x), round(2000 * one.y), f"session {n}") for n, one in enumerate(seen)]
    found = fit(write("groups.csv", "\n".join([f"{HEADER},Session", *rows])), group="session")
    (low, high), (narrow_low, narrow_high) = found.bootstrap[0], found.estimates[0].interval
    assert low < narrow_low < found.precision < narrow_high < high


def test_a_fit_is_written_into_a_scenario(cli, write):
    scenario = write("mine.toml", '# keep me\ndomain = "taxation"\n[parameters]\nmax_rate = 0.7  # and me\n')
    cli("fit", write("ochs.csv", f"{HEADER}\n{line(OCHS, 1000, 527, 366)}"), "--into", scenario, "-o", "out")
    study = bifmech.load(scenario)
    assert study.domain.base_temperature == pytest.approx([1 / 1.845871] * 2, abs=1e-5)
    assert study.scenario.sources == {"base_temperature": "maximum-likelihood fit to ochs.csv"}
    before = scenario.read_text()
    assert "# keep me" in before
    assert "unbounded" in cli(
        "fit", write("pure.csv", f"{HEADER}\n{line(TABLE_2, 9, 9, 9)}"), "--into", scenario, status=2
    )
    assert scenario.read_text() == before


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ((100, 120, 5), "row 2, column n_up: must lie"),
        ((100, 0.5, 0.3), "name the column share_up"),
        ((0, 0, 0), "n_per_role"),
        ((100, "", 3), "is empty"),
    ],
)
def test_bad_data(cli, write, counts, message):
    assert message in cli("fit", write("bad.csv", f"{HEADER}\n{line(OCHS, *counts)}"), status=2)


def trade_shares(precision):
    """By SciPy alone. The equilibrium is unique."""

    def residual(shares):
        replies = special.softmax(precision * BUYER @ shares[2:]), special.softmax(precision * shares[:2] @ SELLER)
        return shares - np.concatenate(replies)

    return optimize.root(residual, [1 / 2] * 2 + [1 / 3] * 3, tol=1e-13).x


def test_a_2x3_fit_and_its_test_match_scipy():
    counts = np.array([330, 270, 160, 130, 110])
    best = optimize.minimize_scalar(lambda one: -counts @ np.log(trade_shares(one)), bounds=(0.01, 3))
    found = fit([counts[:2], counts[2:]], game=TRADE)
    assert (found.precision, found.log_likelihood) == pytest.approx((best.x, -best.fun), rel=1e-4)
    expected = trade_shares(found.precision) * [600, 600, 400, 400, 400]
    deviance, p_value = stats.power_divergence(counts, expected, ddof=2, lambda_="log-likelihood")
    assert (found.goodness.deviance, found.goodness.p_value) == pytest.approx((deviance, p_value))
    assert found.goodness.degrees_of_freedom == 2


@pytest.mark.parametrize("shape", [(3, 3), (2, 2, 2), (20, 20)])
def test_fits_match_gambit(shape):
    gambit = pytest.importorskip("pygambit")
    generator = np.random.default_rng(0)
    tables = generator.integers(0, 10, (len(shape), *shape))
    game = PopulationGame.from_tables(*tables)
    counts = [generator.multinomial(500, shares).tolist() for shares in game.from_uniform(2).shares]
    players = " ".join(f'"{number}"' for number in range(len(shape)))
    text = f'NFG 1 R "" {{ {players} }} {{ {" ".join(map(str, shape))} }} {" ".join(map(str, tables.ravel("F")))}'
    theirs = gambit.qre.logit_estimate(gambit.read_nfg(io.StringIO(text)).mixed_strategy_profile(counts))
    found = fit(counts, game=game)
    assert (found.precision, found.log_likelihood) == pytest.approx((theirs.lam, theirs.log_like), rel=1e-4)
    assert found.to_dict()["equilibria"] == {"game": "from uniform" if shape == (20, 20) else "searched"}


def test_one_population_on_each_stable_branch():
    market = PopulationGame.from_tables(MARKET)
    petrol, saddle, electric = market.qre(1)
    for truth in (petrol, electric):
        assert fit(1e5 * truth.shares[0], game=market).precision == pytest.approx(1, rel=1e-5)
    assert not fit(1e5 * saddle.shares[0], game=market).goodness.fits
    assert fit([50, 0, 0], game=market).estimates[0].status == "unbounded"
    assert fit([100, 0, 0], game=PopulationGame.from_tables([[1, 1, 0], [1, 0, 0], [0, 0, 0]])).goodness.fits


def test_a_game_that_cycles_is_fitted_and_called_unstable():
    cycling = PopulationGame.from_tables([[0, -3, 1], [1, 0, -2], [-4, 1, 0]])
    (truth,) = cycling.qre(0.15)
    found = fit(1e6 * truth.shares[0], game=cycling)
    assert found.estimates[0].temperature == pytest.approx(0.15, rel=1e-4)
    assert not truth.stable
    assert not found.comparisons[0].stable


def test_a_temperature_for_each_population_of_a_larger_game():
    found = fit([1e4 * shares for shares in TRADE.from_uniform(1, 2).shares], game=TRADE, per_population=True)
    assert [one.temperature for one in found.estimates] == pytest.approx([1, 2], rel=1e-3)


def test_decisions_counts_and_numbers_give_one_fit(cli, write):
    game = write("trade.toml", TRADE_FILE)
    expected = fit([[33, 27], [16, 13, 11]], game=TRADE).precision
    rows = [f"{n},{role},{action.lower()}" for (role, action), count in TRADE_COUNTS.items() for n in range(count)]
    decisions = write("decisions.csv", "\n".join(["Period,Role,Choice", *rows]))
    found = cli("fit", decisions, "--game", game, "--column", "action=Choice", "--column", "population=Role", "--json")
    assert (found["lambda"], found["unread_columns"]) == (pytest.approx(expected), ["Period"])
    counts = write("counts.csv", "population,action,count\n1,1,33\n1,2,27\n2,1,16\n2,2.0,13\n2,3,11")
    assert fit(counts, game=game).precision == pytest.approx(expected)


def test_a_2x2_game_gives_one_fit_from_either_table(write):
    old = fit(write("wide.csv", f"{HEADER.replace('n_up', 'Ups')}\n{line(OCHS, 128, 67, 47)}"), columns={"n_up": "Ups"})
    new = fit([[67, 61], [47, 81]], game=OCHS)
    assert (new.precision, new.goodness.deviance) == pytest.approx((old.precision, old.goodness.deviance))
    assert new.estimates[0].interval == pytest.approx(old.estimates[0].interval)


def test_several_games_in_a_scenario(write):
    write("trade.toml", TRADE_FILE)
    write("market.toml", f"payoffs = {MARKET}")
    rows = [f"A,{role},{action},{count}" for (role, action), count in TRADE_COUNTS.items()]
    write("data.csv", "\n".join(["Treatment,population,action,count", *rows, "B,1,1,40", "B,1,2,8", "B,1,3,2"]))
    table = '[fit]\ndata = "data.csv"\ngame = {A = "trade.toml", B = "market.toml"}\ncolumns.game = "Treatment"'
    found = scenario_fit(bifmech.load(write("study.toml", f'domain = "taxation"\n{table}')).scenario)
    games = {"A": TRADE, "B": PopulationGame.from_tables(MARKET)}
    assert found.precision == pytest.approx(fit({"A": [[33, 27], [16, 13, 11]], "B": [40, 8, 2]}, game=games).precision)
    assert found.goodness.degrees_of_freedom == 4


def test_a_misfit_leads_the_output(cli, write):
    data = write("far.csv", f"{HEADER}\n{line(OCHS, 5000, 4500, 1500)}")
    assert cli("fit", data).startswith("The model does not fit")
    (estimate,) = cli("fit", data, "--json")["estimates"]
    assert estimate["interval"][1] is not None
    assert estimate["widened_interval"] == [0, None]


def test_widened_intervals_cover_when_choices_are_repeated():
    generator, truth = np.random.default_rng(3), OCHS.qre(0.5, 0.5)[0]
    gains = OCHS.diagonal.packed().repeat(8, axis=1)
    plain = widened = 0
    for _ in range(200):
        first = 10.0 * generator.binomial(60, [[truth.x], [truth.y]], (2, 8))  # everyone repeats a choice ten times
        found = fit(Choices(gains, first, np.full(8, 600.0)))
        plain += found.estimates[0].interval[0] <= 2 <= found.estimates[0].interval[1]
        widened += found.widened[0][0] <= 2 <= (found.widened[0][1] or np.inf)
    assert plain / 200 < 0.6 < 0.91 < widened / 200 < 0.99


def test_small_counts_raise_no_false_alarms():
    generator, truth = np.random.default_rng(4), OCHS.qre(0.5, 0.5)[0]
    gains = OCHS.diagonal.packed().repeat(30, axis=1)
    draws = generator.binomial(2, [[truth.x], [truth.y]], (60, 2, 30)).astype(float)
    tests = [fit(Choices(gains, first, np.full(30, 2.0))).goodness for first in draws]
    assert np.mean([stats.chi2.sf(one.deviance, one.degrees_of_freedom) < 0.05 for one in tests]) > 0.3
    assert np.mean([not one.fits for one in tests]) < 0.12


def test_only_a_rows_and_a_columns_temperature_are_written(cli, write):
    scenario = write("mine.toml", 'domain = "taxation"\n')
    write("a.toml", 'row = [[1, 1], [0, 0]]\ncolumn = [[1, 0], [1, 0]]\npopulations = ["X", "Y"]')
    write("b.toml", 'row = [[1, 1], [0, 0]]\ncolumn = [[1, 0], [1, 0]]\npopulations = ["Y", "X"]')
    rows = [f"{game},{role},{cells}" for game in "ab" for role in "XY" for cells in ("1,70", "2,30")]
    data = write("data.csv", "\n".join(["game,population,action,count", *rows]))
    command = ["fit", data, "--game", "a.toml", "--game", "b.toml", "--into", scenario]
    assert "was left as it is" in cli(*command, "--per-population", status=2)
    cli(*command)
    assert bifmech.load(scenario).domain.base_temperature == pytest.approx([1 / special.logit(0.7)] * 2, rel=1e-5)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("population,Choice\nBuyer,Buy\nSeller,Buy", "row 3, column Choice: 'Buy' is no action of Seller"),
        ("population,Choice\nBuyer,0", "count from 1 to 2"),
        ("population,Choice\nBuyer,Buy\nBuyer,", "row 3, column Choice: is empty"),
        ("population,Choice\nBayer,Buy", "did you mean 'Buyer'"),
        ("Role,Choice\nBuyer,Buy", "--column population=HEADING"),
        ("population,Choise\nBuyer,Buy", "column Choice: is missing"),
        ("population,Choice,Freq\nBuyer,Buy,7", "count=Freq"),
        ("population,Choice,Treatment\nBuyer,Buy,high", "game=Treatment"),
        ("population,Choice,count\nBuyer,Buy,0.4", "row 2, column count: must be a whole number"),
        ("population,Choice,count\nBuyer,Buy,2.000", "row 2, column count: "),
        ("population,Choice,game\nBuyer,Buy,trade\nBuyer,Buy,other", "'other' is no game"),
    ],
)
def test_bad_decisions(cli, write, table, message):
    options = ["--game", write("trade.toml", TRADE_FILE), "--column", "action=Choice"]
    assert message in cli("fit", write("bad.csv", table), *options, status=2)


def test_expected_shares_are_those_of_the_maximum_when_several_tie():
    found = fit(Choices.of(Game([[0, 3], [1, 2]], [[0, 1], [2, 2]]), 100, 70, 50), per_population=True)
    replayed = sum(one.counts @ np.log(one.expected) for one in found.comparisons)
    assert replayed == pytest.approx(found.log_likelihood)
