"""One game from TOML, CSV, xlsx or Gambit's .nfg."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bifmech.errors import InputError, located, suggest
from bifmech.files.nfg import parse_nfg
from bifmech.files.numbers import parse_number
from bifmech.files.tables import Sheet, find_table, key, readings
from bifmech.files.text import parse_toml, read_text
from bifmech.theory.game import Game

WIDE = [f"{player}_{cell}" for player in ("row", "col") for cell in ("UL", "UR", "DL", "DR")]
_LONG = ["row_action", "column_action", "row_payoff", "column_payoff"]
_KEYS = ["row", "column", "title", "populations", "actions"]
_PAIR = re.compile(r"[(\[]?\s*([-+\u2212.\d][^;|]*?)\s*(?:[;|]|, |,(?!.*(?:[;|]|, )))\s*([-+\u2212.\d].*?)\s*[)\]]?")


@dataclass(frozen=True)
class NamedGame:
    game: Game
    title: str = ""
    populations: Sequence[str] = ("Row", "Column")
    actions: Sequence[Sequence[str]] = (("1", "2"), ("1", "2"))


def read_game(path: str | Path) -> NamedGame:
    """The game in a file, with whatever names the file gives."""
    path = Path(path)
    with located(file=path):
        if path.suffix.lower() == ".nfg":
            found = parse_nfg(read_text(path))
        elif path.suffix.lower() == ".toml":
            found = _from_toml(parse_toml(read_text(path), path))
        else:
            found = _from_table(path)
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


def _from_table(path: Path) -> dict[str, Any]:
    if sheet := find_table(path, WIDE + _LONG):
        return _from_long(sheet) if sheet.columns.keys() & set(_LONG) else _from_wide(sheet)
    for way in readings(path):
        matches = [[m for cell in cells if (m := _PAIR.fullmatch(str(cell)))] for _, cells in way]
        grid = [line for line in matches if line]
        if len(grid) > 1 and max(map(len, grid)) > 1:
            if [len(line) for line in grid] != [2, 2]:
                raise InputError(f"has {len(grid)} rows of up to {max(map(len, grid))} payoff pairs, not 2x2")
            return {name: [[parse_number(m[i]) for m in line] for line in grid] for i, name in enumerate(_KEYS[:2], 1)}
    raise InputError(
        f"holds no 2x2 game; give four rows under the header {','.join(_LONG)}, one row under {','.join(WIDE)}, "
        'or two rows of two cells such as "10; 2"'
    )


def _from_wide(sheet: Sheet) -> dict[str, Any]:
    columns = [sheet.numbers(name) for name in WIDE]
    if len(sheet.rows) != 1:
        raise sheet.error(f"has {len(sheet.rows)} games; keep the one row that you want solved")
    a, b, c, d, e, f, g, h = (column[0] for column in columns)
    return {"row": [[a, b], [c, d]], "column": [[e, f], [g, h]]}


def _from_long(sheet: Sheet) -> dict[str, Any]:
    names = [sheet.texts(name) for name in _LONG[:2]]
    actions = [{key(name): name for name in side} for side in names]
    cells = [(key(row), key(column)) for row, column in zip(*names, strict=True)]
    if [len(side) for side in actions] != [2, 2]:
        raise sheet.error(f"is a {len(actions[0])}x{len(actions[1])} game, not 2x2; keep two actions for each side")
    if len(cells) != 4 or len(set(cells)) != 4:
        raise sheet.error(f"has {len(cells)} rows of payoffs; a 2x2 game has 4, one for each pair of actions")
    payoffs = [dict(zip(cells, sheet.numbers(name), strict=True)) for name in _LONG[2:]]
    row, column = ([[table[i, j] for j in actions[1]] for i in actions[0]] for table in payoffs)
    return {"row": row, "column": column, "actions": [list(side.values()) for side in actions]}
