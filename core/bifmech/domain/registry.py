"""Loads plugins so that none can replace another, stop the others, or misspell a hook unnoticed."""

import importlib.util
import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from bifmech.domain import hooks
from bifmech.domain.declaration import BaseDomain, Domain
from bifmech.domain.populations import PopulationDomain
from bifmech.errors import InputError, PluginError, blamed, place_of, suggest
from bifmech.files.tables import key

_HOOKS = [name for name in vars(hooks) if name.startswith("bifmech_")]


@dataclass
class Plugin:
    name: str
    version: str
    domains: list[type[BaseDomain]] = field(default_factory=list)
    fault: str = ""


def _import_file(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"bifmech_local_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise PluginError(f"plugin '{path}' is not a Python file; check the path")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Registry:
    """The installed plugins, then those in `files`. A faulty plugin is left out whole and kept with its fault."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self.files = tuple(files)
        self.plugins: list[Plugin] = []
        self.domains: dict[str, type[BaseDomain]] = {}
        self._manager = pluggy.PluginManager("bifmech")
        self._manager.add_hookspecs(hooks)
        # Built-in plugins go first, so they keep their names.
        for point in sorted(
            entry_points(group="bifmech"), key=lambda p: (not p.dist or p.dist.name != "bifmech", p.name)
        ):
            self._add(Plugin(point.name, point.dist.version if point.dist else ""), point.load)
        for path in self.files:
            self._add(Plugin(path.name, "local file"), partial(_import_file, path))

    def _add(self, plugin: Plugin, load: Callable[[], Any]) -> None:
        self.plugins.append(plugin)
        label = f"{len(self.plugins)}:{plugin.name}"
        try:
            with blamed(plugin.name):
                module = load()
                functions = self._hook_functions(plugin.name, module)
                self._register(plugin.name, module, label)
            with blamed(plugin.name, functions.get("bifmech_domains")):
                plugin.domains = self._call_one("bifmech_domains", module)
                self._check_domains(plugin, functions.get("bifmech_domains"))
        except PluginError as error:
            plugin.fault, plugin.domains = str(error), []
            if self._manager.has_plugin(label):
                self._manager.unregister(name=label)
            logging.getLogger("bifmech").warning("Skipped: %s", plugin.fault)
        self.domains |= {domain.name: domain for domain in plugin.domains}

    def _hook_functions(self, name: str, module: Any) -> dict[str, Any]:
        """A plugin's functions by the hook that they implement."""
        functions = {}
        for item in dir(module):
            function = getattr(module, item)
            options = self._manager.parse_hookimpl_opts(module, item)
            if options is None and not (item.startswith("bifmech_") and callable(function)):
                continue
            hook = (options and options.get("specname")) or item
            if hook not in _HOOKS:
                fault = f"has an unknown hook '{hook}'; {suggest(hook, _HOOKS)}"
                raise PluginError(f"plugin '{name}' {fault}", file=place_of(function))
            if options is None:
                raise PluginError(f"plugin '{name}' must mark '{hook}' with @bifmech.hookimpl", file=place_of(function))
            functions[hook] = function
        if not functions:
            fault = f"has no hook; add one of {', '.join(_HOOKS)}"
            raise PluginError(f"plugin '{name}' {fault}", file=getattr(module, "__file__", ""))
        return functions

    def _register(self, name: str, module: Any, label: str) -> None:
        try:
            self._manager.register(module, label)
        except pluggy.PluginValidationError as error:
            # pluggy names the hook only in its message.
            functions = self._hook_functions(name, module)
            function = next((functions[hook] for hook in functions if hook in str(error)), None)
            raise PluginError(f"plugin '{name}' has a faulty hook: {error}", file=place_of(function)) from error

    def _check_domains(self, plugin: Plugin, hook: Any) -> None:
        taken = set(self.domains)
        for domain in plugin.domains:
            if not (isinstance(domain, type) and issubclass(domain, Domain | PopulationDomain)):
                fault = f"must return subclasses of bifmech.Domain or bifmech.PopulationDomain; got {domain!r:.60}"
                raise PluginError(f"plugin '{plugin.name}' {fault}", file=place_of(hook))
            if not isinstance(getattr(domain, "name", None), str):
                raise PluginError(f"plugin '{plugin.name}' must give its domain a name", file=place_of(domain))
            if domain.name in taken:
                fault = f"reuses the domain name '{domain.name}'; rename its domain"
                raise PluginError(f"plugin '{plugin.name}' {fault}", file=place_of(domain))
            taken.add(domain.name)

    def _call_one(self, hook: str, module: Any, **arguments: Any) -> list[Any]:
        caller = self._manager.subset_hook_caller(hook, self._manager.get_plugins() - {module})
        return [item for result in caller(**arguments) for item in result]

    def collect(self, hook: str, kind: type, **arguments: Any) -> tuple[list[Any], list[str]]:
        """What all plugins return from a hook, and the faults of those that fail."""
        results, faults = [], []
        for label, module in self._manager.list_name_plugin():
            name = label.partition(":")[2]
            function = self._hook_functions(name, module).get(hook)
            try:
                with blamed(name, function):
                    items = self._call_one(hook, module, **arguments)
                    if not all(isinstance(item, kind) for item in items):
                        raise TypeError(f"{hook} must give bifmech.{kind.__name__} objects")
                results += items
            except PluginError as error:
                faults.append(str(error))
                logging.getLogger("bifmech").warning("Skipped: %s", faults[-1])
        return results, faults

    def domain(self, name: str) -> type[BaseDomain]:
        name = next((known for known in self.domains if key(known) == key(name) and name not in self.domains), name)
        if name not in self.domains:
            faults = "".join(f" Note that {plugin.fault}" for plugin in self.plugins if plugin.fault)
            raise InputError(f"'{name}' is not an installed domain; {suggest(name, self.domains)}{faults}", "domain")
        return self.domains[name]


@cache
def _installed() -> Registry:
    return Registry()


def registry_with(files: Sequence[str | Path] = ()) -> Registry:
    """Local files are read anew each time, as their authors are editing them."""
    return Registry([Path(file).resolve() for file in files]) if files else _installed()
