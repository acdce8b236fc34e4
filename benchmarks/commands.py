"""The command line, and how every other job grows at ten times its usual size."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import bifmech
from bifmech.domain.scenario import EXAMPLES
from timing import best_of, duration, header, row


def command(*arguments, **environment):
    """Seconds, and the peak memory of the command and its workers together."""
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.perf_counter(), 0
        call = [sys.executable, "-m", "bifmech", *map(str, arguments)]
        process = psutil.Popen(
            call, cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            time.sleep(0.01 if arguments[0] in ("sweep", "cohort") else 0.002)
            if arguments[0] in ("sweep", "cohort") and int(100 * time.perf_counter()) % 10 == 0:
                try:
                    peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
                except psutil.Error:  # it ended meanwhile
                    continue
        assert process.returncode == 0, call
        return time.perf_counter() - began, peak


def fastest(*arguments):
    return duration(min(command(*arguments)[0] for _ in range(3)))


def main(seed):
    header("Commands, best of three", "Example", "`plan` (target 1.5 s)", "`run` (target 5 s)")
    for path in sorted(EXAMPLES.glob("*.toml")):
        row(path.stem, fastest("plan", path.stem), fastest("run", path.stem))
    header("Start-up", "Command", "Time", "Target")
    row("`--help`", fastest("--help"), "0.15 s")
    with tempfile.TemporaryDirectory() as cache:
        row("First `run`, compiling", duration(command("run", "cancer-short-course", NUMBA_CACHE_DIR=cache)[0]), "20 s")
        game, data = Path(cache, "game.toml"), Path(cache, "data.csv")
        game.write_text("row = [[10, 0], [0, 5]]\ncolumn = [[2, 0], [0, 4]]")
        data.write_text(choices(12, np.random.default_rng(seed)))
        for arguments in (
            ("solve", game),
            ("fit", data),
            ("simulate", "tax-section-6-2"),
            ("init", "taxation"),
            ("plugins",),
            ("paper-figures",),
        ):
            row(f"`{arguments[0]}`", fastest(*arguments), "")


def choices(games, generator):
    lines = ["game,row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"]
    for index in range(games):
        tables = generator.integers(0, 10, (2, 2, 2))
        seen = bifmech.Game(*tables).qre(2, 2)[0]
        lines.append(",".join(map(str, [index, *tables.ravel(), 500, *generator.binomial(500, (seen.x, seen.y))])))
    return "\n".join(lines)


def scale(seed):
    header("Large jobs from the command line, every core", "Job", "Time", "Memory, all processes", "Target")
    only = "--share", 0, "--individual", 0
    jobs = [
        (
            f"One dosing schedule, {n:,} patients",
            ("cohort", "cancer-short-course", "--size", n, *only),
            "10 s, 1 GB" * (n == 10**5),
        )
        for n in (10**5, 10**6)
    ]
    for n in (10, 100):
        axes = "--vary", f"max_rate=0.6:0.9:{n}", "--vary", "row.0.0=8:12:10"
        jobs.append((f"{10 * n:,} tax plans", ("sweep", "tax-two-sectors", *axes), "60 s, 1 GB" * (n == 100)))
    for name, arguments, target in jobs:
        seconds, memory = command(*arguments)
        row(name, duration(seconds), f"{memory / 1e9:.2f} GB", target)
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
            "Equilibrium map, 1000 x 1000 (target 1 s)": lambda k: game.qre_grid(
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
