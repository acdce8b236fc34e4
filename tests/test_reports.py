import csv
import json
import os
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import bifmech
from bifmech.domain.scenario import EXAMPLES

HOSTILE = "<b>R&D $5_a</b> 50% $x$"


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.toml")))
def test_every_example_runs_and_its_schedule_replays(cli, name):
    assert "Verdict: " in cli("run", name)
    folder = Path("reports", name)
    summary = json.loads((folder / "summary.json").read_text())
    replayed = cli("simulate", name, "--schedule", folder / "schedule.csv", "--json")
    assert (replayed["end"], replayed["cost"]) == (summary["end"], summary["cost"])
    last = list(csv.DictReader((folder / "trajectory.csv").read_text().splitlines()))[-1]
    assert [float(last[name]) for name in summary["coordinates"]] == summary["end"]
    assert "Missing from" not in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('domain = "taxation"\nparameters.max_rate = 0', "impossible"),
        ('domain = "taxation"\nstart = [0, 1]', "impossible"),
        ('domain = "taxation"\nparameters.max_rate = 0.48\nplan = {horizon = "60 year", target = [1, 1]}', "fragile"),
        ('domain = "taxation"\nplan.discount_rate = "20 % / year"', "no-gain"),
        ('domain = "technology-adoption"\nplan = {reach.x = 0.5, objective = "money"}', "reach"),
        ('domain = "technology-adoption"\nplan.horizon = "1 month"', "not-found"),
        ('domain = "technology-adoption"\nparameters = {base_temperature = 9, max_subsidy = 0}', "no-gain"),
        ('domain = "cancer-metabolism"\nparameters.L = 17', "no-gain"),
        ('domain = "cancer-metabolism"\nparameters.exposures.dish = {acts_on = "L", max_intensity = 0.3}', "switch"),
    ],
)
def test_every_verdict_has_a_whole_report(cli, write, text, verdict):
    assert f"Verdict: {verdict}" in cli("run", write("mine.toml", text), "-o", "out")
    assert "Missing from" not in Path("out/report.html").read_text()
    assert (
        cli("simulate", "mine.toml", "--schedule", "out/schedule.csv", "--json")["end"]
        == cli("plan", "mine.toml", "--json")["end"]
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    scenario = {
        "domain": "taxation",
        "title": HOSTILE,
        "parameters": {"sectors": [HOSTILE, "=1+1"], "currency": "</script>$"},
    }
    return bifmech.load(scenario).report(tmp_path_factory.mktemp("report"), ["pdf", "png"])


def test_users_text_stays_text_in_figures_and_tables(hostile):
    assert HOSTILE in ElementTree.parse(hostile / "figures/sector-payoffs.svg").getroot().itertext()
    assert [row[0] for row in csv.reader((hostile / "tables/winners.csv").read_text().splitlines())] == [
        "Party",
        HOSTILE,
        "'=1+1",
        "Treasury",
    ]
    assert (
        r"\textless{}b\textgreater{}R\&D \$5\_a\textless{}/b\textgreater{} 50\% \$x\$ &"
        in (hostile / "tables/winners.tex").read_text()
    )
    assert (hostile / "figures/timeline.pdf").read_bytes().startswith(b"%PDF")
    assert (hostile / "figures/timeline.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium on the PATH")
def test_the_page_in_chromium(hostile):
    errors, requests = [], []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((hostile / "report.html").as_uri())
        assert (page.inner_text("h1"), page.title(), page.locator("b").count()) == (HOSTILE, HOSTILE, 0)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        schedule = page.locator("header table").first.bounding_box()
        assert schedule["y"] + schedule["height"] < page.viewport_size["height"]

        def markers():
            return page.eval_on_selector_all(
                "figure:has(.marker)", "all => all.map(one => one.querySelector('.marker').style.cssText)"
            )

        before = markers()
        page.fill("#time", page.get_attribute("#time", "max"))
        assert [old != new for old, new in zip(before, markers(), strict=True)] == [True] * 3
        assert page.inner_text("#now") == "20"
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [(hostile / "report.html").as_uri()]


def test_results_display_in_notebooks(example):
    study = example("tax-two-sectors").changed(objective="effort", margin=0)
    plan, section = study.plan(), study.sections()[0][0]
    assert plan.to_frame().to_dict("records") == [
        {"start": 0, "end": pytest.approx(4.759, abs=0.005), "tax_row": 0, "tax_column": 0.8}
    ]
    assert "<table" in plan._repr_html_()
    assert list(plan.outcome.to_frame())[:4] == ["time", "x", "y", "welfare"]
    assert "<svg" in section.figures[0]._repr_svg_()


def test_solve_and_the_papers_figures(cli, write):
    game = write("g.toml", "row = [[10, 0], [0, 5]]\ncolumn = [[2, 0], [0, 4]]")
    found = cli("solve", game, "--temperature", 1, 2, "--json", "-o", "out")
    assert [(one["x"], one["stable"]) for one in found["equilibria"]] == [
        (pytest.approx(x), s) for x, s in ((0.048908034, True), (0.389625472, False), (0.997381868, True))
    ]
    assert "1.511531" in cli("solve", game, "-t", 1, 2)
    assert "--temperature: a temperature must be" in cli("solve", game, "-t", -1, 2, status=2)
    cli("paper-figures", "-o", "paper")
    assert (len(list(Path("out/figures").iterdir())), len(list(Path("paper/figures").iterdir()))) == (5, 16)


@pytest.mark.parametrize("tables", ["[[0, 0], [0, 0]]", "[[1, 0], [0, 1]]"])
def test_solve_draws_degenerate_and_symmetric_games(cli, write, tables):
    found = cli("solve", write("g.toml", f"row = {tables}\ncolumn = {tables}"), "-t", 0.5, 0.5, "--json", "-o", "out")
    assert [(one["x"], one["y"]) for one in found["equilibria"]] == [(0.5, 0.5)]
    assert "Missing from" not in Path("out/solve.html").read_text()


def test_help_loads_no_numpy_and_no_plugin():
    code = "import sys, bifmech.cli; bifmech.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "bifmech_domains", "pluggy"} & set(loaded)
