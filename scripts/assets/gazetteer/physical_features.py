"""Build the gazetteer entries of rivers, lakes, seas, islands and other physical features."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from scripts.assets.gazetteer.entry import (
    NAME_OVERRIDES,
    GazetteerEntry,
    create_entry_from_geometry,
)
from scripts.assets.natural_earth import load_natural_earth_layer
from toponymy.geo.gazetteer_format import MatchType, PlaceKind, create_name_key

KIND_BY_FEATURE_CLASS = {
    "island": PlaceKind.ISLAND, "island group": PlaceKind.ISLAND, "range/mtn": PlaceKind.RANGE,
    "foothills": PlaceKind.RANGE, "lake": PlaceKind.LAKE,
}  # fmt: skip
# "river" is the class of estuaries in the marine layer.
SKIPPED_FEATURE_CLASSES = {"continent", "dragons-be-here", "pole", "river"}
ABBREVIATION_EXPANSIONS = {
    "I.": "Island",
    "Is.": "Islands",
    "Mts.": "Mountains",
    "Pen.": "Peninsula",
    "L.": "Lake",
}
GENERIC_TERM_PATTERN = re.compile(
    r"^(Lake|Isle of) | (Lake|Islands?|Mountains|Sea|Ocean|Desert|Peninsula)$"
)
MAX_RIVER_GAP_DEGREES = 1.0  # segments of one name within this distance form one river


def build_line_and_polygon_features() -> list[GazetteerEntry]:
    """Return the rivers, lakes, seas and land regions that have a line or polygon geometry."""
    features = [
        *_iter_rivers(),
        *_iter_polygon_features("lakes", PlaceKind.LAKE),
        *_iter_polygon_features("geography_marine_polys", PlaceKind.SEA),
    ]
    return [*features, *_iter_polygon_features("geography_regions_polys", PlaceKind.REGION)]


def build_physical_features(
    countries: dict[str, GazetteerEntry], provinces: Sequence[GazetteerEntry]
) -> list[GazetteerEntry]:
    """Build all named physical features and assign their parents.

    Parameters
    ----------
    countries
        Entries by ISO code.
    provinces
        Candidate parents, which take precedence over countries.

    Returns
    -------
    list[GazetteerEntry]
        The features. A parent contains at least 95% of the feature's sample points on land; seas
        have none.
    """
    features = build_line_and_polygon_features()
    for row in load_natural_earth_layer("geography_regions_points").itertuples():
        if row.featurecla not in SKIPPED_FEATURE_CLASSES:
            kind = KIND_BY_FEATURE_CLASS.get(row.featurecla, PlaceKind.LANDMARK)
            entry = GazetteerEntry(
                _normalize_name(row.name), kind, row.geometry.y, row.geometry.x, 15, 2e4
            )
            entry.add_names([GENERIC_TERM_PATTERN.sub("", entry.name)], MatchType.SHORT)
            features.append(entry)

    areas = [*provinces, *countries.values()]
    tree = shapely.STRtree([area.shape for area in areas])
    for entry in features:
        points = _sample_points(entry)
        point_counts = np.bincount(tree.query(points, "intersects")[1], minlength=len(areas))
        land_point_count = point_counts[len(provinces) :].sum()
        if (
            entry.kind != PlaceKind.SEA
            and land_point_count
            and (point_counts >= 0.95 * land_point_count).any()
        ):
            entry.parent = areas[int(np.argmax(point_counts >= 0.95 * land_point_count))]
            entry.country = entry.parent.country
    # Drop an island that duplicates its country or province.
    return [
        entry
        for entry in features
        if not (
            entry.parent and entry.parent.keys.get(create_name_key(entry.name)) == MatchType.NAME
        )
    ]


def _iter_polygon_features(layer_name: str, default_kind: PlaceKind) -> Iterator[GazetteerEntry]:
    rows_by_name = defaultdict(list)
    for row in load_natural_earth_layer(layer_name).dropna(subset="name").itertuples():
        if row.featurecla.lower() not in SKIPPED_FEATURE_CLASSES:
            is_ocean = row.featurecla == "ocean"
            primary_name = _normalize_name(row.name_en if is_ocean else row.name)
            rows_by_name[primary_name, row.wikidataid].append(row)
    max_gap_degrees = 360 if default_kind == PlaceKind.SEA else 10
    for (primary_name, _), rows in rows_by_name.items():
        for geometry in _merge_nearby_geometries(rows, max_gap_degrees):
            kind = KIND_BY_FEATURE_CLASS.get(rows[0].featurecla.lower(), default_kind)
            entry = create_entry_from_geometry(
                primary_name, kind, geometry, population=_compute_equivalent_population(rows)
            )
            for row in rows:
                names = [row.name, row.name_en]
                names = [_normalize_name(name) for name in names if isinstance(name, str)]
                entry.add_names(names[:1], MatchType.NAME)
                # A lake's English name often lacks the word "Lake".
                entry.add_names(
                    names[1:], MatchType.SHORT if kind == PlaceKind.LAKE else MatchType.NAME
                )
                entry.add_names(
                    [GENERIC_TERM_PATTERN.sub("", name) for name in names], MatchType.SHORT
                )
                if kind == PlaceKind.LAKE:
                    entry.add_names(
                        [f"Lake {GENERIC_TERM_PATTERN.sub('', name)}" for name in names],
                        MatchType.SHORT,
                    )
            yield entry


def _iter_rivers() -> Iterator[GazetteerEntry]:
    rows_by_name = defaultdict(list)
    layer = load_natural_earth_layer("rivers_lake_centerlines").dropna(subset="name")
    for row in layer.itertuples():
        rows_by_name[row.name_en if isinstance(row.name_en, str) else row.name].append(row)
    for name, rows in rows_by_name.items():
        for geometry in _merge_nearby_geometries(rows, MAX_RIVER_GAP_DEGREES):
            primary_name = NAME_OVERRIDES["rivers"].get(name, name)
            primary_name += "" if re.search("River|Canal|Creek|^Rio ", primary_name) else " River"
            line = shapely.line_merge(geometry)
            entry = create_entry_from_geometry(
                primary_name, PlaceKind.RIVER, line, population=_compute_equivalent_population(rows)
            )
            names = sorted({name, *(row.name for row in rows)})
            for template in ("{} River", "River {}", "Rio {}"):
                entry.add_names(map(template.format, names), MatchType.NAME)
            entry.add_names(names, MatchType.SHORT)
            yield entry


def _merge_nearby_geometries(rows: Sequence[Any], max_gap_degrees: float) -> Iterator[BaseGeometry]:
    """Yield the union of each group of geometries that are within `max_gap_degrees`."""
    geometries = np.array([row.geometry for row in rows if not row.geometry.is_empty])
    buffered_hulls = shapely.union_all(
        shapely.buffer(shapely.convex_hull(geometries), max_gap_degrees / 2)
    )
    for cluster in shapely.get_parts(buffered_hulls):
        yield shapely.union_all(geometries[shapely.intersects(cluster, geometries)])


def _compute_equivalent_population(rows: Sequence[Any]) -> float:
    """Convert the best Natural Earth `scalerank`, from 0 (ocean) to 10, to a population."""
    return float(1e7 / 1.8 ** min(row.scalerank for row in rows))


def _sample_points(entry: GazetteerEntry) -> Any:
    """Return the entry's point and at most 30 evenly spaced vertices of its geometry."""
    points = np.array([[entry.lon, entry.lat]])
    if entry.shape is not None:
        vertices = shapely.get_coordinates(entry.shape)
        points = np.vstack([points, vertices[:: len(vertices) // 30 + 1]])
    return shapely.points(points)


def _normalize_name(name: str) -> str:
    """Convert an uppercase name to title case, and expand abbreviations."""
    name = name.title().replace(" Of ", " of ") if name.isupper() else name
    return " ".join(ABBREVIATION_EXPANSIONS.get(word, word) for word in name.split())
