"""Rewrites what is generated: docs/parameters.md, the manual's pictures, and the gallery."""

import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import click
from blocks import blocks
from PIL import Image

import bifmech
from bifmech.api.fit_table import FitSettings
from bifmech.domain.parameters import nested_model, numeric_fields
from bifmech.domain.registry import registry_with
from bifmech.domain.settings import Document, PlanSettings
from bifmech.studies.cohort import CohortSettings
from bifmech.studies.sensitivity import SensitivitySettings
from bifmech.studies.sweep import SweepSettings
from bifmech.studies.trial import TrialSettings

ROOT = Path(__file__).resolve().parent.parent
GALLERY = {
    "taxation": "tax-section-6-2",
    "technology-adoption": "adoption-electric-vehicles",
    "cancer-metabolism": "cancer-short-course",
    "tumour-competition": "tumour-adaptive-therapy",
}
# For each page, the opening words of a command on it, and the name here of each figure that is taken from its report.
PICTURES = {
    "README.md": {
        "plan tumour-adaptive-therapy": {"comparisons": "readme-tumour"},
        "plan adoption-electric-vehicles": {"s-curves": "readme-market"},
    },
    "docs/tutorial-oncology.md": {
        "plan patient.toml": {"comparisons": "tumour-regimens", "cell-types": "tumour-cells"},
        "calibrate visits.toml": {"calibration-fit": "tumour-fit"},
        "trial patient.toml": {"kaplan-meier": "tumour-trial"},
    },
    "docs/tutorial-economics.md": {
        "plan market.toml": {"timeline": "market-timeline", "phase-portrait": "market-basins"},
        "calibrate sales.toml": {"calibration-fit": "market-fit"},
    },
    "docs/tutorial-plugin.md": {"plan fishery/example.toml": {"phase-portrait": "fishery-basins"}},
}
SHRINK = 0.6  # from a report's 200 dots an inch to about the width of a page of text
PALETTE = 128  # colours: enough for smooth lines, at a third of the bytes


def path_of(title):
    return title.rpartition("`[")[2].strip("[]`")


def table(title, model, required="required"):
    yield from (f"## {title}", "", "| Key | Default | Unit and range | Meaning |", "| --- | --- | --- | --- |")
    nested = []
    for name, field in model.model_fields.items():
        if inner := nested_model(field.annotation):
            path = f"{path_of(title)}.{name}" + ".NAME" * isinstance(field.default, dict)
            brackets = f"[[{path}]]" if isinstance(field.default, list) else f"[{path}]"
            nested += table(f"{title.split(':')[0]}: `{brackets}`", inner)
            continue
        declared = numeric_fields(model).get(name)
        limits = (
            [declared.unit.replace("{", "").replace("}", ""), *(f"{word} {bound:g}" for word, bound in declared.bounds)]
            if declared
            else []
        )
        default = (
            required
            if field.is_required()
            else ""
            if field.default in (None, {}, [], "")
            else f"`{json.dumps(field.default)}`"
        )
        yield f"| `{name}` | {default} | {', '.join(filter(None, limits))} | {field.description} |"
    yield from ("", *nested)


def parameters_page():
    lines = ["# Parameters", "", "Generated from the declarations by `python docs/regenerate.py`.", ""]
    lines += [*table("The top level", Document), *table("`[plan]`", PlanSettings, "the domain's")]
    for name in GALLERY:
        kind = registry_with().domain(name)
        defaults = ", ".join(f'`{key} = "{value}"`' for key, value in kind.default_plan().items())
        heading, blank, *rest = table(f"{name}: `[parameters]`", kind)
        lines += [heading, blank, f"{inspect.getdoc(kind)} Its plan defaults to {defaults}.", blank, *rest]
    for name, model in (
        ("sweep", SweepSettings),
        ("cohort", CohortSettings),
        ("trial", TrialSettings),
        ("sensitivity", SensitivitySettings),
        ("fit", FitSettings),
    ):
        lines += table(f"`[{name}]`", model)
    return "\n".join(lines)


def write_parameters():
    (ROOT / "docs/parameters.md").write_text(parameters_page(), "utf-8")


def save_small(figure, name):
    image = Image.open(figure).convert("RGB")
    small = image.resize((round(SHRINK * image.width), round(SHRINK * image.height)), Image.Resampling.LANCZOS)
    small.quantize(PALETTE, Image.Quantize.MAXCOVERAGE).save(ROOT / f"docs/pictures/{name}.png", optimize=True)


def draw_page(page, wanted):
    """Saves the page's files in the current folder, and runs its commands there, with `run` for `plan`."""
    commands = {}
    for block in blocks(page):
        if block.file:
            block.save()
        commands |= {" ".join(command[:2]): command for command in block.commands()}
    for opening, figures in wanted.items():
        verb, *rest = commands[opening]
        folder = Path(tempfile.mkdtemp(dir="."))
        arguments = ["run" if verb == "plan" else verb, *rest, "--output", folder, "--figures", "png"]
        subprocess.run([sys.executable, "-m", "bifmech", *arguments], check=True, stdout=subprocess.DEVNULL)
        for figure, name in figures.items():
            save_small(folder / f"figures/{figure}.png", name)


def write_pictures():
    for page, wanted in PICTURES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            draw_page(ROOT / page, wanted)


def write_gallery():
    gallery = ROOT / "reports/gallery"
    gallery.mkdir(parents=True, exist_ok=True)
    for name in GALLERY.values():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(bifmech.load(name).report(folder) / "report.html", gallery / f"{name}.html")


PARTS = {"parameters": write_parameters, "pictures": write_pictures, "gallery": write_gallery}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    """Rewrite these parts; by default, all."""
    for part in parts or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    main()
