import csv
import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock
from playwright.sync_api import sync_playwright

import bifmech
from bifmech.cli import main
from bifmech.domain.scenario import EXAMPLES
from programs import needs, typeset

NAMES = sorted(path.stem for path in EXAMPLES.glob("*.toml"))
A4_HEIGHT = 842  # points
HOSTILE = "<b>R&D $5_a</b> 50% $x$"


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    """Each example's folder, built once however many processes share the tests."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own

    def built(name):
        folder = shared / f"example-{name}"
        with FileLock(shared / f"example-{name}.lock"):
            if not (folder / "report.html").exists():
                result = CliRunner().invoke(main, ["run", name, "-o", str(folder)], catch_exceptions=False)
                assert "Verdict: " in result.output
        return folder

    return built


@pytest.mark.parametrize("name", NAMES)
def test_every_example_runs_and_its_schedule_replays(cli, report_of, name):
    folder = report_of(name)
    summary = json.loads((folder / "summary.json").read_text())
    scenario = fitted if (fitted := folder / "fitted.toml").exists() else name
    replayed = cli("simulate", scenario, "--schedule", folder / "schedule.csv", "--json")
    assert (replayed["end"], replayed["cost"]) == (summary["end"], summary["cost"])
    last = list(csv.DictReader((folder / "trajectory.csv").read_text().splitlines()))[-1]
    assert [float(last[name]) for name in summary["coordinates"]] == summary["end"]
    page = (folder / "report.html").read_text()
    assert "Missing from" not in page
    assert re.findall(r"\de\+\d+\b", re.sub(r"(?s)<pre>.*</pre>|<[^>]*>", " ", page)) == []


@needs("pdflatex")
def test_the_tables_of_every_example_fit_a4_with_booktabs_alone(report_of, hostile, tmp_path):
    tables = [table for folder in (*map(report_of, NAMES), hostile) for table in sorted(folder.glob("tables/*.tex"))]
    assert len(tables) > 4 * len(NAMES)
    typeset(tmp_path, ["".join(table.read_text() for table in tables)])


def test_figures_that_show_nothing_are_left_out(report_of):
    def drawn(name):
        return {path.stem for path in report_of(name).glob("figures/*")}

    assert {"phase-portrait", "bifurcation"} & drawn("adoption-falling-costs") == set()  # it has one equilibrium
    assert {"phase-portrait", "bifurcation", "frontier"} <= drawn("adoption-electric-vehicles")
    for name in NAMES:
        sections = json.loads((report_of(name) / "summary.json").read_text())["sections"]
        if len({point["cost"] for point in sections["comparisons"].get("frontier", [])}) < 2:
            assert "frontier" not in drawn(name)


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


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    """Fails a test in which the page logs an error, or asks for anything but itself."""
    errors, requests = [], []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert errors == []
    assert [url for url in requests if not re.match(r"data:|blob:|file:.*\.html$", url)] == []


def markers(page):
    return page.eval_on_selector_all(
        "figure:has(.marker)", "all => all.map(one => one.querySelector('.marker').style.cssText)"
    )


@needs("chromium")
def test_the_page_in_chromium(hostile, page):
    page.goto((hostile / "report.html").as_uri())
    assert (page.inner_text("h1"), page.title(), page.locator("b").count()) == (HOSTILE, HOSTILE, 0)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    schedule = page.locator("header table").first.bounding_box()
    assert schedule["y"] + schedule["height"] < page.viewport_size["height"]
    assert page.locator("nav").bounding_box()["y"] > schedule["y"]


@needs("chromium")
def test_the_slider_announces_the_time_and_agrees_with_its_figures_after_back(hostile, page):
    page.goto((hostile / "report.html").as_uri())
    states = {"0": ("0", "year 0", markers(page))}
    last = page.get_attribute("#time", "max")
    page.get_by_role("slider", name="Time").fill(last)
    assert [old != new for old, new in zip(states["0"][2], markers(page), strict=True)] == [True] * 3
    states[last] = ("20", "year 20", markers(page))

    def state():
        return page.inner_text("#now"), page.get_attribute("#time", "aria-valuetext"), markers(page)

    assert state() == states[last]
    page.goto("about:blank")
    page.go_back()
    assert state() == states[page.input_value("#time")]


@needs("chromium")
def test_everything_is_numbered_listed_and_downloads_from_the_page_alone(hostile, page, tmp_path):
    page.goto(Path(shutil.copy(hostile / "report.html", tmp_path)).as_uri())
    labels = page.locator(".label").all_inner_texts()
    for kind, files in (("Figure", "figures/*.svg"), ("Table", "tables/*.tex")):
        count = len(list(hostile.glob(files)))
        assert [label for label in labels if kind in label] == [f"{kind} {number + 1}." for number in range(count)]
    targets = page.eval_on_selector_all("nav a", "all => all.map(link => link.hash.slice(1))")
    assert targets == ["top", *page.eval_on_selector_all("section, figure, .table", "all => all.map(one => one.id)")]

    page.wait_for_function("[...document.querySelectorAll('a[download]')].every(link => link.protocol == 'blob:')")
    carried = page.eval_on_selector_all(
        "a[download]", "all => Promise.all(all.map(async link => [link.download, await (await fetch(link)).text()]))"
    )
    written = [path for pattern in ("figures/*.svg", "tables/*") for path in hostile.glob(pattern)]
    assert dict(carried) == {path.name: path.read_text() for path in written}
    with page.expect_download() as download:
        page.get_by_label("Download Table 1 as LaTeX").click()
    assert download.value.path().read_bytes() == (hostile / "tables" / download.value.suggested_filename).read_bytes()
    # Base 64 adds a third, so a second copy of the figures would break this.
    assert (hostile / "report.html").stat().st_size < 1.3 * sum(path.stat().st_size for path in written)


@needs("chromium")
def test_panels_stack_on_a_phone_and_only_tables_scroll(hostile, page):
    page.goto((hostile / "report.html").as_uri())
    figure = page.locator("figure:has([download='sector-payoffs.svg'])")
    assert figure.locator(".piece:visible").count() == 0
    page.set_viewport_size({"width": 375, "height": 700})
    first, second, _legend = (piece.bounding_box() for piece in figure.locator(".piece:visible").all())
    assert second["y"] >= first["y"] + first["height"]
    assert min(first["width"], second["width"]) > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.eval_on_selector_all("figure", "all => all.every(one => one.scrollWidth <= one.clientWidth)")


@needs("chromium", "pdftotext")
@pytest.mark.parametrize("name", ["tax-permanent", "tumour-measured-assay"])
def test_print_fills_the_first_page(report_of, page, tmp_path, name):
    page.goto((report_of(name) / "report.html").as_uri())
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    words = subprocess.check_output(["pdftotext", "-bbox", "-l", "1", tmp_path / "report.pdf", "-"], text=True)
    assert max(map(float, re.findall(r'yMax="([\d.]+)"', words))) > 0.6 * A4_HEIGHT


@needs("chromium")
def test_the_papers_page(cli, page):
    cli("paper-figures", "-o", "paper")
    page.goto(Path("paper/paper.html").absolute().as_uri())
    numbers = [*range(1, 14), "A1", "A2", "A3", "A4"]
    assert page.locator("figure .label").all_inner_texts() == [f"Figure {number}." for number in numbers]
    assert "_" not in page.inner_text("main")
    assert "<i>T</i><sub>y</sub> = 0.5" in page.inner_html("#figure-2")
    for number in (1, 2, 3, 4, 5, 11, 12):
        text = "".join(ElementTree.parse(f"paper/figures/figure-{number}.svg").getroot().itertext())
        assert "Principal branch" in text
        assert not {"$", "_"} & set(text)


def test_results_display_in_notebooks(example):
    study = example("tax-two-sectors").changed(objective="effort", margin=0)
    plan, section = study.plan(), study.sections()[0][0]
    assert plan.to_frame().to_dict("records") == [
        {"start": 0, "end": pytest.approx(4.759, abs=0.005), "tax_row": 0, "tax_column": 0.8}
    ]
    assert "<table" in plan._repr_html_()
    assert list(plan.outcome.to_frame())[:4] == ["time", "x", "y", "welfare"]
    assert "<svg" in section.figures[0]._repr_svg_()


def test_solve(cli, write):
    game = write("g.toml", "row = [[10, 0], [0, 5]]\ncolumn = [[2, 0], [0, 4]]")
    found = cli("solve", game, "--temperature", 1, 2, "--json", "-o", "out")
    assert [(one["x"], one["stable"]) for one in found["equilibria"]] == [
        (pytest.approx(x), s) for x, s in ((0.048908034, True), (0.389625472, False), (0.997381868, True))
    ]
    assert "1.511531" in cli("solve", game, "-t", 1, 2)
    assert "--temperature: a temperature must be" in cli("solve", game, "-t", -1, 2, status=2)
    assert len(list(Path("out/figures").iterdir())) == 5


@pytest.mark.parametrize("tables", ["[[0, 0], [0, 0]]", "[[1, 0], [0, 1]]"])
def test_solve_draws_degenerate_and_symmetric_games(cli, write, tables):
    found = cli("solve", write("g.toml", f"row = {tables}\ncolumn = {tables}"), "-t", 0.5, 0.5, "--json", "-o", "out")
    assert [(one["x"], one["y"]) for one in found["equilibria"]] == [(0.5, 0.5)]
    assert "Missing from" not in Path("out/solve.html").read_text()


def test_help_loads_no_numpy_and_no_plugin():
    code = "import sys, bifmech.cli; bifmech.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "bifmech_domains", "pluggy"} & set(loaded)
