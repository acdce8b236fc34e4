"""Gambit's strategic-form files, in both the payoff and the outcome form."""

import math
import re
from collections import deque
from typing import Any

import numpy as np

from bifmech.errors import InputError
from bifmech.files.numbers import parse_number
from bifmech.populations.tables import check_shape, size_of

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
    """Each player's table in `tables`, with the `title`, `populations` and `actions`."""
    match _nested(deque(_TOKEN.findall(text))):
        case [str(magic), "1", "R" | "D" | "r" | "d", title, list(players), list(strategies), *body] if (
            magic.upper() == "NFG"
        ):
            pass
        case _:
            raise InputError('must begin as NFG 1 R "title" { "Player 1" "Player 2" } { 2 2 }')
    named = all(isinstance(item, list) for item in strategies)
    counts = [len(item) for item in strategies] if named else _numbers(strategies)
    if len(counts) != len(players) or any(count % 1 for count in counts):
        raise InputError(f"names {len(players)} players; give each a whole number of strategies, or a list of them")
    shape = [int(count) for count in counts]
    check_shape(shape, len(players))
    body = body[1:] if body and _is_text(body[0]) else body  # a comment
    cells = math.prod(shape)
    if body and isinstance(body[0], list):
        if len(body) - 1 != cells:
            raise InputError(f"gives {len(body) - 1:,} cells an outcome; a {size_of(shape)} game has {cells:,} cells")
        payoffs = _from_outcomes(body[0], _numbers(body[1:]), len(players))
    elif len(body) != cells * len(players):
        raise InputError(
            f"has {len(body):,} payoffs; a {size_of(shape)} game has {cells * len(players):,}, "
            f"one for each player in each of its {cells:,} cells"
        )
    else:
        payoffs = _numbers(body)
    # The player varies fastest, then the first player's strategy, and so on.
    tables = np.reshape(payoffs, (len(players), *shape), order="F")
    found = {"tables": tables.tolist(), "title": _text(title), "populations": [_text(name) for name in players]}
    return found | ({"actions": [[_text(name) for name in names] for names in strategies]} if named else {})


def _from_outcomes(listed: list[Any], cells: list[float], players: int) -> list[float]:
    outcomes = {0.0: [0.0] * players}  # Gambit's null outcome
    for number, outcome in enumerate(listed, 1):
        if not isinstance(outcome, list) or len(outcome) != 1 + players or not _is_text(outcome[0]):
            example = ", ".join(["0"] * players)
            raise InputError(
                f'outcome {number} must have a name and a payoff for each player, as in {{ "" {example} }}'
            )
        outcomes[number] = _numbers(outcome[1:])
    if unknown := set(cells) - set(outcomes):
        raise InputError(f"uses outcome {min(unknown):g}, but lists only {len(listed)}")
    return [payoff for cell in cells for payoff in outcomes[cell]]
