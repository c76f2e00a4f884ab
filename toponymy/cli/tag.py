"""The command that tags the place names in texts."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from toponymy.cli.options import EncodingOption, JsonOption
from toponymy.cli.output import (
    MAX_PRINTED_ROWS,
    get_output_format,
    print_message,
    print_notices,
    print_table,
    show_progress,
    validate_output_path,
)
from toponymy.cli.streams import check_stdout
from toponymy.errors import InputError
from toponymy.geo.place import Place, format_place_hierarchy
from toponymy.io.atomic_write import wrap_write_errors, write_atomically

if TYPE_CHECKING:
    from toponymy.text.document import Document
    from toponymy.text.result_schema import Granularity, TaggingResult
    from toponymy.text.sources import TextEntry

_PROGRESS_BAR_THRESHOLD_CHARACTERS = 5000  # shorter texts get no progress bar
_MAX_FILE_NOTICES = 10  # printed for a directory of texts
_FILE_NAME_PATTERN = re.compile(
    r"[^\s:]+\.(?:txt|md|[ct]sv|xls[xm]?|jsonl?|ndjson|gz|pdf|docx?)", re.IGNORECASE
)


@dataclass(frozen=True)
class _TagInput:
    """The texts to tag, and the files that they are read from."""

    entries: Iterable[TextEntry]
    files: list[Path]
    count: int | None = None  # None for a single text, as opposed to a table or a directory
    notices: Sequence[str] = ()  # the input file's list, which grows as its rows are read


def tag_texts(
    text: Annotated[
        str | None, Argument(help="A text, a file or a directory. Default: standard input.")
    ] = None,
    input_path: Annotated[
        Path | None, Option("--file", help="A text file, a table or a directory.")
    ] = None,
    column: Annotated[str | None, Option(help="The column that contains the texts.")] = None,
    sheet: Annotated[str | None, Option(help="The worksheet to read.")] = None,
    encoding: EncodingOption = None,
    hint: Annotated[
        str | None, Option(help='The area that the texts are from, such as "Ohio".')
    ] = None,
    hint_column: Annotated[str | None, Option(help="A column with each row's hint.")] = None,
    as_json: JsonOption = False,
    output_path: Annotated[
        Path | None, Option("--out", help="Save as .csv, .xlsx, .json, .jsonl, .geojson or .gpkg.")
    ] = None,
    mentions_path: Annotated[
        Path | None, Option("--mentions", help="Save one row per mention, in the same formats.")
    ] = None,
) -> None:
    """Tag the place names in English texts. Each gets a role and a location."""
    from toponymy.text.results import EXPORT_FORMATS

    if text is not None and input_path:
        raise InputError("Give either a text or a --file.")
    for path in (output_path, mentions_path):
        validate_output_path(path, EXPORT_FORMATS)
    if output_path and mentions_path and output_path.resolve() == mentions_path.resolve():
        raise InputError("--out and --mentions need different files.")
    if text and (exists(text) or _FILE_NAME_PATTERN.fullmatch(text)):  # noqa: PTH110 (Path raises on a long text)
        input_path, text = Path(text), None
    tag_input = _read_input(text, input_path, column, sheet, hint_column, encoding)
    for source_path in tag_input.files:
        validate_output_path(output_path, EXPORT_FORMATS, input_path=source_path)
        validate_output_path(mentions_path, EXPORT_FORMATS, input_path=source_path)

    run_tagging = _tag_single_text if tag_input.count is None else _tag_batch
    run_tagging(tag_input, hint, as_json, output_path, mentions_path)
    print_notices(tag_input.notices)
    for path in filter(None, (output_path, mentions_path)):
        print_message(f"Saved {path}", stderr=True)


def _read_input(
    text: str | None,
    input_path: Path | None,
    column: str | None,
    sheet: str | None,
    hint_column: str | None,
    encoding: str | None,
) -> _TagInput:
    """Open a literal text, a text file, a table, a directory or standard input."""
    from toponymy.io.input_file import InputFile
    from toponymy.io.table import replace_lone_surrogates
    from toponymy.text import sources

    has_table_options = bool(column or sheet or hint_column)
    is_literal_text = text not in (None, "-")
    if has_table_options and (is_literal_text or (input_path and input_path.is_dir())):
        raise InputError("--column, --sheet and --hint-column need the file of a table.")
    if is_literal_text:
        return _TagInput([sources.create_text_entry(replace_lone_surrogates(text or ""))], [])
    if input_path and input_path.is_dir():
        files = sources.find_text_files(input_path)
        file_entries = (
            sources.read_file_entry(path, input_path, encoding=encoding) for path in files
        )
        return _TagInput(file_entries, files, len(files))

    name, content = _resolve_input_source(input_path)
    source = InputFile(name, content).with_encoding(encoding)
    files = [input_path or Path("/dev/stdin")]
    if not (has_table_options or sources.is_table_filename(name)):
        entry = sources.create_text_entry(sources.read_text_file(source))
        return _TagInput([entry], files, notices=source.notices)
    table = sources.read_table_file(source, column=column, sheet=sheet)
    column = column or sources.find_text_column_by_header(table)
    if column is None:
        raise InputError(f"Choose the texts with --column; {name} has {table.format_columns()}.")
    entries = sources.table_entries(table, column, hint_column)
    return _TagInput(entries, files, len(table), source.notices)


def _resolve_input_source(input_path: Path | None) -> tuple[str, bytes | Path]:
    """Return a display name with a path, or with the bytes of a pipe, which is readable once."""
    from toponymy.io.input_file import InputFile
    from toponymy.io.limits import MAX_FILE_BYTES

    if input_path and input_path != Path("-"):
        if input_path.is_fifo():
            return input_path.name, InputFile("The pipe", input_path, MAX_FILE_BYTES).read_bytes()
        return input_path.name, input_path
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Give a text, a file or a directory, or pipe a text in.")
    return "the input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def _tag_single_text(
    tag_input: _TagInput,
    hint: str | None,
    as_json: bool,
    output_path: Path | None,
    mentions_path: Path | None,
) -> None:
    """Tag one text, and save or print its mentions."""
    from toponymy.io.geopackage_writer import write_layers_atomically
    from toponymy.text import language_detection, pipeline, results

    (entry,) = tag_input.entries
    with show_progress() as on_progress:
        update_progress = (
            partial(on_progress, "Tagging")
            if len(entry.text) > _PROGRESS_BAR_THRESHOLD_CHARACTERS
            else lambda _fraction: None
        )
        document = pipeline.tag_text(entry.text, hint=hint, on_progress=update_progress)
    if language_detection.is_non_english(entry.text):
        print_message(language_detection.NON_ENGLISH_WARNING, stderr=True)
    for path, granularity in _list_output_files(output_path, mentions_path):
        output_format = get_output_format(path)
        open_output = write_layers_atomically if output_format == "gpkg" else write_atomically
        with open_output(path) as temporary_path:
            temporary_path.write_bytes(results.to_bytes(document, output_format, per=granularity))
    if as_json:
        sys.stdout.buffer.write(results.to_bytes(document, "json"))
    elif not (output_path or mentions_path):
        _print_mentions(document)


def _tag_batch(
    tag_input: _TagInput,
    hint: str | None,
    as_json: bool,
    output_path: Path | None,
    mentions_path: Path | None,
) -> None:
    """Tag many texts, streaming each result to the outputs, then print a summary."""
    from toponymy.text import results

    entries = iter(tag_input.entries)
    first_entry = next(entries)
    status_counts: Counter[str] = Counter()
    summary_rows: list[dict[str, object]] = []
    file_notices: list[str] = []
    ignored_hints: list[str | None] = []
    with ExitStack() as stack:
        file_writers = {
            path: stack.enter_context(results.open_file_writer(path, first_entry, granularity))
            for path, granularity in _list_output_files(output_path, mentions_path)
        }
        if as_json:
            print_json = stack.enter_context(
                results.open_stream_writer(sys.stdout.buffer, "json", first_entry)
            )
        # A bar would be drawn over JSON that goes to the same terminal.
        on_progress = (
            None if as_json and sys.stdout.isatty() else stack.enter_context(show_progress())
        )
        for result in results.tag_all(chain([first_entry], entries), hint=hint):
            for path, write_result in file_writers.items():
                with wrap_write_errors(path):  # otherwise the error names the file opened last
                    write_result(result)
            if as_json:
                print_json(result)
                if not file_writers:
                    check_stdout()  # stops the job when its only output is gone
            elif not file_writers and len(summary_rows) < MAX_PRINTED_ROWS:
                summary_rows.append(_build_summary_row(result))
            status_counts[result.status] += 1
            file_notices.extend(result.entry.notices)
            if result.is_hint_ignored:
                ignored_hints.append(result.entry.hint)
            if on_progress:
                on_progress("Tagging", result.row / (tag_input.count or 1))
    if summary_rows:
        import pandas as pd

        table = pd.DataFrame(summary_rows)
        print_table(table if any(table["Note"]) else table.drop(columns="Note"))
        if len(summary_rows) < status_counts.total():
            print_message(
                f"The first {len(summary_rows)} rows; --out or --json gives all.", stderr=True
            )
    column_note = f" in the column “{first_entry.text_column}”" if first_entry.text_column else ""
    counts = ", ".join(f"{count:,} {status}" for status, count in status_counts.most_common())
    print_message(f"Texts{column_note}: {counts}.", stderr=True)
    if hint_notice := results.describe_ignored_hints(ignored_hints):
        print_message(hint_notice, stderr=True)
    print_notices(file_notices[:_MAX_FILE_NOTICES])
    if (omitted_count := len(file_notices) - _MAX_FILE_NOTICES) > 0:
        print_message(f"Notices about other files, not shown: {omitted_count:,}.", stderr=True)


def _list_output_files(
    output_path: Path | None, mentions_path: Path | None
) -> list[tuple[Path, Granularity | None]]:
    """Return each requested file with its row granularity; None selects the default."""
    outputs: list[tuple[Path | None, Granularity | None]] = [
        (output_path, None),
        (mentions_path, "mention"),
    ]
    return [(path, granularity) for path, granularity in outputs if path]


def _build_summary_row(result: TaggingResult) -> dict[str, object]:
    entry = result.entry
    if entry.text_column:
        excerpt = " ".join(entry.text[:200].split())
        label: object = f"{excerpt[:49]}…" if len(excerpt) > 49 else excerpt
    else:
        label = entry.cells["file"]
    return {
        "Row": result.row,
        "Text": label,
        "About": _format_place(result.document.subject) or result.status,
        "Mentions": len(result.document.mentions),
        "Note": result.problem or "",
    }


def _print_mentions(document: Document) -> None:
    import pandas as pd

    if not document.mentions:
        print_message("No place names were found. The model reads English.")
        return
    print_message(
        f"About: {_format_place(document.subject) or 'no one place that could be located'}"
    )
    print_message("")
    rows = [
        {
            "Mention": mention.text,
            "Role": f"{mention.role.value} ({mention.confidence:.0%})",
            "Place": f"{_format_place(mention.place)} ({mention.place_confidence:.0%})"
            if mention.place
            else "unresolved",
            "Lat, lon": f"{mention.place.lat:.3f}, {mention.place.lon:.3f}"
            if mention.place
            else "",
        }
        for mention in document.mentions
    ]
    print_table(pd.DataFrame(rows))


def _format_place(place: Place | None) -> str:
    if place is None:
        return ""
    radius_note = "" if place.radius_km is None else f", within {place.radius_km:,.0f} km"
    return format_place_hierarchy(place) + radius_note
