"""Parse a JSON file once, and dispatch it to a reader by its structure."""

import json
from typing import Any

import numpy as np

from toponymy.errors import InputError
from toponymy.geo.features.formats import azgaar, geojson, wikidata
from toponymy.geo.features.layer import Layer, create_column_accessor, create_row_labels
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.io.json_reader import check_json_limits
from toponymy.io.table import replace_lone_surrogates


@np.errstate(all="ignore")  # a coordinate that overflows is reported later as out of range
def read_json(file: InputFile) -> Layer:
    """Read a JSON file as one layer.

    Parameters
    ----------
    file
        GeoJSON, an export of Azgaar's generator, SPARQL query results or an array of objects.

    Returns
    -------
    Layer
        One row per feature, burg, binding or object.

    Raises
    ------
    InputError
        If `file` is invalid, has another structure or exceeds a limit.
    """
    document = _parse_json(file)
    if isinstance(document, list):
        if document and isinstance(document[0], dict) and document[0].get("type") == "Feature":
            return geojson.read_geojson(file, {"features": document})
        return _create_table_layer(file, document)
    if not isinstance(document, dict):
        document = {}  # `read_geojson` raises the error that lists the supported structures
    if (burgs := azgaar.find_burgs(document)) is not None:
        return azgaar.read_burgs(file, document, burgs)
    if (bindings := wikidata.find_bindings(document)) is not None:
        return _create_table_layer(file, bindings)
    return geojson.read_geojson(file, document)


def _parse_json(file: InputFile) -> Any:
    """Check the size limits, then parse the file with `parse_feature_geometry` as its hook."""
    check_json_limits(file)
    file.check_table_size(*file.count_characters('"Feature"'))
    # Each parsed array or object takes far more memory than its two brackets.
    file.check_limit(limits.VERTEX_LIMIT, sum(file.count_characters("[", "{")))
    try:
        return json.loads(
            file.read_text(), strict=False, object_hook=geojson.parse_feature_geometry
        )
    except RecursionError as error:
        raise InputError(f"{file.name} is nested too deeply to be GeoJSON.") from error
    except InputError:  # a subclass of ValueError
        raise
    except ValueError as error:
        location = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{file.name} is not valid JSON{location}.") from error


def _create_table_layer(file: InputFile, items: list[Any]) -> Layer:
    """Create a layer with one row per item; an item that is not an object gives an empty row."""
    file.check_table_size(len(items))
    records = [
        {replace_lone_surrogates(key): value for key, value in item.items()}
        if isinstance(item, dict)
        else {}
        for item in items
    ]
    columns, get_column = create_column_accessor(records)
    file.check_table_size(len(records), len(columns))
    row_labels = create_row_labels("item", range(1, len(records) + 1))
    return Layer(file.name, columns, get_column, row_labels)
