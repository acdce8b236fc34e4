"""Names for the numbers in a scenario, such as `noise`, `row.0.1` or `plan.horizon`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bifmech.domain.parameters import Entry
from bifmech.domain.units import Converted


@dataclass(frozen=True)
class Address:
    """Where one number, or one pair of them, sits in a scenario."""

    name: str
    keys: tuple[str, ...]
    index: tuple[int, ...]
    unit: str
    current: Any

    def put(self, raw: Mapping[str, Any], value: Any) -> dict[str, Any]:
        """A copy of the raw scenario with this value in it."""
        copy = dict(raw)
        table: Any = copy
        for key in self.keys[:-1]:
            place: Any = int(key) if isinstance(table, list) else key
            inner = table[place] if isinstance(table, list) else table.get(key, {})
            table[place] = list(inner) if isinstance(inner, list | tuple) else dict(inner)
            table = table[place]
        if self.index:
            value = _replaced(table.get(self.keys[-1]), self.current, self.index, value)
        table[self.keys[-1]] = value
        return copy


def _replaced(written: Any, current: Any, index: tuple[int, ...], value: Any) -> Any:
    """A pair or table with one entry replaced. Entries that the file does not spell out come from `current`."""
    if not index:
        return value
    items = list(written) if isinstance(written, list | tuple) else _converted(current)
    items[index[0]] = _replaced(items[index[0]], current[index[0]], index[1:], value)
    return items


def _converted(item: Any) -> Any:
    return [_converted(part) for part in item] if isinstance(item, tuple) else Converted(item)


def _indices(value: Any) -> Iterator[tuple[int, ...]]:
    if not (isinstance(value, tuple) and value and isinstance(value[0], tuple)):
        yield ()
    for place, item in enumerate(value) if isinstance(value, tuple) else ():
        yield from ((place, *rest) for rest in _indices(item))


def addresses_of(entries: Iterable[Entry]) -> dict[str, Address]:
    found = {}
    for entry in entries:
        if entry.declared is None:
            continue
        keys = tuple((entry.path if entry.path.startswith("plan.") else f"parameters.{entry.path}").split("."))
        by_name = entry.value if isinstance(entry.value, dict) else {"": entry.value}
        for label, value in by_name.items():
            inner = (label,) if label else ()
            for index in _indices(value):
                name = ".".join([entry.path, *inner, *map(str, index)])
                found[name] = Address(name, keys + inner, index, entry.declared.unit, value)
    return found


def plain_name(name: str) -> str:
    """`row.0.1` for `parameters.row[0][1]`."""
    return re.sub(r"\[(\d+)\]", r".\1", name).removeprefix("parameters.")
