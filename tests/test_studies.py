import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy.stats import binomtest

from bifmech import Runner, Step
from bifmech.errors import InputError
from bifmech.studies import cluster
from bifmech.studies.shares import Share
from reference import tax, tumour

PATIENTS = {"T_h": {"normal": [1.8, 0.2]}, "drugs.d.half_life": {"lognormal": ["12 hour", 1.3]}}
ONLY_THE_SCHEDULE = {"share": 0, "individual": 0}


def test_a_sweep_gives_each_scenarios_own_plan_and_survives_a_bad_one():
    frame = tax().sweep({"max_rate": [0.45, "80 %", 1.5], "plan.horizon": ["6 year", "240 month"]}).frame
    assert frame["verdict"].tolist() == ["impossible", "impossible", "not-found", "switch", "failed", "failed"]
    assert frame["cost"][3] == tax().plan().cost
    assert "max_rate: must be" in frame["reason"][4]


def test_results_do_not_depend_on_the_number_of_workers():
    frames = [
        tax().sweep({"row[0][0]": {"from": 8, "to": 12, "points": 12}}, runner=Runner(workers)).frame
        for workers in (1, 2)
    ]
    pd.testing.assert_frame_equal(*frames)


def test_cohort_members_end_where_they_would_alone():
    study, steps = tumour(horizon="20 day"), [Step(0, 5, {"d": 10})]
    found = study.cohort(
        PATIENTS | {"drugs.d.max_dose": {"uniform": ["8 mg", "12 mg"]}}, schedule=steps, size=40, **ONLY_THE_SCHEDULE
    )
    for heat, half_life, cap, status, x, y, *_ in found.frame.itertuples(index=False):
        alone = tumour({"half_life": f"{half_life} day", "max_dose": f"{cap} mg"}, {"T_h": heat}, horizon="20 day")
        done = alone.simulate([Step(0, 5, {"d": min(10, cap)})])
        assert (x, y) == pytest.approx(done.end, abs=1e-6)
        assert status == (
            "not bistable" if not 1.535984 < heat < 2.083511 else "switched" if done.lasts else "not switched"
        )
    assert sum(found.counts.values()) == 40
    assert min(found.counts[status] for status in ("switched", "not switched", "not bistable")) > 0


def test_shares_have_wilsons_interval():
    assert Share.of(17, 60).interval == pytest.approx(binomtest(17, 60).proportion_ci(method="wilson"), abs=1e-6)


def test_the_cheapest_schedule_holds_on_a_fresh_sample():
    study, vary = tax(), {"row.0.0": {"normal": [10, 0.7]}, "learning_rate": {"lognormal": ["1 / year", 1.2]}}
    half, most = (study.cohort(vary, size=2000, share=share, individual=8) for share in (0.5, 0.9))
    assert 0.87 < most.cheapest.fresh.share < 0.94
    assert 0.46 < half.cheapest.fresh.share < 0.57
    assert half.cheapest.cost == pytest.approx(3.8072, rel=0.08)
    assert most.cheapest.cost > half.cheapest.cost
    assert 0.05 < most.individual.saving < 0.5
    assert not tax(0.5).cohort(vary, size=200, share=1, individual=0).cheapest.reached


def test_a_users_table_with_units_and_a_failed_member(cli, write):
    text = "Ward 7\nPatient;T_h;Half life (hour);interval\nÎle 1;1,8;12;12 h\n=1+1;-1;12;12 h\nBâle 2;1,9;1 day;8 h\n"
    table = write("patients.csv", text.encode("cp1252"))
    found = cli(
        "cohort", "cancer-short-course", "--table", table, "--share", 0, "--individual", 0, "-o", "out", "--json"
    )
    frame = pd.read_csv("out/cohort.csv")
    assert frame["name"].tolist() == ["Île 1", "'=1+1", "Bâle 2"]
    assert frame["drugs.switcher.half_life (day)"].tolist() == [0.5, 0.5, 1]
    assert (frame["status"].tolist(), found["counts"]["failed"]) == (["switched", "failed", "switched"], 1)
    assert "needs a unit" in cli(
        "cohort", "cancer-short-course", "--table", write("bare.csv", "half_life\n12\n"), status=2
    )
    assert "did you mean 'T_o'" in cli(
        "sweep", "cancer-short-course", "--table", write("typo.csv", "T_h,T_oo\n1,1\n"), status=2
    )


def test_sensitivity_finds_what_matters():
    found = tax().sensitivity({"learning_rate": ["0.7 / year", "1.5 / year"], "cost_of_funds": [0, 0.5]}, samples=16)
    total = found.frame.set_index(["output", "parameter"])["total"]
    assert total["cost", "learning_rate"] > 0.7
    assert total["cost", "cost_of_funds"] == 0
    assert "'switches' does not vary" in found.notes[0]


def test_studies_join_the_report_when_asked(cli, write):
    tables = (
        "[sweep]\nvary.max_rate = [0.4, 0.8]\n[cohort]\nsize = 50\nindividual = 2\nvary.row.0.0 = {normal = [10, "
        "1]}\n[sensitivity]\nsamples = 4\nvary.max_rate = [0.4, 0.9]\n"
    )
    write(
        "seen.csv",
        "row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left\n10,0,0,5,2,0,0,4,100,3,5",
    )
    cli("run", write("all.toml", f'domain = "taxation"\n{tables}[fit]\ndata = "seen.csv"'), "-o", "out")
    page = Path("out/report.html").read_text()
    assert all(f"<h2>{title}" in page for title in ("Sweep", "Cohort", "Sensitivity", "Fitted"))
    assert "Missing from" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "--vary", "max_rate=0:0.9:1e9"], "limit of 250,000"),
        (["sweep", "--vary", "maxrate=0:0.9:3"], "did you mean 'max_rate'"),
        (["cohort", "--vary", "max_rate=normal(0.8, 0.1)", "--size", 10**10], "limit of 2,000,000"),
        (["cohort", "--vary", "max_rate=normel(0.8, 0.1)"], "did you mean 'normal'"),
        (["cohort"], "needs a table, or a distribution"),
        (["sensitivity", "--vary", "max_rate=0.5:0.9", "--samples", 50], "power of two"),
    ],
)
def test_bad_studies(cli, arguments, message):
    assert message in cli(*arguments, "tax-two-sectors", status=2)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


LEAST_EFFORT = 'domain = "taxation"\nplan.objective = "effort"'
SWEEP = ["sweep", "mine.toml", "--vary", "max_rate=0.6:0.9:60"]


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def finished_chunks():
    return len(list(Path("out").glob(".bifmech-chunks/*.json")))


def test_a_killed_run_goes_on_and_a_changed_scenario_starts_afresh(cli, write):
    write("mine.toml", LEAST_EFFORT)
    process = start("bifmech", *SWEEP, "--workers", 1, "-o", "out")
    wait_for(lambda: finished_chunks() >= 2)
    process.kill()
    process.wait()
    write("mine.toml", f"{LEAST_EFFORT}\nplan.margin = 0")
    assert "going on" not in cli(*SWEEP, "--workers", 1, "-o", "out")
    changed = pd.read_csv("out/sweep.csv")
    write("mine.toml", LEAST_EFFORT)
    assert "going on from" in cli(*SWEEP, "--workers", 1, "-o", "out")
    resumed = pd.read_csv("out/sweep.csv")
    assert (resumed["cost"] > changed["cost"]).all()
    assert resumed["cost"][0] == tax(0.6, margin=0.1).plan().cost
    assert not finished_chunks()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result(cli, write):
    from distributed import Client, LocalCluster

    write("mine.toml", LEAST_EFFORT)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", processes=True, dashboard_address="127.0.0.1:0") as local,
        Client(local) as client,
    ):
        address = local.scheduler_address
        options = (
            "--no-nanny",
            "--no-dashboard",
            "--nthreads",
            1,
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        processes = [start("distributed.cli.dask_worker", address, *options) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            processes.append(start("bifmech", *SWEEP, "--scheduler", address, "-o", "out"))
            assert wait_for(finished_chunks) < 10
            processes[0].send_signal(signal.SIGKILL)
            assert processes[-1].wait(120) == 0
        finally:
            for process in processes:
                process.kill()
                process.wait()
    cli(*SWEEP, "--workers", 1, "-o", "here")
    assert Path("out/sweep.csv").read_text() == Path("here/sweep.csv").read_text()
    assert np.isfinite(pd.read_csv("out/sweep.csv")["cost"]).all()


def test_a_sensitivity_study_whose_samples_all_fail_gives_the_failure():
    with pytest.raises(InputError, match=r"12 of 12 plans failed.*baseline_rate"):
        tax(0.5).sensitivity({"baseline_rate": [0.7, 0.9]}, samples=4)


def scaled(scenario, number):
    """Stands for a plugin that reads a data file, in a study that is stopped at the number in another file."""
    if Path("stop").read_text() == str(number):
        raise KeyboardInterrupt
    return [number * float(Path("factor").read_text()), float("nan")]


def test_kept_chunks_are_dropped_when_a_data_file_changes(tmp_path, monkeypatch, capsys, write):
    monkeypatch.chdir(tmp_path)
    scenario = tax().scenario

    def study(factor, stop=None):
        write("factor", str(factor))
        write("stop", str(stop))
        rows = Runner(1, checkpoints=tmp_path / "kept").map("Study", scaled, scenario, [(n,) for n in range(20)])
        return [value for value, _ in rows]

    with pytest.raises(KeyboardInterrupt):
        study(1, stop=15)
    with pytest.raises(KeyboardInterrupt):
        study(2, stop=2)
    assert "starting afresh" in capsys.readouterr().err
    assert study(2) == list(range(0, 40, 2))
    assert "going on from 2 of 20" in capsys.readouterr().err


def running(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, processes))


def long_sweep(write, *options):
    write("mine.toml", LEAST_EFFORT)
    command = ["bifmech", "sweep", "mine.toml", "--vary", "max_rate=0.6:0.9:5000", "-o", "out", *options]
    # A shell's background job ignores Ctrl-C, and passes that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if os.name == "posix" else None
    return subprocess.Popen(
        [sys.executable, "-m", *command],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
    )


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("event", ["worker killed", "Ctrl-C", "parent terminated", "parent killed"])
def test_a_stopped_study_says_so_once_and_leaves_no_process(cli, write, event):
    process = long_sweep(write, "--workers", "2")
    children = []
    try:
        wait_for(lambda: finished_chunks() >= 2)
        children = psutil.Process(process.pid).children(recursive=True)
        if event == "worker killed":
            next(child for child in children if "LokyProcess" in " ".join(child.cmdline())).kill()
        elif event == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.send_signal(signal.SIGKILL if event == "parent killed" else signal.SIGTERM)
        _, said = process.communicate(timeout=60)
        wait_for(lambda: not running(children))
    finally:
        for one in (process, *running(children)):
            one.kill()
    assert process.returncode
    assert finished_chunks() >= 2
    assert "Traceback" not in said
    if event != "parent killed":
        assert said.count("Finished chunks are kept") == 1
        assert "Warning" not in said


@pytest.fixture
def scheduler(tmp_path):
    """A Dask scheduler without workers: its process and its address."""
    where = ("--host", "127.0.0.1", "--port", 0, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    file = tmp_path / "scheduler.json"
    process = start("distributed.cli.dask_scheduler", *where, "--scheduler-file", file)
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield process, json.loads(file.read_text())["address"]
    finally:
        process.kill()
        process.wait()


def test_a_cluster_without_workers_and_then_without_a_scheduler(cli, write, scheduler, monkeypatch):
    process, address = scheduler
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.2)
    write("mine.toml", LEAST_EFFORT)
    said = cli(*SWEEP, "--scheduler", address, "-o", "out", status=2)
    assert "has no worker; start one. Finished chunks are kept" in said
    sweep = long_sweep(write, "--scheduler", address)
    try:
        assert "waiting up to" in sweep.stderr.readline()
        process.kill()
        _, said = sweep.communicate(timeout=60)
    finally:
        sweep.kill()
    assert "stopped answering; start it again. Finished chunks are kept" in said
    assert "Traceback" not in said
