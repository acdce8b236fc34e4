"""Gathers what each report shows, and writes its folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bifmech.api.editing import has_sets_as_cohort, scenario_text
from bifmech.api.fit_table import scenario_fit
from bifmech.api.questions import Questions
from bifmech.domain.settings import FORMAT
from bifmech.files.output import as_text_cell, csv_text, write_folder
from bifmech.planning.planner import Plan
from bifmech.report import delay_sections, plan_sections, reform_sections, study_sections
from bifmech.report.course import course
from bifmech.report.fit_section import fit_section
from bifmech.report.parts import Section
from bifmech.report.past_the_hold import on_slider
from bifmech.report.shapes import can_draw, grid_of_states
from bifmech.report.trial_section import trial_section
from bifmech.simulation.outcome import Outcome, replay
from bifmech.simulation.portrait import main_branches, portrait
from bifmech.simulation.schedule_files import schedule_csv
from bifmech.studies.runner import Runner


def study_section(study: Questions, name: str, runner: Runner, **settings: Any) -> tuple[Section, dict[str, str]]:
    """Run a sweep, cohort, trial or sensitivity analysis; returns its section and its data files."""
    result, words = getattr(study, name)(runner=runner, **settings), study.domain.words()
    units = study.problem.units
    frames, files = {name: result.frame}, {}
    if name == "sweep":
        section = study_sections.sweep_section(result, units, words.welfare)
    elif name == "cohort":
        section = study_sections.cohort_section(result, study.problem)
        files = {"cohort-schedule.csv": schedule_csv(result.cheapest.schedule, study.levers)} if result.cheapest else {}
    elif name == "trial":
        section = trial_section(result, study.problem)
    else:
        section, frames["sensitivity-plans"] = study_sections.sensitivity_section(result), result.plans
    return section, files | {f"{stem}.csv": _frame_csv(frame) for stem, frame in frames.items()}


def _frame_csv(frame: Any) -> str:
    texts = {
        name: frame[name].map(as_text_cell)
        for name in ("name", "arm", "reason", "parameter", "losers")
        if name in frame
    }
    return str(frame.assign(**texts).rename(columns=as_text_cell).to_csv(index=False, lineterminator="\n"))


def _course(plan: Plan, idle: Outcome) -> Section:
    model, event = idle.problem.model, idle.problem.event
    if event:
        return delay_sections.course(plan, idle, event)
    picture = portrait(model, grid_of_states(model.layout)) if can_draw(model.layout) else None
    branches = main_branches(plan.outcome)
    followed = plan.followed
    if followed is plan.outcome:
        return course(plan, idle, picture, branches)
    section = course(replace(plan, outcome=followed), replay(followed.problem, []), picture, branches)
    return on_slider(section, followed, plan.outcome)


def write_run(study: Questions, folder: Path, formats: Sequence[str], runner: Runner) -> Path:
    from bifmech.report.page import Opening, Page, check_formats, page_files, summary_text

    check_formats(formats)
    scenario, plan, idle, words = study.scenario, study.plan(), study.simulate(), study.domain.words()
    document, done = scenario.document, plan.outcome
    added, faults = study.sections()
    event = done.problem.event
    sections = [_course(plan, idle), *(study.evidence.sections(plan) if study.evidence else ())]
    if reforms := study.side_by_side():
        sections.append(
            delay_sections.compared("reforms", "Side by side", plan, event, reforms)
            if event
            else reform_sections.side_by_side(plan, idle, reforms)
        )
    if reforms and document.cohort is not None and document.cohort.get("in_report") is not False:
        sections.append(reform_sections.under_uncertainty(plan, study.under_uncertainty(runner=runner)))
    sections += added
    if robust := study.robustness():
        sections.append(plan_sections.certainty(plan, robust, study.settings.margin, study.levers))
    sections.append(
        delay_sections.compared("comparisons", "Other ways to do it", plan, event, study.compare())
        if event
        else plan_sections.alternatives(plan, study.compare(), study.hurried, study.levers, words)
    )
    files: dict[str, str | bytes] = {"fitted.toml": study.evidence.fitted_text} if study.evidence else {}
    for name in ("trial", "sweep", "cohort", "sensitivity"):
        table = getattr(document, name)
        is_shown_already = study.evidence and name == "cohort" and has_sets_as_cohort(study.evidence.written)
        if table is not None and table.get("in_report") is not False and not is_shown_already:
            section, data = study_section(study, name, runner)
            sections.append(section)
            files |= data
    if document.fit is not None:
        sections.append(fit_section(scenario_fit(scenario)))
    sections += [plan_sections.assumptions(scenario), plan_sections.methods(plan)]
    opening = Opening(
        plan.verdict,
        plan.headline,
        plan.saying(last=reform_sections.better_than_the_rule(plan, reforms)).answer,
        [
            plan_sections.schedule_table(plan.schedule, study.problem, is_held=bool(plan.held)),
            delay_sections.times_table(plan) if event else plan_sections.before_and_after(plan, idle, words),
        ],
    )
    faults += [plugin.fault for plugin in scenario.registry.plugins if plugin.fault]
    page = Page(
        study.title,
        sections,
        opening,
        faults,
        delay_sections.shown_times(done) if event else done.time,
        plan.units["time"],
        scenario_text(study.evidence.written if study.evidence else scenario),
        document.seed,
        words.caveats,
    )
    head = plan.to_dict() | {
        "title": study.title,
        "domain": study.domain.name,
        "seed": document.seed,
        "start_year": document.start_year,
        "scenario": page.scenario,
    }
    files |= page_files(page, "report.html", formats) | {
        "summary.json": summary_text(head, sections),
        "schedule.csv": schedule_csv(plan.schedule, study.levers),
        "trajectory.csv": csv_text(list(done.columns), np.array(list(done.columns.values())).T.tolist()),
    }
    write_folder(folder, "run", files)
    runner.forget()
    return folder


def write_sections(
    folder: Path,
    job: str,
    title: str,
    sections: Sequence[Section],
    formats: Sequence[str],
    data: dict[str, str] | None = None,
    study: Questions | None = None,
) -> Path:
    """A page named after the job, for every command but `run`."""
    from bifmech.report.page import Page, page_files, summary_text

    page = Page(title, sections)
    if study:
        sections = [*sections, plan_sections.assumptions(study.scenario)]
        page = Page(
            title,
            sections,
            scenario=scenario_text(study.scenario),
            seed=study.scenario.document.seed,
            caveats=study.domain.words().caveats,
        )
    files = page_files(page, f"{job}.html", formats) | {f"{job}.json": summary_text({"format": FORMAT}, sections)}
    return write_folder(folder, job, files | (data or {})) / f"{job}.html"
