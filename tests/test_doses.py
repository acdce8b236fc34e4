"""A dose is given when, and as large as, the file says."""

import json
from datetime import date, time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import bifmech
from bifmech import InputError, Step
from bifmech.simulation.schedule_files import read_schedule
from by_scipy import Replay
from reference import DRUG, tumour

INPUTS = Path(__file__).parent / "data/inputs"
NONMEM = (INPUTS / "doses-nonmem.csv").read_text()
ONLY_THE_SCHEDULE = {"share": 0, "individual": 0}


@pytest.fixture(scope="module")
def study():
    return bifmech.load(INPUTS / "tumour.toml")


def hours(outcome):
    return [round(24 * dose.time, 6) for dose in outcome.doses]


def test_doses_charted_late_are_given_at_the_times_written(study):
    late = study.simulate(INPUTS / "doses-late.csv")
    assert hours(late) == [0, 12.25, 24.25, 36.5, 48, 60.25, 72.25, 84.5, 96.25, 108.25]
    assert (late.cost, late.switches, late.over_limits) == (100, True, [])
    short = study.changed(horizon="6 day")
    assert short.simulate(late.schedule).end == pytest.approx(Replay(short, late.schedule).at(6), abs=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        (INPUTS / "doses-per-kg.csv").read_text(),
        "start,end,mydrug\n0,4.5,200 mcg/kg\n",
        NONMEM.replace("TIME", "TIME (h)"),
        "ID,TIME (h),AMT,DV,EVID\n1,0,.,3.2,0\n" + "".join(f"1,{12 * n},10,.,1\n" for n in range(9)),
        "TIME (day),AMT (mg/kg),II (h),ADDL\n0,0.2,12,3\n2,0.2,12,4\n",
        "time (hour),mydrug\n" + "".join(f"{12 * n},10\n" for n in reversed(range(9))),
        "start,end,mydrug\n0,0,10\n0.5,4.5,10\n",
        "time,mydrug\n" + "".join(f"2027-03-0{1 + n // 2} {8 + 12 * (n % 2):02d}:00,10\n" for n in range(9)),
    ],
)
def test_other_ways_to_write_nine_doses(study, write, content):
    done = study.simulate(write("doses.csv", content))
    assert (done.cost, hours(done), done.switches) == (pytest.approx(90), list(range(0, 108, 12)), True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NONMEM, r"column TIME: has no unit.*TIME \(hour\)"),
        ("ID,TIME (h),AMT\n1,0,10\n2,0,10\n", "column ID: names 2 patients"),
        ("TIME (h),AMT,RATE\n0,10,5\n", "row 2, column RATE: asks for an infusion"),
        ("TIME (h),AMT,EVID\n0,10,4\n", "row 2, column EVID: is 4"),
        ("TIME (h),AMT,EVID\n0,10,0\n", "which is no dose"),
        ("TIME (h),AMT,II,ADDL\n0,10,0,3\n", "row 2, column II: must be above zero"),
        ("TIME (h),AMT,II,ADDL\n0,10,12,500\n", "row 2: gives a dose at 60, outside the horizon"),
        ("TIME (h),AMT\n0,10\n0,5\n", "row 3: gives mydrug at 0, as row 2 does"),
        ("TIME (h),AMT\n0,11\n", "row 2: mydrug is 11 mg, outside its bounds"),
        ("start,end,mydrug,II\n0,4,10,24\n", "column II: belongs to dose records"),
        ("start,end,mydrug (mg/m^2)\n0,4,5\n", "needs body_surface"),
        ((INPUTS / "doses-frequency-column.csv").read_text(), "column frequency: .*as its interval"),
        ("time,mydrug,Route\n0,10,IV\n", "column Route: .*absorbed"),
        ("time,mydrug,study day\n08:00,10,2\n", "column study day: .*whole time"),
        ("time,mydrug,time unit\n8,10,h\n", "column time unit: .*in the heading"),
        ("time,mydrug (mg),unit\n0,10,mcg\n", "row 2, column unit: .*keep one unit"),
        ("time,mydrug,unit\n0,10,mcg\n1,10,\n", "row 3, column unit: must be the unit"),
        ("date,start,end,mydrug\n2027-03-01,0,1,10\n", "column date: cannot stand beside"),
        ("date,time,mydrug\n2027-03-01,8,10\n", "row 2, column time: '8' is not a time of day"),
        ("date,mydrug\n46447,10\n", "row 2, column date: '46447' is not a date"),
        ("time,mydrug\n20:00,10\n08:00,5\n", "row 3, column time: goes back from 20:00 to 08:00"),
        ("start,end,mydrug\n8 PM,8 AM,10\n", "row 2, column end: goes back"),
        ("TIME,AMT\n20:00,10\n08:00,.\n21:00,10\n", "row 3, column TIME: goes back"),
        ("TIME,AMT,II,ADDL\n0 h,10,12,1\n2 day,10,12,1\n", "column II: needs a unit"),
        ("TIME (h),AMT,CMT\n0,10,1\n12,10,2\n", "row 3, column CMT: .*compartments 1 and 2"),
        ("TIME (h),AMT,CMT,DRUG\n0,10,1,mydrug\n12,10,2,mydrug\n", "compartments 1 and 2"),
        *(
            (f"time,mydrug\n{year},10\n", "fiscal year")
            for year in ("2027/28", "2027-28", "2027/2028", "27/28", "FY27")
        ),
        ("start,end,mydrug\n2027,2030,10\n", "calendar years.*count from 0"),
    ],
)
def test_doses_that_cannot_be_read_as_meant_are_refused(study, write, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        study.simulate(write("doses.csv", content))
    assert "--ignore" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("date,time,mydrug\n2027-03-01,08:00,10\n2027-03-01,9:30 PM,10\n2027-03-02,08:15,5\n", [0, 13.5, 24.25]),
        ("DATE,TIME,AMT,II (h),ADDL\n3/13/2027,20:00,10,12,1\n3/15/2027,8:00,10,.,.\n", [0, 12, 36]),
        ("Date,mydrug\n2027-03-01,10\n2027-03-03,10\n", [0, 48]),
        ("time,mydrug\n13-Mar-27 08:00,10\n14-Mar-27 09:00,10\n", [0, 25]),
        ("time,mydrug\n8:00 AM,10\n8:00 PM,10\n", [8, 20]),
        ("time,mydrug\n1/3,10\n", [8]),
        ("TIME,AMT,II,ADDL\n0 h,10,12,2\n", [0, 12, 24]),
    ],
)
def test_times_as_charts_have_them(study, write, content, expected):
    assert hours(study.simulate(write("doses.csv", content))) == expected


def test_a_workbook_with_dates_times_and_units_in_their_own_columns(study, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "mydrug", "Units"])
    book.active.append([date(2027, 3, 1), time(20), 0.125, "mg/kg"])
    book.active.append([date(2027, 3, 2), time(8, 30), 5, "mg"])
    book.save(tmp_path / "chart.xlsx")
    done = study.simulate(tmp_path / "chart.xlsx")
    assert (hours(done), done.cost) == ([0, 12.5], 11.25)


@pytest.mark.parametrize(
    ("content", "total"),
    [
        ((INPUTS / "doses-unit-column.csv").read_text(), 0.09),
        ("time;mydrug;Dose unit\n0;2,5;mg\n1;0,2;mg/kg\n2;0;\n", 12.5),
        ("TIME (h),AMT,DV,UNITS\n0,500,.,mcg\n1,.,3,ng/mL\n", 0.5),
    ],
)
def test_a_column_gives_each_row_its_unit(study, write, content, total):
    assert study.simulate(write("doses.csv", content)).cost == pytest.approx(total)


def test_charted_times_stay_as_tidy_as_they_were_written(study, write):
    path = write("doses.csv", "TIME (h),AMT,II,ADDL\n0,10,8,8\n")
    read = read_schedule(path, study.levers, 60, "day")
    assert [(24 * step.start, 24 * step.end) for step in read.steps[:-1]] == [(h, h + 4) for h in range(0, 64, 8)]
    assert [24 * dose.time for dose in study.simulate(path).doses] == list(range(0, 72, 8))
    assert read.charted
    assert read_schedule(write("single.csv", "time,mydrug\n0,10\n"), study.levers, 60, "day").charted
    assert not read_schedule(INPUTS / "doses-per-kg.csv", study.levers, 60, "day").charted


def test_what_is_ambiguous_among_two_drugs_is_refused(write):
    drugs = {"d": DRUG | {"interval": "12 hour"}, "e": DRUG | {"interval": "1 day", "acts_on": "L", "effect": 0.25}}
    study = tumour(parameters={"drugs": drugs})
    with pytest.raises(InputError, match=r"row 2: repeats row 3, .*give e again.*merge the rows, or write 0"):
        study.simulate(write("s.csv", "start,end,d,e\n0.5,1,10,5\n0,0.5,10,5\n"))
    with pytest.raises(InputError, match=r"column unit: .*beside one drug"):
        study.simulate(write("s.csv", "time,d,e,unit\n0,10,5,mg\n"))
    assert study.simulate(write("s.csv", "start,end,d,e\n0,1,10,5\n1,2,10,5\n")).cost == 50
    assert study.simulate(write("s.csv", "start,end,d,e\n0,0.5,10,5\n0.5,1,5,5\n")).cost == 20


def test_a_column_is_skipped_when_the_user_says_so(cli):
    arguments = "simulate", INPUTS / "tumour.toml", "--schedule", INPUTS / "doses-frequency-column.csv"
    assert cli(*arguments, "--ignore", "Frequency", "--json")["cost"] == 80


def test_going_over_a_limit_is_said(cli, write):
    scenario = write("limited.toml", (INPUTS / "tumour.toml").read_text() + 'max_total = "100 mg"\n')
    said = cli("simulate", scenario, "--schedule", write("long.csv", "start,end,mydrug\n0,30,10\n"))
    assert "600 mg of mydrug in all, which is over the limit of 100 mg" in said
    crowded = cli("simulate", scenario, "--schedule", write("often.csv", "TIME (h),AMT,II,ADDL\n0,10,2,3\n"), "--json")
    assert (crowded["cost"], "only 0.0833 days apart" in crowded["over_limits"][0]) == (40, True)


def test_a_drug_keeps_its_times_while_another_changes():
    drugs = {"d": DRUG | {"interval": "1 day"}, "e": DRUG | {"interval": "8 hour", "acts_on": "L", "effect": 0.25}}
    study = tumour(parameters={"drugs": drugs})
    done = study.simulate([Step(0, 0.25, {"d": 10}), Step(0.25, 1.25, {"d": 10, "e": 5})])
    assert [(dose.lever, hour) for dose, hour in zip(done.doses, hours(done), strict=True)] == [
        ("d", 0), ("e", 6), ("e", 14), ("e", 22), ("d", 24),
    ]  # fmt: skip


@pytest.mark.parametrize("min_step", ["5 hour", "30 hour"])
def test_planned_doses_stay_on_their_times_under_any_min_step(min_step):
    study = tumour(min_step=min_step, horizon="30 day")
    plan = study.plan()
    assert plan.verdict == "switch"
    assert all(hour % 12 == 0 for hour in hours(plan.outcome))
    assert Replay(study, plan.schedule, {"d": 0.9}).rest() == pytest.approx(plan.target, abs=1e-4)


def test_a_lever_may_be_headed_with_the_unit_that_it_is_shown_in(write):
    market = bifmech.load({"domain": "technology-adoption", "parameters": {"currency": "EUR"}})
    done = market.simulate(write("s.csv", "start,end,subsidy_row (EUR a year)\n0,2,3\n"))
    assert done.cost == 6


def test_a_cohort_runs_the_levels_that_it_prints(cli):
    files = "--table", INPUTS / "cohort-baselines.csv", "--schedule", INPUTS / "tax-50.csv"
    cli("cohort", INPUTS / "tax.toml", *files, "--share", 0, "--individual", 0, "-o", "out")
    standing_tax = pd.read_csv("out/cohort.csv").iloc[1]
    assert (standing_tax["status"], standing_tax["x"]) == ("not switched", pytest.approx(0.061, abs=5e-4))
    alone = bifmech.load(INPUTS / "tax.toml").changed({"baseline_rate": 0.3}).simulate(INPUTS / "tax-50.csv")
    assert standing_tax["net_present_value"] == pytest.approx(alone.net_present_value, rel=1e-4)


def test_doses_per_kg_follow_each_patient(study, write):
    patients = write("patients.csv", "body_mass (kg)\n40\n100\n")
    roomy = study.changed({"drugs.mydrug.max_dose": "30 mg"}, horizon="5 day")
    # The volume is per kg too, so doses per kg give everyone the same concentration.
    per_kg = roomy.cohort(table=patients, schedule=INPUTS / "doses-per-kg.csv", **ONLY_THE_SCHEDULE)
    assert per_kg.frame["y"].tolist() == pytest.approx([roomy.simulate(INPUTS / "doses-per-kg.csv").end[1]] * 2)
    flat = roomy.cohort(table=patients, schedule=[Step(0, 4.5, {"mydrug": 10})], **ONLY_THE_SCHEDULE)
    assert flat.frame["status"].tolist() == ["switched", "not switched"]
    planned = study.changed({"drugs.mydrug.max_dose": "0.2 mg/kg"}).cohort(table=patients, **ONLY_THE_SCHEDULE)
    assert (planned.counts["switched"], planned.capped, planned.dosed_per) == (2, 0, {"mydrug": "mg/kg"})
    assert study.cohort(table=patients, schedule=INPUTS / "doses-per-kg.csv", **ONLY_THE_SCHEDULE).capped == 1


def test_a_stored_plan_for_drugs_at_different_intervals_reads_as_it_was_meant(cli):
    stored = INPUTS.parent / "format-1/two-drugs"
    summary = json.loads((stored / "summary.json").read_text())
    study = bifmech.load(stored / "scenario.toml")
    replayed = study.simulate(stored / "schedule.csv")
    assert (replayed.cost, replayed.arrival) == pytest.approx((summary["cost"], summary["arrival"]), rel=1e-4)
    assert cli("plan", stored / "scenario.toml", "--json").keys() >= summary.keys()
