"""Every cell of a table is used, or the file is refused with the cell's name."""

import re
import zipfile
from datetime import time, timedelta
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

import bifmech
from bifmech import InputError
from bifmech.domain.columns import read_column, read_times
from bifmech.domain.scenario import Address
from bifmech.files.tables import read_table
from bifmech.studies.choices import Choices
from bifmech.studies.variation import from_table

INPUTS = Path(__file__).parent / "data/inputs"
HEADER = ["start", "end", "tax_column"]
CHOICES = "game,row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR,n_per_role,n_up,n_left"


def steps(path, unit="year", ignore=()):
    sheet = read_table(path, [*HEADER, "tax_row"], ignore)
    times = read_times(sheet, ["start", "end"], unit, bare=unit)
    return list(zip(times["start"], times["end"], read_column(sheet, "tax_column", ""), strict=True))


def members(path, names=("T_h",)):
    addresses = {name: Address(name, (name,), (), "hour" if name == "half_life" else "", 1) for name in names}
    return from_table(SimpleNamespace(addresses=addresses), path)


@pytest.fixture
def workbook(tmp_path):
    """Saves rows, after a change to the sheet and replacements in its XML."""

    def save(rows, change=lambda sheet: None, replace=()):
        book = openpyxl.Workbook()
        for cells in rows:
            book.active.append(cells)
        change(book.active)
        book.save(tmp_path / "plain.xlsx")
        with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as changed:
            for name in plain.namelist():
                changed.writestr(name, re.sub(*replace, plain.read(name)) if replace else plain.read(name))
        return tmp_path / "t.xlsx"

    return save


@pytest.mark.parametrize("name", ["percent-cells.xlsx", "hidden-sheet.xlsx", "dates.xlsx", "numbered-phases.csv"])
def test_six_years_at_80_percent(name):
    assert sum((end - start) * tax for start, end, tax in steps(INPUTS / name)) == pytest.approx(4.8, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("uncomputed-formulas.xlsx", "cell A3 has a formula that was never computed"),
        ("misspelt-lever.csv", "column tax_colum: .*did you mean 'tax_column'.*--ignore tax_colum"),
        ("foreign-header.csv", "none of the columns .*its headings are Entity, Code, Year, Electric share"),
        ("tab-text.xls", "its headings are 000000_0000, 1, subjects, Period"),
    ],
)
def test_refusals_give_the_true_cause(name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        steps(INPUTS / name)


@pytest.mark.parametrize("column", ["unit", "frequency"])
def test_a_column_is_skipped_only_on_request(column):
    path, names = INPUTS / f"doses-{column}-column.csv", ["start", "end", "mydrug"]
    with pytest.raises(InputError, match=f"column {column}: is not known"):
        read_table(path, names)
    assert list(read_table(path, names, ignore=[column.upper()]).columns) == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1,0.5\nstart,end,tax_column\n1,2,0.8", "row 1: holds data above the header"),
        ("start,end,tax_column\n0,1,0.5\n\nend,start,tax_column\n2,1,0.8", "row 4: is a second header"),
        ("start,,end,tax_column\n0,mcg,1,0.5", "row 2: .*'mcg', in column 2, has no heading"),
        ('start,end,tax_column,note\n0,1,0.5,"a\n1,2,0.8,b', "row 2 opens a quotation mark"),
        ("start,end,tax_column\n0,1,0.5\n# 1,2,0.8", "row 3, column start"),
        ("start,end,tax_column\n0,1,0.5\n#N/A,#N/A,#N/A", "row 3, column start"),
        ("start,end,tax_column\n01/02/2027,01/03/2027,0.5", "row 2, column start: .*day or the month first"),
        ("start,end,tax_column\n0,2027-01-01,0.5", "row 2, column start: .*only dates or only numbers"),
        ("start,end,tax_column\n2027-02-30,2027-03-01,0.5", "'2027-02-30' is not a date"),
        ("start,end,tax_column\n0,1,2027-01-02", "column tax_column: .* is a date"),
        ("start,end (min),tax_column\n0,12:30,0.5", "may be hours or minutes"),
    ],
)
def test_nothing_is_dropped_on_a_guess(write, content, message):
    with pytest.raises(InputError, match=message):
        steps(write("t.csv", content))


@pytest.mark.parametrize(
    ("times", "unit", "end"),
    [
        ("2027-03-01,2028-09-01", "year", 1.5),
        ("2027-01-31,2027-02-28", "month", 1),
        ("2027-01-01 08:00,2027-01-02T20:00", "day", 1.5),
        ("01/02/2027,25/02/2027", "day", 24),
        ("1 Feb 2027,2027/02/03", "day", 2),
        ("0:00,36:30", "hour", 36.5),
    ],
)
def test_dates_and_durations(write, times, unit, end):
    assert steps(write("t.csv", f"start,end,tax_column\n{times},0.5"), unit) == [(0, end, 0.5)]


@pytest.mark.parametrize(("value", "number_format"), [(0.8, "0%"), (80, '0"%"'), (80, r"0\ \%"), (0.8, "[Red]0.0_)")])
def test_number_formats(workbook, value, number_format):
    path = workbook([HEADER, [0, 6, value]], lambda sheet: setattr(sheet["C2"], "number_format", number_format))
    assert steps(path) == [(0, 6, 0.8)]


def test_a_unit_in_a_number_format_and_excels_durations(workbook):
    rows = [HEADER, [time(12), timedelta(hours=36), 0.8], [2, 72, 0.5]]
    path = workbook(rows, lambda sheet: setattr(sheet["B3"], "number_format", '0 "hour"'))
    assert steps(path, "day") == [(0.5, 1.5, 0.8), (2, 3, 0.5)]


def test_a_workbooks_true_extent_under_a_merged_title_and_beside_notes(workbook):
    def change(sheet):
        sheet.merge_cells("A1:C1")
        sheet.parent.create_sheet("Notes").append(["Version", 3])

    wrong_extent = (rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B3"')
    path = workbook([["Plan"], HEADER, [0, 3, 0.8], [3, 6, 0.5]], change, wrong_extent)
    assert steps(path) == [(0, 3, 0.8), (3, 6, 0.5)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.merge_cells("C2:C3"), "cells C2:C3 are merged"),
        (lambda sheet: sheet.row_dimensions.group(3, hidden=True), "row 3 is hidden"),
        (lambda sheet: sheet.column_dimensions.group("C", hidden=True), "column C is hidden"),
        (lambda sheet: sheet.cell(3, 3, "#N/A"), "cell C3 shows #N/A"),
        (lambda sheet: sheet.cell(3, 3, "=C2"), "cell C3 has a formula"),
        (lambda sheet: sheet.parent.create_sheet("More").append([6, 7, 0.1]), "sheets 'Sheet' and 'More'"),
    ],
)
def test_doubtful_cells_of_a_workbook(workbook, change, message):
    zero_for_formulas = (rb"<v ?/>|<v></v>", b"<v>0</v>")
    with pytest.raises(InputError, match=message):
        steps(workbook([HEADER, [0, 3, 0.8], [3, 6, 0.5]], change, zero_for_formulas))


def test_a_cohort_on_two_sheets():
    with pytest.raises(InputError, match="'Site A' and 'Site B'"):
        members(INPUTS / "cohort-two-sheets.xlsx")


def test_proven_summary_rows_are_passed_over():
    assert members(INPUTS / "cohort-summary-rows.csv", ["T_h", "half_life"]).labels == ["P1", "P2"]


@pytest.mark.parametrize("rows", ["Mean,1.7", "Max,2", "Mean,1.5\nc,3", "Total,3\nMean,1.50001"])
def test_other_summary_rows_are_refused(write, rows):
    with pytest.raises(InputError, match=r"row [45]: .* may be a summary"):
        members(write("t.csv", f"name,T_h\na,1\nb,2\n{rows}"))


def test_parameters_that_differ_only_in_case(write):
    assert members(write("t.csv", "r,t_H\n1,2"), ["R", "r", "T_h"]).names == ["r", "T_h"]
    both = members(write("t.csv", "r,R\n1,2"), ["R", "r"])
    assert dict(zip(both.names, both.values[0], strict=True)) == {"r": 1, "R": 2}


def test_a_game_is_read_by_its_content(write):
    assert bifmech.read_game(INPUTS / "nfg-saved-as.txt").game.row.tolist() == [[3, 0], [2, 2]]
    grid = bifmech.read_game(write("g.xls", "\tL\tR\nU\t1; 2\t3; 4\nD\t5; 6\t7; 8"))
    assert (grid.game.column.tolist(), grid.actions) == ([[2, 4], [6, 8]], [["U", "D"], ["L", "R"]])
    assert bifmech.read_game(write("g.csv", f"{CHOICES}\na,1,2,3,4,5,6,7,8,9,1,1")).game.row[1, 0] == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((INPUTS / "one-matrix-decimal-commas.csv").read_text(), "a pair of payoffs, or one payoff with a decimal"),
        ((INPUTS / "game-two-by-four.csv").read_text(), "2 rows of 4 single numbers"),
        ("1;2,5;3\n4;5,5;6\n7;8,5;9", "in pairs, or one population's with decimal commas"),
        (",Left,Right\nUp,1,2\nDown,3,4", "row 1: heads the columns Left, Right"),
        ("r,c,p,q\n0,0,1,2\n0,1,3,4\n1,0,5,6\n1,1,7,8", "row 1: heads the columns r, c, p, q"),
        ("1,2,3\n4,,6\n7,8,9", "row 2, column 2: is empty"),
        ("tbd,2,3\n4,5,6", "row 1, column 1: 'tbd' is not a number"),
        ("row_action,column_action,row_payoff,column_payoff\nU,L,1,1\nD,R,1,1", "no row for 'U' against 'R'"),
        ("row_action,column_action,row_payoff,column_payoff\nU,L,1,1\nu,L,1,1", "row 3: repeats 'u' against 'L'"),
        ("U,1;2,3;4,tbd\nD,5;6,7;8,tbd", "row 1, column 4: 'tbd' is not a pair"),
        ("U,1;2,3;4\nM,?,?\nD,5;6,7;8", r"row 2, column 2: '\?' is not a pair"),
    ],
)
def test_doubtful_grids(write, content, message):
    with pytest.raises(InputError, match=message):
        bifmech.read_game(write("g.csv", content))


@pytest.mark.parametrize(
    ("content", "actions"),
    [
        ("2.6,3.5\n3.1,3", ["1", "2"]),
        ("2,6;3,5\n3,1;3", ["1", "2"]),  # the bare 3 is no pair, so the commas are decimal
        ("Measured growth rates\n\n2.6 3.5\n3.1 3.0\n", ["1", "2"]),
        ("own;Hawk;Dove\nHawk;2,6;3,5\nDove;3,1;3", ["Hawk", "Dove"]),
        (",dove,hawk\nHawk,3.5,2.6\nDove,3,3.1", ["Hawk", "Dove"]),
        (",0,10\n0,2.6,3.5\n10,3.1,3", ["0", "10"]),
        (",none,10\nnone,2.6,3.5\n10,3.1,3", ["none", "10"]),
    ],
)
def test_a_square_of_numbers_is_one_population(write, content, actions):
    named = bifmech.read_game(write("g.csv", content))
    assert [table.tolist() for table in named.game.tables] == [[[2.6, 3.5], [3.1, 3]]]
    assert list(named.actions[0]) == actions


def test_grids_that_another_separator_would_make_a_square(write):
    assert bifmech.read_game(write("g.csv", "U,1;2,3;4\nD,5;6,7;8")).game.row.tolist() == [[1, 3], [5, 7]]
    assert bifmech.read_game(write("g.csv", "(1; 2)\n(3; 4)")).game.tables[1].tolist() == [[2], [4]]


def test_shares_beside_counts_must_agree(write):
    path = write("c.csv", f"{CHOICES},share_up,group\na,1,2,3,4,5,6,7,8,10,1,1,0.5,x")
    with pytest.raises(InputError, match="row 2, column share_up: differs from n_up"):
        Choices.read(path)
    assert Choices.read(path, ignore=["share_up"]).first.tolist() == [[1], [1]]


def test_a_unit_in_full_width_brackets(write):
    assert steps(write("t.csv", "start,end\uff08month\uff09,tax_column\n0,18,0.5")) == [(0, 1.5, 0.5)]


def test_a_foreign_table_that_shares_one_heading():
    with pytest.raises(InputError, match=r"is not known; .*The header has .*Period, Subject, Group, Choice"):
        Choices.read(INPUTS / "tab-text.xls")
