"""Gambit's strategic-form files, in both the payoff and the outcome form."""

import re
from collections import deque
from typing import Any

from bifmech.errors import InputError
from bifmech.files.numbers import parse_number

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}"]|[^\s{}",]+', re.DOTALL)


def _nested(tokens: deque[str], depth: int = 0) -> list[Any]:
    items: list[Any] = []
    while tokens:
        token = tokens.popleft()
        if token == "}" and depth:
            return items
        if token in ('"', "}") or (token == "{" and depth == 2):
            raise InputError(f"has a stray {token}; check its braces and quotation marks")
        items.append(_nested(tokens, depth + 1) if token == "{" else token)
    if depth:
        raise InputError("has a { that is never closed")
    return items


def _is_text(item: Any) -> bool:
    return isinstance(item, str) and item.startswith('"')


def _text(item: Any) -> str:
    if not _is_text(item):
        raise InputError("names of players and strategies must be in quotation marks")
    return re.sub(r"\\(.)", r"\1", item[1:-1])


def _numbers(items: list[Any]) -> list[float]:
    if any(isinstance(item, list) for item in items):
        raise InputError("has braces among its payoffs")
    return [parse_number(item, ".") for item in items]


def parse_nfg(text: str) -> dict[str, Any]:
    """The tables `row` and `column`, with the `title`, `populations` and `actions`."""
    match _nested(deque(_TOKEN.findall(text))):
        case [str(magic), "1", "R" | "D" | "r" | "d", title, list(players), list(strategies), *body] if (
            magic.upper() == "NFG"
        ):
            pass
        case _:
            raise InputError('must begin as NFG 1 R "title" { "Player 1" "Player 2" } { 2 2 }')
    named = all(isinstance(item, list) for item in strategies)
    shape = [len(item) for item in strategies] if named else _numbers(strategies)
    if len(players) != 2 or shape != [2, 2]:
        size = "x".join(f"{count:g}" for count in shape)
        raise InputError(
            f"is a {size} game of {len(players)} players, not 2x2; keep two players with two strategies each"
        )
    body = body[1:] if body and _is_text(body[0]) else body  # a comment
    payoffs = _from_outcomes(body[0], _numbers(body[1:])) if body and isinstance(body[0], list) else _numbers(body)
    if len(payoffs) != 8:
        raise InputError(f"has {len(payoffs)} payoffs; a 2x2 game has 8, two for each of its four cells")
    # The first player's strategy varies fastest.
    row, column = ([[payoffs[2 * (i + 2 * j) + player] for j in (0, 1)] for i in (0, 1)] for player in (0, 1))
    actions = [[_text(name) for name in names] for names in strategies] if named else [["1", "2"]] * 2
    return {
        "row": row,
        "column": column,
        "title": _text(title),
        "populations": [_text(p) for p in players],
        "actions": actions,
    }


def _from_outcomes(listed: list[Any], cells: list[float]) -> list[float]:
    outcomes = {0.0: [0.0, 0.0]}  # Gambit's null outcome
    for number, outcome in enumerate(listed, 1):
        if not isinstance(outcome, list) or len(outcome) != 3 or not _is_text(outcome[0]):
            raise InputError(f'outcome {number} must have a name and two payoffs, as in {{ "" 1, 2 }}')
        outcomes[number] = _numbers(outcome[1:])
    if unknown := set(cells) - set(outcomes):
        raise InputError(f"uses outcome {min(unknown):g}, but lists only {len(listed)}")
    return [payoff for cell in cells for payoff in outcomes[cell]]
