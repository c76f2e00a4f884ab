"""Command output: terminal tables, JSON, files, messages and progress bars."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

from toponymy.errors import InputError
from toponymy.io.atomic_write import check_writable, write_atomically

if TYPE_CHECKING:
    import pandas as pd

    from toponymy.geo.region import Region
    from toponymy.maps.spec import MapSpec
    from toponymy.types import StageProgressCallback

TABLE_FORMATS = ["csv", "json"]
MAP_FORMATS = [*TABLE_FORMATS, "geojson", "png", "svg"]
MAX_PRINTED_ROWS = 200
PROGRESS_LOG_THRESHOLD = 10_000  # name count above which progress is logged without a terminal


def validate_output_path(
    output_path: Path | None, formats: Collection[str], *, input_path: Path | None = None
) -> None:
    """Check that an output file can be written, before the command does any work.

    Parameters
    ----------
    output_path
        The file, or None to check nothing.
    formats
        The allowed extensions, without the dot.
    input_path
        A file that must not be overwritten.

    Raises
    ------
    InputError
        If the extension is not allowed, or the path is unwritable, a directory or `input_path`.
    """
    if output_path is None:
        return
    if get_output_format(output_path) not in formats:
        raise InputError(f"{output_path.name} must end in .{' or .'.join(formats)}.")
    if not output_path.parent.is_dir():
        raise InputError(f"The directory {output_path.parent} does not exist.")
    if output_path.is_dir():
        raise InputError(f"{output_path} is a directory; give the name of a file.")
    check_writable(output_path)
    if not output_path.exists() and not os.access(output_path.resolve().parent, os.W_OK):
        raise InputError(f"Cannot write {output_path}: its directory is missing or read-only.")
    if (
        input_path
        and input_path.exists()
        and output_path.exists()
        and output_path.samefile(input_path)
    ):
        raise InputError(
            f"{output_path.name} is the input file; save the result under another name."
        )


def get_output_format(output_path: Path) -> str:
    """Return the output format that a path's extension selects.

    Parameters
    ----------
    output_path
        The file need not exist.

    Returns
    -------
    str
        The lowercase extension, without the dot.
    """
    return output_path.suffix[1:].lower()


def write_result(
    table: pd.DataFrame,
    *,
    as_json: bool,
    output_path: Path | None,
    print_summary: Callable[[], None],
    build_map: Callable[[], MapSpec] | None = None,
    region: Region | None = None,
) -> None:
    """Write a command's result to the destinations that its options select.

    Parameters
    ----------
    table
        The result.
    as_json
        Whether to print `table` as JSON on standard output.
    output_path
        A file to write atomically, or None.
    print_summary
        Prints the human-readable result. Called only if there is no other destination.
    build_map
        Called only if `output_path` has a map format.
    region
        If given, converts `table` to the region's export columns and units.
    """
    from toponymy.maps.export import export_json, export_result

    table = region.exported(table) if region else table
    if output_path:
        output_format = get_output_format(output_path)
        map_spec = build_map() if build_map and output_format not in TABLE_FORMATS else None
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(export_result(output_format, table, map_spec))
        print_message(f"Saved {output_path}", stderr=True)
    if as_json:
        sys.stdout.buffer.write(export_json(table) + b"\n")
    elif not output_path:
        print_summary()


def print_table(table: pd.DataFrame, *, max_rows: int = MAX_PRINTED_ROWS) -> None:
    """Print a table on standard output, without its index.

    Parameters
    ----------
    table
        Missing values are printed as empty cells.
    max_rows
        If there are more rows, a message on standard error gives their count.
    """
    rich_table = Table(box=None, header_style="bold", pad_edge=False)
    for header in table.columns:
        rich_table.add_column(_sanitize_text(header), overflow="fold")
    for cells in table.head(max_rows).astype(object).fillna("").itertuples(index=False):
        rich_table.add_row(*map(_sanitize_text, cells))
    _create_console().print(rich_table)
    if len(table) > max_rows:
        print_message(f"{max_rows} of {len(table):,} rows; --out or --json gives all.", stderr=True)


def print_message(message: str, *, stderr: bool = False) -> None:
    """Print one unwrapped line.

    Parameters
    ----------
    message
        Printed literally, with control characters replaced by spaces.
    stderr
        Whether to print on standard error instead of standard output.
    """
    _create_console(stderr=stderr).print(_sanitize_text(message), soft_wrap=True)


def print_notices(notices: Iterable[str]) -> None:
    """Print notices on standard error.

    Parameters
    ----------
    notices
        One line each.
    """
    for notice in notices:
        print_message(notice, stderr=True)


@contextmanager
def show_progress(*, log_without_terminal: bool = False) -> Iterator[StageProgressCallback]:
    """Show one progress bar per stage on standard error, if that is a terminal.

    Parameters
    ----------
    log_without_terminal
        Whether to print a line at each quarter of a stage when there is no terminal.

    Yields
    ------
    StageProgressCallback
        Updates the bar of a stage, creating it on first use.
    """
    console = _create_console(stderr=True)
    task_by_stage: dict[str, TaskID] = {}
    last_logged_quarter: dict[str, int] = {}
    with Progress(
        console=console, disable=not console.is_terminal, redirect_stdout=False
    ) as progress:

        def update_progress(stage: str, fraction: float) -> None:
            if stage not in task_by_stage:
                task_by_stage[stage] = progress.add_task(stage, total=1)
            progress.update(task_by_stage[stage], completed=fraction)
            if (
                log_without_terminal
                and not console.is_terminal
                and last_logged_quarter.get(stage) != int(4 * fraction)
            ):
                last_logged_quarter[stage] = int(4 * fraction)
                print_message(f"{stage}: {fraction:.0%}", stderr=True)

        yield update_progress


def _create_console(*, stderr: bool = False) -> Console:
    """Create a console, 200 columns wide if its stream is not a terminal."""
    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, width=None if stream.isatty() else 200)


def _sanitize_text(value: object) -> Text:
    """Convert `value` to text that contains no Rich markup or terminal control codes."""
    text = ", ".join(value) if isinstance(value, list) else str(value)
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))
