import codecs
import datetime
import json
import os
import stat
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import bifmech
from bifmech import Section
from bifmech.errors import InputError
from bifmech.files.output import MANIFEST, write_folder
from bifmech.report.drawing import render
from bifmech.report.page import summary_text

OLD = {"report.html": "old", "schedule.csv": "old", "tables/dropped.csv": "old"}
NEW = {"report.html": "new", "tables/added.csv": "new", "schedule.csv": "new"}


def test_output_never_replaces_what_bifmech_did_not_write(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, "run", {"a.csv": "1", "figures/old.svg": "1"})
    write_folder(tmp_path, "sweep", {"b.csv": "1"})
    write_folder(tmp_path, "run", {"a.csv": "2"})
    assert sorted(path.name for path in tmp_path.rglob("[!.]*.*")) == ["a.csv", "b.csv", "notes.txt"]
    with pytest.raises(InputError, match=r"notes\.txt: was not written by bifmech"):
        write_folder(tmp_path, "run", {"a.csv": "3", "notes.txt": "ours"})
    assert (tmp_path / "a.csv").read_text() == "2"
    (tmp_path / "a.csv").write_text("edited")
    with pytest.raises(InputError, match="edited since"):
        write_folder(tmp_path, "run", {"a.csv": "3"})


def test_a_failed_write_leaves_earlier_output_whole(tmp_path, monkeypatch):
    write_folder(tmp_path, "run", {"a": "1", "b": "1"})
    write_bytes = Path.write_bytes

    def disk_fills(path, content):
        if content == b"large":
            raise OSError(28, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", disk_fills)
    with pytest.raises(InputError, match="No space"):
        write_folder(tmp_path, "run", {"a": "2", "b": "large"})
    assert [(tmp_path / name).read_text() for name in "ab"] == ["1", "1"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("locked", [*OLD, "tables/added.csv", MANIFEST])
def test_a_locked_file_leaves_the_folder_all_old(tmp_path, monkeypatch, locked):
    before = contents(write_folder(tmp_path, "run", OLD))

    def refusing(operation):
        def refuse(*paths, **options):
            if tmp_path / locked in map(Path, paths):
                raise PermissionError(13, "Permission denied")
            return operation(*paths, **options)

        return refuse

    with monkeypatch.context() as excel:
        for name in ("replace", "rename", "unlink"):
            excel.setattr(os, name, refusing(getattr(os, name)))
        with pytest.raises(InputError, match="nothing was changed; close it") as refused:
            write_folder(tmp_path, "run", NEW)
    assert refused.value.file == str(tmp_path / locked)
    assert contents(tmp_path) == before


KILLED_WRITE = """
import os, pathlib, sys
from bifmech.files.output import write_folder
moves_left, replace = int(sys.argv[2]), os.replace
def replace_or_die(*paths):
    global moves_left
    replace(*paths)
    moves_left -= 1
    if not moves_left:
        os._exit(9)
os.replace = replace_or_die
write_folder(pathlib.Path(sys.argv[1]), "run", {files})
"""


@pytest.mark.parametrize("moves", range(1, 9))
def test_a_kill_among_the_moves_mixes_nothing_and_blocks_no_later_run(tmp_path, moves):
    write_folder(tmp_path, "run", OLD)
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITE.format(files=NEW), tmp_path, str(moves)])
    assert killed.returncode == 9
    assert len({text for name, text in contents(tmp_path).items() if not name.startswith(".")}) <= 1
    write_folder(tmp_path, "run", {"report.html": "third"})
    assert {name for name in contents(tmp_path) if not name.startswith(".")} == {"report.html"}
    assert not list(tmp_path.glob(".bifmech-staging-*"))


@pytest.mark.parametrize(
    ("mark", "encoding", "line_end"),
    [
        (b"", "utf-8", "\n"),
        (b"", "cp1252", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
def test_fit_into_keeps_the_form_of_the_file(cli, write, mark, encoding, line_end):
    original = mark + '# Société\ndomain = "taxation"\n'.replace("\n", line_end).encode(encoding)
    scenario = write("mine.toml", original)
    scenario.chmod(0o600)
    mode = stat.S_IMODE(scenario.stat().st_mode)
    games = "row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left\n10,0,0,5,2,0,0,4,200,5,12"
    cli("fit", write("Łódź.csv", games), "--into", scenario)
    text = scenario.read_bytes().decode(encoding)
    assert scenario.read_bytes().startswith(original)
    assert text.count("\n") == text.count(line_end)
    assert stat.S_IMODE(scenario.stat().st_mode) == mode
    assert set(bifmech.load(scenario).scenario.sources.values()) == {"maximum-likelihood fit to Łódź.csv"}


def svg(draw):
    return render(draw, (5.0, 3.7), ["svg"]).files["svg"].decode()


def test_log_axes_have_readable_ticks_and_dollars_stay_dollars():
    def draw(canvas):
        wide, narrow, signed, share = canvas.subplots(2, 2).flat
        wide.loglog([0.01, 100], [1, 1000])
        wide.set_title("From $5 to $10")
        wide.inset_axes([0.5, 0.5, 0.4, 0.4]).set_yscale("log")
        canvas.colorbar(narrow.scatter([2, 6], [2, 6], c=[1, 100], norm="log"))
        narrow.set_xscale("log")
        signed.set(yscale="symlog", ylim=(-100, 100), xlim=(0, 1e9))
        signed.ticklabel_format(axis="x", useMathText=True)
        share.set(yscale="logit", ylim=(0.01, 0.99))

    drawn = svg(draw)
    assert "mathdefault" not in drawn
    assert all(f">{label}<" in drawn for label in ("0.01", "100", "From $5 to $10"))


def test_the_users_matplotlib_settings_neither_change_figures_nor_are_changed():
    def draw(canvas):
        canvas.subplots().plot([0, 1e7], [0, 1])

    plain = svg(draw)
    with mpl.rc_context({"savefig.bbox": "tight", "lines.marker": "o", "text.usetex": True, "figure.dpi": 30}):
        assert svg(draw) == plain
        assert mpl.rcParams["lines.marker"] == "o"


def test_any_facts_can_be_stored():
    facts = {
        "missing": [float("nan"), np.float32("inf"), np.array([1, -np.inf])],
        "numbers": (np.int64(3), np.True_, Decimal("0.5")),
        "others": [{"b", "a"}, datetime.date(2020, 1, 2), 1j],
        "frame": pd.DataFrame({"x": [np.nan]}),
        (1, 2): {np.int64(3): 4},
    }
    assert json.loads(summary_text({}, [Section("mine", "Mine", facts=facts)]))["sections"]["mine"] == {
        "missing": [None, None, [1, None]],
        "numbers": [3, True, 0.5],
        "others": [["a", "b"], "2020-01-02", "1j"],
        "frame": {"x": {"0": None}},
        "(1, 2)": {"3": 4},
    }
