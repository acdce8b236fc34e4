"""The three hooks. A plugin is a module that marks its own versions of them with `@bifmech.hookimpl`.

>>> import bifmech
>>> @bifmech.hookimpl
... def bifmech_strategies(study):
...     yield bifmech.Strategy("Wait and see", schedule=[])
"""

from collections.abc import Iterable
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("bifmech")
hookimpl = pluggy.HookimplMarker("bifmech")


@hookspec
def bifmech_domains() -> Iterable[Any] | None:
    """Return the plugin's `Domain` subclasses."""


@hookspec
def bifmech_strategies(study: Any) -> Iterable[Any] | None:
    """Return or yield a `Strategy` for each schedule to compare with the plan. Called for every domain."""


@hookspec
def bifmech_report_sections(study: Any) -> Iterable[Any] | None:
    """Return or yield a `Section` for each part to add to the report. Called for every domain."""
