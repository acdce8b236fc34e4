"""The command line: every example, start-up, and problems that are nearly out of reach."""

import tempfile
from pathlib import Path

import numpy as np

import bifmech
from bifmech.domain.scenario import EXAMPLES
from processes import best_of_three, command
from timing import best_of, duration, header, row

NEW_MODEL = """
domain = "technology-adoption"
parameters.technologies = ["a", "b", "c", "d"]
parameters.payoffs = [[10, 5, 2, -2], [4, 7, 2, 1], [1, 2, 6, 2], [0, 1, 2, 5]]
"""
TIGHT = [
    ("cancer-short-course", {"drugs.switcher.max_dose": "3 mg"}, {}),
    ("cancer-short-course", {}, {"horizon": "6 day"}),
    ("cancer-short-course", {}, {"budget": "72 mg"}),
    ("cancer-combination", {"drugs.switcher.max_dose": "1.2 mg", "drugs.inhibitor.max_dose": "0.96 mg"}, {}),
    ("cancer-combination", {"drugs.switcher.max_dose": "1.05 mg", "drugs.inhibitor.max_dose": "0.84 mg"}, {}),
    ("cancer-combination", {}, {"horizon": "13 day"}),
]


def main(seed):
    header("Commands, best of three", "Example", "`plan`", "`run`")
    for path in sorted(EXAMPLES.glob("*.toml")):
        row(path.stem, best_of_three("plan", path.stem), best_of_three("run", path.stem))
    header("Start-up", "Command", "Time, memory")
    row("`--help`", best_of_three("--help"))
    with tempfile.TemporaryDirectory() as cache:
        row("First `run`, compiling", command("run", "cancer-short-course", NUMBA_CACHE_DIR=cache))
        shared_kernels = command("plan", "adoption-stepping-stone", NUMBA_CACHE_DIR=cache)
        row("Then the first `plan` beyond 2x2, compiling what all shapes share", shared_kernels)
        Path(cache, "new.toml").write_text(NEW_MODEL)
        for use in ("first", "second"):
            cost = command("plan", Path(cache, "new.toml"), NUMBA_CACHE_DIR=cache)
            row(f"`plan` on a model of a new shape, {use} time", cost)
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
            row(f"`{arguments[0]}`", best_of_three(*arguments))
    nearly_out_of_reach()


def nearly_out_of_reach():
    header("Dosing that is nearly out of reach, in Python", "Example", "Change", "Verdict", "Time")
    for example, parameters, plan in TIGHT:
        study = bifmech.load(example)
        seconds = best_of(
            lambda study=study, parameters=parameters, plan=plan: study.changed(parameters, **plan).plan(), 0
        )
        change = ", ".join(f"{name.removeprefix('drugs.')} {value}" for name, value in (parameters | plan).items())
        row(example, change, study.changed(parameters, **plan).plan(explain=False).verdict, duration(seconds))


def choices(games, generator):
    lines = ["game,row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"]
    for index in range(games):
        tables = generator.integers(0, 10, (2, 2, 2))
        seen = bifmech.Game(*tables).qre(2, 2)[0]
        lines.append(",".join(map(str, [index, *tables.ravel(), 500, *generator.binomial(500, (seen.x, seen.y))])))
    return "\n".join(lines)
