"""Runs the manual: saves its files, runs its code, and compares the output that it quotes with what is printed."""

import re
import runpy
from pathlib import Path

import pytest

import bifmech

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?")
SAMPLING_ERROR = 0.25  # of a number from a chain of random draws, which takes another path on another processor

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
blocks = runpy.run_path(str(ROOT / "docs/blocks.py"))["blocks"]


def is_quoted_from(printed, quoted, *, sampled=False):
    """Whether the parts between `...` are printed in that order, however the lines are broken."""
    rest = " ".join(printed.split())
    for written in quoted.split("..."):
        part = " ".join(written.split())
        words = NUMBER.split(part) if sampled else [part]
        found = re.search(f"({NUMBER.pattern})".join(map(re.escape, words)), rest)
        if not found:
            return False
        expected = [float(number) for number in NUMBER.findall(part)]
        if sampled and [float(number) for number in found.groups()] != pytest.approx(expected, rel=SAMPLING_ERROR):
            return False
        rest = rest[found.end() :]
    return True


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_examples_run_and_print_what_is_quoted(cli, page):
    printed = ""
    for block in blocks(page):
        if block.file:
            block.save()
        elif block.kind == "python":
            exec(compile(block.code, page.name, "exec"), {})
        elif block.kind == "sh":
            printed = "".join(str(cli(*command)) for command in block.commands())
        elif block.kind.startswith("text"):
            sampled = block.kind == "text sampled"
            assert is_quoted_from(printed, block.code, sampled=sampled), f"Quoted:\n{block.code}\nPrinted:\n{printed}"
    assert not [report for report in Path().rglob("*.html") if "Missing from" in report.read_text("utf-8")]


def test_the_tutorials_model_fits_the_package_that_it_goes_into(cli, monkeypatch):
    cli("new-plugin", "fishery", "--populations")
    for block in blocks(ROOT / "docs/tutorial-plugin.md"):
        if block.file:
            block.save()
    monkeypatch.syspath_prepend("fishery")
    runpy.run_path("fishery/test_bifmech_fishery.py")["test_the_domain_keeps_the_contract"]()


def test_a_wrong_quotation_is_noticed():
    printed = "It pays back after 3.31 years.\nIt costs 8 euros."
    assert is_quoted_from(printed, "after\n  3.31 ... 8 euros")
    assert not is_quoted_from(printed, "after 3.32 years")
    assert not is_quoted_from(printed, "8 euros ... 3.31")
    assert is_quoted_from(printed, "after 3.4 years", sampled=True)
    assert not is_quoted_from(printed, "after 5 years", sampled=True)


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_parameter_reference_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    generated = runpy.run_path(str(ROOT / "docs/regenerate.py"))["parameters_page"]()
    assert (ROOT / "docs/parameters.md").read_text("utf-8") == generated, "run python docs/regenerate.py parameters"


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in bifmech.__all__ if getattr(bifmech, name) is None or name not in manual] == []
