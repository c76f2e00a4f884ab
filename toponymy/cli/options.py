"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from toponymy.errors import InputError

RegionOption = Annotated[
    str,
    Option(help="A shipped region, any country, or the file or directory of a trained atlas."),
]

JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
OutputPathOption = Annotated[
    Path | None,
    Option("--out", help="Save the table as .csv or .json, or the map as .geojson, .png or .svg."),
]

CrsOption = Annotated[
    str | None,
    Option(
        help="Coordinate reference system, such as EPSG:2056. By default, columns named x and y "
        'are read as a flat map; "flat" forces that, and EPSG:4326 forces degrees.'
    ),
]
EncodingOption = Annotated[
    str | None,
    Option(help="The character encoding of a text file, such as cp1250. Default: detected."),
]


SeedOption = Annotated[int, Option(min=0, max=2**32 - 1, help="Random seed.")]

_ROLE_BY_AXIS = {"x": "lon", "y": "lat"}


def parse_column_overrides(overrides: list[str] | None) -> dict[str, str | None]:
    """Parse the values of `--column`.

    Parameters
    ----------
    overrides
        Strings such as "name=Title". The roles x and y mean lon and lat.

    Returns
    -------
    dict
        The column header for each lowercase role; None where nothing follows "=".

    Raises
    ------
    InputError
        If a value has no "=".
    """
    column_by_role: dict[str, str | None] = {}
    for override in overrides or []:
        role, separator, column = override.partition("=")
        if not separator:
            raise InputError(
                f"--column takes ROLE=COLUMN, such as name=Title, got {override[:80]!r}."
            )
        role = role.strip().lower()
        column_by_role[_ROLE_BY_AXIS.get(role, role)] = column or None
    return column_by_role
