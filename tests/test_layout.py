"""Tables and figures with any names, and of any size."""

import re
import subprocess
from itertools import combinations

import numpy as np
import pytest

import bifmech
from bifmech import Table, label_share, legend_below
from bifmech.report.drawing import render
from bifmech.report.latex_text import SET_AS_WRITTEN
from bifmech.report.reform_sections import side_by_side
from bifmech.report.trial_section import trial_section
from programs import needs, typeset

LONG_NAMES = [
    "Manufacturers of long-haul commercial passenger aircraft ltd",
    "W" * 60,
    "Общество ограниченной ответственностью Зарядные станции Юг",
    "深圳市新能源汽车动力电池制造与回收利用企业联合会第二工作组成员单位",
]


def text_of(pdf):
    return subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)


@needs("pdflatex", "pdftotext")
def test_any_text_compiles(tmp_path):
    every = sorted(SET_AS_WRITTEN) + [chr(code) for code in (*range(0x2200), *range(0x1F600, 0x1F610))]
    rows = [["".join(every[first : first + 40]), 1] for first in range(0, len(every), 40)]
    repeated = [[letter * 30, 1] for letter in sorted(SET_AS_WRITTEN)]  # none is wider than it is taken to be
    names = [[name, 1] for name in ("[x]", "* --", r"\end{table} %", "Москва 深圳 ₹ 🚗", "β ≤ 5", *LONG_NAMES)]
    tables = [Table("any", "€ $ # ₹ 深 " + "W" * 90, ["[β]", "^_~"], one).to_latex() for one in (names, rows, repeated)]
    text = text_of(typeset(tmp_path, tables))
    assert [shown for shown in ("[x]", "* --", "Moskva ShenZhen Rs", "β", "≤", "%") if shown not in text] == []
    assert "spelt in Latin letters" in tables[0]


@needs("pdflatex", "pdftotext")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_wide_and_long_tables_lose_no_cell(tmp_path, size):
    cells = np.arange(100_000, 100_000 + 120 * 14).reshape(120, 14)
    headings = [f"{LONG_NAMES[column % 4]}: net payoff" for column in range(14)]
    wide = Table("wide", "Wide.", ["Year", *headings], [[f"row{row}", *own] for row, own in enumerate(cells.tolist())])
    prose = Table("prose", "Prose.", ["Name", "Cost", "Does"], [[name, 1.5, "again " * 900] for name in LONG_NAMES])
    tall = Table("tall", "Tall.", ["Name", "Does"], [["one", "again " * 900]])
    empty = Table("empty", "Empty.", ["Name"], [])
    text = text_of(typeset(tmp_path, ["".join(table.to_latex() for table in (wide, prose, tall, empty))], size))
    assert sorted(re.findall(r"\d{3},\d{3}", text)) == [f"{cell:,}" for cell in cells.flat]
    assert text.count("again") == 5 * 900
    assert sorted(re.findall(r"Table (\d):", text)) == ["1", "2", "3", "4"]


def test_numbers_read_as_in_sentences():
    shown = [Table.shown(value) for value in (12000.0, 12345.678, 12345, -3.4e9, 0.123456, np.float64(9999.9), None)]
    assert shown == ["12,000", "12,350", "12,345", "-3,400,000,000", "0.1235", "10,000", "\u2013"]


@pytest.mark.parametrize("name", LONG_NAMES, ids=["words", "unbroken", "cyrillic", "chinese"])
@pytest.mark.parametrize("legend", ["below", "inside"])
@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.filterwarnings("ignore:Glyph")
def test_long_names_neither_squash_nor_overprint_a_plugins_figure(name, legend, columns):
    drawn = []

    def draw(canvas):
        for axes in canvas.subplots(1, columns, sharey=True, squeeze=False).flat:
            for number in range(3):
                axes.plot([0, 3e9], [0, number / 2], label=f"{name} {number}")
            axes.set(title=name, xlabel=name)
            label_share(axes.yaxis, name)
            if legend == "inside":
                axes.legend()
        if legend == "below":
            legend_below(canvas, *canvas.axes)
        drawn.append(canvas)

    svg = render(draw, (2 + 3 * columns, 3.5), ["svg"]).files["svg"].decode()
    assert "2,000,000,000" in svg
    (canvas,) = drawn
    parts = list(canvas.legends)
    for axes in canvas.axes:
        assert min(axes.bbox.size / canvas.dpi) > 1.8
        parts += filter(None, [axes.patch, axes.title, axes.xaxis.label, axes.yaxis.label, axes.get_legend()])
    canvas.draw_without_rendering()
    boxes = [part.get_window_extent() for part in parts]
    assert all(canvas.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_trial_in_which_nobody_responds_has_no_waterfall(example):
    study = example("tumour-adaptive-therapy")

    def drawn(arm):
        section = trial_section(study.trial(arms=[arm], size=4, runner=bifmech.Runner(1)), study.problem)
        return [figure.name for figure in section.figures]

    assert "waterfall" not in drawn("Untreated")
    assert "waterfall" in drawn("Continuous maximum dose")


def test_reforms_show_the_level_to_reach_and_keep_their_prose_out_of_the_columns():
    steps = [{"start": f"{year} year", "end": f"{year}.5 year", "subsidy_row": 1} for year in range(5)]
    reforms = [{"name": LONG_NAMES[0], "schedule": steps}]
    study = bifmech.load({"domain": "technology-adoption", "plan": {"reach": {"x": 0.6}}, "reforms": reforms})
    section = side_by_side(study.plan(), study.simulate(), study.side_by_side())
    levels = []

    def draw(canvas):
        section.figures[0].draw(canvas)
        levels.extend(line.get_ydata()[0] for line in canvas.axes[0].lines if line.get_label() == "The level to reach")

    render(draw, section.figures[0].size, ["svg"])
    assert levels == [0.6]
    assert r"\itshape What it does: " in section.tables[0].to_latex()
