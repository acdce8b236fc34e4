"""Calibration, on made-up data from closed forms and from SciPy's integrator."""

import codecs
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares, minimize
from scipy.signal import lfilter
from scipy.special import expit, logit

import bifmech
from bifmech.studies.calibration import sampling
from bifmech.studies.calibration.misfit import Misfit
from bifmech.studies.calibration.search import best_fit
from bifmech.studies.calibration.simulator import Simulator
from bifmech.studies.calibration.unknowns import inside

PLUGIN = '''
import bifmech

class Uptake(bifmech.PopulationDomain):
    """The logit of those who join relaxes to value + spare + reward."""

    name = "uptake"
    value: float = bifmech.parameter(0, "What joining pays")
    spare: float = bifmech.parameter(0, "More of the same")
    network: float = bifmech.parameter(0, "What others' joining adds")
    rate: float = bifmech.parameter("1 / year", "Speed", unit="1/year", above=0)

    def levers(self):
        return [bifmech.Lever("reward", high=4)]

    def populations(self):
        return {"people": ["join", "wait"]}

    def dynamics(self, level, state):
        payoff = VALUE + self.spare + level["reward"] + self.network * state["people"][0]
        return {"people": bifmech.Play([payoff, 0], temperature=1, speed=self.rate)}

@bifmech.hookimpl
def bifmech_domains():
    return [Uptake]
'''
TIMES = np.arange(30) * 0.25
REWARD = 2.0 * (TIMES // 2 % 2)
TRUTH = {"value": -1.0, "rate": 1.5}
UPTAKE = {
    "time": "t",
    "levers": {"reward": "reward"},
    "observe": {"join": {"column": "share", "error": "logit-normal"}},
    "estimate": {"value": [-4, 4], "rate": ["0.1 / year", "10 / year"]},
}
TUMOUR = """# mine, café
domain = "tumour-competition"
[parameters]
counts = [
    0.5,  # sensitive
    0.01,
]
capacity = 1
[parameters.exposures.drug]
growth = ["-0.02 / day", "0.027 / day"]
[sources]
exposures.drug.growth = "a guess"
[calibrate]
data = "psa.csv"
time = "Weeks"
series = "Patient"
levers.drug = "On"
observe.size = { column = "PSA", error = "lognormal", scale = "free" }
estimate."counts.1" = [1e-6, 0.25]
estimate.growth.1 = { bounds = ["0.001 / day", "0.2 / day"], also = "exposures.drug.growth.1" }
"""


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_STEPS", 30)


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n"


def logits(value, rate, first=0.0, reward=REWARD):
    path = [first]
    for span, level in zip(np.diff(TIMES), reward, strict=False):
        path.append(value + level + (path[-1] - value - level) * np.exp(-rate * span))
    return np.array(path)


def noisy(seed, correlation=0.0):
    shocks = np.random.default_rng(seed).normal(0, 0.1, 2 * len(TIMES))
    return logits(**TRUTH) + lfilter([1], [1, -correlation], shocks)[len(TIMES) :]


@pytest.fixture
def uptake(write):
    def load(value="self.value", **columns):
        plugin = write("uptake.py", PLUGIN.replace("VALUE", value))
        data = write("data.csv", table(**{"t": TIMES, "reward": REWARD} | columns))
        scenario = {"domain": "uptake", "start": [0.5], "calibrate": UPTAKE | {"data": str(data)}}
        return bifmech.load(scenario, [plugin])

    return load


def best_of(calibration, series=None):
    return {name: one.value for name, one in calibration.part(series).estimates.items()}


def psa(growth, weeks, on):
    def slopes(_, counts, treated):
        return counts * np.array([-0.02 if treated else 0.027, growth]) * (1 - counts.sum())

    path = [np.array([0.5, 0.01])]
    for span, treated in zip(7.0 * np.diff(weeks), on, strict=False):
        path.append(solve_ivp(slopes, (0, span), path[-1], args=(treated,), rtol=1e-10, atol=1e-13).y[:, -1])
    return 20 * np.sum(path, axis=1)


@pytest.fixture
def patients(write):
    weeks = np.array([0, 3, 8, 12, 17, 20, 26, 30, 33, 38, 45, 50])
    on = [1, 1, 1, 0, 0, 1, 1, 0, 1, 1, 1, ""]
    values = [*psa(0.02, weeks, on), *psa(0.035, weeks, on)]
    values[4] = "NA"
    columns = {"Patient": ["A"] * 12 + ["B"] * 12, "Weeks": [*weeks, *weeks + 5], "On": on * 2, "PSA": values}
    write("psa.csv", table(**columns, Unit=["ng/mL"] * 24))
    return write("mine.toml", codecs.BOM_UTF8 + TUMOUR.replace("\n", "\r\n").encode())


def test_exact_data_give_back_each_patients_values(cli, patients):
    fits = cli("calibrate", patients, "--json")["fits"]
    assert [fit["series"] for fit in fits] == ["A", "B"]
    for fit, growth in zip(fits, (0.02, 0.035), strict=True):
        assert fit["rmse"] < 1e-5
        found = {name: one["value"] for name, one in (fit["estimates"] | fit["scales"]).items()}
        assert found == pytest.approx({"counts.1": 0.01, "growth.1": growth, "observe.size.scale": 20}, rel=1e-3)
        assert fit["forecasts"]["size"]["wins"]
        assert fit["bistable"] is None  # a crowded tumour rests anywhere on a line


def test_into_writes_the_estimates_and_a_cohort_and_keeps_the_rest(cli, patients):
    before = patients.read_bytes()
    assert "plan_for" in cli("calibrate", patients, "--into", status=2)
    assert patients.read_bytes() == before
    cli("calibrate", patients, "--into", "--series", "B", "-o", "out")
    after = patients.read_bytes()
    assert after.startswith(codecs.BOM_UTF8 + "# mine, café\r\n".encode())
    assert b"0.5,  # sensitive\r\n" in after
    study = bifmech.load(patients)
    assert study.domain.growth == pytest.approx((0.027, 0.035), rel=1e-3)
    assert study.domain.exposures["drug"].growth == pytest.approx((-0.02, 0.035), rel=1e-3)
    assert study.scenario.sources["exposures.drug.growth"] == "exposures.drug.growth.1 calibrated to psa.csv (B)"
    sets = patients.with_name(study.scenario.document.cohort["table"])
    assert np.loadtxt(sets, delimiter=",", skiprows=1).mean(axis=0) == pytest.approx([0.01, 0.035, 0.035], rel=1e-2)
    page = Path("out/calibrate.html").read_text("utf-8").partition("To reproduce")[0]
    assert [word for word in ("Missing from", " lever", " basin", " discount") if word in page] == []

    sets.write_text("my own\n")
    assert "not written by bifmech" in cli("calibrate", patients, "--into", "--json", status=2)
    assert (sets.read_text(), patients.read_bytes()) == ("my own\n", after)


def test_the_fit_and_its_intervals_are_scipys_and_repeat(uptake):
    data = noisy(1)
    study = uptake(share=expit(data))
    found = study.calibrate()
    reference = least_squares(lambda values: logits(*values) - data, [0, 1])
    spare = len(data) - 2
    deviations = np.sqrt(np.diag(np.linalg.inv(reference.jac.T @ reference.jac)) * 2 * reference.cost / spare)
    assert list(best_of(found).values()) == pytest.approx(reference.x, rel=1e-4)
    widths = [np.ptp(one.interval) for one in found.part().estimates.values()]
    assert widths == pytest.approx(2 * stats.t.ppf(0.975, spare) * deviations, rel=0.12)
    assert found.parameter_sets().values.std(axis=0) == pytest.approx(deviations, rel=0.2)
    assert study.calibrate().fits == found.fits


@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_intervals_cover_the_truth(uptake, correlation):
    count = 16
    columns = {"t": np.tile(TIMES, count), "reward": np.tile(REWARD, count), "id": np.arange(count).repeat(len(TIMES))}
    study = uptake(share=expit([noisy(seed, correlation) for seed in range(count)]).ravel(), **columns)
    request = study._calibration_request({"series": "id"})
    scenario, generator = inside(study.scenario, request.unknowns), np.random.default_rng(0)
    covered, widenings = 0, []
    for group in request.groups:
        misfit = Misfit(Simulator(scenario, request.settings, request.unknowns, group.series), group.series)
        posterior = sampling.Posterior(best_fit(misfit, generator))
        drawn = sampling.sample(posterior, generator)
        for unknown, span in zip(request.unknowns, drawn.intervals(drawn.sets, drawn.near).T, strict=True):
            covered += unknown.at(span[0]) <= TRUTH[unknown.name] <= unknown.at(span[1])
        widenings.append(posterior.widening)
    assert covered >= stats.binom.ppf(0.01, 2 * count, 0.95)
    assert (np.median(widenings) > 2) == bool(correlation)


def test_values_below_a_limit_have_the_censored_likelihood(uptake):
    data, limit = noisy(2), logit(0.33)
    below = data <= limit

    def deviance(values):
        predicted, noise = logits(*values[:2]), np.exp(values[2])
        known = stats.norm.logpdf(data, predicted, noise)
        return -np.where(below, stats.norm.logcdf(limit, predicted, noise), known).sum()

    reference = minimize(deviance, [-1, 1, -2]).x[:2]
    in_cells = uptake(share=np.where(below, "<0.33", expit(data))).calibrate()
    by_key = uptake(share=expit(data)).calibrate(observe={"join": UPTAKE["observe"]["join"] | {"limit": 0.33}})
    assert below.sum() > 3
    assert list(best_of(in_cells).values()) == pytest.approx(reference, rel=0.005)
    assert best_of(by_key) == best_of(in_cells)


def test_counts_of_successes_have_the_binomial_likelihood(uptake):
    trials = np.tile([5, 200], len(TIMES) // 2)
    joined = np.random.default_rng(0).binomial(trials, expit(logits(**TRUTH)))
    reference = minimize(lambda values: -stats.binom.logpmf(joined, trials, expit(logits(*values))).sum(), [-1, 1])
    observe = {"join": {"column": "joined", "of": "asked", "error": "binomial"}}
    found = uptake(joined=joined, asked=trials).calibrate(observe=observe)
    assert list(best_of(found).values()) == pytest.approx(reference.x, rel=1e-3)


def test_series_together_share_parameters_and_have_their_own_starts(uptake):
    firsts = {"a": 0.1, "b": 0.8}
    shares = expit([logits(**TRUTH, first=logit(first)) for first in firsts.values()])
    rows = [
        (name, *row) for name, own in zip(firsts, shares, strict=True) for row in zip(TIMES, REWARD, own, strict=True)
    ]
    columns = dict(zip(("id", "t", "reward", "share"), zip(*rows[:-7], strict=True), strict=True))
    estimate = UPTAKE["estimate"] | {"start": {"join": {"bounds": [0.01, 0.99], "each": True}}}
    found = uptake(**columns).calibrate(series="id", together=True, estimate=estimate)
    assert (len(found.fits), found.series, found.planned_series) == (1, ["a", "b"], None)
    for name, first in firsts.items():
        assert found.values(name) == pytest.approx(TRUTH, rel=1e-4)
        assert found.start(name) == pytest.approx({"people.join": first}, rel=1e-4)


def test_a_domain_that_takes_no_arrays_is_run_one_set_at_a_time(uptake):
    study = uptake("(self.value if self.value < 9 else 9)", share=expit(logits(**TRUTH)))
    request = study._calibration_request({})
    (group,) = request.groups
    simulator = Simulator(inside(study.scenario, request.unknowns), request.settings, request.unknowns, group.series)
    readings = simulator.read({"value": np.array([-1.0, 2.0]), "rate": np.array([1.5, 0.5])})
    assert logit(readings[0].T) == pytest.approx(np.array([logits(-1, 1.5), logits(2, 0.5)]), abs=1e-6)


def test_bounds_and_parameters_that_make_up_for_each_other_are_named(uptake):
    estimate = {"value": [-4, 4], "spare": [0, 0.5], "rate": ["0.1 / year", "1 / year"]}
    found = uptake(share=expit(noisy(1))).calibrate(estimate=estimate).part().estimates
    assert [one.identified for one in found.values()] == [False, False, True]
    assert (found["rate"].on_bound, found["rate"].interval[1]) == ("high", 1)


def test_a_forecast_that_loses_is_said_to(uptake):
    from bifmech.report.calibration_sections import calibration_sections

    data = np.where(TIMES < 5, noisy(1), noisy(1)[19])  # the world stops responding
    study = uptake(share=expit(data))
    found = study.calibrate()
    early = least_squares(lambda values: (logits(*values) - data)[:20], [0, 1]).x
    forecast = found.fits[0].forecasts["join"]
    assert forecast.model == pytest.approx(np.sqrt(np.mean((logits(*early) - data)[20:] ** 2)), rel=1e-3)
    assert forecast.mean_so_far == pytest.approx(abs(data[:20].mean() - data[-1]))
    assert "loses to the last value" in " ".join(calibration_sections(found, study.problem)[-1].text)


@pytest.mark.parametrize(("network", "bistable"), [(0.0, 0.0), (7.0, 1.0)])
def test_monthly_sales_show_whether_a_market_is_locked_in(cli, write, network, bistable):
    grant = np.isin(np.arange(48), range(10, 30)).astype(int)

    def slope(_, u, granted):
        return 3 * (-3.5 + network * expit(u) + 1.5 * granted - u)

    path = [logit(0.02)]
    for granted in grant[1:]:
        path.append(solve_ivp(partial(slope, granted=granted), (0, 1 / 12), path[-1:], rtol=1e-9).y[0, -1])
    months = [f"{2020 + month // 12}-{month % 12 + 1:02}" for month in range(48)]
    sold = np.random.default_rng(0).binomial(100_000, expit(path))
    write("sales.csv", table(month=months, all=[100_000] * 48, new=sold, grant=grant))
    scenario = write(
        "market.toml",
        """domain = "technology-adoption"
        parameters = { sides = ["buyers"], technologies = ["new", "old"], network_benefit = 1, incumbent_benefit = 0 }
        [calibrate]
        data = "sales.csv"
        time = "month"
        levers.subsidy_new = { column = "grant", scale = "free", backward = true }
        observe.new = { column = "new", of = "all", error = "binomial" }
        estimate.standalone_value = [-8, 0]
        estimate.network_benefit = [0, 10]
        estimate.learning_rate = ["0.5 / year", "20 / year"]
        estimate.start.new = [0.001, 0.2]
        """,
    )
    (fit,) = cli("calibrate", scenario, "--json", "--into")["fits"]
    assert fit["bistable"] == bistable
    assert fit["scales"]["levers.subsidy_new.scale"]["value"] == pytest.approx(1.5, rel=0.05)
    assert tomllib.loads(scenario.read_text())["start"] == pytest.approx({"buyers.new": 0.02}, rel=0.05)
    assert bifmech.load(scenario).domain.learning_rate == pytest.approx((3,), rel=0.05)


def test_doses_in_the_file_act_as_a_schedules_do(write):
    study = bifmech.load("tumour-two-drugs")
    drug = study.levers[0]
    days = np.array([0, 2.5, 7, 10.25, 14, 21, 30])
    outcome = study.simulate(
        [bifmech.Step(0, 14, {drug.name: drug.high}), bifmech.Step(21, 30, {drug.name: drug.high})]
    )
    doses = drug.high * np.array([1, 1, 1, 1, 0, 1, 0])
    data = write("doses.csv", table(day=days, dose=doses, size=np.ones(len(days))))
    settings = {"time": "day", "levers": {drug.name: "dose"}, "observe": {"size": "size"}, "data": data}
    request = study._calibration_request(settings | {"estimate": {"counts.0": [0.1, 0.8]}})
    simulator = Simulator(study.scenario, request.settings, request.unknowns, request.groups[0].series)
    sizes = simulator.read({"counts.0": np.full(2, study.domain.counts[0])})[0, :, 1]
    assert sizes == pytest.approx(np.interp(days, outcome.time, outcome.columns["size"]), rel=2e-3)


SHARES = expit(noisy(0))


def with_cell(column, row, value):
    return [*column[:row], value, *column[row + 1 :]]


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"time": "when"}, "column when: is missing; the header has t, reward, share"),
        ({"t": with_cell(TIMES, 5, 0.1)}, {}, "row 7, column t: goes back to 0.1 from 1.0 in row 6"),
        ({"share": with_cell(SHARES, 3, "high")}, {}, "row 5, column share: 'high' is not a number"),
        ({"share": with_cell(SHARES, 3, 0)}, {}, "row 5, column share: is 0, but its share must be above 0"),
        ({"share": 100 * SHARES}, {"observe": {"join": "share"}}, "row 2, column share: .* is no share"),
        ({"reward": with_cell(REWARD, 3, "")}, {}, "row 5, column reward: is empty"),
        ({"reward": with_cell(REWARD, 3, 50)}, {}, "row 5, column reward: is 50, which puts reward outside"),
        ({"share": [0.5] * 3 + [""] * 27}, {}, "has 3 measured values, but 2 unknowns need at least 4"),
        ({}, {"levers": {"rewrd": "reward"}}, "calibrate.levers.rewrd: .* did you mean 'reward'"),
        ({}, {"observe": {"joined": "share"}}, "calibrate.observe.joined: .* did you mean 'join'"),
        ({}, {"observe": {"join": {"column": "share", "error": "binomial"}}}, "observe.join.of: is missing"),
        ({}, {"estimate": {"valu": [0, 1]}}, "calibrate.estimate.valu: .* did you mean 'value'"),
        ({}, {"estimate": {"value": [1, 0]}}, "calibrate.estimate.value: needs its low bound first"),
        ({}, {"estimate": {"rate": [1, 2]}}, "calibrate.estimate.rate: needs a unit"),
        ({}, {"estimate": {"rate": ["0 / year", "2 / year"]}}, "calibrate.estimate.rate: .* must be above"),
        ({}, {"estimate": {"value": {"bounds": [0, 1], "also": "spare"}, "spare": [0, 1]}}, "keep one"),
        ({}, {"plan_for": "other"}, "calibrate.plan_for: 'other' is not a series"),
    ],
)
def test_errors_name_the_row_or_the_field(uptake, columns, settings, message):
    with pytest.raises(bifmech.InputError, match=message):
        uptake(**{"share": SHARES} | columns).calibrate(**settings)
