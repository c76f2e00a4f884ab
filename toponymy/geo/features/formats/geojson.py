"""Read GeoJSON (RFC 7946), including the `crs` member of the 2008 specification."""

import json
import re
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from toponymy.errors import InputError
from toponymy.geo.features.categories import select_primary_osm_tag
from toponymy.geo.features.geometry import UNREADABLE_GEOMETRY_MESSAGE
from toponymy.geo.features.layer import Layer, create_column_accessor, create_row_labels
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.io.table import replace_lone_surrogates

_EXTRA_ORDINATES_PATTERN = re.compile(r"(\[[-+.e\d]+, [-+.e\d]+), [^][]*]")
_OSM_ID_PATTERN = re.compile(r"(node|way|relation)/\d+")
_REPAIRED_GEOMETRY_MESSAGE = "its geometry had an unclosed ring, or numbers written as text"
_MALFORMED_GEOMETRY_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    shapely.errors.ShapelyError,
)


def read_geojson(file: InputFile, document: dict[str, Any]) -> Layer:
    """Convert parsed GeoJSON to a layer.

    Parameters
    ----------
    file
        Supplies the layer's name and the size limits.
    document
        A FeatureCollection or one Feature, optionally parsed with `parse_feature_geometry`. Its
        geometries and properties are removed as they are read, to release their memory.

    Returns
    -------
    Layer
        One row per feature, with its properties and its `id` as columns.

    Raises
    ------
    InputError
        If `document` has no list of features, or too many.
    """
    features = [document] if document.get("type") == "Feature" else document.get("features")
    if not isinstance(features, list):
        raise InputError(
            f"{file.name} is not a GeoJSON feature collection, a list of objects, "
            "a Wikidata query result or an export of Azgaar's generator with burgs."
        )
    file.check_table_size(len(features))

    geometries = np.full(len(features), None)
    row_errors, row_repairs = {}, {}
    for index, feature in enumerate(features):
        if member := _as_dict(feature).pop("geometry", None):
            is_parsed = isinstance(member, tuple)
            geometries[index], is_repaired = member if is_parsed else _parse_geometry(member)
            if geometries[index] is None:
                row_errors[index] = UNREADABLE_GEOMETRY_MESSAGE
            elif is_repaired:
                row_repairs[index] = _REPAIRED_GEOMETRY_MESSAGE
    records = [_extract_properties(_as_dict(feature)) for feature in features]
    columns, get_column = create_column_accessor(records)
    return Layer(
        name=file.name,
        columns=columns,
        get_column=get_column,
        row_labels=create_row_labels("feature", range(1, len(features) + 1)),
        geometries=geometries,
        crs=_parse_crs_member(document.get("crs")),
        row_errors=row_errors,
        row_repairs=row_repairs,
    )


def parse_feature_geometry(value: dict[str, Any]) -> dict[str, Any]:
    """Convert a feature's geometry during parsing, as the `object_hook` of `json.loads`.

    Nested lists of coordinates take several times the memory of a Shapely geometry.

    Parameters
    ----------
    value
        Any JSON object.

    Returns
    -------
    dict
        `value` itself. In a Feature, `geometry` becomes a tuple of the Shapely geometry (None if
        unreadable) and whether it was repaired.
    """
    if value.get("type") == "Feature" and value.get("geometry"):
        value["geometry"] = _parse_geometry(value["geometry"])
    return value


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _extract_properties(feature: dict[str, Any]) -> dict[str, Any]:
    """Remove and return a feature's properties, adding `id` and, for an OSM object, `osm_tag`."""
    properties = {
        replace_lone_surrogates(key): value
        for key, value in _as_dict(feature.pop("properties", None)).items()
    }
    if properties.get("id") is None and feature.get("id") is not None:
        properties["id"] = feature["id"]
    if _OSM_ID_PATTERN.fullmatch(str(properties.get("id"))):  # as Overpass Turbo exports it
        properties["osm_tag"] = select_primary_osm_tag(properties)
    return properties


def _parse_geometry(member: Any) -> tuple[shapely.Geometry | None, bool]:
    """Return the geometry of a `geometry` member, or None, and whether it needed repair."""
    try:
        text = json.dumps(member)
        if text.count('"geometries"') > limits.MAX_GEOMETRY_DEPTH:
            return None, False
        geometry = shapely.from_geojson(text, on_invalid="ignore")
        if geometry is not None:
            return geometry, False
        # Some programs add a timestamp after the altitude. Removing it is not reported as a repair.
        member_2d = json.loads(_EXTRA_ORDINATES_PATTERN.sub(r"\1]", text))
        geometry = shape(member_2d)  # more lenient than `from_geojson`
        return geometry, shapely.from_geojson(json.dumps(member_2d), on_invalid="ignore") is None
    except _MALFORMED_GEOMETRY_ERRORS:
        return None, False


def _parse_crs_member(member: Any) -> str | None:
    """Return the `crs` member as text for `parse_crs`, or None if there is none."""
    if not member or isinstance(member, str):
        return member or None
    properties = _as_dict(_as_dict(member).get("properties"))
    if identifier := properties.get("name") or properties.get("code"):
        return str(identifier)
    # A link is never followed. `parse_crs` rejects this text, unless the user overrides the CRS.
    return "a link to a CRS"
