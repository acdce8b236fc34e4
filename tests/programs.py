"""Programs outside Python that tests run."""

import os
import re
import shutil
import subprocess

import pytest


def needs(*programs):
    """CI installs them all, so there a missing one is a failure."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {missing} on the PATH")


def typeset(folder, tables, size="10pt"):
    """Compiles an A4 article that has only booktabs, and checks that all of it is on the paper. Returns the PDF."""
    opening = rf"\documentclass[a4paper,{size}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (folder / "tables.tex").write_text("\n".join([opening, "\\clearpage\n".join(tables), r"\end{document}"]), "ascii")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-no-shell-escape", "tables.tex"]
    status = subprocess.run(command, cwd=folder, capture_output=True).returncode
    log = (folder / "tables.log").read_text("latin-1")
    assert status == 0, log[-2000:]
    faults = re.findall(r"(?:Overfull|Float too large|Missing character).*", log)
    assert not faults, faults
    return folder / "tables.pdf"
