"""Encode a region's geometry as the JSON basemap that the browser loads once.

The layers share one table of vertices, because a point on a boundary belongs to two units and to
their edge. Every table is stored by column and delta-encoded, which compresses well.
"""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from toponymy.geo.region import Region
from toponymy.maps.spec import compute_label_scales, find_province_edges
from toponymy.types import IntArray

_STEPS_PER_DEGREE = 10_000  # coordinates are quantized to about 11 m
_GLOBAL_STEPS_PER_DEGREE = 1000  # 110 m is less than a pixel at a world map's maximum zoom
# Below this zoom level, about 18° across, a world map draws only its frontiers and coasts.
_GLOBAL_UNIT_EDGE_MIN_ZOOM = 5


def encode_basemap(region: Region) -> str:
    """Serialize the units, edges, lakes and towns of a region.

    Parameters
    ----------
    region
        Its multipart geometries are split into one shape per part.

    Returns
    -------
    str
        JSON of the type `EncodedBasemap` in `frontend/deck_map/types.d.ts`. Coordinates are
        integer multiples of 1 / `steps` degrees.
    """
    metadata = region.about
    steps = _GLOBAL_STEPS_PER_DEGREE if metadata.is_global else _STEPS_PER_DEGREE
    layers = [table.geometry.explode() for table in (region.units, region.edges, region.lakes)]
    vertices, vertex_indices = _deduplicate_vertices(layers, steps)
    units, edges, lakes = map(_encode_shapes, layers, vertex_indices, strict=True)
    basemap: dict[str, object] = {
        "steps": steps,
        "bounds": region.units.total_bounds.reshape(2, 2).tolist(),
        "unitEdgeMinZoom": _GLOBAL_UNIT_EDGE_MIN_ZOOM if metadata.is_global else None,
        "view": np.reshape(metadata.view, (2, 2)).tolist() if metadata.view else None,
        "lon": _encode_deltas(vertices[:, 0]),
        "lat": _encode_deltas(vertices[:, 1]),
        "units": units | {"names": region.units["name"].tolist(), "areas": _label_areas(region)},
        "edges": edges | {"kinds": find_province_edges(region).tolist()},
        "lakes": lakes,
        "towns": _encode_towns(region, steps),
    }
    return json.dumps(basemap, ensure_ascii=False, separators=(",", ":"))


def _deduplicate_vertices(
    layers: list[gpd.GeoSeries], steps: int
) -> tuple[IntArray, list[IntArray]]:
    """Return the distinct quantized vertices in order of first use, and each layer's indices."""
    coordinates = [shapely.get_coordinates(layer.to_numpy()) for layer in layers]
    lon, lat = _quantize_degrees(np.concatenate(coordinates), steps).T
    indices, vertices = pd.factorize(lon + 1j * lat)
    layer_ends = np.cumsum([len(layer_coordinates) for layer_coordinates in coordinates])
    return (
        np.column_stack([vertices.real, vertices.imag]).astype(int),
        np.split(indices, layer_ends[:-1]),
    )


def _encode_shapes(parts: gpd.GeoSeries, vertex_indices: IntArray) -> dict[str, object]:
    """Encode single-part lines or polygons, indexed by their row, as `EncodedShapes`."""
    shapes = parts.to_numpy()
    holes = {}
    for shape_index in np.flatnonzero(shapely.get_num_interior_rings(shapes)).tolist():
        ring_sizes = shapely.get_num_coordinates(shapely.get_rings(shapes[shape_index]))
        holes[shape_index] = (2 * ring_sizes.cumsum()[:-1]).tolist()
    return {
        "rows": _encode_deltas(parts.index),
        "sizes": shapely.get_num_coordinates(shapes).tolist(),
        "vertexIndices": _encode_deltas(vertex_indices),
        "holeIndices": holes,
    }


def _encode_towns(region: Region, steps: int) -> dict[str, object]:
    """Encode the towns that can be labeled, with their label scales to three digits."""
    scales = compute_label_scales(region).clip(upper=1e6)
    towns = region.towns.loc[scales.index]
    return {
        "names": towns["name"].tolist(),
        "lon": _quantize_degrees(towns["lon"], steps).tolist(),
        "lat": _quantize_degrees(towns["lat"], steps).tolist(),
        "scales": [float(f"{scale:.3g}") for scale in scales],
    }


def _label_areas(region: Region) -> list[str]:
    """Return each unit's province, preceded by its subdivision if that adds information."""
    units = region.units
    subdivisions = units.get("subdivision", units["province"])
    return [
        province if subdivision in ("", name, province) else f"{subdivision}, {province}"
        for name, subdivision, province in zip(
            units["name"], subdivisions, units["province"], strict=True
        )
    ]


def _quantize_degrees(degrees: ArrayLike, steps: int) -> IntArray:
    return np.round(np.asarray(degrees, float) * steps).astype(int)


def _encode_deltas(values: ArrayLike) -> list[int]:
    return list(np.diff(np.asarray(values, int), prepend=0).tolist())
