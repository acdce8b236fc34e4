"""Dose records as NONMEM takes them: an amount at a time, and ADDL more at intervals of II."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from bifmech.domain.columns import read_column, read_times, refuse_backward_clocks
from bifmech.domain.lever import Lever
from bifmech.domain.units import Converted
from bifmech.errors import located, suggest
from bifmech.files.cells import DURATION, kind
from bifmech.files.dates import time_of_day
from bifmech.files.numbers import split_number
from bifmech.files.tables import Sheet, key
from bifmech.simulation.dosing import steps_for_doses
from bifmech.simulation.schedule import MAX_STEPS, Step

COLUMNS = ("TIME", "AMT", "II", "ADDL", "EVID", "ID", "CMT", "DRUG", "RATE", "SS", "DV", "MDV")
_NULL = ("", ".")
_DOSE_EVENT = 1
_EVENTS_WITHOUT_DOSE = (0, 2)  # an observation, and any other event
_NOT_MODELLED = {"rate": "an infusion", "ss": "a steady state"}


def is_records(sheet: Sheet, own: Collection[str]) -> bool:
    """`own` are the columns of an ordinary schedule, among which a lever may be called amt."""
    return "amt" in sheet.columns and "amt" not in map(key, own)


def read_records(
    sheet: Sheet,
    readers: Mapping[str, Callable[..., Converted]],
    levers: Sequence[Lever],
    horizon: float,
    time_unit: str,
) -> list[Step]:
    """The doses of one patient. `readers` convert each lever's amounts."""
    for name in sorted(sheet.columns.keys() - set(map(key, COLUMNS))):
        raise sheet.error("cannot stand beside AMT; give each dose in TIME and AMT", column=name)
    sheet.require("TIME")
    if "id" in sheet.columns and len(patients := dict.fromkeys(sheet.texts("ID"))) > 1:
        raise sheet.error(f"names {len(patients)} patients; keep the records of one", column="ID")
    refuse_backward_clocks(sheet, ["TIME"])  # an observation, too, may show that a day has passed
    first_record = replace(sheet, rows=sheet.rows[:1])
    sheet = _only_doses(_with_zeros(sheet))
    # Dates count from the first record, so the first one's time is read along with the doses'.
    times = _times(replace(sheet, rows=first_record.rows + sheet.rows), time_unit)[1:]
    further = _further_doses(sheet)
    gap_unit = sheet.units["time"] or _unit_in_times(sheet)
    drugs = _drugs(sheet, levers)
    _refuse_second_compartment(sheet, drugs)
    rows, places = [], []
    for index, lever in enumerate(drugs):
        number = sheet.rows[index][0]
        record = replace(sheet, rows=[sheet.rows[index]])
        (gap,) = read_column(record, "II", time_unit, gap_unit) if further[index] else (0.0,)
        if further[index] and not gap > 0:
            raise sheet.error("must be above zero where ADDL asks for further doses", number, "II")
        (amount,) = read_column(record, "AMT", lever.dose_unit, lever.dose_unit, convert=readers[lever.name])
        for time in (times[index] + count * gap for count in range(int(further[index]) + 1)):
            rows.append(Step(time, time, {lever.name: amount}))
            places.append(f"row {number}")
    with located(file=sheet.path):
        return steps_for_doses(rows, places, levers, horizon)


def _with_zeros(sheet: Sheet) -> Sheet:
    """A dot or an empty cell is NONMEM's zero, in every column but TIME."""
    time = sheet.columns["time"]
    rows = [
        (number, [0.0 if cell in _NULL and place != time else cell for place, cell in enumerate(cells)])
        for number, cells in sheet.rows
    ]
    return replace(sheet, rows=rows)


def _only_doses(sheet: Sheet) -> Sheet:
    has_amount = [bool(split_number(text)[0].strip("0.,")) or not split_number(text)[0] for text in sheet.texts("AMT")]
    events = sheet.numbers("EVID") if "evid" in sheet.columns else list(map(float, has_amount))
    for (number, _), event, amount in zip(sheet.rows, events, has_amount, strict=True):
        if event != _DOSE_EVENT and event not in _EVENTS_WITHOUT_DOSE:
            raise sheet.error(f"is {event:g}, but a run cannot be reset; keep one occasion", number, "EVID")
        if event != _DOSE_EVENT and amount:
            raise sheet.error(f"is {event:g}, which is no dose, yet the row has an AMT; change either", number, "EVID")
    sheet = replace(sheet, rows=[row for row, amount in zip(sheet.rows, has_amount, strict=True) if amount])
    for name, meaning in _NOT_MODELLED.items():
        for (number, _), value in zip(sheet.rows, sheet.numbers(name) if name in sheet.columns else [], strict=False):
            if value:
                raise sheet.error(f"asks for {meaning}, which is not modelled; list single doses", number, name.upper())
    return sheet


def _times(sheet: Sheet, time_unit: str) -> list[float]:
    texts = sheet.texts("TIME")
    if not sheet.units["time"] and any(text and not split_number(text)[1] for text in texts):
        raise sheet.error(
            "has no unit, and such records never state one; head it 'TIME (hour)' or 'TIME (day)'", column="TIME"
        )
    return read_times(sheet, ["TIME"], time_unit)["TIME"]


def _unit_in_times(sheet: Sheet) -> str:
    """The one unit that TIME's cells are written in, or nothing."""
    texts = sheet.texts("TIME")
    if any(kind(text) != "number" or DURATION.fullmatch(text) or time_of_day(text) for text in texts):
        return ""
    written = {split_number(text)[1] for text in texts}
    return written.pop() if len(written) == 1 else ""


def _refuse_second_compartment(sheet: Sheet, drugs: Sequence[Lever]) -> None:
    if "cmt" not in sheet.columns:
        return
    first: dict[str, str] = {}
    for (number, _), drug, compartment in zip(sheet.rows, drugs, sheet.texts("CMT"), strict=True):
        if first.setdefault(drug.name, compartment) != compartment:
            raise sheet.error(
                f"gives {drug.name} into compartments {first[drug.name]} and {compartment}, but a drug has only one "
                "here; keep one route, or make each route a drug of its own",
                number,
                "CMT",
            )


def _further_doses(sheet: Sheet) -> list[float]:
    counts = sheet.numbers("ADDL") if "addl" in sheet.columns else [0.0] * len(sheet.rows)
    total = 0.0
    for (number, _), count in zip(sheet.rows, counts, strict=True):
        total += count
        if count < 0 or count % 1 or total > MAX_STEPS:
            raise sheet.error(f"must be a whole number, from 0 to {MAX_STEPS:,} in all", number, "ADDL")
    return counts


def _drugs(sheet: Sheet, levers: Sequence[Lever]) -> list[Lever]:
    """Which drug each record gives."""
    dosed = {key(lever.name): lever for lever in levers if lever.interval}
    names = [lever.name for lever in dosed.values()]
    if "drug" not in sheet.columns:
        if len(dosed) > 1:
            raise sheet.error(f"is missing; add it to say which of {', '.join(names)} each record gives", column="DRUG")
        return list(dosed.values()) * len(sheet.rows)
    for (number, _), name in zip(sheet.rows, sheet.texts("DRUG"), strict=True):
        if key(name) not in dosed:
            raise sheet.error(f"'{name}' is not a drug; {suggest(name, names)}", number, "DRUG")
    return [dosed[key(name)] for name in sheet.texts("DRUG")]
