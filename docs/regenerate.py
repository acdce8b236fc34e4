"""Rewrites what is generated: docs/parameters.md, the gallery, and the README's picture."""

import inspect
import json
import shutil
import tempfile
from pathlib import Path

import bifmech
from bifmech.api.fit_table import FitSettings
from bifmech.domain.parameters import nested_model, numeric_fields
from bifmech.domain.registry import registry_with
from bifmech.domain.settings import Document, PlanSettings
from bifmech.studies.cohort import CohortSettings
from bifmech.studies.sensitivity import SensitivitySettings
from bifmech.studies.sweep import SweepSettings
from bifmech.studies.trial import TrialSettings

ROOT = Path(__file__).parent.parent
GALLERY = {
    "taxation": "tax-section-6-2",
    "technology-adoption": "adoption-electric-vehicles",
    "cancer-metabolism": "cancer-short-course",
    "tumour-competition": "tumour-adaptive-therapy",
}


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


def main():
    from playwright.sync_api import sync_playwright

    (ROOT / "docs/parameters.md").write_text(parameters_page(), "utf-8")
    gallery = ROOT / "reports/gallery"
    gallery.mkdir(parents=True, exist_ok=True)
    for name in GALLERY.values():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(bifmech.load(name).report(folder) / "report.html", gallery / f"{name}.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1100, "height": 700})
        page.goto((gallery / "cancer-short-course.html").as_uri())
        page.locator("header").screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    main()
