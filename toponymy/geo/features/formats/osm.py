"""Read the tagged nodes, ways and relations of an OpenStreetMap `.osm.pbf` extract."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

import numpy as np
import osmium
import shapely
from osmium.filter import EmptyTagFilter

from toponymy.geo.features.categories import select_primary_osm_tag
from toponymy.geo.features.layer import Layer, create_column_accessor
from toponymy.io import limits
from toponymy.io.input_file import InputFile, wrap_parser_errors

_OBJECT_TYPE_NAMES = {"n": "node", "w": "way", "r": "relation"}
_RETAINED_TAG_PATTERN = re.compile(r"(\w+_)?name(:\w+)?|start_date|end_date|population")
# A closed way with one of these tags is a line, unless it has area=yes.
_LINEAR_TAG_PATTERN = re.compile(
    r"(highway|railway|route)=|waterway=(?!riverbank|dam|dock)|natural=(cliff|ridge)"
)
# Most objects have no name, and listing them all would exceed the limits of an upload.
_MAX_UNNAMED_UPLOAD_ROWS = 1000
# The memory-mapped index is not copied as it grows, but it is not available on every platform.
_NODE_INDEX_TYPE = (
    "sparse_mmap_array" if "sparse_mmap_array" in osmium.index.map_types() else "flex_mem"
)
_CLIPPED_GEOMETRY_MESSAGE = "part of it lies outside the extract"

# Protocol Buffers fields of the PBF container.
_DATA_SIZE_FIELD = 3  # BlobHeader.datasize: the length of the following Blob
_RAW_SIZE_FIELD = 2  # Blob.raw_size: Osmium decompresses no more than this
_VARINT_WIRE_TYPE = 0
_LENGTH_DELIMITED_WIRE_TYPE = 2
_MAX_FIELD_COUNT = 16
_MIN_BLOCK_BYTES = 10_000  # counted for each block, so that the number of blocks is limited too

# A geometry, and whether the extract contains all of it.
_GeometryResult = tuple[shapely.Geometry | None, bool]


def read_osm(file: InputFile) -> Layer:
    """Read an OpenStreetMap extract as one layer.

    Parameters
    ----------
    file
        In PBF format, with its objects in any order.

    Returns
    -------
    Layer
        One row per tagged object, with `id` ("way/5"), `name`, `osm_tag`, and its tags for other
        names, dates and population. Only named objects have a geometry. An upload lists at most
        1,000 unnamed objects.

    Raises
    ------
    InputError
        If the file is corrupt or exceeds a limit.
    """
    content = file.read_bytes()
    records: list[dict[str, str]] = []
    geometries = []
    row_repairs = {}
    unnamed_count = last_unnamed_index = 0
    with wrap_parser_errors(file.name, "is damaged or is not an OpenStreetMap .osm.pbf file"):
        max_bytes = file.get_limit(limits.ARCHIVE_BYTES_LIMIT)
        file.check_limit(limits.ARCHIVE_BYTES_LIMIT, _compute_decompressed_size(content, max_bytes))
        reader = _OsmReader(file, osmium.io.FileBuffer(content, "pbf"))
        for record, geometry, is_complete in reader.iter_records():
            if "name" not in record:
                unnamed_count += 1
                if file.is_upload and unnamed_count > _MAX_UNNAMED_UPLOAD_ROWS:
                    continue
                last_unnamed_index = len(records)
            if not is_complete:
                row_repairs[len(records)] = _CLIPPED_GEOMETRY_MESSAGE
            records.append(record)
            geometries.append(geometry)
            file.check_limit(limits.ROW_LIMIT, len(records))
    columns, get_column = create_column_accessor(records)
    row_labels = get_column("id").astype(str).str.replace("/", " ")
    if file.is_upload and unnamed_count > _MAX_UNNAMED_UPLOAD_ROWS:
        row_labels[last_unnamed_index] += f" and {unnamed_count - _MAX_UNNAMED_UPLOAD_ROWS:,} more"
    return Layer(
        name=file.name,
        columns=list(dict.fromkeys(["id", "name", "osm_tag", *columns])),
        get_column=get_column,
        row_labels=row_labels,
        geometries=np.array(geometries, object),
        crs="EPSG:4326",
        row_repairs=row_repairs,
    )


class _OsmReader:
    """Assembles the geometries of an extract within the file's vertex and content limits."""

    def __init__(self, file: InputFile, source: osmium.io.FileBuffer) -> None:
        self._file = file
        self._source = source
        self._vertex_count = 0
        self._character_count = 0
        self._wkb_factory = osmium.geom.WKBFactory()
        self._node_locations = osmium.index.create_map(_NODE_INDEX_TYPE)
        # A first pass finds the ways that are members of named relations, which must be retained.
        self._member_ways: dict[int, _GeometryResult] = {}
        relation: Any
        for relation in osmium.FileProcessor(source, osmium.osm.RELATION):
            if "name" in relation.tags:
                self._count_vertices(len(relation.members))
                self._member_ways |= {
                    member.ref: (None, False) for member in relation.members if member.type == "w"
                }

    def iter_records(self) -> Iterator[tuple[dict[str, str], shapely.Geometry | None, bool]]:
        """Yield each tagged object's record, its geometry, and whether that is complete."""
        for osm_object in self._iter_objects():
            object_type = osm_object.type_str()
            if object_type == "w" and osm_object.id in self._member_ways:
                self._member_ways[osm_object.id] = self._create_way_geometry(osm_object)
            record = {"id": f"{_OBJECT_TYPE_NAMES[object_type]}/{osm_object.id}"}
            if "name" in osm_object.tags:
                geometry, is_complete = self._read_named_object(osm_object, record)
                yield record, geometry, is_complete
            elif len(osm_object.tags):
                yield record, None, True

    def _iter_objects(self) -> Iterator[Any]:
        """Yield nodes, then ways, then relations, in separate passes to allow an unsorted file."""
        location_handler = osmium.NodeLocationsForWays(self._node_locations)
        location_handler.ignore_errors()
        nodes, ways, relations = (
            osmium.FileProcessor(self._source, object_type).with_filter(location_handler)
            for object_type in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION)
        )
        return chain(nodes.with_filter(EmptyTagFilter()), ways, relations)

    def _read_named_object(self, osm_object: Any, record: dict[str, str]) -> _GeometryResult:
        """Add the object's tags to `record`, and return its geometry."""
        tags = dict(osm_object.tags)
        record |= {
            key: value for key, value in tags.items() if _RETAINED_TAG_PATTERN.fullmatch(key)
        }
        record["osm_tag"] = primary_tag = select_primary_osm_tag(tags)
        # A block stores each string once for all its objects, so the file size is not a bound.
        self._character_count += sum(map(len, record.values()))
        self._file.check_limit(limits.CONTENT_BYTES_LIMIT, self._character_count)
        if osm_object.is_node():
            return _create_point(osm_object.location), True
        if osm_object.is_relation():
            is_area = tags.get("type") in ("multipolygon", "boundary")
            geometry, is_complete = self._create_relation_geometry(osm_object, is_area=is_area)
        else:
            geometry, is_complete = self._create_way_geometry(osm_object)
            default_area_tag = "no" if _LINEAR_TAG_PATTERN.match(primary_tag) else "yes"
            is_area = (
                tags.get("area", default_area_tag) != "no"
                and is_complete
                and len(osm_object.nodes) > 3
                and osm_object.is_closed()
            )
            if is_area:
                geometry = shapely.polygons(shapely.get_coordinates(geometry))
        if primary_tag.startswith("admin_level") and not is_area:
            record["osm_tag"] = "boundary=administrative"  # a border, not the area that it bounds
        return geometry, is_complete

    def _count_vertices(self, vertex_count: int) -> None:
        """Add to the running vertex count, and enforce its limit."""
        self._vertex_count += vertex_count
        self._file.check_limit(limits.OSM_VERTEX_LIMIT, self._vertex_count)

    def _create_way_geometry(self, way: Any) -> _GeometryResult:
        """Return the line of a way, or the parts of it whose nodes are in the extract."""
        self._count_vertices(len(way.nodes))
        try:
            line = shapely.from_wkb(self._wkb_factory.create_linestring(way))
            # Osmium skips missing nodes at the start of a way without raising an error.
            return line, way.nodes[0].location.valid()
        except osmium.InvalidLocationError, RuntimeError:  # a missing node, or only one location
            runs = [
                [(node.lon, node.lat) for node in nodes]
                for is_valid, nodes in groupby(way.nodes, key=lambda node: node.location.valid())
                if is_valid
            ]
            if lines := [run for run in runs if len(set(run)) > 1]:
                return shapely.line_merge(shapely.MultiLineString(lines)), False
            return (shapely.Point(runs[0][0]) if runs else None), False

    def _create_relation_geometry(self, relation: Any, *, is_area: bool) -> _GeometryResult:
        """Return a relation's polygon if its rings close, else its lines, else its first node."""
        members = dict.fromkeys((member.type, member.ref) for member in relation.members)
        ways = [self._member_ways[ref] for member_type, ref in members if member_type == "w"]
        is_complete = all(is_way_complete for _, is_way_complete in ways)
        lines = [line for line, _ in ways if shapely.get_dimensions(line) == 1]
        if not lines:
            node_ids = (ref for member_type, ref in members if member_type == "n")
            return next(filter(None, map(self._get_node_point, node_ids)), None), is_complete
        self._count_vertices(int(shapely.get_num_coordinates(lines).sum()))
        merged_lines = shapely.line_merge(shapely.union_all(lines))
        if is_area and (is_complete or shapely.is_closed(shapely.get_parts(merged_lines)).all()):
            polygon = shapely.build_area(merged_lines)
            if not polygon.is_empty:
                return polygon, is_complete
        return merged_lines, is_complete

    def _get_node_point(self, node_id: int) -> shapely.Geometry | None:
        """Return the location of a node, or None if it is not in the extract."""
        try:
            return _create_point(self._node_locations.get(abs(node_id)))
        except KeyError:
            return None


def _create_point(location: Any) -> shapely.Geometry | None:
    return shapely.points(location.lon, location.lat) if location.valid() else None


def _compute_decompressed_size(content: bytes, max_bytes: float) -> int:
    """Sum the sizes that the blocks of a PBF file declare, stopping above `max_bytes`."""
    view = memoryview(content)
    offset = total_bytes = 0
    while offset < len(view) and total_bytes <= max_bytes:
        # A block is a four-byte length, a BlobHeader of that length, and a Blob.
        header_start = offset + 4
        blob_start = header_start + int.from_bytes(view[offset:header_start], "big")
        blob_bytes = _parse_integer_fields(view[header_start:blob_start])[_DATA_SIZE_FIELD]
        offset = blob_start + blob_bytes
        raw_bytes = _parse_integer_fields(view[blob_start:offset]).get(_RAW_SIZE_FIELD, blob_bytes)
        total_bytes += max(raw_bytes, _MIN_BLOCK_BYTES)
    return total_bytes


def _parse_integer_fields(message: memoryview) -> dict[int, int]:
    """Return the varint fields of a protobuf message by number, skipping length-delimited ones."""
    offset = 0
    fields: dict[int, int] = {}
    for _ in range(_MAX_FIELD_COUNT):
        if offset == len(message):
            return fields
        key, offset = _read_varint(message, offset)
        value, offset = _read_varint(message, offset)
        field_number, wire_type = divmod(key, 8)
        if wire_type == _VARINT_WIRE_TYPE:
            fields[field_number] = value
        elif wire_type == _LENGTH_DELIMITED_WIRE_TYPE:
            offset += value
        else:
            raise ValueError(f"A PBF block has a field of the unexpected wire type {wire_type}.")
    raise ValueError(f"A PBF block has {_MAX_FIELD_COUNT} or more fields.")


def _read_varint(message: memoryview, offset: int) -> tuple[int, int]:
    """Return the varint of at most five bytes at `offset`, and the offset after it."""
    value = 0
    for index, byte in enumerate(message[offset : offset + 5]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, offset + index + 1
    raise ValueError(f"There is no 32-bit varint at offset {offset}.")
