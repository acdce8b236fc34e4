"""Jobs for the command line. Each takes a folder for its files, random numbers and a factor on its size."""

from pathlib import Path

import numpy as np
import tomlkit

import bifmech
from bifmech.domain.scenario import EXAMPLES
from calibrating import made_up, scenario_file

TRIAL = """
domain = "tumour-competition"
parameters = { counts = [0.7425, 0.0075], capacity = 1, adaptive.review = "7 day" }
plan = { horizon = "1825 day", review = "7 day" }
[trial]
arms = ["Continuous maximum dose", "Adaptive, as you set it", "Adaptive, at its best", "The plan"]
vary."counts.1" = { lognormal = [0.005, 2] }
vary."growth.0" = { lognormal = ["0.027 / day", 1.2] }
"""


def _saved(folder, scenario):
    file = Path(folder, "scenario.toml")
    file.write_text(tomlkit.dumps(scenario))
    return file


def _example(folder, name, **plan):
    scenario = tomlkit.parse((EXAMPLES / f"{name}.toml").read_text())
    scenario["plan"].update(plan)
    return _saved(folder, scenario)


def cohort(folder, generator, factor):
    only_the_schedule = ("--share", 0, "--individual", 0)
    return "cohort", "cancer-short-course", "--size", 100_000 * factor, *only_the_schedule


def sweep(folder, generator, factor):
    return "sweep", "tax-two-sectors", "--vary", f"max_rate=0.6:0.9:{10 * factor}", "--vary", "row.0.0=8:12:10"


def trial(folder, generator, factor):
    return "trial", _saved(folder, tomlkit.parse(TRIAL)), "--size", 10_000 * factor


def patients(folder, generator, factor):
    return "calibrate", scenario_file(folder, [made_up(generator) for _ in range(9 * factor)])


def visits(folder, generator, factor):
    return "calibrate", scenario_file(folder, [made_up(generator, factor)])


def weekly_rule(folder, generator, factor):
    return "run", _example(folder, "tumour-adaptive-therapy", review=f"{7 / factor} day")


def tax_rule(folder, generator, factor):
    return "run", _example(folder, "tax-three-sectors", review=f"{1 / factor} year")


def two_drugs(folder, generator, factor):
    return "run", _example(folder, "tumour-two-drugs", horizon=f"{168 * factor} day")


def sectors(folder, generator, factor):
    """In a ring, each linked to the next."""
    names = [f"s{number}" for number in range(3 * factor)]
    links = []
    for name, following in zip(names, [*names[1:], names[0]], strict=True):
        row, column = (np.diag([gain, 2.5]).tolist() for gain in generator.uniform(4, 5, 2))
        links.append({"between": [name, following], "row": row, "column": column})
    return "run", _saved(folder, {"domain": "taxation", "parameters": {"sectors": names, "links": links}})


def actions(folder, generator, factor):
    row, column = generator.uniform(0, 10, (2, 3 * factor, 3 * factor)).round(2).tolist()
    return "solve", _saved(folder, {"row": row, "column": column}), "--temperature", 1


def decisions(folder, generator, factor):
    row, column = generator.uniform(0, 10, (2, 3, 3)).round(2)
    seen = bifmech.PopulationGame.from_tables(row, column).from_uniform(2, 3)
    lines = ["population,action,group"]
    for population, shares in zip(("row", "column"), seen.shares, strict=True):
        chosen = generator.choice(3, 5000 * factor, p=shares) + 1
        lines += [f"{population},{action},{number // 500}" for number, action in enumerate(chosen)]
    data = Path(folder, "decisions.csv")
    data.write_text("\n".join(lines))
    return "fit", data, "--game", _saved(folder, {"row": row.tolist(), "column": column.tolist()}), "--per-population"


JOBS = {
    "`cohort`: one dosing schedule, 100,000 patients": cohort,
    "`sweep`: 100 tax plans": sweep,
    "`trial`: 10,000 patients, four arms, five years of weekly visits": trial,
    "`calibrate`: nine patients, with intervals": patients,
    "`calibrate`: about 30 visits of one patient": visits,
    "`run`: a tumour's rule for 430 visits": weekly_rule,
    "`run`: a tax rule for 25 reviews": tax_rule,
    "`run`: two drugs for 168 days": two_drugs,
    "`run`: a ring of three sectors": sectors,
    "`solve`: three actions a player": actions,
    "`fit --per-population`: 10,000 decisions in 10 groups, 3x3": decisions,
}
