"""How every job's time and memory grow at ten times its usual size."""

import tempfile
from pathlib import Path

import numpy as np

import bifmech
from calibrating import made_up, scenario_file
from commands import choices, command
from timing import best_of, duration, header, row

TRIAL = """
domain = "tumour-competition"
parameters = { counts = [0.7425, 0.0075], capacity = 1, adaptive.review = "7 day" }
plan = { horizon = "1825 day", review = "7 day" }
[trial]
arms = ["Continuous maximum dose", "Adaptive, as you set it", "Adaptive, at its best", "The plan"]
vary."counts.1" = { lognormal = [0.005, 2] }
vary."growth.0" = { lognormal = ["0.027 / day", 1.2] }
"""


def large_jobs(folder, generator):
    """Each job's arguments, for a factor on its size."""
    Path(folder, "trial.toml").write_text(TRIAL)
    only_the_schedule = "--share", 0, "--individual", 0
    return {
        "One dosing schedule, 100,000 patients": lambda k: (
            "cohort", "cancer-short-course", "--size", 100_000 * k, *only_the_schedule,
        ),
        "100 tax plans": lambda k: (
            "sweep", "tax-two-sectors", "--vary", f"max_rate=0.6:0.9:{10 * k}", "--vary", "row.0.0=8:12:10",
        ),
        "A trial of 10,000 patients: four arms, five years of weekly visits": lambda k: (
            "trial", Path(folder, "trial.toml"), "--size", 10_000 * k,
        ),
        "Nine patients calibrated, with intervals": lambda k: (
            "calibrate", scenario_file(folder, [made_up(generator) for _ in range(9 * k)]),
        ),
    }  # fmt: skip


def main(seed):
    header("Large jobs from the command line, every core", "Job", "Time, memory", "Ten times as many")
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in large_jobs(folder, np.random.default_rng(seed)).items():
            measured = (command(*arguments(k)) for k in (1, 10))
            row(name, *(f"{duration(seconds)}, {memory / 1e9:.2f} GB" for seconds, memory in measured))
    functions(seed)


def functions(seed):
    generator, game = np.random.default_rng(seed), bifmech.Game([[10, 0], [0, 5]], [[2, 0], [0, 4]])
    tumour, tax, quiet = (
        bifmech.load("cancer-short-course"),
        bifmech.load("tax-two-sectors"),
        bifmech.Runner(1, progress=False),
    )
    with tempfile.TemporaryDirectory() as folder:
        for games in (12, 120):
            Path(folder, f"{games}.csv").write_text(choices(games, generator))
        work = {
            "Equilibrium map, 1000 x 1000": lambda k: game.qre_grid(
                np.linspace(0.05, 6, 1000 * k)[:, None], np.linspace(0.05, 6, 1000)
            ),
            "Diagram, 400 points": lambda k: game.bifurcation(points=400 * k),
            "Fold curves, 400 points": lambda k: game.fold_curves(points=400 * k),
            "Basins of 10,000 states": lambda k: game.basin(generator.random((10_000 * k, 2)), 1, 2),
            "Mechanisms for 10 starts": lambda k: [
                game.mechanism(start) for start in generator.uniform(0.01, 0.99, (10 * k, 2))
            ],
            "100 pairs of learners, 2,000 rounds": lambda k: game.learn((0.05, 0.14), [(20, 5, 2)], pairs=100 * k),
            "Tax plan, 20 years": lambda k: tax.changed(horizon=f"{20 * k} year").plan(),
            "Cancer plan, 60 days": lambda k: tumour.changed(horizon=f"{60 * k} day").plan(),
            "Cancer plan, 13 doses needed": lambda k: tumour.changed(
                {"selection_rate": f"{1 / k} / day"}, horizon=f"{60 * k} day"
            ).plan(),
            "Cancer hold, 60 days": lambda k: tumour.changed({"T_h": 1, "T_o": 1}, horizon=f"{60 * k} day").plan(),
            "Replay of 100 steps": lambda k: tax.simulate(
                [bifmech.Step(i / (10 * k), (i + 1) / (10 * k), {"tax_row": i % 2 / 2}) for i in range(100 * k)]
            ),
            "Cohort of 1,000, with the cheapest schedule": lambda k: tumour.cohort(
                size=1000 * k, individual=0, runner=quiet
            ),
            "Sensitivity, 4 base samples": lambda k: tax.sensitivity(
                {"max_rate": [0.6, 0.9]}, samples=4 if k == 1 else 32, runner=quiet
            ),
            "Fit of 12 games, with its interval": lambda k: bifmech.fit(Path(folder, f"{12 * k}.csv")).to_dict(),
            "The same for each population": lambda k: bifmech.fit(
                Path(folder, f"{12 * k}.csv"), per_population=True
            ).to_dict(),
            "Tax report with its figures, 20 years": lambda k: tax.changed(horizon=f"{20 * k} year").report(
                Path(folder, "report")
            ),
        }
        header("Functions, one core", "Usual job", "Usual size", "Ten times that (sensitivity: eight)")
        for name, job in work.items():
            row(name, *(duration(best_of(lambda job=job, k=k: job(k), 0)) for k in (1, 10)))
