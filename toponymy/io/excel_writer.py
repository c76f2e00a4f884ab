"""Stream rows to an Excel workbook (ECMA-376 SpreadsheetML).

The XML is written directly, because neither common library streams without a temporary file, and
an upload must never reach the disk. openpyxl spools every sheet, and XlsxWriter either spools or,
with `in_memory`, holds every cell until the workbook is closed. Both truncate long strings.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, timedelta
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from toponymy.io.table import replace_lone_surrogates
from toponymy.io.writers import OptionalLonLat, Record, RowWriter, to_cell_text

MAX_CELL_LENGTH = 32_767  # UTF-16 code units
MAX_SHEET_ROWS = 1_048_576
_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 digits, and post ids have up to 19
_EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
_MIN_SERIAL_DATE = datetime.fromisoformat("1900-03-01")  # Excel treats 1900 as a leap year
_CONTINUATION_SHEET_NAME = "long cells"
_CONTINUATION_COLUMN_TYPES = {"sheet": str, "cell": str, "part": int, "continuation": str}

# XML 1.0 forbids these characters, so the format encodes them as _xHHHH_. An underscore that
# would start such a sequence must then be encoded too.
_XML_ESCAPE_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMA_BASE_URI = "http://schemas.openxmlformats.org"
_SPREADSHEET_NAMESPACE = f"{_SCHEMA_BASE_URI}/spreadsheetml/2006/main"
_RELATIONSHIPS_NAMESPACE = f"{_SCHEMA_BASE_URI}/officeDocument/2006/relationships"
_MEDIA_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_STYLE_INDEXES: dict[type, int] = {str: 1, date: 2, datetime: 3}  # into <cellXfs>
_STYLES_XML = (
    f'<styleSheet xmlns="{_SPREADSHEET_NAMESPACE}"><numFmts count="2">'
    '<numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>'
    '<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>'
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    # Format 49 is Text, which keeps a cell from becoming a formula even when it is edited.
    '<cellXfs count="4"><xf xfId="0"/><xf numFmtId="49" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="164" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="165" xfId="0" applyNumberFormat="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)


class _Continuation(NamedTuple):
    """A part, numbered from 2, of a string that exceeds `MAX_CELL_LENGTH`."""

    sheet_name: str
    cell_reference: str
    part_number: int
    text: str


@contextmanager
def open_excel_writer(
    stream: IO[bytes], column_types: Mapping[str, type], sheet_name: str
) -> Iterator[RowWriter]:
    """Write a workbook in which every string is a text cell with its exact characters.

    Nothing is truncated. Rows past `MAX_SHEET_ROWS` continue on the sheet "`sheet_name` 2", and a
    string longer than `MAX_CELL_LENGTH` continues in numbered parts on the sheet "long cells". A
    number or date that Excel cannot represent exactly is written as text.

    Parameters
    ----------
    stream
        The destination, which need not be seekable.
    column_types
        `str`, `int`, `float`, `date` or `datetime` for each column name. Values of `date` and
        `datetime` columns are ISO 8601 strings.
    sheet_name
        The name of the first sheet. It is not escaped, so it must not contain XML markup.

    Yields
    ------
    RowWriter
        Writes the values of a record, which must be in the order of `column_types`.
    """
    sheet_names: list[str] = []
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        with closing(_SheetWriter(archive, sheet_names, sheet_name, column_types)) as sheet:

            def write_row(record: Record, _point: OptionalLonLat) -> None:
                sheet.write_row(record.values())

            yield write_row
        if sheet.continuations:
            continuation_sheet = _SheetWriter(
                archive, sheet_names, _CONTINUATION_SHEET_NAME, _CONTINUATION_COLUMN_TYPES
            )
            with closing(continuation_sheet):
                for continuation in sheet.continuations:
                    continuation_sheet.write_row(continuation)
        for path, xml in _build_package_parts(sheet_names).items():
            archive.writestr(path, _XML_DECLARATION + xml)


class _SheetWriter:
    """Appends rows to a sheet, and starts another with the same header when it is full.

    Each new sheet's name is appended to `sheet_names`, which all writers of a workbook share.
    """

    def __init__(
        self,
        archive: ZipFile,
        sheet_names: list[str],
        base_name: str,
        column_types: Mapping[str, type],
    ) -> None:
        from openpyxl.utils import get_column_letter  # openpyxl is slow to import

        self.continuations: list[_Continuation] = []
        self._archive = archive
        self._sheet_names = sheet_names
        self._base_name = base_name
        self._column_types = column_types
        self._column_letters = [get_column_letter(index + 1) for index in range(len(column_types))]
        self._exit_stack = ExitStack()
        self._sheet_count = 0
        self._start_sheet()

    def write_row(self, values: Iterable[Any]) -> None:
        """Append a row, on a new sheet if the current one is full."""
        if self._row_count == MAX_SHEET_ROWS:
            self._start_sheet()
        self._write_cells(values, self._column_types.values())

    def close(self) -> None:
        """Terminate the current sheet's XML and close its archive member."""
        self._exit_stack.close()

    def _start_sheet(self) -> None:
        """Close any current sheet, open the next one and write its header row."""
        self.close()
        self._sheet_count += 1
        self._row_count = 0
        suffix = f" {self._sheet_count}" if self._sheet_count > 1 else ""
        self._sheet_names.append(self._base_name + suffix)
        path = f"xl/worksheets/sheet{len(self._sheet_names)}.xml"
        self._stream = self._exit_stack.enter_context(self._archive.open(path, "w"))
        self._stream.write(
            f'{_XML_DECLARATION}<worksheet xmlns="{_SPREADSHEET_NAMESPACE}"><sheetData>'.encode()
        )
        self._exit_stack.callback(self._stream.write, b"</sheetData></worksheet>")
        self._write_cells(self._column_types.keys(), [str] * len(self._column_types))

    def _write_cells(self, values: Iterable[Any], column_types: Iterable[type]) -> None:
        """Write one <row> element, omitting empty cells."""
        self._row_count += 1
        cells = zip(self._column_letters, values, column_types, strict=True)
        cells_xml = "".join(
            self._format_cell(f"{letter}{self._row_count}", value, column_type)
            for letter, value, column_type in cells
            if value not in (None, "")
        )
        self._stream.write(f'<row r="{self._row_count}">{cells_xml}</row>'.encode())

    def _format_cell(self, reference: str, value: Any, column_type: type) -> str:
        """Return one <c> element, and add any excess text to `continuations`."""
        if column_type in (int, float) and abs(value) <= _MAX_EXACT_INTEGER:
            return f'<c r="{reference}"><v>{value}</v></c>'
        if column_type in (date, datetime):
            timestamp = datetime.fromisoformat(value).replace(tzinfo=None)
            if timestamp >= _MIN_SERIAL_DATE:
                days = (timestamp - _EXCEL_EPOCH) / timedelta(days=1)
                return f'<c r="{reference}" s="{_STYLE_INDEXES[column_type]}"><v>{days}</v></c>'
        text, *excess_parts = _split_text(replace_lone_surrogates(to_cell_text(value)))
        for part_number, part in enumerate(excess_parts, start=2):
            self.continuations.append(
                _Continuation(self._sheet_names[-1], reference, part_number, part)
            )
        text = _XML_ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        text = escape(text, {"\r": "&#13;"})  # an XML parser converts a literal CR to LF
        return (
            f'<c r="{reference}" s="{_STYLE_INDEXES[str]}" t="inlineStr">'
            f'<is><t xml:space="preserve">{text}</t></is></c>'
        )


def _split_text(text: str) -> Iterator[str]:
    """Yield parts of at most `MAX_CELL_LENGTH` UTF-16 code units, splitting no surrogate pair."""
    start = 0
    while start < len(text):
        code_units = text[start : start + MAX_CELL_LENGTH].encode("utf-16-le")
        part = code_units[: 2 * MAX_CELL_LENGTH].decode("utf-16-le", "ignore")
        start += len(part)
        yield part


def _build_package_parts(sheet_names: Sequence[str]) -> dict[str, str]:
    """Return the XML of every part except the sheets, by its path in the archive."""
    sheet_paths = [f"worksheets/sheet{number}.xml" for number in range(1, len(sheet_names) + 1)]
    part_types = dict.fromkeys(sheet_paths, "worksheet") | {"styles.xml": "styles"}
    overrides_xml = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_MEDIA_TYPE_PREFIX}.{part_type}+xml"/>'
        for path, part_type in (part_types | {"workbook.xml": "sheet.main"}).items()
    )
    sheets_xml = "".join(
        f'<sheet name="{sheet_name}" sheetId="{number}" r:id="rId{number}"/>'
        for number, sheet_name in enumerate(sheet_names, start=1)
    )
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMA_BASE_URI}/package/2006/content-types">'
            '<Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{overrides_xml}</Types>'
        ),
        "_rels/.rels": _format_relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/_rels/workbook.xml.rels": _format_relationships(part_types),
        "xl/workbook.xml": (
            f'<workbook xmlns="{_SPREADSHEET_NAMESPACE}" xmlns:r="{_RELATIONSHIPS_NAMESPACE}">'
            f"<sheets>{sheets_xml}</sheets></workbook>"
        ),
        "xl/styles.xml": _STYLES_XML,
    }


def _format_relationships(part_types: Mapping[str, str]) -> str:
    """Return a .rels part with the ids rId1, rId2, ..., given the type of each target path."""
    relationships_xml = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONSHIPS_NAMESPACE}/{part_type}" '
        f'Target="{path}"/>'
        for number, (path, part_type) in enumerate(part_types.items(), start=1)
    )
    return (
        f'<Relationships xmlns="{_SCHEMA_BASE_URI}/package/2006/relationships">'
        f"{relationships_xml}</Relationships>"
    )
