"""Map the columns of a layer to roles, such as name or latitude, by their headers."""

from collections.abc import Collection, Mapping

from toponymy.geo.features.layer import Layer
from toponymy.io.header_detection import RequiredHeaderSets
from toponymy.io.name_reader import NAME_HEADERS
from toponymy.io.table import index_columns_by_header, normalize_header

COLUMN_ROLES = ("name", "category", "id", "lat", "lon", "wkt", "start", "end", "population")
_POSITION_ROLES = ("lat", "lon", "wkt")

# Normalized headers, in order of preference. GNIS's DATE_CREATED is not a `start`, because it
# dates the record and not the name.
_HEADERS_BY_ROLE = {
    "name": [
        *NAME_HEADERS, "featurename", "gazname", "gnisname", "fullname", "namelsad", "nombre",
        "naam", "namesprimary", "nameen", "name1", "label", "title", "bezeichnung", "itemlabel",
        "burg",
    ],
    "category": [
        "category", "fclass", "featurecode", "featureclass", "featuretype", "featurecla", "osmtag",
        "kind", "type", "class", "placetype", "localtype", "kategorie", "objektart", "typ",
        "catégorie", "categoria", "tipo",
    ],
    "id": [
        "id", "featureid", "geonameid", "osmid", "gnisid", "gazid", "geoid", "uuid", "identifier",
        "objectid", "fid",
    ],
    "lat": [
        "lat", "latitude", "breite", "breitengrad", "primlatdec", "latitudedeg", "decimallatitude",
        "latdd", "latitud", "latitudine", "intptlat", "latitudewgs84", "y", "ycoord", "pointy",
        "northing",
    ],
    "lon": [
        "lon", "lng", "long", "longitude", "länge", "längengrad", "primlongdec", "longitudedeg",
        "decimallongitude", "londd", "longdd", "longitud", "longitudine", "intptlon", "intptlong",
        "longitudewgs84", "x", "xcoord", "pointx", "easting",
    ],
    "wkt": [
        "wkt", "geometry", "geom", "thegeom", "wktgeom", "geometrywkt", "wkbgeometry", "wkb",
        "shape",
    ],
    "start": [
        "start", "startdate", "startyear", "founded", "yearfounded", "established", "inception",
        "opened", "built", "yearbuilt", "yearcompleted",
    ],
    "end": ["end", "enddate", "endyear", "closed", "dissolved", "abolished", "discontinued"],
    "population": ["population", "pop", "popmax", "inhabitants", "einwohner"],
}  # fmt: skip
_ROW_NUMBER_HEADERS = ("objectid", "fid")  # unique only within one layer
# These identify a header row, but contain WKT only in some files. `formats.wikidata` maps them by
# their values.
_POINT_HEADERS = ("coord", "coords", "coordinate", "coordinates", "coordinatelocation")

ColumnMapping = dict[str, str | None]  # column name, or None, for each of `COLUMN_ROLES`


def get_required_header_sets(column_overrides: Mapping[str, str | None]) -> RequiredHeaderSets:
    """Return the headers by which to recognize the header row of a table of features.

    Parameters
    ----------
    column_overrides
        Column name by role, as given by the user.

    Returns
    -------
    RequiredHeaderSets
        The normalized headers of a name column, then those of a position column.
    """
    headers_by_role = {
        role: {normalize_header(column_overrides.get(role) or ""), *_HEADERS_BY_ROLE[role]} - {""}
        for role in ("name", "lat", "wkt")
    }
    position_headers = {*headers_by_role["lat"], *headers_by_role["wkt"], *_POINT_HEADERS}
    return [headers_by_role["name"], position_headers]


def infer_column_mapping(
    layer: Layer, column_overrides: Mapping[str, str | None], *, is_only_layer: bool = True
) -> ColumnMapping:
    """Select a column for each role: by override, else by the format, else by a known header.

    Parameters
    ----------
    layer
        If it has its own geometries, position columns are used only if they are overrides.
    column_overrides
        Column name by role; None disables the role. A column that `layer` lacks is ignored.
    is_only_layer
        False if the file has other layers, in which case row numbers are not used as ids.

    Returns
    -------
    ColumnMapping
        `lat` and `lon` are either both set or both None.
    """
    columns_by_header = index_columns_by_header(layer.columns)
    usable_headers = columns_by_header.keys() - _find_tagger_output_headers(columns_by_header)
    mapping: ColumnMapping = {}
    for role in COLUMN_ROLES:
        candidates = (
            columns_by_header[header]
            for header in _HEADERS_BY_ROLE[role]
            if header in usable_headers
        )
        mapping[role] = layer.column_mapping.get(role) or next(candidates, None)
    if not is_only_layer and normalize_header(mapping["id"] or "") in _ROW_NUMBER_HEADERS:
        mapping["id"] = None
    if layer.geometries is not None or any(column_overrides.get(role) for role in _POSITION_ROLES):
        # An override of one axis still needs the other axis; other inferred positions conflict.
        has_axis_override = column_overrides.get("lat") or column_overrides.get("lon")
        mapping |= dict.fromkeys(["wkt"] if has_axis_override else _POSITION_ROLES)
    for role, column in column_overrides.items():
        if not column or column in layer.columns:
            mapping[role] = column or None
        elif normalize_header(column) in columns_by_header:
            mapping[role] = columns_by_header[normalize_header(column)]
    if not (mapping["lat"] and mapping["lon"]):
        mapping["lat"] = mapping["lon"] = None
    return mapping


def describe_missing_column(layer: Layer, column_mapping: ColumnMapping) -> str | None:
    """Describe the first required column that a layer lacks.

    Parameters
    ----------
    layer
        If it has its own geometries, it needs no position column.
    column_mapping
        The result of `infer_column_mapping` for `layer`.

    Returns
    -------
    str or None
        A phrase such as "no name column", or None if the layer has names and positions.
    """
    if not column_mapping["name"]:
        return "no name column"
    if layer.geometries is None and not column_mapping["lat"] and not column_mapping["wkt"]:
        return "no latitude and longitude columns and no geometry (WKT) column"
    return None


def _find_tagger_output_headers(headers: Collection[str]) -> set[str]:
    """Return the headers that the tagger added to a table and that must not be mapped to a role.

    The tagger prefixes its column with "tag" if the input already had that header.
    """
    tagger_headers = set()
    if "placeconfidence" in headers:
        tagger_headers |= {"start", "end"}  # character offsets, not years
    if "taglat" in headers or "taglon" in headers:
        tagger_headers |= {"lat", "lon"}  # the tagger's axis must not pair with one of the input
    return {header for header in tagger_headers if f"tag{header}" not in headers}
