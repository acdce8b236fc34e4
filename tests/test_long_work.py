"""Progress, the sharing of chunks, and what keeps a long job's memory down."""

import gc
import os
import re
import signal
import subprocess
import sys
import time
import weakref
from functools import partial
from itertools import count
from pathlib import Path

import click
import joblib
import numpy as np
import pytest

import bifmech
from bifmech import Runner, progress
from bifmech.cli.shared import print_table, runner_for
from bifmech.domain.scenario import EXAMPLES
from bifmech.kernels.record import Recorder
from bifmech.planning import search
from bifmech.studies import runner, workers
from bifmech.studies.calibration.sampling import Posterior
from bifmech.studies.members import Members
from bifmech.studies.variation import Variants
from reference import tax, tumour

several_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="there is no other core to share with")


def where(number):
    time.sleep(0.01)
    if number < 0:
        raise ArithmeticError("in a chunk")
    return number, os.getpid()


@several_cores
def test_by_default_this_process_works_beside_one_fewer_worker_than_cores(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_WORKERS", 0)
    found = list(workers.run_here([partial(where, number) for number in range(40)], None))
    assert sorted(number for number, _ in found) == list(range(40))
    later = {process for number, process in found if number >= 2}
    assert os.getpid() in later
    assert 1 < len(later) <= joblib.cpu_count()


@several_cores
@pytest.mark.parametrize("place", [2, 30])
def test_a_failure_in_any_process_stops_the_work(monkeypatch, place):
    monkeypatch.setattr(workers, "_WORTH_WORKERS", 0)
    with pytest.raises(ArithmeticError, match="in a chunk"):
        list(workers.run_here([partial(where, -1 if number == place else number) for number in range(40)], None))


def test_a_long_search_says_how_far_it_is_and_a_short_one_says_nothing(cli, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 1000)
    assert "tried (0 s)" not in cli("plan", "tax-two-sectors")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    counts = re.findall(r"Searching: ([\d,]+) schedules or rules tried \(\d+ s\)", cli("plan", "tax-two-sectors"))
    tried = [int(count.replace(",", "")) for count in counts]
    assert len(tried) > 1
    assert tried == sorted(set(tried))
    assert cli("plan", "tax-two-sectors", "--json")["verdict"] == "switch"


def test_a_log_gets_a_studys_progress_before_its_end_and_a_lone_chunks_too(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    tax().sweep({"max_rate": {"from": 0.6, "to": 0.9, "points": 10}}, runner=Runner(1))
    said = capsys.readouterr().err
    assert "Sweep: 1 of 2 chunks finished" in said
    assert "Searching" not in said
    tax().sweep({"max_rate": [0.7, 0.8]}, runner=Runner(1))
    assert "Searching" in capsys.readouterr().err
    tax().sweep({"max_rate": [0.7, 0.8]}, runner=Runner(1, progress=False))
    assert not capsys.readouterr().err


def test_slow_chunks_are_not_all_run_again_to_check_them(tmp_path, monkeypatch):
    ran = []

    def noted(scenario, number):
        ran.append(number)
        return number

    study = partial(Runner(1, checkpoints=tmp_path, progress=False).map, "Study", noted, tax().scenario)
    study([(number,) for number in range(5)])
    ran.clear()
    monkeypatch.setattr(runner, "_CHECK_SECONDS", -1)
    assert study([(number,) for number in range(9)]) == list(range(9))
    assert ran == [0, 5, 6, 7, 8]


def two_patients(folder):
    header, *visits = (EXAMPLES / "tumour-from-visits.csv").read_text().splitlines()
    lines = [f"patient,{header}", *(f"{name},{visit}" for name in "AB" for visit in visits)]
    Path(folder, "visits.csv").write_text("\n".join(lines))
    study = bifmech.load("tumour-from-visits")
    return lambda runner: study.calibrate(data=Path(folder, "visits.csv"), series="patient", runner=runner).to_dict()


def two_arms(_):
    study = bifmech.load("tumour-adaptive-therapy").changed(horizon="700 day")
    arms = ["Continuous maximum dose", "Adaptive, as published"]
    return lambda runner: study.trial(arms=arms, size=2500, runner=runner).to_dict()


@pytest.mark.parametrize("job", [two_patients, two_arms])
def test_trials_and_calibrations_run_on_dask_and_go_on_from_its_chunks(job, tmp_path, capsys):
    from distributed import LocalCluster

    run = job(tmp_path)
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        on_cluster = run(Runner(scheduler=cluster.scheduler_address, checkpoints=tmp_path / "kept"))
    lost, *kept = (tmp_path / "kept").iterdir()
    lost.unlink()
    assert run(Runner(1, checkpoints=tmp_path / "kept")) == on_cluster
    assert f"going on from {len(kept)} of {len(kept) + 1}" in capsys.readouterr().err


STUDIES = """
import sys
from pathlib import Path
from bifmech import Runner, load
from bifmech.studies import runner

def stop(tasks, workers):
    raise StopAsyncIteration

def named(*arguments):
    files = chunk_files(*arguments)
    print(*(file.name for file in files))
    return files

chunk_files, runner.chunk_files, runner.run_here = runner.chunk_files, named, stop
for study, job, settings in (
    ("tumour-from-visits", "calibrate", {}),
    ("tumour-adaptive-therapy", "trial", {"arms": ["Continuous maximum dose", "Adaptive, as published"]}),
    ("cancer-short-course", "cohort", {}),
    ("tax-two-sectors", "sweep", {}),
    ("tax-two-sectors", "sensitivity", {"vary": {"max_rate": [0.6, 0.9]}}),
):
    try:
        getattr(load(study), job)(runner=Runner(checkpoints=Path(sys.argv[1])), **settings)
    except StopAsyncIteration:
        pass
"""


def test_every_study_names_its_chunks_alike_in_another_process(tmp_path):
    def names(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", STUDIES, tmp_path], env=environment).splitlines()

    first = names("1")
    assert len(first) == 5
    assert names("2") == first


def test_a_stop_while_sampling_prints_nothing(capsys, monkeypatch):
    calls = count()

    def stopped_soon(posterior, excess):
        if next(calls) > 5:
            raise KeyboardInterrupt
        return -excess

    monkeypatch.setattr(Posterior, "log_density", stopped_soon)
    with pytest.raises(KeyboardInterrupt):
        bifmech.load("tumour-from-visits").calibrate()
    printed = capsys.readouterr()
    assert not printed.out
    assert "Traceback" not in printed.err


@pytest.mark.skipif(os.name != "posix", reason="reads a POSIX signal mask")
def test_workers_are_deaf_to_ctrl_c_from_their_birth():
    mask = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [])
    assert all(signal.SIGINT in blocked for blocked in workers.run_here([mask] * 4, 2))
    assert signal.SIGINT not in mask()


def test_a_stop_that_lands_in_a_destructor_is_not_lost(tmp_path):
    class Dying:
        def __del__(self):
            raise KeyboardInterrupt

    with click.Context(click.Command("study")), pytest.raises(KeyboardInterrupt):
        runner_for(tmp_path, None, None)
        Dying()
        for _ in range(1000):
            time.sleep(0.01)


def test_members_with_the_same_times_of_doses_run_together_however_they_are_mixed():
    intervals = np.tile([1.0, 0.5, 2.0], 10)
    values = np.column_stack([intervals, np.linspace(1.5, 2, 30)])
    members = Members(tumour().scenario, Variants(["drugs.d.interval", "T_h"], ["day", ""], values), "best")
    assert [places.tolist() for places, _ in members.groups] == [list(range(first, 30, 3)) for first in range(3)]


def test_members_run_together_even_if_the_domains_words_format_what_they_differ_in():
    values = np.linspace(30, 34, 8)[:, None]
    members = Members(tumour().scenario, Variants(["L"], [""], values), "best")
    [(_, together)] = members.groups
    alone = [tumour().changed({"L": value}).problem.model.target[:, 0] for value in values[:, 0]]
    assert pytest.approx(np.array(alone), abs=1e-12) == together.target.T


def test_a_records_coefficients_are_freed_without_the_collector_of_cycles():
    def record():
        recorder = Recorder((2,), stocks=1)
        ((share, _),) = recorder.shares
        payoff = np.ones(1000)
        recorder.record([share * payoff, *recorder.stocks], [1.0])
        return weakref.ref(payoff)

    gc.disable()
    try:
        assert record()() is None
    finally:
        gc.enable()


def test_judging_in_batches_changes_no_plan(monkeypatch):
    whole = tax().plan().schedule
    monkeypatch.setattr(search, "_SIZE_AT_ONCE", 1)
    assert tax().plan().schedule == whole


def test_a_schedule_of_many_levers_is_printed_with_a_line_for_each(capsys):
    names = [f"Tax on sector {number}" for number in range(30)]
    print_table(bifmech.Table("steps", "The schedule.", ["Year", *names], [["0 to 3", *["80%"] * 30]]))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Year", "0", "to", "3"] in lines
    assert all([*name.split(), "80%"] in lines for name in names)
