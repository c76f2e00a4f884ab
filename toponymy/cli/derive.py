"""The command that infers which features are named after which."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from toponymy.cli.options import CrsOption, EncodingOption, JsonOption, parse_column_overrides
from toponymy.cli.output import (
    TABLE_FORMATS,
    get_output_format,
    print_message,
    print_notices,
    print_table,
    show_progress,
    validate_output_path,
    write_result,
)
from toponymy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def derive_links(
    input_path: Annotated[
        Path, Argument(metavar="file", help="Named features: a GIS file, a table or a gazetteer.")
    ],
    min_probability: Annotated[
        float, Option(min=0, max=1, help="Omit links below this probability.")
    ] = 0.5,
    column_overrides: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="ROLE=COLUMN",
            help="The column for name, category, id, lat, lon, wkt, start, end or population; "
            "an empty COLUMN disables the role. May be repeated.",
        ),
    ] = None,
    crs: CrsOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    output_path: Annotated[
        Path | None, Option("--out", help="Save as .csv, .json, .geojson or .graphml.")
    ] = None,
    problems_path: Annotated[
        Path | None,
        Option(
            "--problems", help="Save the repaired and dropped rows as .csv or .json; - prints them."
        ),
    ] = None,
) -> None:
    """Infer which features are named after which."""
    from toponymy.derivation import exports
    from toponymy.derivation.pipeline import infer
    from toponymy.geo.features.reading import read_path
    from toponymy.io.atomic_write import write_atomically

    validate_output_path(output_path, exports.EXPORT_FORMATS, input_path=input_path)
    if problems_path != Path("-"):
        validate_output_path(problems_path, TABLE_FORMATS, input_path=input_path)
    elif as_json:
        raise InputError("--json and --problems - would both print; save one of them to a file.")
    if output_path and problems_path and output_path.resolve() == problems_path.resolve():
        raise InputError("--out and --problems need different files.")

    with show_progress() as on_progress:
        on_progress("Reading", 0)
        read_result = read_path(
            input_path, columns=parse_column_overrides(column_overrides), crs=crs, encoding=encoding
        )
        on_progress("Reading", 1)
        links = infer(read_result.features, min_probability=min_probability, report=on_progress)

    if output_path:
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(
                exports.to_bytes(read_result.features, links, get_output_format(output_path))
            )
        print_message(f"Saved {output_path}", stderr=True)
    if as_json:
        sys.stdout.buffer.write(exports.to_bytes(read_result.features, links, "json"))
    elif not output_path and len(links):
        _print_links(exports.build_link_table(read_result.features, links))
    print_notices(read_result.notices)
    print_message(
        f"Features: {len(read_result.features):,}. Inferred links: {len(links):,}.", stderr=True
    )
    _report_row_problems(read_result.problems, problems_path)


def _print_links(link_table: pd.DataFrame) -> None:
    import pandas as pd

    columns = {
        header: link_table[f"{endpoint}_name"]
        + " ("
        + link_table[f"{endpoint}_category"].astype(str)
        + ")"
        for header, endpoint in (("Feature", "derived"), ("Named after", "source"))
    }
    columns["Probability"] = link_table["probability"].map("{:.2f}".format)
    print_table(pd.DataFrame(columns | {"Evidence": link_table["evidence"]}))


def _report_row_problems(problems: pd.DataFrame, output_path: Path | None) -> None:
    """Print the counts of repaired and dropped rows, and save the rows, or print them for "-"."""
    if len(problems):
        counts = problems["outcome"].value_counts()
        summary = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
        print_message(
            f"Rows: {summary}{'.' if output_path else '; --problems lists them.'}", stderr=True
        )
    if output_path == Path("-") and len(problems):
        print_table(problems.rename(columns=str.capitalize), max_rows=len(problems))
    elif output_path and output_path != Path("-"):
        write_result(problems, as_json=False, output_path=output_path, print_summary=lambda: None)
