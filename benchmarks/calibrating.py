"""Fits to marker series, beside SciPy's least squares on a hand-written numba model of the same tumour."""

import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import bifmech
from timing import duration, header, row, side_by_side

PATIENTS = 9
STARTS = 20
LONGEST_STEP = 5.0  # days, of the peer's Runge-Kutta method
SCENARIO = """
domain = "tumour-competition"
parameters.capacity = 1
parameters.exposures.drug.growth = ["-0.0135 / day", "0.027 / day"]
[calibrate]
data = "{data}"
time = "Days"
series = "Patient"
levers.drug = "On"
observe.size = {{ column = "PSA", error = "lognormal", scale = "free" }}
estimate."counts.0" = [1e-4, 0.7]
estimate."counts.1" = [1e-9, 0.25]
estimate."growth.0" = ["0.001 / day", "0.2 / day"]
estimate."growth.1" = {{ bounds = ["0.001 / day", "0.2 / day"], also = "exposures.drug.growth.1" }}
estimate."exposures.drug.growth.0" = ["-0.3 / day", "0 / day"]
"""
# The peer's unknowns: the logarithms of both counts and both growth rates, and then the treated rate.
LOW = np.array([*np.log([1e-4, 1e-9, 0.001, 0.001]), -0.3])
HIGH = np.array([*np.log([0.7, 0.25, 0.2, 0.2]), 0.0])


@numba.njit(fastmath=True)
def log_sizes(unknowns, days, treated):
    sensitive, resistant, untreated_rate, resistant_rate = np.exp(unknowns[:4])
    sizes = np.empty(len(days))
    sizes[0] = sensitive + resistant
    for visit in range(1, len(days)):
        rate = unknowns[4] if treated[visit - 1] else untreated_rate
        steps = int(np.ceil((days[visit] - days[visit - 1]) / LONGEST_STEP))
        step = (days[visit] - days[visit - 1]) / steps
        for _ in range(steps):
            sum_sensitive = sum_resistant = slope_sensitive = slope_resistant = 0.0
            for ahead, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
                trial_sensitive = sensitive + ahead * step * slope_sensitive
                trial_resistant = resistant + ahead * step * slope_resistant
                room = 1 - trial_sensitive - trial_resistant
                slope_sensitive = trial_sensitive * rate * room
                slope_resistant = trial_resistant * resistant_rate * room
                sum_sensitive += weight * slope_sensitive
                sum_resistant += weight * slope_resistant
            sensitive += step / 6 * sum_sensitive
            resistant += step / 6 * sum_resistant
        sizes[visit] = sensitive + resistant
    return np.log(sizes)


def made_up(generator, factor=1):
    """About 30 uneven visits times `factor`, with the drug stopped and started as in adaptive therapy."""
    gaps = generator.integers(21, 50, factor * generator.integers(20, 45)) / factor
    days = np.append(0, np.cumsum(gaps))
    treated = np.arange(len(days)) // factor % generator.integers(5, 9) < 3
    truth = generator.uniform([-4, -12, -4.5, -5, -0.06], [-0.7, -6, -3.2, -4, -0.015])
    return days, treated, 10 * np.exp(log_sizes(truth, days, treated) + generator.normal(0, 0.3, len(days)))


def scenario_file(folder, patients):
    rows = ["Patient,Days,On,PSA"]
    for number, patient in enumerate(patients):
        rows += [f"P{number},{day},{int(is_on)},{marker}" for day, is_on, marker in zip(*patient, strict=True)]
    Path(folder, "visits.csv").write_text("\n".join(rows))
    Path(folder, "visits.toml").write_text(SCENARIO.format(data="visits.csv"))
    return Path(folder, "visits.toml")


def by_scipy(days, treated, markers):
    """The least root mean square error. The scale is solved for, as bifmech does."""
    logs, generator = np.log(markers), np.random.default_rng(0)

    def residuals(unknowns):
        gaps = logs - log_sizes(unknowns, days, treated)
        return gaps - gaps.mean()

    fits = (least_squares(residuals, generator.uniform(LOW, HIGH), bounds=(LOW, HIGH)) for _ in range(STARTS))
    return np.sqrt(2 * min(fit.cost for fit in fits) / len(days))


def from_file(path):
    """Each patient's visits, from the columns Patient, Days, Abi and PSA."""
    for _, visits in pd.read_csv(path).groupby("Patient"):
        yield visits["Days"].to_numpy(float), visits["Abi"].to_numpy(bool), visits["PSA"].to_numpy(float)


def compare(name, patients):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for patient in patients:
            ours = bifmech.load(scenario_file(folder, [patient])).best_fits
            peer = partial(by_scipy, *patient)
            [times] = side_by_side([(ours, peer)], 0)
            results.append((*times, ours()[0].rmse / peer()))
    ours, theirs, errors = np.array(results).T
    ratio = f"{theirs.sum() / ours.sum():.3g}x ({(theirs / ours).min():.3g}x)"
    excess = f"{errors.min() - 1:+.2%} to {errors.max() - 1:+.2%}"
    row(f"{len(results)} {name}", duration(ours.mean()), duration(theirs.mean()), ratio, excess)


def main(seed, psa=None):
    header(
        "The best fit to one series", "Series", "bifmech, each", "SciPy, each", "Ratio (worst)", "Error over SciPy's"
    )
    generator = np.random.default_rng(seed)
    compare("made up", [made_up(generator) for _ in range(PATIENTS)])
    if psa:
        compare("measured", from_file(psa))
