"""Build the world basemap that the browser renders under place markers."""

import json

import shapely

from scripts.assets.natural_earth import load_natural_earth_layer

# Each kind's Natural Earth layer and simplification tolerance in degrees, in drawing order.
BASEMAP_LAYERS = {
    "country": ("admin_0_countries", 0.05),
    "province": ("admin_1_states_provinces_lakes", 0.06),
    "lake": ("lakes", 0.04),
}
MAX_LAKE_SCALE_RANK = 2


def build_world_basemap() -> str:
    """Return GeoJSON of countries, the largest countries' provinces and big lakes.

    Each feature has a `name` and a `kind`.
    """
    features = []
    for kind, (layer_name, tolerance) in BASEMAP_LAYERS.items():
        layer = load_natural_earth_layer(layer_name, "50m").dropna(subset="name")
        if kind == "lake":
            layer = layer[layer["scalerank"] <= MAX_LAKE_SCALE_RANK]
        # Coverage simplification preserves common borders.
        simplified = shapely.coverage_simplify(layer.geometry.to_numpy(), 2 * tolerance)
        for name, geometry in zip(layer["name"], shapely.make_valid(simplified), strict=True):
            rounded = shapely.transform(geometry, lambda points: points.round(2))
            features.append({
                "type": "Feature",
                "properties": {"name": name, "kind": kind},
                "geometry": json.loads(shapely.to_geojson(rounded)),
            })  # fmt: skip
    collection = {"type": "FeatureCollection", "features": features}
    return json.dumps(collection, ensure_ascii=False, separators=(",", ":"))
