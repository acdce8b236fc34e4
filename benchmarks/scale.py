"""How every job's time and memory grow at ten times its usual size."""

import tempfile
from pathlib import Path

import numpy as np

import bifmech
from commands import choices
from large_jobs import JOBS
from processes import command
from timing import best_of, duration, header, row


def main(seed):
    header("Large jobs from the command line, every core", "Usual job", "Time, memory", "Ten times as many")
    for name, job in JOBS.items():
        generator = np.random.default_rng(seed)
        with tempfile.TemporaryDirectory() as folder:
            row(name, *(command(*job(folder, generator, factor)) for factor in (1, 10)))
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
