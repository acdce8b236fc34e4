"""One game from TOML, CSV, xlsx or Gambit's .nfg."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bifmech.errors import InputError, located, suggest
from bifmech.files.cells import Page
from bifmech.files.grids import AmbiguousCommasError, read_grid
from bifmech.files.matrices import read_matrix
from bifmech.files.nfg import parse_nfg
from bifmech.files.numbers import parse_number
from bifmech.files.pages import read_pages
from bifmech.files.tables import Sheet, has_header, headings_found, key, read_table
from bifmech.files.text import MAX_TABLE_BYTES, parse_toml, read_bytes, read_text
from bifmech.populations.game import PopulationGame
from bifmech.populations.tables import Tables, check_shape, size_of
from bifmech.theory.game import Game

WIDE = [f"{player}_{cell}" for player in ("row", "col") for cell in ("UL", "UR", "DL", "DR")]
MAX_NFG_BYTES = 50_000_000  # room for the most payoffs that a game may have, each to full precision
_LONG = ["row_action", "column_action", "row_payoff", "column_payoff"]
_SCENARIO_KEYS = ["row", "column", "payoffs", "title"]
_KEYS = [*_SCENARIO_KEYS, "populations", "actions"]
_CHOICE_DATA = ["game", "group", "n_per_role", "n_up", "n_left", "share_up", "share_left"]  # one row of it is a game
_NFG_START = re.compile(rb"\W*NFG\s+1\s", re.IGNORECASE)


@dataclass(frozen=True)
class NamedGame:
    """A `game`, with its `title`, a name for each of its `populations`, and the names of each one's `actions`."""

    game: Game | PopulationGame
    title: str
    populations: Sequence[str]
    actions: Sequence[Sequence[str]]


def read_game(path: str | Path, ignore: Collection[str] = ()) -> NamedGame:
    r"""The game in a TOML, CSV, xlsx or .nfg file, with whatever names the file gives.

    Args:
        path: The file.
        ignore: Columns of a table to skip.

    Returns:
        `game` is a `Game` for two players with two actions each, and otherwise a `PopulationGame`. `title`,
        `populations` and `actions` are the names.

    >>> _ = Path("standards.toml").write_text("row = [[10, 0], [0, 5]]\ncolumn = [[2, 0], [0, 4]]")
    >>> named = read_game("standards.toml")
    >>> named.title, type(named.game).__name__
    ('standards', 'Game')
    """
    path = Path(path)
    with located(file=path):
        if path.suffix.lower() == ".nfg" or _NFG_START.match(read_bytes(path, MAX_TABLE_BYTES)):
            found = parse_nfg(read_text(path, MAX_NFG_BYTES))
        elif path.suffix.lower() == ".toml":
            found = _from_toml(parse_toml(read_text(path), path))
        else:
            found = _from_table(path, ignore)
        tables = _checked(found["tables"])
        actions = tables.layout.actions
        return NamedGame(
            Game(*tables.tables) if actions == (2, 2) else PopulationGame(tables),
            found.get("title", path.stem),
            found.get("populations", ("Row", "Column") if len(actions) == 2 else ("Population",)),
            found.get("actions", tuple(tuple(map(str, range(1, count + 1))) for count in actions)),
        )


def _checked(tables: Sequence[Any]) -> Tables:
    return Tables.checked(tables, ["row", "column"] if len(tables) == 2 else ["payoffs"] * len(tables))


def _from_toml(document: dict[str, Any]) -> dict[str, Any]:
    """A game file, or a scenario whose parameters hold the tables."""
    if inner := next((document[name] for name in ("parameters", "game") if isinstance(document.get(name), dict)), None):
        document = {name: value for name, value in (document | inner).items() if name in _SCENARIO_KEYS}
    for name in sorted(document.keys() - set(_KEYS)):
        raise InputError(f"is not a known key; {suggest(name, _KEYS)}", name)
    if "payoffs" in document and document.keys() & {"row", "column"}:
        raise InputError("is one population's table, and row and column are two players'; keep one kind", "payoffs")
    tables = []
    for name in ["payoffs"] if "payoffs" in document else ["row", "column"]:
        if name not in document:
            fix = f"add a table such as {name} = [[10, 0], [0, 5]], or give one population's square table as payoffs"
            raise InputError(f"is missing; {fix}", name)
        with located(name):
            tables.append(_numbers(document[name]))
    counts = _checked(tables).layout.actions
    found = {"tables": tables} | _names_in_toml(document, counts)
    return found | ({"title": str(document["title"])} if "title" in document else {})


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    return value if type(value) in (int, float) else parse_number(str(value))


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _names_in_toml(document: dict[str, Any], counts: tuple[int, ...]) -> dict[str, Any]:
    """`counts` has each population's number of actions."""
    names = {}
    if (populations := document.get("populations")) is not None:
        if not _are_names(populations) or len(populations) != len(counts):
            wanted = 'two names, such as ["Buyers", "Sellers"]' if len(counts) == 2 else 'one name, such as ["Buyers"]'
            raise InputError(f"must be {wanted}", "populations")
        names["populations"] = populations
    if (actions := document.get("actions")) is not None:
        actions = [actions] * len(counts) if _are_names(actions) else actions
        if not isinstance(actions, list) or not all(map(_are_names, actions)) or tuple(map(len, actions)) != counts:
            wanted = " and ".join(map(str, counts))
            raise InputError(f"must be a list of names for each population, of length {wanted}", "actions")
        names["actions"] = actions
    return names


def _from_table(path: Path, ignore: Collection[str]) -> dict[str, Any]:
    if has_header(path, WIDE + _LONG):
        sheet = read_table(path, WIDE + _LONG + _CHOICE_DATA, ignore)
        is_long = sheet.columns.keys() & set(_LONG)
        if is_long and sheet.columns.keys() & {key(name) for name in WIDE}:
            raise sheet.error("has the columns of two layouts; keep row_payoff and its kind, or row_UL and its kind")
        return _from_long(sheet) if is_long else _from_wide(sheet)
    if game := _from_cells([Page(list(page.rows), page.title, page.doubts) for page in read_pages(path)]):
        return game
    raise InputError(
        f"holds no game; give a row for each pair of actions under the header {','.join(_LONG)}, one row under "
        f'{",".join(WIDE)}, a grid of cells such as "10; 2", or a square of numbers; {headings_found(path)}'
    )


def _from_cells(pages: Sequence[Page]) -> dict[str, Any] | None:
    """A grid of pairs or a square of numbers. Commas can make a text look like both, so both are tried."""
    readings, faults = [], []
    for read in (read_grid, read_matrix):
        try:
            readings.append(read(pages))
        except AmbiguousCommasError:
            raise
        except InputError as fault:
            faults.append(fault)
    games = [game for game in readings if game]
    if faults and not games:
        raise faults[0]
    if len(games) == 2:  # the wrong separator leaves a payoff stuck to each action's name
        games = [game for game in games if not re.search(r"[,;]\s*[-+]?\d", game.get("actions", [[""]])[0][0])]
        if len(games) != 1:
            raise InputError(
                "may be two players' payoffs in pairs, or one population's with decimal commas; put each pair in "
                'brackets, as in "(10; 2)", or write decimals with a point'
            )
    return games[0] if games else None


def wide_payoffs(sheet: Sheet) -> list[list[float]]:
    """The eight columns of payoffs. Their units are not converted, so one player's must agree."""
    columns = [sheet.numbers(name) for name in WIDE]
    for player in (WIDE[:4], WIDE[4:]):
        units = sorted({sheet.units[key(name)] for name in player} - {""})
        if len(units) > 1:
            raise sheet.error(f"has one player's payoffs in {' and '.join(units)}; use one unit")
    return columns


def _from_wide(sheet: Sheet) -> dict[str, Any]:
    columns = wide_payoffs(sheet)
    if len(sheet.rows) != 1:
        raise sheet.error(f"has {len(sheet.rows)} games; keep the one row that you want solved")
    a, b, c, d, e, f, g, h = (column[0] for column in columns)
    return {"tables": [[[a, b], [c, d]], [[e, f], [g, h]]]}


def _from_long(sheet: Sheet) -> dict[str, Any]:
    names = [sheet.texts(name) for name in _LONG[:2]]
    numbers = [sheet.numbers(name) for name in _LONG[2:]]
    actions = [{key(name): name for name in side} for side in names]
    shape = [len(side) for side in actions]
    check_shape(shape, tables=2)
    places: dict[tuple[str, ...], int] = {}
    for place, pair in enumerate(zip(*names, strict=True)):
        if (earlier := places.setdefault(tuple(map(key, pair)), place)) != place:
            repeat = f"repeats '{pair[0]}' against '{pair[1]}' from row {sheet.rows[earlier][0]}"
            raise sheet.error(f"{repeat}; keep one row for each pair of actions", sheet.rows[place][0])
    for row, column in product(*actions):
        if (row, column) not in places:
            raise sheet.error(
                f"has no row for '{actions[0][row]}' against '{actions[1][column]}'; its actions make a "
                f"{size_of(shape)} game, so add a row for each pair, or correct a misspelt action"
            )
    tables = [[[payoffs[places[row, column]] for column in actions[1]] for row in actions[0]] for payoffs in numbers]
    return {"tables": tables, "actions": [list(side.values()) for side in actions]}
