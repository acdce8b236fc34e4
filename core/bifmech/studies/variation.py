"""Sets of parameter values: grids, seeded distributions, and users' tables."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from bifmech.domain.addresses import Address
from bifmech.domain.columns import read_column
from bifmech.domain.scenario import Scenario
from bifmech.domain.units import Converted, convert
from bifmech.errors import InputError, located, suggest
from bifmech.files.tables import key, read_table
from bifmech.kernels.arrays import Array, check_size

MAX_PLANS = 250_000
MAX_MEMBERS = 2_000_000
_LABELS = ("name", "id", "label", "member", "patient", "economy", "scenario")
_DISTRIBUTIONS = {
    "normal": "[mean, standard deviation]",
    "lognormal": "[median, geometric standard deviation]",
    "uniform": "[low, high]",
}


@dataclass(frozen=True)
class Variants:
    """`values` is (variants, parameters), each in its own unit. `starts` are states (d, variants), if they differ."""

    names: list[str]
    units: list[str]
    values: Array
    labels: list[str] | None = None
    starts: Array | None = None

    @classmethod
    def of(cls, columns: Mapping[Address, Any], labels: list[str] | None = None) -> "Variants":
        return cls(
            [a.name for a in columns],
            [a.unit for a in columns],
            np.array(list(columns.values()), dtype=float).T,
            labels,
        )

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: Array | slice) -> "Variants":
        starts = None if self.starts is None else self.starts[:, chosen]
        return Variants(self.names, self.units, self.values[chosen], starts=starts)

    def chunks(self, size: int) -> list["Variants"]:
        return [self.take(slice(at, at + size)) for at in range(0, len(self), size)]

    def numbered_chunks(self, size: int) -> list[tuple["Variants", Array]]:
        """Each with its members' places among all."""
        return [(chunk, place * size + np.arange(len(chunk))) for place, chunk in enumerate(self.chunks(size))]

    def each(self) -> Iterator[dict[str, Converted]]:
        return (dict(zip(self.names, map(Converted, row), strict=True)) for row in self.values.tolist())

    @property
    def headings(self) -> list[str]:
        return [f"{name} ({unit})" if unit else name for name, unit in zip(self.names, self.units, strict=True)]

    def columns(self) -> dict[str, Any]:
        return ({"name": self.labels} if self.labels else {}) | dict(zip(self.headings, self.values.T, strict=True))


def specified(scenario: Scenario, vary: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[Address, Any]]:
    """Each varied parameter with its specification. TOML reads a dotted name as nested tables."""
    for name, spec in vary.items():
        is_group = prefix + name not in scenario.addresses and any(
            known.startswith(f"{prefix}{name}.") for known in scenario.addresses
        )
        if isinstance(spec, dict) and (is_group or all(str(part).isdigit() for part in spec)):
            yield from specified(scenario, spec, f"{prefix}{name}.")
        else:
            yield scenario.address(prefix + name), spec


def pair(spec: Any, address: Address, form: str, second_unit: str | None = None) -> tuple[float, float]:
    if not isinstance(spec, list | tuple) or len(spec) != 2:
        raise InputError(f"must be {form}")
    return convert(spec[0], address.unit), convert(spec[1], address.unit if second_unit is None else second_unit)


def grid(scenario: Scenario, vary: Mapping[str, Any]) -> Variants:
    """Every combination of one or two parameters, each a list of values or {from, to, points}."""
    specs = dict(specified(scenario, vary))
    if not 1 <= len(specs) <= 2:
        raise InputError(
            f"takes one or two parameters, such as --vary {next(iter(scenario.addresses))}=1:3:9, or a table", "sweep"
        )
    axes = []
    for address, spec in specs.items():
        with located(f"sweep.vary.{address.name}"):
            if isinstance(spec, dict):
                points = spec.get("points", 9)
                if (
                    spec.keys() - {"points"} != {"from", "to"}
                    or not isinstance(points, int | float)
                    or not points >= 1
                    or points % 1
                ):
                    raise InputError("must be a list of values, or {from = ..., to = ..., points = 9}")
                check_size(points, "plans", MAX_PLANS)
                axis = np.linspace(*pair([spec["from"], spec["to"]], address, ""), int(points))
                axes.append([float(f"{value:.12g}") for value in axis])
            else:
                axes.append(
                    [
                        convert(value, address.unit)
                        for value in (spec if isinstance(spec, list | tuple | np.ndarray) else [spec])
                    ]
                )
    check_size(prod(map(len, axes)), "plans", MAX_PLANS)
    if not all(axes):
        raise InputError("has an empty list of values", "sweep.vary")
    return Variants.of(dict(zip(specs, (mesh.ravel() for mesh in np.meshgrid(*axes, indexing="ij")), strict=True)))


def sample(scenario: Scenario, vary: Mapping[str, Any], size: int, stream: int, table: str = "cohort") -> Variants:
    """Independent draws. Each parameter has its own stream, so adding one leaves the others' draws alone."""
    check_size(size, "members", MAX_MEMBERS)
    columns = {}
    for address, spec in specified(scenario, vary):
        generator = np.random.default_rng([scenario.document.seed, stream, zlib.crc32(address.name.encode())])
        with located(f"{table}.vary.{address.name}"):
            if not isinstance(spec, dict) or len(spec) != 1:
                raise InputError(
                    f"must be one of {', '.join(f'{{{kind} = {form}}}' for kind, form in _DISTRIBUTIONS.items())}"
                )
            ((kind, arguments),) = spec.items()
            if kind not in _DISTRIBUTIONS:
                raise InputError(f"'{kind}' is not a distribution; {suggest(kind, _DISTRIBUTIONS)}")
            first, second = pair(arguments, address, _DISTRIBUTIONS[kind], "" if kind == "lognormal" else None)
            if kind == "normal" and second >= 0:
                columns[address] = generator.normal(first, second, size)
            elif kind == "uniform" and first <= second:
                columns[address] = generator.uniform(first, second, size)
            elif kind == "lognormal" and first > 0 and second >= 1:
                columns[address] = first * second ** generator.standard_normal(size)
            else:
                rule = {
                    "normal": "no negative deviation",
                    "uniform": "low first",
                    "lognormal": "a factor of at least 1, such as 1.2",
                }
                raise InputError(f"must be {_DISTRIBUTIONS[kind]}, with {rule[kind]}")
    if not columns:
        raise InputError(
            f"needs a table, or a distribution such as --vary '{next(iter(scenario.addresses))}=normal(2, 0.1)'",
            table,
        )
    return Variants.of(columns)


def from_table(scenario: Scenario, path: Path, ignore: Collection[str] = ()) -> Variants:
    """One row a variant and one column a parameter, with its unit in the heading or in each cell."""
    spellings = dict(scenario.addresses)
    endings = Counter(name.rpartition(".")[2] for name in spellings)
    for name, address in scenario.addresses.items():
        spellings.setdefault(re.sub(r"\.(\d+)", r"[\1]", name), address)
        if endings[ending := name.rpartition(".")[2]] == 1 and not ending.isdigit():
            spellings.setdefault(ending, address)
    keys = Counter(key(name) for name in spellings)
    labels = [name for name in _LABELS if name not in keys]
    sheet = read_table(path, [*spellings, *labels], ignore, cased={name for name in keys if keys[name] > 1})
    if not sheet.rows:
        raise sheet.error("has a header but no rows")
    present = [name for name in spellings if sheet.key(name) in sheet.columns]
    if not present:
        raise sheet.error(f"has no column of a parameter; add one, such as {next(iter(spellings), 'plan.horizon')}")
    columns: dict[Address, Any] = {}
    for name in sorted(present, key=lambda name: sheet.columns[sheet.key(name)]):
        address = spellings[name]
        if address in columns:
            raise sheet.error("names a parameter that another column also sets; keep one", column=name)
        columns[address] = read_column(sheet, name, address.unit)
    label_parts = [sheet.texts(name) for name in labels if name in sheet.columns]
    return Variants.of(columns, [" ".join(parts).strip() for parts in zip(*label_parts, strict=True)] or None)
