"""A scenario: read from a file or a mapping, checked, and varied by parameter name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bifmech.domain.addresses import Address, addresses_of, plain_name
from bifmech.domain.contract import check_contract, read_domain
from bifmech.domain.declaration import BaseDomain
from bifmech.domain.lever import Lever
from bifmech.domain.parameters import Entry
from bifmech.domain.plan_table import plan_units, read_plan
from bifmech.domain.registry import Registry, registry_with
from bifmech.domain.settings import FORMAT, Document, PlanSettings, flattened
from bifmech.errors import InputError, located, suggest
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


@dataclass(frozen=True)
class Scenario:
    raw: Mapping[str, Any]
    path: Path | None
    registry: Registry
    document: Document
    domain: BaseDomain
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
            _check_places(raw, registry)
            document = Document.read(raw)
            domain = read_domain(registry.domain(document.domain), document.parameters)
            levers = check_contract(domain)
            plan, in_money = read_plan(domain, levers, document.plan)
            scenario = cls(raw, path, registry, document, domain, levers, plan, in_money)
            scenario._check_sources()
        return scenario

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers rebuild a scenario from its data, with their own plugins."""
        return _rebuild, (dict(self.raw), self.path, self.registry.files)

    def _check_sources(self) -> None:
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
        units = plan_units(self.domain, self.levers, self.budget_is_money)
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
        return addresses_of(self.entries())

    def address(self, name: str) -> Address:
        plain = plain_name(name)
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
        groups = {
            name: field.default
            for name, field in fields.items()
            if isinstance(field.default, dict) and getattr(self.domain, name)
        }
        return {**self.raw, "parameters": groups | self.document.parameters}

    def with_plan(self, **settings: Any) -> "Scenario":
        """A copy with these keys of [plan] replaced. A budget of money stays one, whatever the objective becomes."""
        plan = dict(self.document.plan)
        if self.budget_is_money and self.plan.budget is not None:
            plan["budget"] = f"{self.plan.budget} {self.domain.words().currency}"
        return Scenario.of({**self.raw, "plan": plan | settings}, self.path, self.registry)

    def with_values(self, values: Mapping[str, Any]) -> "Scenario":
        return Scenario.of(self.raw_with(values), self.path, self.registry)


def _check_places(raw: Mapping[str, Any], registry: Registry) -> None:
    """A key that is right, but under the wrong heading."""
    kind = registry.domains.get(str(raw.get("domain")))
    homes = {
        "": Document.model_fields,
        "plan": PlanSettings.model_fields,
        "parameters": kind.model_fields if kind else {},
    }
    for table, known in homes.items():
        written = raw.get(table) if table else raw
        for name in written.keys() - known.keys() if isinstance(written, Mapping) and known else ():
            for home in (home for home, names in homes.items() if name in names):
                place = f"under [{home}], as {home}.{name}" if home else "at the top of the file, before any heading"
                raise InputError(f"is not a known key here; it belongs {place}", f"{table}.{name}".lstrip("."))


def _rebuild(raw: Mapping[str, Any], path: Path | None, files: Sequence[Path]) -> Scenario:
    return Scenario.of(raw, path, registry_with(files))
