"""Reading OpenStreetMap extracts."""

import osmium
import pytest
from osmium.osm.mutable import Node, Relation, Way

from toponymy.errors import InputError
from toponymy.geo.features.reading import read_feature_file, read_path
from toponymy.io import limits
from toponymy.io.input_file import InputFile

CORNERS = [(8, 47), (8.01, 47), (8.01, 47.01), (8, 47.01)]
BOUNDARY = {"type": "boundary", "boundary": "administrative"}
NODES = [
    *(Node(id=i, location=corner) for i, corner in enumerate(CORNERS, 1)),
    Node(id=5, location=(8.005, 47.005), tags={"name": "Au", "name:fr": "Aux", "place": "village"}),
    Node(id=6, location=(8.006, 47.005), tags={"amenity": "bench"}),
]
WAYS = [
    Way(id=1, nodes=[1, 2, 3]),
    Way(id=2, nodes=[3, 4, 1]),
    Way(id=3, nodes=[1, 2], tags={"name": "Auweg", "highway": "residential"}),
    Way(id=4, nodes=[2, 3], tags={"name": "Auweg", "highway": "footway", "start_date": "1901-05"}),
    Way(id=5, nodes=[99, 3, 4], tags={"name": "Aubach", "waterway": "stream"}),
    Way(id=6, nodes=[1, 2, 3, 1], tags={"name": "Ausee", "natural": "water"}),
    Way(id=7, nodes=[1, 2, 3, 1], tags={"name": "Ring", "highway": "primary"}),
]
RELATIONS = [
    Relation(
        id=relation_id,
        members=[("w", way, "outer") for way in ways],
        tags={**BOUNDARY, "name": name, "admin_level": level},
    )
    for relation_id, name, level, ways in [
        (1, "Au", "8", [1, 2]),
        (2, "Gau", "6", [1, 98]),
        (3, "Fern", "4", [97]),
    ]
]


@pytest.fixture(params=["sorted", "relations first"])
def extract_path(request, tmp_path):
    is_sorted = request.param == "sorted"
    with osmium.SimpleWriter(path := tmp_path / "a.osm.pbf") as writer:
        for osm_object in NODES + WAYS + RELATIONS if is_sorted else RELATIONS + WAYS + NODES:
            writer.add(osm_object)
    return path


def test_nodes_ways_and_clipped_relations_are_read(extract_path):
    result = read_path(extract_path)
    features = result.features.assign(geometry_type=result.features.geom_type)
    assert features[["id", "name", "category", "geometry_type"]].to_numpy().tolist() == [
        ["node/5", "Au", "village", "Polygon"],
        ["way/3", "Auweg", "road", "LineString"],
        ["way/5", "Aubach", "river", "LineString"],
        ["way/6", "Ausee", "lake", "Polygon"],
        ["way/7", "Ring", "road", "LineString"],
        ["relation/2", "Gau", "county", "LineString"],
    ]
    assert features["start"][1] == 1901
    assert result.problems.set_index("row")["problem"].to_dict() == {
        "node 6": "it has no name",
        "way 5": "part of it lies outside the extract",
        "relation 1": "it is the same feature as node 5",
        "relation 2": "part of it lies outside the extract",
        "relation 3": "it has no position",
    }


def test_name_column_can_be_another_language(extract_path):
    assert read_path(extract_path, columns={"name": "name:fr"}).features["name"].tolist() == ["Aux"]


@pytest.mark.parametrize(
    "limit_name", ["ARCHIVE_BYTES_LIMIT", "CONTENT_BYTES_LIMIT", "ROW_LIMIT", "OSM_VERTEX_LIMIT"]
)
def test_size_limit_is_enforced(extract_path, monkeypatch, limit_name):
    monkeypatch.setattr(limits, limit_name, getattr(limits, limit_name)._replace(max_per_file=5))
    with pytest.raises(InputError, match="limit"):
        read_path(extract_path)


def test_upload_counts_unlisted_unnamed_objects(tmp_path):
    with osmium.SimpleWriter(path := tmp_path / "a.osm.pbf") as writer:
        writer.add(NODES[4])
        for node_id in range(11, 1211):
            writer.add(Node(id=node_id, location=(8, 47), tags={"amenity": "bench"}))
    assert len(read_path(path).problems) == 1200
    problems = read_feature_file(InputFile.from_upload(path.name, path)).problems
    assert problems["row"].iloc[-1] == "node 1010 and 200 more"


def test_truncated_file_is_rejected(extract_path):
    with pytest.raises(InputError, match="damaged"):
        read_feature_file(InputFile("a.osm.pbf", extract_path.read_bytes()[:-9]))
