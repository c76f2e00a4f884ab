"""Read one Shapefile from a zip archive."""

import io
import struct
import warnings
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.features.geometry import parse_geometries
from toponymy.geo.features.layer import Layer, create_row_labels
from toponymy.io import limits
from toponymy.io.archive import ZipMember, ZipMembers
from toponymy.io.input_file import InputFile, wrap_parser_errors

_CORRUPT_FILE_MESSAGE = "is damaged or is not a Shapefile"
_SHAPEFILE_MAGIC = struct.pack(">i", 9994)
_SHX_HEADER_BYTES = 100
_SHX_RECORD_BYTES = 8  # the offset and the length of a record, both in 16-bit words
_DBF_RECORD_COUNT_OFFSET = 4
_DBF_HEADER_LENGTH_OFFSET = 8
_DBF_CODE_PAGE_OFFSET = 29
_DBF_DESCRIPTOR_BYTES = 32  # the size of the file header, and of each field descriptor
_DBF_UNSPECIFIED_CODE_PAGES = (0, 87)  # 87 is "ANSI"


def read_shapefile(file: InputFile, path: PurePosixPath, members: ZipMembers) -> Layer:
    """Read a Shapefile and its sidecar files as one layer.

    GDAL selects a driver by content, and some drivers open other files and URLs. It therefore
    receives only a new zip of the validated parts, under fixed names, and never the `.prj`.

    Parameters
    ----------
    file
        Supplies the size limits and any encoding override, and receives notices.
    path
        Path of the `.shp` file in the archive.
    members
        All members of the archive. Sidecar files are matched without regard to case.

    Returns
    -------
    Layer
        Named after the stem of `path`.

    Raises
    ------
    InputError
        If the `.shx` or `.dbf` file is missing, a part is corrupt, or a limit is exceeded.
    """
    from pyogrio.raw import read  # GDAL uses much memory, and no other reader needs it

    base_path = str(path.with_suffix("")).lower()
    parts = {
        member_path.suffix.lower(): member
        for member_path, member in members.items()
        if str(member_path).lower() == base_path + member_path.suffix.lower()
    }
    if missing_suffixes := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise InputError(
            f"{path.name} needs its {' and '.join(missing_suffixes)} file in the same zip."
        )
    file.check_limit(limits.CONTENT_BYTES_LIMIT, parts[".shp"].uncompressed_size_bytes)
    with (
        wrap_parser_errors(path.name, _CORRUPT_FILE_MESSAGE),
        warnings.catch_warnings(action="ignore"),
    ):
        archive_bytes, encoding = _create_validated_archive(file, parts)
        # GDAL lacks some of Python's codecs, so such text is read as Latin-1 and decoded again.
        needs_recoding = encoding not in (None, "UTF-8")
        metadata, _, wkb_values, field_values = read(
            archive_bytes,
            encoding="ISO-8859-1" if needs_recoding else encoding,
            force_2d=True,
            datetime_as_string=True,
        )
        del archive_bytes  # lowers peak memory
    table = pd.DataFrame(dict(zip(metadata["fields"], field_values, strict=True)))
    if encoding and needs_recoding:
        table = _recode_table(table, encoding)
    parsed = parse_geometries(wkb_values)
    prj_file = InputFile(f"{path.stem}.prj", parts[".prj"].read() if ".prj" in parts else b"")
    return Layer(
        name=path.stem,
        columns=list(table.columns),
        get_column=table.__getitem__,
        row_labels=create_row_labels("record", range(1, len(parsed.geometries) + 1)),
        geometries=parsed.geometries,
        crs=prj_file.read_text().strip() or None,
        row_errors=parsed.row_errors,
        row_repairs=parsed.row_repairs,
    )


def _create_validated_archive(
    file: InputFile, parts: dict[str, ZipMember]
) -> tuple[bytes, str | None]:
    """Validate the parts, and return a zip of them and their encoding (None: GDAL decides)."""
    shp, shx, dbf = (parts[suffix].read() for suffix in (".shp", ".shx", ".dbf"))
    if not (shp.startswith(_SHAPEFILE_MAGIC) and shx.startswith(_SHAPEFILE_MAGIC)):
        raise ValueError(f"The .shp or .shx file of {file.name} lacks the Shapefile signature.")
    record_count = (len(shx) - _SHX_HEADER_BYTES) // _SHX_RECORD_BYTES
    (dbf_header_bytes,) = struct.unpack_from("<H", dbf, _DBF_HEADER_LENGTH_OFFSET)
    file.check_table_size(record_count, dbf_header_bytes // _DBF_DESCRIPTOR_BYTES - 1)
    # The index can reference one record many times, so the size of the .shp is not a bound.
    index_end = _SHX_HEADER_BYTES + _SHX_RECORD_BYTES * record_count
    record_lengths = struct.iter_unpack(">4xI", shx[_SHX_HEADER_BYTES:index_end])
    file.check_limit(limits.CONTENT_BYTES_LIMIT, 2 * sum(length for (length,) in record_lengths))
    (dbf_record_count,) = struct.unpack_from("<I", dbf, _DBF_RECORD_COUNT_OFFSET)
    if dbf_record_count != record_count:
        raise ValueError(f"The .dbf file has {dbf_record_count} records, expected {record_count}.")

    uses_cpg = ".cpg" in parts and not file.encoding_override
    encoding = None if uses_cpg else _detect_dbf_encoding(file, dbf, dbf_header_bytes)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("layer.shp", shp)
        archive.writestr("layer.shx", shx)
        archive.writestr("layer.dbf", dbf, zipfile.ZIP_DEFLATED, 1)  # it is mostly padding
        if uses_cpg:
            archive.writestr("layer.cpg", parts[".cpg"].read()[:40].removeprefix(b"\xef\xbb\xbf"))
    return buffer.getvalue(), encoding


def _detect_dbf_encoding(file: InputFile, dbf: bytes, header_bytes: int) -> str | None:
    """Return the overridden or detected encoding, or None if the header gives GDAL a code page."""
    if dbf[_DBF_CODE_PAGE_OFFSET] not in _DBF_UNSPECIFIED_CODE_PAGES and not file.encoding_override:
        return None
    # Padding and the end-of-file marker would distort the detection.
    text = dbf[header_bytes:].replace(b"\0", b" ").replace(b"  ", b"").replace(b"\x1a", b" ")
    encoding = replace(file, content=text, max_bytes=len(dbf)).encoding
    return "UTF-8" if encoding.startswith("utf-8") else encoding


def _recode_table(table: pd.DataFrame, encoding: str) -> pd.DataFrame:
    """Decode with `encoding` the column names and text cells that were decoded as Latin-1."""

    def recode_cell(cell: object) -> object:
        return cell.encode("latin-1").decode(encoding, "replace") if isinstance(cell, str) else cell

    text_columns = table.select_dtypes(["object", "str"])
    recoded_columns = {column: cells.map(recode_cell) for column, cells in text_columns.items()}
    return table.assign(**recoded_columns).rename(columns=recode_cell)
