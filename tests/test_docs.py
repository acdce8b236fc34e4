"""Runs the manual. A block that opens with `# name.ext` is saved as that file; others are run."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import bifmech

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(?:# (\S+\.\w+)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(cli, page):
    text = page.read_text("utf-8")
    for language, name, code in BLOCK.findall(text):
        if name:
            Path(name).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), {})
        else:
            for command, target in re.findall(r"^bifmech (.*?)(?: > (\S+))?$", code, re.MULTILINE):
                output = cli(*shlex.split(command))
                if target:
                    Path(target).write_text(output, "utf-8")
    assert not [report for report in Path().rglob("*.html") if "Missing from" in report.read_text("utf-8")]
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (page.parent / link).exists()] == []


def test_the_parameter_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/regenerate.py"))["parameters_page"]()
    assert (ROOT / "docs/parameters.md").read_text("utf-8") == generated, "run python docs/regenerate.py"


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in bifmech.__all__ if getattr(bifmech, name) is None or name not in manual] == []
