"""One game from TOML, CSV, xlsx or Gambit's .nfg."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bifmech.errors import InputError, located, suggest
from bifmech.files.grids import read_grid
from bifmech.files.nfg import parse_nfg
from bifmech.files.numbers import parse_number
from bifmech.files.tables import Sheet, has_header, headings_found, key, read_table
from bifmech.files.text import MAX_TABLE_BYTES, parse_toml, read_bytes, read_text
from bifmech.theory.game import Game

WIDE = [f"{player}_{cell}" for player in ("row", "col") for cell in ("UL", "UR", "DL", "DR")]
_LONG = ["row_action", "column_action", "row_payoff", "column_payoff"]
_KEYS = ["row", "column", "title", "populations", "actions"]
_CHOICE_DATA = ["game", "group", "n_per_role", "n_up", "n_left", "share_up", "share_left"]  # one row of it is a game
_NFG_START = re.compile(rb"\W*NFG\s+1\s", re.IGNORECASE)


@dataclass(frozen=True)
class NamedGame:
    game: Game
    title: str = ""
    populations: Sequence[str] = ("Row", "Column")
    actions: Sequence[Sequence[str]] = (("1", "2"), ("1", "2"))


def read_game(path: str | Path, ignore: Collection[str] = ()) -> NamedGame:
    """The game in a file, with whatever names the file gives. `ignore` names columns of a table to skip."""
    path = Path(path)
    with located(file=path):
        if path.suffix.lower() == ".nfg" or _NFG_START.match(read_bytes(path, MAX_TABLE_BYTES)):
            found = parse_nfg(read_text(path))
        elif path.suffix.lower() == ".toml":
            found = _from_toml(parse_toml(read_text(path), path))
        else:
            found = _from_table(path, ignore)
        return NamedGame(Game(found.pop("row"), found.pop("column")), **{"title": path.stem} | found)


def _from_toml(document: dict[str, Any]) -> dict[str, Any]:
    """A game file, or a scenario whose parameters are the two tables."""
    if inner := next((document[name] for name in ("parameters", "game") if isinstance(document.get(name), dict)), None):
        document = {name: value for name, value in (document | inner).items() if name in _KEYS[:3]}
    for name in sorted(document.keys() - set(_KEYS)):
        raise InputError(f"is not a known key; {suggest(name, _KEYS)}", name)

    def numbers(value: Any) -> Any:
        if isinstance(value, list):
            return [numbers(item) for item in value]
        return value if type(value) in (int, float) else parse_number(str(value))

    for name in _KEYS[:2]:
        if name not in document:
            raise InputError(f"is missing; add a 2x2 table such as {name} = [[10, 0], [0, 5]]", name)
        with located(name):
            document[name] = numbers(document[name])

    def is_pair(value: Any, kind: type) -> bool:
        return isinstance(value, list) and len(value) == 2 and all(isinstance(item, kind) for item in value)

    if is_pair(document.get("actions"), str):
        document["actions"] = [document["actions"]] * 2
    if "populations" in document and not is_pair(document["populations"], str):
        raise InputError('must be two names, such as ["Buyers", "Sellers"]', "populations")
    if "actions" in document and not (
        is_pair(document["actions"], list) and all(is_pair(a, str) for a in document["actions"])
    ):
        raise InputError("must be two names, or two for each population", "actions")
    return document | ({"title": str(document["title"])} if "title" in document else {})


def _from_table(path: Path, ignore: Collection[str]) -> dict[str, Any]:
    if has_header(path, WIDE + _LONG):
        sheet = read_table(path, WIDE + _LONG + _CHOICE_DATA, ignore)
        is_long = sheet.columns.keys() & set(_LONG)
        if is_long and sheet.columns.keys() & {key(name) for name in WIDE}:
            raise sheet.error("has the columns of two layouts; keep row_payoff and its kind, or row_UL and its kind")
        return _from_long(sheet) if is_long else _from_wide(sheet)
    if game := read_grid(path):
        return game
    raise InputError(
        f"holds no 2x2 game; give four rows under the header {','.join(_LONG)}, one row under {','.join(WIDE)}, "
        f'or two rows of two cells such as "10; 2"; {headings_found(path)}'
    )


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
    return {"row": [[a, b], [c, d]], "column": [[e, f], [g, h]]}


def _from_long(sheet: Sheet) -> dict[str, Any]:
    names = [sheet.texts(name) for name in _LONG[:2]]
    numbers = [sheet.numbers(name) for name in _LONG[2:]]
    actions = [{key(name): name for name in side} for side in names]
    cells = [(key(row), key(column)) for row, column in zip(*names, strict=True)]
    if [len(side) for side in actions] != [2, 2]:
        size = "x".join(str(len(side)) for side in actions)
        found = " against ".join(f"{list(side.values())!s:.80}" for side in actions)
        raise sheet.error(f"is a {size} game, not 2x2, of {found}; keep two actions for each side")
    if len(cells) != 4 or len(set(cells)) != 4:
        raise sheet.error(f"has {len(cells)} rows of payoffs; a 2x2 game has 4, one for each pair of actions")
    payoffs = [dict(zip(cells, column, strict=True)) for column in numbers]
    row, column = ([[table[i, j] for j in actions[1]] for i in actions[0]] for table in payoffs)
    return {"row": row, "column": column, "actions": [list(side.values()) for side in actions]}
