"""A table of decisions in games that are given apart: one row a decision, or one row an action with its count."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from bifmech.errors import InputError, located, suggest
from bifmech.files.cells import text_of
from bifmech.files.games import NamedGame
from bifmech.files.numbers import parse_number
from bifmech.files.pages import read_pages
from bifmech.files.tables import Sheet, has_header, headings_found, key, read_table
from bifmech.kernels.arrays import Array, check_size
from bifmech.studies.choice_columns import headings_for, labels, require
from bifmech.studies.choices import MAX_CELLS
from bifmech.studies.counts import MAX_COUNT, Counts, Played

ROLES = ("action", "population", "count", "game", "group")

_HEADER_WITHIN = 50  # rows, as for every table
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# A column that goes unread under such a heading would change the result, so the user must say what it is.
_TELLING = {
    "count": re.compile(r"n|total|number|times|(.*_)?(counts?|freq|frequency|weights?|choices|decisions|obs|subjects)"),
    "game": re.compile(r"(.*[_.])?(treatment|condition|game)(_?(id|name|no))?"),
}


def read_decisions(
    path: Path, games: Mapping[str, NamedGame], columns: Mapping[str, str], ignore: Collection[str]
) -> Counts:
    """Add up the rows of each game and group. `columns` gives the file's heading for any of the `ROLES`."""
    heading = headings_for(ROLES, columns, ignore)
    unread = _unread(path, heading, ignore) if "action" in columns else []
    with located(file=path):
        if not has_header(path, list(heading.values())):
            fix = "name the column of actions with --column action=HEADING"
            raise InputError(f"has no column {heading['action']}; {fix}; {headings_found(path)}")
    sheet = read_table(path, list(heading.values()), [*ignore, *unread])
    sheet.require(heading["action"], *columns.values())
    if not sheet.rows:
        raise sheet.error("has a header but no rows; add one row for each decision")
    heading = {role: name for role, name in heading.items() if sheet.key(name) in sheet.columns}
    times = _times(sheet, heading.get("count"))
    group_names, group_of_row = labels(sheet, heading.get("group"))
    game_of_row = _games(sheet, heading.get("game"), list(games))
    played: list[Played] = []
    for number, (name, game) in enumerate(games.items()):
        rows = np.flatnonzero((game_of_row == number) & (times > 0))
        if not len(rows):
            raise sheet.error(f"has no decision in the game '{name}'; add its rows, or leave that game out")
        actions = _actions(sheet, heading, np.flatnonzero(game_of_row == number), game)
        groups, lines = np.unique(group_of_row[rows], return_inverse=True)
        with located(file=path):
            check_size(len(groups) + sum(len(one.groups) for one in played), "games times groups", MAX_CELLS)
        counts = np.zeros((len(groups), sum(map(len, game.actions))))
        np.add.at(counts, (lines, actions[rows]), times[rows])
        played.append(Played(name, game, counts, groups))
    return Counts(played, group_names, unread)


def _unread(path: Path, heading: Mapping[str, str], ignore: Collection[str]) -> list[str]:
    """The headings beside the actions' that have no role. A laboratory's export has dozens."""
    with located(file=path):
        tops = [cells for page in read_pages(path) for _, cells in islice(page.rows, _HEADER_WITHIN)]
    wanted = {key(name) for name in heading.values()}
    rows = [[text_of(cell) for cell in cells] for cells in tops]
    header = max(rows, key=lambda texts: len(wanted & set(map(key, texts))), default=[])
    spoken_for = {"", *wanted, *map(key, ignore)}
    unread = [name for name in header if key(name) not in spoken_for and key(name.split("(")[0]) not in wanted]
    for role, pattern in _TELLING.items():
        is_there = key(heading.get(role, "")) in {key(name) for name in header if name}
        for name in unread:
            if pattern.fullmatch(key(name)) and not is_there:
                fix = f'read it with --column "{role}={name}", or skip it with --ignore "{name}"'
                raise InputError(f"may give each row's {role}; {fix}", f"column {name}", str(path))
    return unread


def _times(sheet: Sheet, column: str | None) -> Array:
    """How many decisions each row stands for."""
    if not column:
        return np.ones(len(sheet.rows))
    times = np.array(sheet.numbers(column))
    has_percent = np.array(["%" in text for text in sheet.texts(column)]) | (sheet.units[sheet.key(column)] == "%")
    is_unclear = np.array([bool(_THOUSANDS.fullmatch(text)) for text in sheet.texts(column)]) & (times < 1000)
    require(sheet, column, ~is_unclear, "may be a decimal or in thousands; write it with digits alone")
    is_count = (times >= 0) & (times <= MAX_COUNT) & (times % 1 == 0) & ~has_percent
    require(sheet, column, is_count, "must be a whole number of decisions, zero or more, and not a share")
    return times


def _games(sheet: Sheet, column: str | None, names: Sequence[str]) -> Array:
    """Each row's place among the games."""
    if len(names) == 1 and len(labels(sheet, column)[0]) == 1:
        return np.zeros(len(sheet.rows), dtype=int)
    if not column:
        raise sheet.error("is missing, and there are several games; name it with --column game=HEADING", column="game")
    fix = "Give each game as --game NAME=FILE"
    return _places(sheet, column, np.arange(len(sheet.rows)), names, "game", fix, may_count=False)


def _actions(sheet: Sheet, heading: Mapping[str, str], rows: Array, game: NamedGame) -> Array:
    """For each of the sheet's rows that is among `rows`, its action's place among those of all populations."""
    populations = np.zeros(len(rows), dtype=int)
    if "population" in heading:
        fix = "Use the game file's names" + f', or skip the column with --ignore "{heading["population"]}"' * (
            len(game.populations) == 1
        )
        populations = _places(sheet, heading["population"], rows, game.populations, "population", fix)
    elif len(game.populations) > 1:
        raise sheet.error(
            f"is missing, and the game has {len(game.populations)} populations; name it with --column "
            "population=HEADING. If all players have one role, give the game as one square table",
            column="population",
        )
    places = np.zeros(len(sheet.rows), dtype=int)
    first = 0
    for number, actions in enumerate(game.actions):
        own = rows[populations == number]
        kind = f"action of {game.populations[number]}"
        fix = "Use the game file's names, or name its actions as the data do"
        places[own] = first + _places(sheet, heading["action"], own, actions, kind, fix)
        first += len(actions)
    return places


def _places(
    sheet: Sheet, column: str, rows: Array, names: Sequence[str], kind: str, fix: str, may_count: bool = True
) -> Array:
    """The place among `names` of each of these rows' cells, which hold a name or a number counted from 1."""
    known = [_spelling(name, ".") for name in names]
    # Where a name is itself a number, such as a price, a number that is no name is a mistake.
    may_count = may_count and not any(isinstance(name, float) for name in known)
    meanings = [{name, float(number)} if may_count else {name} for number, name in enumerate(known, 1)]
    at = sheet.columns[sheet.key(column)]
    place_of = {}
    for row in rows:
        line, cells = sheet.rows[row]
        if cells[at] in place_of:
            continue
        text = text_of(cells[at])
        if not text:
            raise sheet.error("is empty; fill it in, or delete the row", line, column)
        spelling = _spelling(text, sheet.mark(cells[at]))
        matches = [place for place, meaning in enumerate(meanings) if spelling in meaning]
        if len(matches) > 1:
            raise sheet.error(f"'{text:.40}' names more than one {kind}; give each a name of its own", line, column)
        if not matches:
            counted = f", or count from 1 to {len(names)}" * may_count
            raise sheet.error(f"'{text:.40}' is no {kind} ({suggest(text, names)}). {fix}{counted}", line, column)
        place_of[cells[at]] = matches[0]
    return np.array([place_of[sheet.rows[row][1][at]] for row in rows], dtype=int)


def _spelling(text: str, decimal: str) -> str | float:
    """The same for 2 and 2.0, and for a name in any letter case."""
    with suppress(InputError):
        return parse_number(text, decimal)
    return key(text)
