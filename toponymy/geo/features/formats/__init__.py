"""Dispatch a feature file to the reader for its format.

Every reader receives bytes in memory, so that none can follow a path or link in the file.
"""

from collections.abc import Iterator
from dataclasses import replace

from toponymy.errors import InputError
from toponymy.geo.features.formats.azgaar import adapt_azgaar_layer
from toponymy.geo.features.formats.geopackage import read_geopackage
from toponymy.geo.features.formats.geoparquet import read_geoparquet
from toponymy.geo.features.formats.json_document import read_json
from toponymy.geo.features.formats.kml import is_kml, read_kml
from toponymy.geo.features.formats.shapefile import read_shapefile
from toponymy.geo.features.formats.tabular import (
    adapt_gnis_layer,
    read_delimited_layer,
    read_excel_layer,
)
from toponymy.geo.features.formats.wikidata import adapt_wikidata_layer
from toponymy.geo.features.layer import Layer
from toponymy.io import limits
from toponymy.io.archive import list_zip_members
from toponymy.io.format_detection import FileFormat, detect_format
from toponymy.io.header_detection import RequiredHeaderSets
from toponymy.io.input_file import InputFile

_SPATIAL_SUFFIXES = ["geojson", "gpkg", "parquet", "geoparquet", "pbf"]
_KML_SUFFIXES = ["kml", "kmz"]
_TABLE_SUFFIXES = ["csv", "tsv", "txt", "psv", "xlsx", "xlsm", "json"]
SUPPORTED_SUFFIXES = [*_SPATIAL_SUFFIXES, *_KML_SUFFIXES, *_TABLE_SUFFIXES, "zip", "gz"]

# Formats with their own compression, which multiplies with that of a zip.
_COMPRESSED_SUFFIXES = ["parquet", "geoparquet", "pbf", "xlsx", "xlsm"]
_UNSUPPORTED_SUFFIX_HINTS = {
    **dict.fromkeys([".shp", ".dbf", ".shx"], "zip it with the Shapefile's other files"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], "save it as .xlsx or .csv"),
    ".map": "export it from Azgaar's generator as JSON, or save its burgs table",
    ".osm": "convert it to .osm.pbf",
}
_FORMAT_PRECEDENCE = (
    FileFormat.GEOPACKAGE,
    FileFormat.PARQUET,
    FileFormat.OSM_PBF,
    FileFormat.WORKBOOK,
    FileFormat.ZIP,
    FileFormat.JSON_DOCUMENT,
    FileFormat.KML,
    FileFormat.XML,
)


def read_layers(file: InputFile, required_header_sets: RequiredHeaderSets) -> Iterator[Layer]:
    """Read the layers of a file, applying the conventions of GNIS, Wikidata and Azgaar.

    Parameters
    ----------
    file
        Its format is detected from its suffix and leading bytes; the default is delimited text.
    required_header_sets
        Identifies the header row of a table; see `get_required_header_sets`.

    Yields
    ------
    Layer
        Each layer that has at least one row.

    Raises
    ------
    InputError
        If the file is empty, corrupt or in an unsupported format, or exceeds a limit.
    """
    row_count = 0
    for layer in _read_file_layers(
        file.load_into_memory(), required_header_sets, is_archive_member=False
    ):
        row_count += len(layer.row_labels)
        file.check_table_size(row_count)
        if len(layer.row_labels):
            yield adapt_azgaar_layer(adapt_wikidata_layer(adapt_gnis_layer(layer)))


def _read_file_layers(
    file: InputFile, required_header_sets: RequiredHeaderSets, *, is_archive_member: bool
) -> Iterator[Layer]:
    """Yield the layers of a file in memory, from the reader for its detected format."""
    if hint := _UNSUPPORTED_SUFFIX_HINTS.get(file.suffix):
        raise InputError(f"{file.name} cannot be read as it is; {hint}.")
    if not file.read_bytes():
        raise InputError(f"{file.name} is empty.")
    match detect_format(file, _FORMAT_PRECEDENCE):
        case FileFormat.GEOPACKAGE:
            yield from read_geopackage(file)
        case FileFormat.PARQUET:
            yield read_geoparquet(file)
        case FileFormat.OSM_PBF:
            from toponymy.geo.features.formats.osm import read_osm  # osmium takes 4 MB

            yield read_osm(file)
        case FileFormat.WORKBOOK:
            yield read_excel_layer(file, required_header_sets)
        case FileFormat.ZIP:
            if is_archive_member:
                raise InputError(f"{file.name} is a zip within a zip; unpack the outer one.")
            yield from _read_archive_layers(file, required_header_sets)
        case FileFormat.JSON_DOCUMENT:
            yield read_json(file)
        case FileFormat.XML if not is_kml(file):
            raise InputError(
                f"{file.name} is XML other than KML; save it as GeoJSON or GeoPackage."
            )
        case FileFormat.KML | FileFormat.XML:
            yield read_kml(file)
        case _:
            yield read_delimited_layer(file, required_header_sets)


def _read_archive_layers(
    file: InputFile, required_header_sets: RequiredHeaderSets
) -> Iterator[Layer]:
    """Yield the layers of a zip's spatial files, or else of its KML files, or else its tables."""
    members = list_zip_members(file)
    # A table that accompanies spatial files is usually their metadata.
    for suffixes in (["shp", *_SPATIAL_SUFFIXES], _KML_SUFFIXES, _TABLE_SUFFIXES):
        if paths := [path for path in members if path.suffix[1:].lower() in suffixes]:
            break
    else:
        raise InputError(f"{file.name} holds no Shapefile, GeoJSON, GeoPackage, KML or table.")
    compressed_count = sum(path.suffix[1:].lower() in _COMPRESSED_SUFFIXES for path in paths)
    file.check_limit(limits.COMPRESSED_MEMBER_LIMIT, compressed_count)
    max_member_bytes = int(file.get_limit(limits.CONTENT_BYTES_LIMIT))
    for path in paths:
        if path.suffix.lower() == ".shp":
            yield read_shapefile(replace(file, name=path.name), path, members)
        else:
            member = replace(file, name=path.name, max_bytes=max_member_bytes)
            member.check_limit(limits.CONTENT_BYTES_LIMIT, members[path].uncompressed_size_bytes)
            yield from _read_file_layers(
                replace(member, content=members[path].read()),
                required_header_sets,
                is_archive_member=True,
            )
