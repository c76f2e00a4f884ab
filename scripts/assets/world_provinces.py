"""Build the units of the `world` region from Natural Earth's provinces."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from scripts.assets.geonames import load_geonames_table
from scripts.assets.natural_earth import load_natural_earth_layer
from toponymy.geo.gazetteer import get_country_names

SIMPLIFY_TOLERANCE_DEGREES = 0.1
MIN_PART_AREA_SQUARE_DEGREES = 0.03  # smaller parts are dropped, except a unit's largest
MIN_SUBDIVIDED_COUNTRY_KM2 = 6000  # a smaller country is a single unit


def build_world_provinces(config: dict[str, Any]) -> gpd.GeoDataFrame:
    """Build one unit per province, or per country for small countries.

    Parameters
    ----------
    config
        The `world` table of `regions.toml`.

    Returns
    -------
    gpd.GeoDataFrame
        Columns `name`, `province` (the country's name), `country` (ISO code) and `geometry`.
    """
    provinces = load_natural_earth_layer("admin_1_states_provinces_lakes").dropna(subset="name")
    provinces = provinces.clip(config["box"], sort=True)
    code_overrides = {key: code for code, keys in config["codes"].items() for key in keys}
    country = (
        provinces["name"]
        .map(code_overrides)
        .fillna(provinces["admin"].map(code_overrides))
        .fillna(provinces["iso_a2"])
    )
    provinces = provinces.assign(country=country)[country != "-1"]
    geonames_country_names = {
        code: row["name"].strip() for code, row in load_geonames_table("countries").items()
    }
    provinces["province"] = provinces["country"].map(geonames_country_names | get_country_names())

    name_columns = config["columns"]
    names = pd.Series(
        [
            row[name_columns.get(row["geonunit"]) or name_columns.get(row["country"], "name")]
            for _, row in provinces.iterrows()
        ],
        provinces.index,
    ).fillna(provinces["name"])
    names = names.str.replace(r" \(.*\)$| Economic Region$", "", regex=True)
    names = names.mask(
        provinces["geonunit"].eq("England") & names.str.match("North|South"), names + " England"
    )
    names = names.replace(
        {old: new for new, old_names in config["provinces"].items() for old in old_names}
    )
    country_areas_km2 = (
        (provinces.to_crs("+proj=eqearth").area / 1e6)
        .groupby(provinces["country"])
        .transform("sum")
    )
    provinces["name"] = names.where(
        country_areas_km2 > MIN_SUBDIVIDED_COUNTRY_KM2, provinces["province"]
    )
    units = provinces.dissolve(["province", "name"]).reset_index()
    is_duplicate = units["name"].duplicated(keep=False) & (units["name"] != units["province"])
    units.loc[is_duplicate, "name"] += " (" + units["province"] + ")"
    return units[["name", "province", "country"]].set_geometry(
        _simplify_coverage(units.geometry), crs=4326
    )


def _simplify_coverage(geometries: gpd.GeoSeries) -> np.ndarray:
    """Drop small parts and simplify as a coverage, which preserves common borders."""
    parts = geometries.set_precision(1e-3).explode()
    area = pd.Series(shapely.area(parts.to_numpy()), parts.index)
    parts = parts[
        (area > MIN_PART_AREA_SQUARE_DEGREES) | (area == area.groupby(level=0).transform("max"))
    ]
    multipolygons = shapely.multipolygons(parts.to_numpy(), indices=parts.index)
    return shapely.coverage_simplify(
        shapely.coverage_clean(multipolygons), SIMPLIFY_TOLERANCE_DEGREES
    )
