"""A scenario: read from a file or a mapping, checked, and varied by parameter name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bifmech.domain.budget import read_budget
from bifmech.domain.checks import checked_levers
from bifmech.domain.declaration import Domain
from bifmech.domain.lever import Lever
from bifmech.domain.parameters import Entry
from bifmech.domain.registry import Registry, registry_with
from bifmech.domain.settings import FORMAT, Document, PlanSettings, flattened
from bifmech.domain.units import Converted
from bifmech.errors import InputError, blamed, located, suggest
from bifmech.files.text import parse_toml, read_text

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the examples inside the package; a checkout keeps them at its top.
EXAMPLES = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent.parent / "configs"


def find_scenario(name: str | Path) -> Path:
    """A path, or the name of a shipped example."""
    path, examples = Path(name), {example.stem: example for example in sorted(EXAMPLES.glob("*.toml"))}
    if not path.is_file() and str(name) in examples:
        return examples[str(name)]
    if not path.exists():
        raise InputError(f"no such file or shipped example; {suggest(path.stem, examples)}", file=str(name))
    return path


def effort_unit(levers: Sequence[Lever]) -> str:
    """The dose unit, where every lever is dosed in the same one. Other effort is a bare number."""
    units = {lever.dose_unit for lever in levers}
    return units.pop() if len(units) == 1 else ""


def _plan_units(domain: Domain, levers: Sequence[Lever], budget_is_money: bool) -> dict[str, str]:
    """What fills in the units that [plan] declares."""
    budget = domain.words().currency if budget_is_money else effort_unit(levers)
    return {"time": domain.time_unit, "budget": budget}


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
        copy = table = dict(raw)
        for key in self.keys[:-1]:
            table[key] = dict(table.get(key, {}))
            table = table[key]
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


@dataclass(frozen=True)
class Scenario:
    raw: Mapping[str, Any]
    path: Path | None
    registry: Registry
    document: Document
    domain: Domain
    levers: list[Lever]
    plan: PlanSettings
    budget_is_money: bool

    @classmethod
    def load(cls, source: str | Path | Mapping[str, Any], plugins: Sequence[str | Path] = ()) -> Self:
        if isinstance(source, Mapping):
            return cls.of(source, None, registry_with(plugins))
        path = find_scenario(source)
        return cls.of(parse_toml(read_text(path), path), path, registry_with(plugins))

    @classmethod
    def of(cls, raw: Mapping[str, Any], path: Path | None, registry: Registry) -> Self:
        with located(file=path or ""):
            if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
                raise InputError(
                    f"is {raw['format']}, but this bifmech reads up to {FORMAT}; upgrade bifmech", "format"
                )
            document = Document.read(raw)
            kind = registry.domain(document.domain)
            with blamed(kind.name):
                domain = kind.read(document.parameters, "parameters")
                currency = domain.words().currency
            levers = checked_levers(domain)
            written, in_money = read_budget(kind.default_plan() | document.plan, currency)
            plan = PlanSettings.read(written, "plan", _plan_units(domain, levers, in_money))
            scenario = cls(raw, path, registry, document, domain, levers, plan, in_money)
            scenario._check_names()
        return scenario

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers rebuild a scenario from its data, with their own plugins."""
        return _rebuild, (dict(self.raw), self.path, self.registry.files)

    def _check_names(self) -> None:
        levers = [lever.name for lever in self.levers]
        tied = [name for group in self.plan.tie for name in group]
        for field, names in (("lock", self.plan.lock), ("tie", tied), ("weights", self.plan.weights)):
            for name in names:
                if name not in levers:
                    raise InputError(f"'{name}' is not a lever; {suggest(name, levers)}", f"plan.{field}")
        if len(set(tied)) < len(tied):
            raise InputError("a lever appears twice; put all levers that move together in one group", "plan.tie")
        for name in self.sources:
            if name not in (known := [entry.path for entry in self.entries()]):
                raise InputError(f"is not a parameter; {suggest(name, known)}", f"sources.{name}")

    @property
    def name(self) -> str:
        return self.path.stem if self.path else self.domain.name

    @property
    def sources(self) -> dict[str, str]:
        return {name: str(source) for name, source in flattened(self.document.sources)}

    def beside(self, name: str | Path) -> Path:
        """A file that the scenario names, relative to the scenario's own folder."""
        return (self.path.parent if self.path else Path()) / name

    def entries(self) -> list[Entry]:
        """The domain's parameters, then the plan's settings with their units filled in."""
        units = _plan_units(self.domain, self.levers, self.budget_is_money)
        return [
            *self.domain.entries(),
            *(
                replace(
                    entry,
                    given=entry.path.removeprefix("plan.") in self.document.plan,
                    declared=entry.declared and replace(entry.declared, unit=entry.declared.unit.format_map(units)),
                )
                for entry in self.plan.entries("plan.")
            ),
        ]

    @cached_property
    def addresses(self) -> dict[str, Address]:
        """Every number that can be varied, by names such as `T_h`, `row.0.1` or `plan.horizon`."""

        def indices(value: Any) -> Iterator[tuple[int, ...]]:
            if not (isinstance(value, tuple) and isinstance(value[0], tuple)):
                yield ()
            for place, item in enumerate(value) if isinstance(value, tuple) else ():
                yield from ((place, *rest) for rest in indices(item))

        found = {}
        for entry in self.entries():
            if entry.declared and not isinstance(entry.value, dict):
                keys = (
                    tuple(entry.path.split("."))
                    if entry.path.startswith("plan.")
                    else ("parameters", *entry.path.split("."))
                )
                for index in indices(entry.value):
                    name = ".".join([entry.path, *map(str, index)])
                    found[name] = Address(name, keys, index, entry.declared.unit, entry.value)
        return found

    def address(self, name: str) -> Address:
        plain = re.sub(r"\[(\d)\]", r".\1", name).removeprefix("parameters.")
        for candidate in (plain, f"plan.{plain}"):
            if candidate in self.addresses:
                return self.addresses[candidate]
        raise InputError(f"is not a numeric parameter; {suggest(plain, self.addresses)}", name, str(self.path or ""))

    def raw_with(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        raw = self._with_default_groups
        for name, value in values.items():
            address = self.addresses.get(name) or self.address(name)
            if address.name == "plan.budget" and self.budget_is_money and not isinstance(value, str):
                value = f"{value} {address.unit}"  # a bare number could be read as effort
            raw = address.put(raw, value)
        return raw

    @cached_property
    def _with_default_groups(self) -> Mapping[str, Any]:
        """Varying one entry of a nested group that the file left out must keep the group's other entries."""
        fields = type(self.domain).model_fields
        groups = {name: field.default for name, field in fields.items() if isinstance(field.default, dict)}
        return {**self.raw, "parameters": groups | self.document.parameters}

    def with_plan(self, **settings: Any) -> "Scenario":
        """A copy with these keys of [plan] replaced. A budget of money stays one, whatever the objective becomes."""
        plan = dict(self.document.plan)
        if self.budget_is_money and self.plan.budget is not None:
            plan["budget"] = f"{self.plan.budget} {self.domain.words().currency}"
        return Scenario.of({**self.raw, "plan": plan | settings}, self.path, self.registry)

    def with_values(self, values: Mapping[str, Any]) -> "Scenario":
        return Scenario.of(self.raw_with(values), self.path, self.registry)


def _rebuild(raw: Mapping[str, Any], path: Path | None, files: Sequence[Path]) -> Scenario:
    return Scenario.of(raw, path, registry_with(files))
