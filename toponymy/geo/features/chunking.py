"""Split a table of any size into small files in memory, which the ordinary readers then parse."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from toponymy.geo.features.formats.tabular import read_delimited_layer
from toponymy.io.format_detection import FileFormat, detect_format
from toponymy.io.header_detection import RequiredHeaderSets
from toponymy.io.input_file import InputFile, wrap_parser_errors

CHUNK_ROW_COUNT = 100_000
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_CORRUPT_PARQUET_MESSAGE = "is damaged or is not a Parquet file"
_BLOCK_BYTES = 2**20
_LEADING_LINE_COUNT = 200  # enough for any title rows, the header and the first rows
_MAX_QUOTED_CELL_LINES = 100


class FileChunk(NamedTuple):
    """Consecutive rows of a file.

    Attributes
    ----------
    file
        A complete file with those rows, and the original's name and header.
    row_offset
        Added to a line or row number in `file`, it gives the number in the original.
    """

    file: InputFile
    row_offset: int


def iter_file_chunks(
    file: InputFile, required_header_sets: RequiredHeaderSets
) -> Iterator[FileChunk]:
    """Yield a file in chunks of about `CHUNK_ROW_COUNT` rows.

    Parameters
    ----------
    file
        Parquet, or delimited text that may be gzipped or the only table of a zip. A file in any
        other format is one chunk, and so is subject to the limits of `toponymy.io.limits`.
    required_header_sets
        The result of `get_required_header_sets`, which identifies the header row.

    Yields
    ------
    FileChunk
        The chunks in order.

    Raises
    ------
    InputError
        If the file is unreadable or corrupt.
    """
    file_format = detect_format(file, FileFormat)
    if file_format is FileFormat.PARQUET:
        yield from _iter_parquet_chunks(file)
    elif file_format is None:
        yield from _iter_text_chunks(file, None, required_header_sets)
    elif file_format is FileFormat.ZIP and (member_name := _find_only_text_member(file)):
        yield from _iter_text_chunks(file, member_name, required_header_sets)
    else:
        yield FileChunk(file, 0)


def may_have_rows(file: InputFile, row_count: int) -> bool:
    """Test, without parsing rows, whether `iter_file_chunks` could stream so many from a file.

    Parameters
    ----------
    file
        In any format. A pipe, which can be read only once, is not opened.
    row_count
        The minimum number of rows or lines.

    Returns
    -------
    bool
        False if it has fewer, or is in a format that is not streamed.

    Raises
    ------
    InputError
        If the file is unreadable or corrupt.
    """
    if isinstance(file.content, Path) and not file.content.is_file():
        return False
    file_format = detect_format(file, FileFormat)
    if file_format is FileFormat.PARQUET:
        with file.open() as stream, wrap_parser_errors(file.name, _CORRUPT_PARQUET_MESSAGE):
            return bool(pq.read_metadata(stream).num_rows >= row_count)
    member_name = _find_only_text_member(file) if file_format is FileFormat.ZIP else None
    if file_format and not member_name:
        return False
    with _open_table(file, member_name) as stream:
        blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
        line_counts = accumulate(max(block.count(b"\n"), block.count(b"\r")) for block in blocks)
        return any(line_count >= row_count for line_count in line_counts)


def _iter_parquet_chunks(file: InputFile) -> Iterator[FileChunk]:
    with (
        file.open() as stream,
        wrap_parser_errors(file.name, _CORRUPT_PARQUET_MESSAGE),
    ):
        parquet_file, row_offset = pq.ParquetFile(stream, pre_buffer=False), 0
        for batch in parquet_file.iter_batches(CHUNK_ROW_COUNT, use_threads=False):
            buffer = io.BytesIO()
            table = pa.table(batch).replace_schema_metadata(parquet_file.metadata.metadata)
            pq.write_table(table, buffer, compression="none", write_statistics=False)
            yield FileChunk(InputFile(_strip_gzip_suffix(file.name), buffer.getvalue()), row_offset)
            row_offset += len(batch)


def _iter_text_chunks(
    file: InputFile, member_name: str | None, required_header_sets: RequiredHeaderSets
) -> Iterator[FileChunk]:
    name = PurePosixPath(member_name).name if member_name else _strip_gzip_suffix(file.name)

    def create_file(lines: list[str]) -> InputFile:
        return InputFile(name, "".join(lines).encode(), encoding_override="utf-8")

    with _open_table(file, member_name) as stream:
        sample = InputFile(name, _read_encoding_sample(stream)).with_encoding(
            file.encoding_override
        )
    encoding = sample.encoding
    for notice in sample.notices:
        file.add_notice(notice)

    with (
        _open_table(file, member_name) as stream,
        io.TextIOWrapper(stream, encoding, "replace", newline="") as text_stream,
    ):
        leading_lines = list(islice(text_stream, _LEADING_LINE_COUNT))
        layer = read_delimited_layer(create_file(leading_lines), required_header_sets)
        header_line_count = int(layer.row_labels.iloc[0].removeprefix("line ")) - 1
        body_lines, row_offset = chain(leading_lines[header_line_count:], text_stream), 0
        while lines := list(islice(body_lines, CHUNK_ROW_COUNT)):
            # An odd number of quotes suggests that the chunk would end inside a quoted cell.
            if "".join(lines).count('"') % 2:
                for line in islice(body_lines, _MAX_QUOTED_CELL_LINES):
                    lines.append(line)
                    if line.count('"') % 2:
                        break
            if any(map(str.strip, lines)):
                yield FileChunk(create_file(leading_lines[:header_line_count] + lines), row_offset)
            row_offset += len(lines)


@contextmanager
def _open_table(file: InputFile, member_name: str | None) -> Iterator[IO[bytes]]:
    """Open the decompressed bytes of `file`, or those of its zip member `member_name`."""
    with file.open() as stream:
        if member_name is None:
            yield stream
        else:
            with (
                wrap_parser_errors(file.name, "is a damaged or encrypted zip file"),
                zipfile.ZipFile(stream) as archive,
                archive.open(member_name) as member_stream,
            ):
                yield member_stream


def _find_only_text_member(file: InputFile) -> str | None:
    """Return the name of a zip's only member other than a readme, if that is delimited text."""
    with file.open() as stream, wrap_parser_errors(file.name, "is a damaged zip file"):
        names = [
            name
            for name in zipfile.ZipFile(stream).namelist()
            if Path(name).stem.lower() != "readme" and not name.endswith("/")
        ]
    return names[0] if len(names) == 1 and names[0].lower().endswith(_TEXT_SUFFIXES) else None


def _read_encoding_sample(stream: IO[bytes]) -> bytes:
    """Return the first block of whole lines that is not ASCII, or else the last block."""
    sample = stream.read(_BLOCK_BYTES)
    if b"\0" in sample:  # UTF-16 or UTF-32, in which a line cannot be completed bytewise
        return sample
    sample += stream.readline(_BLOCK_BYTES)
    while sample.isascii() and (block := stream.read(_BLOCK_BYTES)):
        sample = block + stream.readline(_BLOCK_BYTES)
    return sample


def _strip_gzip_suffix(name: str) -> str:
    return name[:-3] if name.lower().endswith(".gz") else name
