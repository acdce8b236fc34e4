"""What both tables of choices share: the user's own headings, and columns of labels."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bifmech.errors import InputError, suggest
from bifmech.files.tables import Sheet, key
from bifmech.kernels.arrays import Array


def headings_for(roles: Sequence[str], columns: Mapping[str, str], ignore: Collection[str]) -> dict[str, str]:
    """Each role's heading: the one in `columns`, or else its own name, unless another role has taken that."""
    role_of: dict[str, str] = {}
    for role, heading in columns.items():
        if role not in roles:
            needs_game = role in ("action", "population", "count")
            fix = "give the game that was played with --game" if needs_game else suggest(role, roles)
            raise InputError(f"'{role}' is not a column that this table can have; {fix}", "columns")
        if key(heading) in map(key, ignore):
            raise InputError(f"'{heading}' is both read as {role} and ignored; keep one", "columns")
        # Any column may also serve as the group, as when each game is resampled whole.
        if role != "group" and (other := role_of.setdefault(key(heading), role)) != role:
            raise InputError(f"'{heading}' is given as both {other} and {role}; give each its own column", "columns")
    return {role: role for role in roles if key(role) not in role_of} | dict(columns)


def require(sheet: Sheet, column: str, good: Array, message: str) -> None:
    """Refuse the first row that is not `good`."""
    if not good.all():
        line_number = sheet.rows[int(good.argmin())][0]
        raise sheet.error(message, line_number, column)


def labels(sheet: Sheet, column: str | None) -> tuple[list[str], Array]:
    """The names in a column, and each row's place among them. Without a column, all rows share an empty name."""
    if not column:
        return [""], np.zeros(len(sheet.rows), dtype=int)
    texts = sheet.texts(column)
    keys = np.array([key(text) for text in texts])
    if any(keys):  # a blank may mean "as above", or a game or group of its own
        require(sheet, column, keys != "", "is empty; fill it in on every row")
    _, examples, places = np.unique(keys, return_index=True, return_inverse=True)
    return [texts[row] for row in examples], places
