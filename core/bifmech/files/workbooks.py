"""An xlsx workbook's visible sheets, with their cells as Excel shows them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from functools import lru_cache
from typing import IO, Any
from xml.etree import ElementTree

import openpyxl
from openpyxl.utils import get_column_letter, range_boundaries

from bifmech.errors import InputError
from bifmech.files.cells import UNCOMPUTED, Cell, Doubt, Page, Shown
from bifmech.files.text import MAX_TABLE_BYTES

_MAX_UNPACKED_BYTES = 2 * MAX_TABLE_BYTES
_LAST_ROW = 1_048_576  # Excel's
_TRUE = ("1", "true")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')  # text that a number format shows as it stands
_LAYOUT = re.compile(r"\[[^\]]*\]|[_*].")  # a number format's colours, locales and padding


def read_workbook(content: bytes) -> list[Page]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to more than the limit of {_MAX_UNPACKED_BYTES // 1_000_000} MB")
        # Programs that cannot compute formulas store 0 for each, and ask Excel to compute them on opening.
        settings = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}calcPr")
        never_computed = any(setting.get("fullCalcOnLoad") in _TRUE for setting in settings)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [_page(sheet, never_computed) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"is not a readable xlsx workbook ({error}); save it again as xlsx or CSV") from None


def _page(sheet: Any, never_computed: bool) -> Page:
    sheet.reset_dimensions()  # the recorded extent is often wrong
    rows: dict[int, list[Cell]] = {}
    doubts = []
    for number, cells in enumerate(sheet.rows, 1):
        if number > _LAST_ROW:
            raise InputError(f"has more rows than a workbook's limit of {_LAST_ROW:,}")
        if cells:
            rows[number] = [_shown(cell) for cell in cells]
        for cell in cells:
            if cell.data_type == "e":
                doubts.append(_doubt(cell.coordinate, f"cell {cell.coordinate} shows {cell.value}; put a value there"))
    # openpyxl's streaming reader leaves out what is hidden or merged, and its other one fills in every empty cell.
    with sheet._get_source() as source:
        doubts += _layout_doubts(source, rows, never_computed)
    return Page([row for row in rows.items() if any(cell != "" for cell in row[1])], sheet.title, doubts)


def _doubt(reference: str, message: str) -> Doubt:
    left, top, right, bottom = range_boundaries(reference)
    return Doubt(range(top, bottom + 1), range(left - 1, right), message)


def _layout_doubts(source: IO[bytes], rows: dict[int, list[Cell]], never_computed: bool) -> Iterator[Doubt]:
    """What is hidden, merged or not computed. The last is also marked in `rows`, where it would look empty."""
    number = 0
    for _, element in ElementTree.iterparse(source):
        tag = element.tag.rpartition("}")[2]
        if tag == "col" and element.get("hidden") in _TRUE:
            for place in range(int(element.attrib["min"]) - 1, int(element.attrib["max"])):
                message = f"column {get_column_letter(place + 1)} is hidden; show it, or delete it"
                yield Doubt(range(_LAST_ROW + 1), range(place, place + 1), message)
        elif tag == "mergeCell":
            cells = element.attrib["ref"]
            yield _doubt(cells, f"cells {cells} are merged; unmerge them and fill in each")
        elif tag == "row":
            number = int(element.get("r", number + 1))
            if element.get("hidden") in _TRUE:
                message = f"row {number} is hidden or filtered out; show it, or delete it"
                yield Doubt(range(number, number + 1), None, message)
            for column, cell in enumerate(element, 1):
                if _is_uncomputed(cell, never_computed):
                    name = cell.get("r", f"{get_column_letter(column)}{number}")
                    rows[number][range_boundaries(name)[0] - 1] = UNCOMPUTED
                    fix = "open the workbook in a spreadsheet program and save it"
                    yield _doubt(name, f"cell {name} has a formula that was never computed; {fix}")
            element.clear()


def _is_uncomputed(cell: ElementTree.Element, never_computed: bool) -> bool:
    namespace = cell.tag.removesuffix("c")
    if cell.find(f"{namespace}f") is None or cell.get("t") == "str":  # a formula may give an empty text
        return False
    value = cell.findtext(f"{namespace}v")
    return not value or (never_computed and value == "0")


def _shown(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return ""
    if type(value) in (int, float):
        scale, unit = _format_unit(cell.number_format or "")
        return Shown(f"{value * scale:.15g} {unit}") if unit else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        hours, minutes = divmod(int(minutes), 60)
        return f"{hours}:{minutes:02}:{seconds:06.3f}"
    return str(value).strip()


@lru_cache(maxsize=256)
def _format_unit(number_format: str) -> tuple[int, str]:
    """The factor and unit that a format shows: 100 and % for 0.0%, or 1 and mg for 0 "mg"."""
    positive = _LAYOUT.sub("", number_format).partition(";")[0]
    if "%" in _LITERAL.sub("", positive):
        return 100, "%"
    suffix = positive.lstrip("0#?,. ").removeprefix("General")
    unit = "".join(quoted or escaped for quoted, escaped in _LITERAL.findall(suffix)).strip()
    is_unit = suffix != positive and (unit[:1].isalpha() or unit.startswith("%"))
    return 1, unit if is_unit else ""
