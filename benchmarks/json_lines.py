"""Read the JSON Lines files of the evaluation data."""

import gzip
import json
from pathlib import Path
from typing import Any


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    """Read a whole JSON Lines file, without the size limits that apply to user input.

    Parameters
    ----------
    path
        The file, which is decompressed if its suffix is `.gz`.

    Returns
    -------
    list of dict
        One object per line.
    """
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return [json.loads(line) for line in file]
