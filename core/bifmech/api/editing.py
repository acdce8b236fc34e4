"""Scenario text: a commented template for a domain, and estimates written into a user's file."""

import codecs
import inspect
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomlkit

from bifmech.domain.declaration import BaseDomain
from bifmech.domain.parameters import Parameters, nested_model, numeric_fields
from bifmech.domain.scenario import EXAMPLES, Scenario
from bifmech.domain.settings import FORMAT, Document, PlanSettings
from bifmech.domain.units import Converted
from bifmech.errors import InputError, located
from bifmech.files.output import csv_text, replace_file, write_folder
from bifmech.files.text import MAX_DOCUMENT_BYTES, read_bytes, read_text
from bifmech.studies.calibration.results import Calibration, chosen_series, planned_series
from bifmech.studies.fitting import Fit
from bifmech.studies.variation import Variants

if TYPE_CHECKING:
    from bifmech.studies.calibration.request import Request

_DIGITS = 7  # of an estimate; far more than any data give, so that the file reproduces the fit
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
    temperatures = (float(f"{fit.estimates[i].temperature:.7g}") for i in (0, -1))
    _set_values(document, scenario, dict(zip(names, temperatures, strict=True)))
    for name in names:
        _set_source(document, _entry_of(scenario, name), f"maximum-likelihood fit to {data_name}")
    _save(document, path)


def _written(value: Any, unit: str) -> Any:
    """As a file must have it: a number that was converted gets its unit back."""
    if isinstance(value, list | tuple):
        return [_written(item, unit) for item in value]
    if not isinstance(value, Converted):
        return value
    return f"{value:.{_DIGITS}g} {re.sub(r'^1/', '/ ', unit)}" if unit else float(f"{value:.{_DIGITS}g}")


def _set_values(document: Any, scenario: Scenario, values: Mapping[str, Any]) -> None:
    changed = scenario.with_values(values).raw
    for address in map(scenario.address, values):
        *outer, last = address.keys
        table, new = document, changed
        for depth, part in enumerate(outer):
            place: Any = int(part) if isinstance(new, list) else part
            if isinstance(table, dict) and place not in table:
                # A group that the file leaves at its default is written whole, or its other entries would go.
                table[place] = scenario.raw_with({})["parameters"].get(place, {}) if depth == 1 else {}
            table, new = table[place], new[place]
        if address.index and isinstance(table.get(last), list):  # comments between its entries stay
            table, new = table[last], new[last]
            *rows, entry = address.index
            for row in rows:
                table, new = table[row], new[row]
            table[entry] = _written(new[entry], address.unit)
        else:
            table[last] = _written(new[last], address.unit)


def _entry_of(scenario: Scenario, address: str) -> str:
    """The parameter that holds an address, as [sources] names it."""
    name = scenario.address(address).name
    return next(entry.path for entry in scenario.entries() if f"{name}.".startswith(f"{entry.path}."))


def _calibrated_sources(calibration: Calibration, scenario: Scenario, series: str) -> dict[str, str]:
    """Entries for [sources] on a series' estimates."""
    settings, names = calibration.settings, list(calibration.values(series))
    data = Path(settings.data).name + f" ({series})" * (settings.series is not None)
    by_entry: dict[str, list[str]] = {}
    for name in names:
        by_entry.setdefault(_entry_of(scenario, name), []).append(name)
    return {entry: f"{', '.join(fitted)} calibrated to {data}" for entry, fitted in by_entry.items()}


def _set_source(document: Any, name: str, source: str) -> None:
    table = document.setdefault("sources", {})
    while name not in table and name.partition(".")[0] in table:  # written with dots, and so nested
        outer, _, name = name.partition(".")
        table = table[outer]
    table[name] = source


def _save(document: Any, path: Path) -> None:
    content = _saved_like(read_bytes(path, MAX_DOCUMENT_BYTES), tomlkit.dumps(document))
    replace_file(path.resolve(), content)


def _own_file(scenario: Scenario) -> Path:
    if scenario.path is None or scenario.path.resolve().parent == EXAMPLES.resolve():
        raise InputError("writes into a scenario file of your own; copy this one and its data first", "--into")
    return scenario.path


def _sets_name(path: Path) -> str:
    return f"{path.stem}-parameter-sets.csv"


def scenario_text(scenario: Scenario) -> str:
    """The file itself, if the scenario is still as that has it."""
    if scenario.path and tomlkit.parse(text := read_text(scenario.path)).unwrap() == scenario.raw:
        return text

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items() if item is not None}
        if isinstance(value, list | tuple | np.ndarray):
            return [plain(item) for item in value]
        return value if isinstance(value, str | int | float) else str(value)

    return tomlkit.dumps(plain(dict(scenario.raw)))


def at_best_fit(calibration: Calibration, scenario: Scenario, series: str, start: Sequence[float] | None) -> Any:
    """The scenario as a TOML document, with a series' estimates and their sources, and with no [calibrate]."""
    document = tomlkit.parse(scenario_text(scenario))
    _set_values(document, scenario, calibration.values(series))
    for entry, source in _calibrated_sources(calibration, scenario, series).items():
        _set_source(document, entry, source)
    if start:
        document["start"] = list(start)
    document.pop("calibrate", None)
    return document


def has_sets_as_cohort(scenario: Scenario) -> bool:
    """Whether [cohort] is what `write_calibration` put there."""
    return scenario.path is not None and (scenario.document.cohort or {}).get("table") == _sets_name(scenario.path)


def check_writable(request: "Request") -> None:
    """Refuse, before the long work, what `write_calibration` could not write without loss."""
    scenario = request.scenario
    path = _own_file(scenario)
    cohort = scenario.document.cohort or {}
    with located(file=path):
        chosen_series(planned_series(request.settings, request.series), request.series)
        if cohort.get("vary") or cohort.get("table", _sets_name(path)) != _sets_name(path):
            own = "vary" if cohort.get("vary") else "table"
            raise InputError("would be replaced by the parameter sets that fit; remove it first", f"cohort.{own}")


def _write_sets(sets: Variants, path: Path) -> Path:
    name = _sets_name(path)
    try:
        write_folder(path.parent, f"calibrate-{path.stem}", {name: csv_text(sets.headings, sets.values.tolist())})
    except InputError as error:  # -o does not move this file
        raise InputError(re.sub(r"[,;] (or )?choose another \w+ with -o", "", error.message), file=error.file) from None
    return path.parent / name


def write_calibration(calibration: Calibration, scenario: Scenario) -> list[Path]:
    """Put the planned series' estimates into the scenario's file, and make the sets that fit its cohort.

    Returns the files written.
    """
    path = _own_file(scenario)
    values, series = calibration.values(), calibration.part().name
    document = tomlkit.parse(read_text(path))
    _set_values(document, scenario, values)
    for entry, source in _calibrated_sources(calibration, scenario, series).items():
        _set_source(document, entry, source)
    if start := calibration.start():
        shares = tomlkit.inline_table()
        shares.update(start)
        document["start"] = shares
    if calibration.settings.plan_for is not None:
        document.setdefault("calibrate", {})["plan_for"] = series
    if values:
        document.setdefault("cohort", {})["table"] = _sets_name(path)
    Scenario.of(tomlkit.parse(tomlkit.dumps(document)).unwrap(), path, scenario.registry)  # it must still load
    written = [_write_sets(calibration.parameter_sets(), path)] if values else []
    _save(document, path)
    return [path, *written]
