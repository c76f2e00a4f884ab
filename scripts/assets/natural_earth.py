"""Read Natural Earth layers from the `cartopy_offlinedata` package."""

from functools import cache

import geopandas as gpd

from scripts.assets.packages import install_conda_package


@cache
def load_natural_earth_layer(name: str, scale: str = "10m") -> gpd.GeoDataFrame:
    """Load a layer. The result is cached, so callers must not modify it.

    Parameters
    ----------
    name
        The Shapefile's name without its `ne_SCALE_` prefix.
    scale
        "10m", "50m" or "110m".

    Returns
    -------
    gpd.GeoDataFrame
        The rows that have a geometry, made valid, with lowercase column names.
    """
    prefix = install_conda_package("cartopy_offlinedata", "0.25.0")
    path = next(prefix.glob(f"share/cartopy/shapefiles/natural_earth/*/ne_{scale}_{name}.shp"))
    layer = gpd.read_file(path).rename(columns=str.lower)
    layer = layer[layer.geometry.notna() & ~layer.is_empty]
    return layer.set_geometry(layer.make_valid(method="structure", keep_collapsed=False))
