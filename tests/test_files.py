import json
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bifmech
from bifmech import InputError, Step
from bifmech.files.nfg import parse_nfg
from bifmech.files.numbers import parse_number
from bifmech.files.text import read_text

ROW, COLUMN = [[1.5, 2], [3, -4]], [[5, 6], [7, 8]]
STORED = Path(__file__).parent / "data/format-1"
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("0,8", "", 0.8), ("80%", "", 0.8), ("\u22121,5", "", -1.5), ("1/4", "", 0.25), ("1e-3", "", 0.001),
        (".5", "", 0.5), ("4.759", "", 4.759), ("4,759", ",", 4.759), ("4,800", ".", 4800), ("1,234.5", "", 1234.5),
        ("1.234,5", "", 1234.5), ("4\u00a0800", "", 4800), ("0,125", "", 0.125),
    ],
)  # fmt: skip
def test_numbers(text, decimal, value):
    assert parse_number(text, decimal) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "decimal"),
    [("4,800", ""), ("4.800", ","), ("nan", ""), ("1/0", ""), ("1e999", ""), ("1,2,3", ""), ("1 2", "")],
)
def test_ambiguous_and_broken_numbers(text, decimal):
    with pytest.raises(InputError):
        parse_number(text, decimal)


@pytest.mark.parametrize(
    "content",
    [
        "start,end,tax_row,tax_column\n0,4.5,0,0.8\n",
        "\ufeffStart ; END;Tax Row;tax-column\r\n0;4,5;0;0,8\r\n;;;\r\n",
        "Plan für 2030\n\nstart\tend\ttax_column\n0\t4.5\t80%\n".encode("cp1252"),
        "start\tend\ttax_column (%)\n0\t4.5\t80\n".encode("utf-16"),
        'sep=,\ntax_column,start,end (month),\n"0,8",0,54,\n',
        "start,end,tax_column,Remarks\r0,4.5,0.8,first step\rTotal,,0.8,\r",
        "start  end   tax_column\n0      4.5   0.8\n",
    ],
)
def test_schedules_as_people_save_them(example, write, content):
    assert example("tax-two-sectors").simulate(write("s.csv", content)).schedule == [
        Step(0, 4.5, {"tax_row": 0, "tax_column": 0.8})
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,5,0.8\n4,6,0.1", "row 3: starts at 4 and overlaps row 2"),
        ("0,5,0.9", "row 2: tax_column is 90%, outside its bounds"),
        ("0,5,0,8", "row 2: has more cells than the header"),
        ("5,3,0.1", "row 2: needs 0 <= start < end"),
        ("0,50,0.1", "row 2: ends at 50, after the horizon"),
        ("0,5 kg,0.1", "row 2, column end: .* wrong unit"),
        ("0,5,", "row 2, column tax_column: is empty"),
    ],
)
def test_bad_schedules_name_the_row(example, write, rows, message):
    with pytest.raises(InputError, match=f"s.csv: {message}"):
        example("tax-two-sectors").simulate(write("s.csv", f"start,end,tax_column\n{rows}"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.toml", 'row = [["3/2", 2], [3, -4]]\ncolumn = [[5, 6], [7, 8]]'),
        ("g.csv", "Row action;Column action;Row payoff;Column payoff\nHaut;G;1,5;5\nBas;G;3;7\nhaut;D;2;6\nBas;D;-4;8"),
        ("g.csv", "row_UL,row_UR,row_DL,row_DR,col_UL,col_UR,col_DL,col_DR\n1.5,2,3,-4,5,6,7,8"),
        ("g.csv", 'My game\n,Left,Right\nUp,"1.5, 5","2,6"\nDown,(3; 7),"-4, 8"'),
        ("g.NFG", 'NFG 1 R "t" { "a" "b" } { 2 2 }\n3/2 5 3 7 2 6 -4 8'),
        (
            "g.nfg",
            'NFG 1 R "a \\"{" {"a" "b"} {{"u" "d"}{"l" "r"}} "note"\n{{"" -4,8} {"x" 1.5, 5} {"" '
            '2 6} {"" 3,7}} 2 4 3 1',
        ),
    ],
)
def test_game_files(write, name, content):
    game = bifmech.read_game(write(name, content)).game
    assert (game.row.tolist(), game.column.tolist()) == (ROW, COLUMN)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.toml", "row = [[1, 2, 3], [4, 5, 6]]\ncolumn = [[7, 8, 9], [10, 11, 12]]"),
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 2 3 } 1 7 4 10 2 8 5 11 3 9 6 12'),
        ("g.csv", ",L,M,R\nU,1; 7,2; 8,3; 9\nD,4; 10,5; 11,6; 12"),
        (
            "g.csv",
            "row_action,column_action,row_payoff,column_payoff\nU,L,1,7\nU,M,2,8\nD,R,6,12\nU,R,3,9\nD,L,4,10\nD,M,5,11",
        ),
    ],
)
def test_games_of_two_by_three(write, name, content):
    tables = bifmech.read_game(write(name, content)).game.tables
    assert [table.tolist() for table in tables] == [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]


def test_the_first_players_strategy_varies_fastest_in_nfg(write):
    path = write("g.nfg", 'NFG 1 R "t" { "a" "b" "c" } { 2 1 3 } ' + " ".join(map(str, range(18))))
    first, _, third = bifmech.read_game(path).game.tables
    assert (first.tolist(), third[1, 0, 2]) == ([[[0, 6, 12]], [[3, 9, 15]]], 17)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["\u2212", "é", "Ärzte", "技术", "€ ½", "coding: cp1252 é"])
def test_short_texts_are_not_taken_for_another_encoding(write, name, encoding):
    assert read_text(write("t.csv", f"a,b\n{name},1\n".encode(encoding))) == f"a,b\n{name},1\n"


def test_a_game_on_a_workbooks_second_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for cells in (["Title"], [], ["row_action", "column_action", "row_payoff", "column_payoff"]):
        sheet.append(cells)
    for i in (0, 1):
        for j in (0, 1):
            sheet.append([i, j, ROW[i][j], str(COLUMN[i][j])])
    book.save(tmp_path / "g.xlsx")
    game = bifmech.read_game(tmp_path / "g.xlsx").game
    assert (game.row.tolist(), game.column.tolist()) == (ROW, COLUMN)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 3 3 3 }' + " 0" * 18, "names 2 players"),
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 1e9 3 } 0', "over the limit of 500"),
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 0 3 }', "at least one action"),
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 1 3 } { { "" 1 2 } } 1 1', "gives 2 cells an outcome"),
        ("g.nfg", 'NFG 1 R "t" { "a" "b" } { 2 2 } 1 2 3', "has 3 payoffs"),
        ("g.csv", "a,b\nc,d", "holds no game"),
        ("g.toml", "payoffs = [[1, 2, 3], [4, 5, 6]]", "payoffs: is 2x3, but a population that plays itself"),
        ("g.toml", "payoffs = [[1]]\nrow = [[1]]", "keep one kind"),
        ("g.toml", 'payoffs = [[1, 2], [3, 4]]\nactions = ["a"]', "actions: must be a list of names"),
        ("g.toml", "row = [[1, 2, 3], [4, 5, 6]]\ncolumn = [[1, 2], [3, 4]]", "column: is 2x2, but row is 2x3"),
        ("g.xlsx", "PK\x03\x04 cut short", "not a readable xlsx"),
    ],
)
def test_bad_games(cli, write, name, content, message):
    output = cli("solve", write(name, content), status=2)
    assert name in output
    assert message in output


@seeded
@given(
    st.lists(st.fractions(-99, 99, max_denominator=50), min_size=8, max_size=8),
    st.text(max_size=20),
    st.permutations(range(4)),
)
def test_nfg_forms_agree(payoffs, title, order):
    escaped = title.replace("\\", "\\\\").replace('"', '\\"')
    head = f'NFG 1 R "{escaped}" {{ "a" "b" }} {{ 2 2 }} '
    outcomes = "".join(f'{{ "" {payoffs[2 * cell]}, {payoffs[2 * cell + 1]} }}' for cell in order)
    listed = parse_nfg(head + " ".join(map(str, payoffs)))
    assert listed == parse_nfg(f"{head} {{ {outcomes} }} {' '.join(str(order.index(cell) + 1) for cell in range(4))}")
    assert (listed["title"], listed["tables"][0][1][0], listed["tables"][1][0][1]) == (
        title,
        float(payoffs[2]),
        float(payoffs[5]),
    )


@seeded
@given(
    st.lists(
        st.sampled_from(["{", "}", '"', '"a"', "2", "1", "0", "1/0", "x", "{ 2 2 }", '{ "a" "b" }', '{ "" 1 2 }']),
        max_size=14,
    )
)
def test_broken_nfg_gives_a_game_or_a_message(tokens):
    with suppress(InputError):
        assert len(parse_nfg('NFG 1 R "t" { "a" "b" } ' + " ".join(tokens))["tables"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parameters.row = [[nan, 0], [0, 5]]", "parameters.row: must be a finite number"),
        ("parameters.row = [[1, 0, 3], [0, 5, 1]]", "parameters.column: is 2x2, but row is 2x3"),
        ("parameters.base_temperature = -1", "parameters.base_temperature: must be above 0"),
        ('parameters.max_rate = "100 %"', "parameters.max_rate: must be at least 0 and below 1"),
        ("parameters.max_rate = 80", 'write "80 %"'),
        ("parameters.max_rate = true", "must be a number"),
        ("parameters.baseline_rate = 0.9", "parameters.baseline_rate: 0.9 must lie between"),
        ("parameters.maxrate = 0.5", "parameters.maxrate: is not a known key; did you mean 'max_rate'?"),
        ("plann.margin = 0", "did you mean 'plan'?"),
        ('plan.objective = "efort"', "did you mean 'effort'?"),
        ("plan.horizon = 20", "plan.horizon: needs a unit"),
        ('plan.horizon = "20 kg"', "plan.horizon: '20 kg' has the wrong unit"),
        ('plan.horizon = "9**9**9 year"', "not a unit"),
        ('plan.lock = "tax_rows"', "did you mean 'tax_row'?"),
        ("start = [0.5, 2]", "start: must be at least 0 and at most 1"),
        ("format = 2", "upgrade bifmech"),
        ("plan.horizon = 20 year", "is not valid TOML"),
    ],
)
def test_bad_scenarios_name_the_file_the_field_and_the_fix(cli, write, text, message):
    output = cli("plan", write("mine.toml", f'domain = "taxation"\n{text}'), status=2)
    assert "mine.toml: " in output
    assert message in output


def test_misspelt_domains_and_examples(cli, write):
    assert "did you mean 'taxation'?" in cli("plan", write("mine.toml", 'domain = "taxes-ation"'), status=2)
    assert "did you mean 'tax-two-sectors'?" in cli("run", "tax-two-sector", status=2)


def test_a_scenario_as_windows_saves_it(write):
    text = 'title = "Société"\r\ndomain = "taxation"\r\nparameters.max_rate = "0,7"\r\nplan.horizon = "30 Years"\r\n'
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        study = bifmech.load(write("mine.toml", text.encode(encoding)))
        assert (study.title, study.domain.max_rate, study.settings.horizon) == ("Société", (0.7, 0.7), 30)


def test_files_stored_in_format_1_still_open(cli):
    summary, now = json.loads((STORED / "summary.json").read_text()), cli("plan", STORED / "scenario.toml", "--json")
    replayed = cli("simulate", STORED / "scenario.toml", "--schedule", STORED / "schedule.csv", "--json")
    assert (replayed["end"], replayed["cost"]) == (
        pytest.approx(summary["end"], abs=1e-6),
        pytest.approx(summary["cost"]),
    )
    assert now.keys() >= summary.keys()
