"""Scenario text: a commented template for a domain, and a fit written into a user's file."""

import codecs
import inspect
import re
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from bifmech.domain.declaration import BaseDomain
from bifmech.domain.parameters import Parameters, nested_model, numeric_fields
from bifmech.domain.scenario import Scenario
from bifmech.domain.settings import FORMAT, Document, PlanSettings
from bifmech.errors import InputError
from bifmech.files.output import replace_file
from bifmech.files.text import MAX_DOCUMENT_BYTES, read_bytes, read_text
from bifmech.studies.fitting import Fit

_ENCODING_OF_MARK = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def _lines(model: type[Parameters], table: str, values: Mapping[str, Any], time_unit: str) -> Iterator[str]:
    """A table's keys under their descriptions, commented out where they have no value, and then its subtables."""
    yield from ("", f"[{table}]")
    subtables: list[str] = []
    for name, field in model.model_fields.items():
        value = values.get(name, None if field.is_required() else field.get_default(call_default_factory=True))
        if (nested := nested_model(field.annotation)) and value:
            groups = (
                {"": value}
                if field.annotation is nested
                else {f".{tomlkit.key(k).as_string()}": v for k, v in value.items()}
            )
            for suffix, group in groups.items():
                subtables += _lines(nested, f"{table}.{name}{suffix}", group, time_unit)
            continue
        declared = numeric_fields(model).get(name)
        notes = [f"{word} {bound:g}" for word, bound in declared.bounds] if declared else []
        if declared and declared.unit and "budget" not in declared.unit:
            notes.append(f"with a unit such as {declared.unit.format(time=time_unit)}")
        yield f"# {field.description}" + f" ({', '.join(notes)})" * bool(notes)
        yield f"# {name} = ..." if value is None or value == {} else f"{name} = {_toml(value)}"
    yield from subtables


def _toml(value: Any) -> str:
    inline = tomlkit.array()
    inline.append(list(value) if isinstance(value, tuple) else value)
    return inline.as_string()[1:-1]


def template(kind: type[BaseDomain]) -> str:
    """A scenario that runs as it is, with every parameter at its default."""
    top = Document.model_fields
    head = [
        f"# {inspect.cleandoc(kind.__doc__ or kind.name).splitlines()[0]}",
        f"format = {FORMAT}",
        f"domain = {_toml(kind.name)}",
    ]
    for name, value in (("title", kind.name), ("start", "worst"), ("seed", 0)):
        head += [f"# {top[name].description}", f"{name} = {_toml(value)}"]
    tail = ["", "[sources]", f"# {top['sources'].description}", ""]
    return "\n".join(
        [
            *head,
            *_lines(kind, "parameters", {}, kind.time_unit),
            *_lines(PlanSettings, "plan", kind.default_plan(), kind.time_unit),
            *tail,
        ]
    )


def _saved_like(original: bytes, text: str) -> bytes:
    """The text in the original's encoding, with its byte order mark and its line ends."""
    mark = next((mark for mark in _ENCODING_OF_MARK if original.startswith(mark)), b"")
    is_utf8 = original.decode(errors="ignore").encode() == original
    encoding = _ENCODING_OF_MARK.get(mark, "utf-8" if is_utf8 else "cp1252")
    line_ends = re.findall(r"\r\n|\n|\r", original.decode(encoding))
    line_end = statistics.mode(line_ends or ["\n"])
    # A letter that the encoding lacks can only be in the data's name, where TOML reads its escape.
    return mark + text.replace("\n", line_end).encode(encoding, errors="backslashreplace")


def write_fit(fit: Fit, scenario: Scenario, data_name: str) -> None:
    """Set the domain's temperatures in the scenario's file and name their source, keeping its comments and its form."""
    names, path = scenario.domain.temperature_parameters, scenario.path
    if not names or path is None:
        raise InputError(
            f"the domain '{scenario.domain.name}' names no temperature_parameters to write a fit into", file=str(path)
        )
    for estimate in fit.estimates:
        if estimate.temperature is None:
            raise InputError(
                f"was left as it is: lambda is {estimate.status}, so there is no temperature to write", file=str(path)
            )
    document = tomlkit.parse(read_text(path))
    changed = scenario.with_values(
        dict(zip(names, (float(f"{fit.estimates[i].temperature:.7g}") for i in (0, -1)), strict=True))
    )
    for name in names:
        keys = scenario.address(name).keys
        table, value = document, changed.raw
        for part in keys[:-1]:
            table, value = table.setdefault(part, {}), value[part]
        table[keys[-1]] = value[keys[-1]]
        document.setdefault("sources", {})[".".join(keys[1:])] = f"maximum-likelihood fit to {data_name}"
    content = _saved_like(read_bytes(path, MAX_DOCUMENT_BYTES), tomlkit.dumps(document))
    replace_file(Path(path).resolve(), content)
