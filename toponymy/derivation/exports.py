"""Export links as a table, and as CSV, JSON, GeoJSON and GraphML files."""

import io
import json
import re
import reprlib
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd
import shapely

from toponymy.derivation.geometry import get_geometries
from toponymy.errors import InputError
from toponymy.geo.antimeridian import connect_points
from toponymy.geo.planar_transform import is_flat_map
from toponymy.io import writers

EXPORT_FORMATS = ["csv", "json", "geojson", "graphml"]

_NODE_ATTRIBUTE_TYPES = {
    "feature_id": "string",
    "name": "string",
    "category": "string",
    "lat": "double",
    "lon": "double",
    "start": "int",
    "end": "int",
}
_EDGE_ATTRIBUTE_TYPES = {
    "probability": "double",
    "evidence": "string",
    "stem": "string",
    "relation": "string",
    "distance_m": "double",
}
_FLAT_MAP_COLUMN_NAMES = {"lon": "x", "lat": "y", "distance_m": "distance"}
# XML 1.0 cannot hold these at all, even escaped.
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def build_link_table(features: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Join links to the names and categories of their two features.

    Parameters
    ----------
    features
        Has a unique `id`, a `name` and a `category`.
    links
        Links among `features`, from `pipeline.infer`.

    Returns
    -------
    DataFrame
        One row per link: `id`, `name` and `category` with the prefixes `source_` and `derived_`,
        then `probability`, `evidence`, `stem`, `relation` and `distance_m`. A flat map has
        `distance`, in map units, instead of `distance_m`.
    """
    table: dict[str, Any] = {}
    for side in ("source", "derived"):
        rows = _select_features_by_id(features, links[f"{side}_id"])
        table |= {f"{side}_{column}": rows[column].array for column in ("id", "name", "category")}
    table |= {column: links[column].array for column in _EDGE_ATTRIBUTE_TYPES}
    dtypes = {"probability": float, "distance_m": float}
    rounded = pd.DataFrame(table).astype(dtypes).round({"probability": 4, "distance_m": 0})
    if is_flat_map(features):
        return rounded.drop(columns="distance_m").assign(distance=links["distance"].array)
    return rounded


def to_bytes(features: pd.DataFrame, links: pd.DataFrame, file_format: str) -> bytes:
    """Serialize links to a file format, in memory.

    Parameters
    ----------
    features
        The features, with Shapely or WKB geometries. GeoJSON and GraphML include the linked ones.
    links
        Links among `features`, from `pipeline.infer`.
    file_format
        One of `EXPORT_FORMATS`.

    Returns
    -------
    bytes
        The file's content, with the columns of `build_link_table`.

    Raises
    ------
    InputError
        If `file_format` is unknown.
    """
    if file_format not in EXPORT_FORMATS:
        raise InputError(
            f"file_format must be one of {', '.join(EXPORT_FORMATS)}, "
            f"got {reprlib.repr(file_format)}."
        )
    table, stream = build_link_table(features, links), io.BytesIO()
    is_linked = features["id"].isin(links["source_id"]) | features["id"].isin(links["derived_id"])
    if file_format == "graphml":
        _write_graphml(stream, features[is_linked], table)
    elif file_format == "geojson":
        _write_geojson(stream, features[is_linked], table)
    else:
        is_csv = file_format == "csv"
        writer = (
            writers.open_csv_writer(stream, table) if is_csv else writers.open_json_writer(stream)
        )
        with writer as write_row:
            for record in _iter_records(table):
                write_row(record, None)
    return stream.getvalue()


def _write_geojson(stream: IO[bytes], features: pd.DataFrame, table: pd.DataFrame) -> None:
    """Write each feature's geometry, and then a line for each link of `table`."""
    source_points, derived_points = (
        _compute_representative_points(_select_features_by_id(features, table[column]))
        for column in ("source_id", "derived_id")
    )
    create_lines = shapely.shortest_line if is_flat_map(features) else connect_points
    layers = {
        # RFC 7946 requires counterclockwise exterior rings.
        "feature": (
            _build_feature_attributes(features),
            shapely.orient_polygons(get_geometries(features)),
        ),
        "link": (table, create_lines(source_points, derived_points)),
    }
    with writers.open_feature_collection_writer(stream) as write_feature:
        for kind, (rows, geometries) in layers.items():
            for record, geometry in zip(_iter_records(rows), geometries, strict=True):
                write_feature({"kind": kind} | record, json.loads(shapely.to_geojson(geometry)))


def _write_graphml(stream: IO[bytes], features: pd.DataFrame, table: pd.DataFrame) -> None:
    """Write a directed graph with a node for each feature and an edge for each link of `table`."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    new_names = _FLAT_MAP_COLUMN_NAMES if is_flat_map(features) else {}
    node_keys, edge_keys = (
        {new_names.get(key, key): attribute_type for key, attribute_type in keys.items()}
        for keys in (_NODE_ATTRIBUTE_TYPES, _EDGE_ATTRIBUTE_TYPES)
    )
    for domain, keys in (("node", node_keys), ("edge", edge_keys)):
        for key, attribute_type in keys.items():
            SubElement(
                root,
                "key",
                {"id": key, "for": domain, "attr.name": key, "attr.type": attribute_type},
            )
    graph = SubElement(root, "graph", edgedefault="directed")

    def add_data_elements(element: Element, record: dict[str, Any], keys: dict[str, str]) -> None:
        for key in keys:
            if record[key] is not None:
                text = _INVALID_XML_CHARACTER.sub("\ufffd", str(record[key]))
                SubElement(element, "data", key=key).text = text

    # A node's id must be an XML name token, which a feature's id need not be.
    node_ids = {feature_id: f"n{i}" for i, feature_id in enumerate(features["id"])}
    lon, lat = shapely.get_coordinates(_compute_representative_points(features)).round(6).T
    nodes = _build_feature_attributes(features).assign(lat=lat, lon=lon).rename(columns=new_names)
    for record in _iter_records(nodes):
        node = SubElement(graph, "node", id=node_ids[record["feature_id"]])
        add_data_elements(node, record, node_keys)
    for record in _iter_records(table):
        source, target = node_ids[record["source_id"]], node_ids[record["derived_id"]]
        edge = SubElement(graph, "edge", source=source, target=target)
        add_data_elements(edge, record, edge_keys)
    indent(root)
    ElementTree(root).write(stream, encoding="utf-8", xml_declaration=True)


def _select_features_by_id(features: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    return features.iloc[pd.Index(features["id"]).get_indexer(ids)]


def _compute_representative_points(features: pd.DataFrame) -> np.ndarray:
    return shapely.point_on_surface(get_geometries(features))


def _build_feature_attributes(features: pd.DataFrame) -> pd.DataFrame:
    """Return the exported columns of `features`, with whole years and `id` as `feature_id`."""
    table = features.reindex(columns=["id", "name", "category", "start", "end"])
    years = {
        column: table[column].astype("Float64").round().astype("Int64")
        for column in ("start", "end")
    }
    return table.assign(**years).rename(columns={"id": "feature_id"})


def _iter_records(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield each row as a dict of Python values, with None for missing values."""
    for cells in table.astype(object).where(table.notna(), None).itertuples(index=False):
        yield dict(zip(table.columns, cells, strict=True))
