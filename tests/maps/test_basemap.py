"""The encoded basemap that the browser loads."""

import gzip
import json

import numpy as np
import pytest
import shapely

from toponymy.geo.region import Region
from toponymy.maps.basemap import encode_basemap
from toponymy.paths import CHECKPOINTS_DIRECTORY, STATIC_DIRECTORY


def decode_shapes(basemap, layer):
    """Return the row and the vertices in degrees of each shape of a layer."""
    vertices = np.column_stack([basemap["lon"], basemap["lat"]]).cumsum(axis=0) / basemap["steps"]
    shapes = basemap[layer]
    positions = vertices[np.cumsum(shapes["vertexIndices"])]
    parts = np.split(positions, np.cumsum(shapes["sizes"])[:-1])
    return zip(np.cumsum(shapes["rows"]), parts, strict=True)


def read_static_basemap(region_id):
    path = STATIC_DIRECTORY / "regions" / f"{region_id}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def test_static_basemap_matches_the_geometry_of_the_atlas(atlas):
    basemap = read_static_basemap("switzerland")
    areas, lengths = np.zeros(len(atlas.units)), np.zeros(len(atlas.region.edges))
    for shape_index, (row, vertices) in enumerate(decode_shapes(basemap, "units")):
        hole_indices = basemap["units"]["holeIndices"].get(str(shape_index), [])
        shell, *holes = np.split(vertices, [index // 2 for index in hole_indices])
        areas[row] += shapely.Polygon(shell, holes).area
    for row, vertices in decode_shapes(basemap, "edges"):
        lengths[row] += shapely.LineString(vertices).length
    assert areas == pytest.approx(shapely.area(atlas.units.geometry.to_numpy()), abs=1e-5)
    assert lengths == pytest.approx(shapely.length(atlas.region.edges.geometry.array), abs=1e-3)


@pytest.mark.parametrize("region_id", ["switzerland", "world"])
def test_static_basemap_is_up_to_date(region_id):
    basemap = read_static_basemap(region_id)
    expected = json.loads(encode_basemap(Region.load(CHECKPOINTS_DIRECTORY / region_id)))
    stale_keys = [key for key in expected if key != "towns" and basemap[key] != expected[key]]
    assert stale_keys == []
