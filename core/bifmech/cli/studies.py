"""sweep, cohort, trial and sensitivity."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import bifmech
from bifmech.cli.shared import (
    FILE,
    json_option,
    output_options,
    print_json,
    print_section,
    runner_for,
    runner_options,
    scenario_arguments,
    together,
)
from bifmech.cli.tables import ignore_option
from bifmech.errors import InputError


def _study_options(name: str, form: str, meaning: str) -> Callable[[Any], Any]:
    return together(
        click.command(name),
        scenario_arguments,
        click.option(
            "--vary", multiple=True, metavar=f"NAME={form}", help=f"{meaning} Default: the scenario's [{name}]."
        ),
        json_option,
        output_options(f"Default: reports/NAME-{name}."),
        runner_options,
    )


def _run(
    job: str,
    read: Callable[[str], Any],
    scenario: str,
    plugins: list[Path],
    vary: Sequence[str],
    as_json: bool,
    output: Path | None,
    figures: list[str],
    workers: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    from bifmech.api.reports import study_section, write_sections

    if not all("=" in one for one in vary):
        raise InputError(f"must be NAME=...; see bifmech {job} --help", "--vary")
    varied = {name.strip(): read(spec.strip()) for name, _, spec in (one.partition("=") for one in vary)}
    study = bifmech.load(scenario, plugins)
    folder = output or Path("reports", f"{study.scenario.name}-{job}")
    runner = runner_for(folder, workers, scheduler)
    section, data = study_section(study, job, runner, vary=varied or None, **settings)
    page = write_sections(folder, job, study.title, [section], figures, data, study)
    runner.forget()
    if as_json:
        print_json(dict(section.facts))
    else:
        print_section(section)
    click.echo(f"Report: {page}", err=as_json)


def _values(spec: str) -> Any:
    if ":" not in spec:
        return spec.split(",")
    low, high, *points = spec.split(":")
    try:
        return {"from": low, "to": high, "points": float(":".join(points) or 9)}
    except ValueError:
        raise InputError(f"'{spec}' must be FROM:TO:POINTS", "--vary") from None


def _distribution(spec: str) -> Any:
    if not (found := re.fullmatch(r"(\w+)\s*\((.*)\)", spec)):
        raise InputError(
            f"'{spec}' must be normal(MEAN, SD), lognormal(MEDIAN, FACTOR) or uniform(LOW, HIGH)", "--vary"
        )
    return {found[1]: found[2].split(",")}


@_study_options("sweep", "FROM:TO:POINTS", "A parameter and its range, or NAME=A,B,C; at most two.")
@click.option("--table", type=FILE, metavar="FILE", help="Instead, one row a scenario and one column a parameter.")
@ignore_option
def sweep(**options: Any) -> None:
    """Plan for each value of one or two parameters, and draw the regime map."""
    _run("sweep", _values, **options)


@_study_options("cohort", "DISTRIBUTION", "normal(MEAN, SD), lognormal(MEDIAN, FACTOR) or uniform(LOW, HIGH).")
@click.option("--table", type=FILE, metavar="FILE", help="Instead, one row a member and one column a parameter.")
@click.option("--size", type=int, help="Members to draw. Default: 1000.")
@click.option("--schedule", type=FILE, metavar="FILE", help="The schedule to try. Default: the plan's.")
@click.option("--share", metavar="SHARE", help="Find the cheapest schedule for this share; 0 skips it. Default: 0.9.")
@click.option("--individual", type=int, help="Members that get a plan of their own. Default: 20.")
@ignore_option
def cohort(**options: Any) -> None:
    """Try one schedule on many virtual patients or economies."""
    _run("cohort", _distribution, **options)


@_study_options("trial", "DISTRIBUTION", "As for cohort.")
@click.option("--table", type=FILE, metavar="FILE", help="Instead, one row a patient and one column a parameter.")
@click.option("--size", type=int, help="Patients to draw. Default: 200.")
@click.option("--arm", "arms", multiple=True, metavar="NAME", help="An arm, the control first; repeat. Default: all.")
@ignore_option
def trial(**options: Any) -> None:
    """Give every arm to the same virtual patients, and time each to the scenario's event."""
    _run("trial", _distribution, **options)


@_study_options("sensitivity", "LOW:HIGH", "A parameter and its range.")
@click.option("--samples", type=int, help="Base samples, a power of two. Default: 64.")
def sensitivity(**options: Any) -> None:
    """Find which parameters drive the cost and the outcome."""
    _run("sensitivity", lambda spec: spec.split(":"), **options)


COMMANDS = [sweep, cohort, trial, sensitivity]
