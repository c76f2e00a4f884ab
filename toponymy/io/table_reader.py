"""Dispatch a table that is not delimited text to the reader for its format."""

from collections.abc import Collection

from toponymy.errors import InputError
from toponymy.io.format_detection import JSON_SUFFIXES, WORKBOOK_SUFFIXES, FileFormat, detect_format
from toponymy.io.header_detection import RequiredHeaderSets
from toponymy.io.input_file import InputFile
from toponymy.io.json_reader import read_json_table
from toponymy.io.table import Table

UNSUPPORTED_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".parquet")
STRUCTURED_TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, *JSON_SUFFIXES)
# Any zip goes to the Excel reader, whose error message says how to convert the file.
_EXCEL_READER_FORMATS = (FileFormat.ZIP, FileFormat.WORKBOOK)


def read_structured_table(
    file: InputFile,
    expected_headers: Collection[str],
    sheet_name: str | None = None,
    required_header_sets: RequiredHeaderSets = (),
) -> Table | None:
    """Read an Excel workbook, JSON Lines or a JSON array as a table.

    Parameters
    ----------
    file
        The file, whose format is detected from its suffix and its leading bytes.
    expected_headers, required_header_sets
        Normalized headers that identify a workbook's sheet and header row; see
        `find_header_index`.
    sheet_name
        The sheet of a workbook to read. By default it is selected by its headers.

    Returns
    -------
    Table or None
        None if the file is in neither format, and should be read as delimited or plain text.

    Raises
    ------
    InputError
        If the suffix is in `UNSUPPORTED_SUFFIXES`, the file is corrupt, empty or too large, or
        `sheet_name` does not exist.
    """
    if file.suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{file.name} is in the unsupported format {file.suffix}; save it as .xlsx or .csv."
        )
    file_format = detect_format(file, [*_EXCEL_READER_FORMATS, FileFormat.JSON_RECORDS])
    if file_format in _EXCEL_READER_FORMATS:
        from toponymy.io.excel_reader import read_excel_table  # openpyxl is slow to import

        return read_excel_table(file, expected_headers, sheet_name, required_header_sets)
    if sheet_name:
        raise InputError(f"{file.name} is not a workbook, so it has no sheet “{sheet_name}”.")
    if file_format is FileFormat.JSON_RECORDS:
        return read_json_table(file)
    return None
