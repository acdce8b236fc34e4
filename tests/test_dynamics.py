import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import entr, expit, logit

from bifmech import Game, InputError
from bifmech.theory.ordinary_run import ordinary_run
from reference import TABLE_1, TABLE_2, scipy_steps


def test_section_6_2_ends_at_the_papers_share():
    assert TABLE_2.simulate((0.05, 0.14), [(10, 1, 2), (10, 5, 2), (10, 1, 2)]).end[0] == pytest.approx(0.997, abs=5e-4)


@pytest.mark.parametrize("clock", ["selection", "learning"])
def test_random_runs_match_scipy_stiff_ones_included(clock):
    generator = np.random.default_rng(3)
    for _ in range(40):
        game = Game(*generator.normal(0, 4, (2, 2, 2)))
        steps = [
            (generator.uniform(0, 6), *10 ** generator.uniform(-1.5, generator.choice([1, 6]), 2)) for _ in range(3)
        ]
        start = generator.uniform(0.01, 0.99, 2)
        want = scipy_steps(game, start, steps, clock == "learning")
        assert game.simulate(start, steps, clock=clock).end == pytest.approx(want, abs=1e-7)


@pytest.mark.parametrize("clock", ["selection", "learning"])
@pytest.mark.parametrize("scale", [1, 1e5])
def test_temperatures_that_vary_in_time(clock, scale):
    steps = [(8, lambda t: scale * (3 + 2 * np.sin(t)), 2), (4, 1, lambda t: 1 + np.exp(-t / 9))]
    want = scipy_steps(TABLE_2, (0.05, 0.14), steps, clock == "learning")
    assert TABLE_2.simulate((0.05, 0.14), steps, clock=clock).end == pytest.approx(want, abs=1e-7)


def test_zero_temperature_conserves_the_replicators_invariant():
    run = Game([[1, 0], [0, 1]], [[0, 1], [1, 0]]).simulate((0.9, 0.3), [(300, 0, 0)], samples=30)
    assert np.log(run.states * (1 - run.states)).sum(axis=1) == pytest.approx(np.log(0.09 * 0.21), abs=1e-7)


def test_a_share_that_rises_from_deep_saturation_is_not_stepped_over():
    game, steps = Game([[1, 1], [0, 0]], [[1, 0], [0, 1]]), [(1385, 0, 0)]
    want = scipy_steps(game, (1e-300, 0.5), [(5, 0, 0)] * 277)
    assert game.simulate((1e-300, 0.5), steps).end == pytest.approx(want, abs=1e-6)
    assert 0.5 < want[1] < 0.99


def test_huge_temperatures_payoffs_and_durations_settle():
    assert TABLE_2.simulate((0.05, 0.14), [(1e6, 1e6, 2)]).end == pytest.approx((0.5, expit(-0.5)), abs=1e-6)
    large = Game(TABLE_2.row * 1e9, TABLE_2.column * 1e9)
    assert large.simulate((0.9, 0.9), [(1e3, 1e9, 2e9)]).end == pytest.approx((0.997381868, 0.729511511), abs=1e-8)
    assert TABLE_2.simulate((0.9, 0.9), [(1e12, 0, 0)]).end.tolist() == [1, 1]


def test_a_pure_start_stays_pure_and_says_so():
    run = TABLE_2.simulate((0, 0.3), [(50, 5, 2)])
    assert run.end[0] == 0
    assert run.end[1] == pytest.approx(expit(-2))
    assert "stays there" in run.note
    assert TABLE_2.simulate((1, 0), [(50, 5, 2)]).end.tolist() == [1, 0]


def test_a_batch_equals_its_members():
    generator = np.random.default_rng(4)
    starts, heat = generator.random((21, 2)), 10 ** generator.uniform(-1, 5, 21)
    ends = TABLE_2.simulate(starts, [(3, heat, 2), (1, 1, heat)]).end
    for start, one, end in zip(starts, heat, ends, strict=True):
        assert (TABLE_2.simulate(start, [(3, one, 2), (1, 1, one)]).end == end).all()


@pytest.mark.parametrize("clock", ["selection", "learning"])
@pytest.mark.parametrize("samples", [1, 3])
def test_one_ordinary_run_is_a_batchs_member_to_the_last_digit(clock, samples):
    generator = np.random.default_rng(5)
    for count in (1, 2, 5):
        start, steps = generator.random(2), generator.uniform(0.2, 3, (count, 3)).tolist()
        options = {"clock": clock, "rate": (0.5, 2), "samples": samples}
        assert ordinary_run(TABLE_2.diagonal.packed(), start, steps, False, (1.0, 1.0), samples, 1e-9)
        one, lone, batch = (TABLE_2.simulate(given, steps, **options) for given in (start, [start], [start, start]))
        assert one.times.tolist() == lone.times.tolist() == batch.times.tolist()
        assert one.states.tolist() == batch.states[:, 0].tolist()
        assert lone.states.tolist() == batch.states[:, :1].tolist()


def test_error_falls_with_the_tolerance():
    want = scipy_steps(TABLE_2, (0.3, 0.45), [(4, 1, 2)])
    for tolerance in (1e-5, 1e-8, 1e-11):
        assert TABLE_2.simulate((0.3, 0.45), [(4, 1, 2)], tolerance=tolerance).end == pytest.approx(
            want, abs=30 * tolerance
        )


@pytest.mark.parametrize(
    ("game", "base", "push", "slot", "clock", "shortest"),
    [
        (TABLE_2, (1, 2), (5, 2), 0, "selection", 1.163337),
        (TABLE_2, (1, 2), (5, 2), 0, "learning", 4.019802),
        (TABLE_1, (1.8, 0.5), (3, 0.5), 2, "selection", 2.001339),
    ],
)
def test_shortest_stay_that_tips(game, base, push, slot, clock, shortest):
    start = game.qre(*base)[slot]
    speed = (1, 1) if clock == "selection" else 1 / np.array(base)

    def side(stay):
        return game.basin(game.simulate((start.x, start.y), [(stay, *push)], clock=clock).end, *base, speed) - 1

    assert brentq(side, 0.1, 9, xtol=1e-9) == pytest.approx(shortest, abs=1e-6)


def test_lemma_a1_exploration_alone_raises_entropy():
    states = Game(np.zeros((2, 2)), np.zeros((2, 2))).simulate((0.02, 0.9), [(4, 1, 0.5)], samples=50).states
    assert (np.diff((entr(states) + entr(1 - states)).sum(axis=1)) > 0).all()


def test_appendix_b_areas_shrink_at_the_sum_of_the_temperatures():
    corners = expit(np.array([0.3, -0.4]) + 1e-5 * np.array([[0, 0], [1, 0], [0, 1]]))
    moved = logit(TABLE_2.simulate(corners, [(1.5, 0.4, 0.7)], tolerance=1e-14).end)
    assert np.linalg.det((moved[1:] - moved[0]) / 1e-5) == pytest.approx(np.exp(-1.1 * 1.5), rel=1e-3)


def test_learners_of_both_actions_approach_the_learning_clock():
    steps = [(8, 5, 2), (0.5, 1, 2)]
    limit = TABLE_2.simulate((0.05, 0.14), steps, clock="learning").end
    errors = [
        np.abs(TABLE_2.learn((0.05, 0.14), steps, step_size=size).end - limit).mean() for size in (0.1, 0.01, 0.0005)
    ]
    assert errors[0] > 2 * errors[1] > 4 * errors[2]
    assert errors[2] < 0.02


def test_learners_of_the_played_action_need_a_longer_push_and_are_seeded():
    def ends(update, stay, seed=0):
        return TABLE_2.learn((0.05, 0.14), [(1, 1, 2), (stay, 5, 2), (40, 1, 2)], update=update, seed=seed).end

    assert (ends("both", 7)[:, 0] > 0.9).mean() > 0.9
    assert (ends("played", 7)[:, 0] > 0.9).mean() < (ends("played", 60)[:, 0] > 0.9).mean()
    assert (ends("both", 7) == ends("both", 7)).all()
    assert (ends("both", 7) != ends("both", 7, seed=1)).any()


@pytest.mark.parametrize(
    ("start", "steps", "options", "message"),
    [
        ((0.5, 0.5), [(1, 0, 1)], {"clock": "learning"}, "above zero"),
        ((0.5, 1.5), [(1, 1, 1)], {}, "between 0 and 1"),
        ((0.5, 0.5), [(-1, 1, 1)], {}, "duration"),
        ((0.5, 0.5), (1, 1, 1), {}, "each step is"),
        (np.full((3, 2), 0.5), [(1, [1, 2], 1)], {}, "as many numbers as"),
        ((0.5, 0.5), [(1e30, 1, 1)], {}, "too long"),
        ((0.5, 0.5), None, {}, "each step is"),
        ((0.5, 0.5), [(10**400, 1, 1)], {}, "too large"),
        ((0.5, 0.5), [(1, 10**400, 1)], {}, "steps: "),
        *(((0.5, 0.5), [(1, 1, 1)], {"samples": bad}, "whole number") for bad in (0, 1.5, "3", None, np.inf)),
        *(((0.5, 0.5), [(1, 1, 1)], {"tolerance": bad}, "tolerance: ") for bad in (0, 1, "a", None, np.nan)),
    ],
)
def test_bad_runs(start, steps, options, message):
    with pytest.raises(InputError, match=message):
        TABLE_2.simulate(start, steps, **options)
