"""Columns of a table as numbers in a unit."""

from bifmech.domain.units import convert
from bifmech.files.numbers import split_number
from bifmech.files.tables import Cell, Sheet, key


def read_column(sheet: Sheet, name: str, unit: str, bare: str = "") -> list[float]:
    """A column in `unit`. A cell without a unit takes its heading's, or else the `bare` one."""

    def value(cell: Cell) -> float:
        text = repr(cell) if isinstance(cell, float) else cell
        written = "" if not text or split_number(text)[1] else sheet.units[key(name)] or bare
        return convert(f"{text} {written}".strip(), unit, "." if isinstance(cell, float) else sheet.decimal)

    return sheet.read(name, value)
