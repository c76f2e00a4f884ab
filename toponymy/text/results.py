"""Tag a batch of texts, and convert the results to tables or files.

`result_schema` defines the columns. Only `open_file_writer` writes to disk, and nothing is logged,
so the other functions are safe for uploaded data.
"""

import io
import re
import reprlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from toponymy.errors import InputError, ToponymyError
from toponymy.io import geopackage_writer, writers
from toponymy.io.atomic_write import write_atomically
from toponymy.io.excel_writer import open_excel_writer
from toponymy.io.table import format_quoted_list
from toponymy.runtime.thread_pool import parallel_map
from toponymy.text import pipeline
from toponymy.text.document import Document
from toponymy.text.resolution.context import parse_hint
from toponymy.text.result_schema import RESULT_COLUMNS, Granularity, ResultSchema, TaggingResult
from toponymy.text.sources import TextEntry, create_text_entry

EXPORT_FORMATS = ("csv", "json", "jsonl", "geojson", "gpkg", "xlsx")

# Placeholders for a missing value, which would otherwise match None (Italy) or NA (Namibia).
_MISSING_VALUE = re.compile(r"(?i:#?n[/.]a\.?|none|null|nil|unknown|other)|NA|na|nan|NaN|<NA>")

ResultWriter = Callable[[TaggingResult], None]


def tag_all(entries: Iterable[TextEntry], *, hint: str | None = None) -> Iterator[TaggingResult]:
    """Tag texts lazily in a thread pool.

    Parameters
    ----------
    entries
        The texts. Only a few are read ahead of the results consumed.
    hint
        The default hint. An entry's own hint replaces it, unless that names no known place; see
        `describe_ignored_hints`.

    Returns
    -------
    Iterator of TaggingResult
        One result per entry, in input order. A text that cannot be read or tagged gets a result
        with a `problem`.

    Raises
    ------
    InputError
        If `hint` names no known place.
    CheckpointError
        During iteration, if the tagger's checkpoint is missing or damaged.
    """
    parse_hint(hint)

    def tag_entry(numbered_entry: tuple[int, TextEntry]) -> TaggingResult:
        row, entry = numbered_entry
        document, problem, is_hint_ignored = Document(entry.text, []), entry.problem, False
        try:
            if not problem:
                is_hint_ignored = not _is_valid_hint(entry.hint)
                entry_hint = None if is_hint_ignored else entry.hint
                document = pipeline.tag_text(entry.text, hint=entry_hint or hint)
        except InputError as error:
            problem = str(error)
        except ToponymyError:
            raise  # a damaged checkpoint would fail every row
        except Exception as error:  # noqa: BLE001 (one failure must not abort the batch)
            problem = f"The tagger failed on this text ({type(error).__name__})."
        return TaggingResult(row, entry, document, problem, is_hint_ignored)

    return parallel_map(tag_entry, enumerate(entries, start=1))


def describe_ignored_hints(hints: Iterable[str | None]) -> str | None:
    """Summarize the hint cells that were ignored because they name no known place.

    Parameters
    ----------
    hints
        `entry.hint` of each result whose `is_hint_ignored` is true.

    Returns
    -------
    str or None
        One sentence with the count and the most frequent values, or None if there are none.
    """
    counts = Counter(filter(None, hints))
    if not counts:
        return None
    texts = "1 text was" if counts.total() == 1 else f"{counts.total():,} texts were"
    examples = format_quoted_list([hint for hint, _ in counts.most_common(13)])
    return f"{texts} tagged without the row's hint, which names no known place: {examples}."


def _is_valid_hint(hint: str | None) -> bool:
    """Return whether a hint cell is empty or names a place, and is not a placeholder like "n/a"."""
    if hint and _MISSING_VALUE.fullmatch(hint):
        return False
    try:
        parse_hint(hint)
    except InputError:
        return False
    return True


def text_table(
    results: Document | Sequence[TaggingResult], *, doubtful_first: bool = False
) -> pd.DataFrame:
    """Build a table with one row per text.

    Parameters
    ----------
    results
        One document, or the results of `tag_all`.
    doubtful_first
        Sort by `doubt` in descending order.

    Returns
    -------
    DataFrame
        The input's columns as strings, then `RESULT_COLUMNS["text"]`, which include the subject,
        `status` and `doubt`. The index is the index in `results`, also after sorting.

    Raises
    ------
    InputError
        If `results` is empty.
    """
    return _build_table(_to_result_list(results), "text", doubtful_first)


def mention_table(
    results: Document | Sequence[TaggingResult], *, doubtful_first: bool = False
) -> pd.DataFrame:
    """Build a table with one row per mention, including unresolved mentions.

    Parameters
    ----------
    results
        One document, or the results of `tag_all`.
    doubtful_first
        Sort by `doubt` in descending order.

    Returns
    -------
    DataFrame
        The input's columns except the text, then `RESULT_COLUMNS["mention"]`. The column `row`
        identifies the text, counting from 1.

    Raises
    ------
    InputError
        If `results` is empty.
    """
    return _build_table(_to_result_list(results), "mention", doubtful_first)


def to_bytes(
    results: Document | Sequence[TaggingResult], file_format: str, *, per: Granularity | None = None
) -> bytes:
    """Serialize results to a file format, in memory.

    Parameters
    ----------
    results
        One document, or the results of `tag_all`.
    file_format
        One of `EXPORT_FORMATS`.
    per
        The table to write: "text" or "mention". By default a GeoPackage has both as layers, and
        JSON nests the mentions in each text. CSV, Excel and GeoJSON default to "mention" for one
        document, and otherwise to "text".

    Returns
    -------
    bytes
        The file's content.

    Raises
    ------
    InputError
        If `results` is empty or `file_format` is unknown.
    """
    if isinstance(results, Document) and file_format in ("csv", "geojson", "xlsx"):
        per = per or "mention"
    if isinstance(results, Document) and file_format == "json" and per is None:
        file_format = "jsonl"  # one object, not a list of one
    result_list = _to_result_list(results)
    if file_format == "gpkg":
        with closing(sqlite3.connect(":memory:")) as database:
            _write_results(
                result_list, _open_geopackage_writer(database, result_list[0].entry, per)
            )
            return database.serialize()
    stream = io.BytesIO()
    _write_results(result_list, open_stream_writer(stream, file_format, result_list[0].entry, per))
    return stream.getvalue()


@contextmanager
def open_file_writer(
    output_path: Path, sample_entry: TextEntry, granularity: Granularity | None = None
) -> Iterator[ResultWriter]:
    """Open a result file that is written atomically: it is not created if the block raises.

    Parameters
    ----------
    output_path
        The destination. Its suffix is one of `EXPORT_FORMATS`.
    sample_entry
        Any entry of the input, which determines the input's columns.
    granularity
        The table to write; see `per` of `to_bytes`.

    Yields
    ------
    ResultWriter
        Appends one result.

    Raises
    ------
    InputError
        If the suffix is unknown or the file cannot be written.
    """
    file_format = output_path.suffix[1:].lower()
    if file_format == "gpkg":
        with (
            geopackage_writer.write_layers_atomically(output_path) as temporary_path,
            closing(sqlite3.connect(temporary_path)) as database,
            _open_geopackage_writer(database, sample_entry, granularity) as write_result,
        ):
            yield write_result
        return
    with (
        write_atomically(output_path) as temporary_path,
        temporary_path.open("wb") as stream,
        open_stream_writer(stream, file_format, sample_entry, granularity) as write_result,
    ):
        yield write_result


@contextmanager
def open_stream_writer(
    stream: IO[bytes],
    file_format: str,
    sample_entry: TextEntry,
    granularity: Granularity | None = None,
) -> Iterator[ResultWriter]:
    """Open a writer of results to a stream.

    Parameters
    ----------
    stream
        The destination, which stays open.
    file_format
        One of `EXPORT_FORMATS` other than "gpkg", which needs a database.
    sample_entry
        Any entry of the input, which determines the input's columns.
    granularity
        The table to write; see `per` of `to_bytes`.

    Yields
    ------
    ResultWriter
        Appends one result.

    Raises
    ------
    InputError
        If `file_format` is not supported.
    """
    schema = ResultSchema(
        sample_entry, granularity or "text", preserve_types=file_format in ("geojson", "xlsx")
    )
    writer_factories: dict[str, Callable[[IO[bytes]], Any]] = {
        "csv": lambda stream: writers.open_csv_writer(stream, schema.columns),
        "json": writers.open_json_writer,
        "jsonl": writers.open_json_lines_writer,
        "geojson": writers.open_geojson_writer,
        "xlsx": lambda stream: open_excel_writer(stream, schema.columns, f"{schema.granularity}s"),
    }
    if file_format not in writer_factories:
        raise InputError(
            f"The file format must be one of {', '.join(EXPORT_FORMATS)}, "
            f"got {reprlib.repr(file_format)}."
        )
    with writer_factories[file_format](stream) as write_row:
        if granularity is None and file_format in ("json", "jsonl"):
            yield lambda result: write_row(schema.to_nested_record(result), None)
        else:
            yield _create_result_writer([(schema, write_row)])


@contextmanager
def _open_geopackage_writer(
    database: sqlite3.Connection, sample_entry: TextEntry, granularity: Granularity | None
) -> Iterator[ResultWriter]:
    """Yield a writer to the layer for `granularity`, or to both layers, and then commit."""
    schemas = [
        ResultSchema(sample_entry, table_granularity, preserve_types=True)
        for table_granularity in ([granularity] if granularity else RESULT_COLUMNS)
    ]
    geopackage_writer.initialize_geopackage(database)
    yield _create_result_writer(
        [
            (
                schema,
                geopackage_writer.add_point_layer(
                    database, f"{schema.granularity}s", schema.columns
                ),
            )
            for schema in schemas
        ]
    )
    database.commit()


def _create_result_writer(tables: list[tuple[ResultSchema, writers.RowWriter]]) -> ResultWriter:
    """Return a function that writes the rows of a result to each of `tables`."""

    def write_result(result: TaggingResult) -> None:
        for schema, write_row in tables:
            for record, point in schema.iter_rows(result):
                write_row(record, point)

    return write_result


def _write_results(
    results: Iterable[TaggingResult], writer_context: AbstractContextManager[ResultWriter]
) -> None:
    with writer_context as write_result:
        for result in results:
            write_result(result)


def _to_result_list(results: Document | Sequence[TaggingResult]) -> Sequence[TaggingResult]:
    """Wrap a single document in a list of one result, and reject an empty list."""
    if isinstance(results, Document):
        return [TaggingResult(1, create_text_entry(results.text), results)]
    if not results:
        raise InputError("results must contain at least one text, got none.")
    return results


def _build_table(
    results: Sequence[TaggingResult], granularity: Granularity, doubtful_first: bool
) -> pd.DataFrame:
    schema = ResultSchema(results[0].entry, granularity)
    rows = [
        row | {name: writers.to_cell_text(row[name]) for name in schema.input_columns}
        for result in results
        for row, _ in schema.iter_rows(result)
    ]
    dtypes = {str: "str", int: "Int64", float: "float64"}
    table = pd.DataFrame(rows, columns=list(schema.columns), dtype=object)
    table = table.astype(
        {name: dtypes[column_type] for name, column_type in schema.columns.items()}
    )
    if doubtful_first:
        return table.sort_values(schema.get_column_name("doubt"), ascending=False, kind="stable")
    return table
