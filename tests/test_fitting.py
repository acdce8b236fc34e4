import numpy as np
import pytest

import bifmech
from bifmech import Choices, Game, fit
from reference import IDENTITY, TABLE_2

# Ochs (1995); the expected estimate is Gambit's.
OCHS = Game([[1.1140, 0], [0, 0.2785]], [[0, 1.1141], [1.1141, 0]])
HEADER = "game,row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"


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
