"""Build the regions of `regions.toml`: H3 cells or administrative units, with lakes and towns."""

import tomllib
from pathlib import Path
from typing import Any

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from scripts.assets.gazetteer.united_states import LAST_STATE_FIPS, load_us_boundaries
from scripts.assets.geonames import load_cities500, load_geonames_table
from scripts.assets.natural_earth import load_natural_earth_layer
from scripts.assets.world_provinces import build_world_provinces
from toponymy.geo.h3_grid import create_h3_grid, name_cells
from toponymy.geo.region import Region, RegionMetadata

REGION_CONFIGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
MAX_TOWN_COUNT = 2500  # the most populous are kept, plus the largest of each unit
MAX_OFFSHORE_DEGREES = 0.05  # coastlines are simplified, so a port can lie this far offshore


def build_region(region_id: str) -> Region:
    """Build the units, lakes and towns of a region.

    Parameters
    ----------
    region_id
        A key of `REGION_CONFIGS`.

    Returns
    -------
    Region
        The region, not yet saved.
    """
    config = REGION_CONFIGS[region_id]
    if "resolution" in config:
        provinces = _load_provinces(config)
        units = create_h3_grid(provinces.union_all(), config["resolution"])
        if "sparse" in config:
            units = _merge_empty_cells(units, _load_towns(units, config), config["sparse"])
        towns = _load_towns(units, config)
        units = _label_cells(units, provinces, towns)
        credit = "Natural Earth, GeoNames"
    elif "countries" in config:
        units = _load_counties(config)
        towns = _load_towns(units, config)
        credit = "US Census Bureau, Natural Earth, GeoNames"
    else:
        units = build_world_provinces(config)
        towns = _load_towns(units, {"countries": units["country"]})
        credit = "Natural Earth, GeoNames"

    towns = towns[(towns.index < MAX_TOWN_COUNT) | ~towns["unit"].duplicated()]
    lakes = load_natural_earth_layer("lakes", config.get("lakes", "10m")).geometry
    lakes = lakes.iloc[np.unique(lakes.sindex.query(units.geometry, predicate="intersects")[1])]
    return Region.from_units(
        RegionMetadata(
            **config["about"], credit=", ".join(filter(None, [config.get("credit"), credit]))
        ),
        units,
        lakes=gpd.GeoDataFrame(
            geometry=lakes.simplify(0.005).set_precision(1e-4).to_numpy(), crs=4326
        ),
        towns=towns[["name", "lat", "lon", "population", "unit"]].reset_index(drop=True),
    )


def _load_provinces(config: dict[str, Any]) -> gpd.GeoDataFrame:
    """Return the configured countries' provinces, clipped, renamed and dissolved by name."""
    provinces = load_natural_earth_layer("admin_1_states_provinces_lakes")
    provinces = provinces[provinces["iso_a2"].isin(config["countries"])].clip(
        config["box"], sort=True
    )
    name_columns = config.get("columns", {})
    new_names = {
        old: new for new, old_names in config.get("provinces", {}).items() for old in old_names
    }
    names = [
        row[name_columns.get(row["geonunit"]) or name_columns.get(row["iso_a2"], "name")]
        for _, row in provinces.iterrows()
    ]
    provinces = provinces.assign(
        province=[new_names.get(name, name) for name in names], country=provinces["iso_a2"]
    )
    provinces = provinces.dissolve(["province", "country"]).reset_index()
    # Belgium and the Netherlands each have a Limburg.
    is_duplicate = provinces["province"].duplicated(keep=False)
    provinces.loc[is_duplicate & (provinces["province"] != provinces["admin"]), "province"] += (
        ", " + provinces["admin"]
    )
    return provinces[["province", "country", "geometry"]]


def _merge_empty_cells(
    units: gpd.GeoDataFrame, towns: pd.DataFrame, resolution: int
) -> gpd.GeoDataFrame:
    """Merge adjacent cells that have no town and lie in the same H3 cell of `resolution`."""
    centers = units.representative_point()
    parent_cells = np.array([h3.latlng_to_cell(point.y, point.x, resolution) for point in centers])
    is_empty = ~units.index.isin(towns["unit"])
    left, right = units.sindex.query(units.geometry, predicate="touches")
    is_merged = is_empty[left] & is_empty[right] & (parent_cells[left] == parent_cells[right])
    adjacency = coo_array(
        (is_merged[is_merged], (left[is_merged], right[is_merged])), shape=(len(units),) * 2
    )
    _, group_labels = connected_components(adjacency, directed=False)
    return units.dissolve(group_labels, method="coverage").reset_index(drop=True)


def _label_cells(
    units: gpd.GeoDataFrame, provinces: gpd.GeoDataFrame, towns: pd.DataFrame
) -> gpd.GeoDataFrame:
    """Add each cell's name, and the province and country of its largest town or its center."""
    reference_points = units.representative_point()
    largest_towns = towns.drop_duplicates("unit").set_index("unit")
    reference_points[largest_towns.index] = shapely.points(
        largest_towns["lon"], largest_towns["lat"]
    )
    province_indices = shapely.STRtree(provinces.geometry).nearest(reference_points.to_numpy())
    units = units.join(
        provinces[["province", "country"]].iloc[province_indices].reset_index(drop=True)
    )

    # An offshore town is moved into its cell, so that the cell can take its name.
    points = shapely.points(towns["lon"], towns["lat"])
    town_cells = units.geometry[towns["unit"]]
    onshore_points = np.where(
        shapely.intersects(town_cells.to_numpy(), points), points, town_cells.representative_point()
    )
    numbered_names = name_cells(
        units, towns.assign(lon=shapely.get_x(onshore_points), lat=shapely.get_y(onshore_points))
    )
    base_names = numbered_names.str.replace(r" \d+$", "", regex=True)
    qualified_names = base_names + " (" + units["province"] + ")"
    return units.assign(
        name=numbered_names.where(
            (base_names == numbered_names) | qualified_names.duplicated(keep=False), qualified_names
        )
    )


def _load_counties(config: dict[str, Any]) -> gpd.GeoDataFrame:
    """Return the US counties within the configured box, named as "Name (ST)", in FIPS order."""
    county_table = pd.DataFrame(load_geonames_table("us_counties")).set_index("fips")
    units = load_us_boundaries("counties").set_crs(4326).clip(config["box"], sort=True)
    units = units[units.index.str[:2] <= LAST_STATE_FIPS]
    state_fips = units.index.str[:2]
    postal_codes = (
        county_table.groupby(county_table.index.str[:2])["state"].first()[state_fips].to_numpy()
    )
    names = county_table["name"].reindex(units.index).fillna(units["name"])
    columns = {
        "name": names + " (" + postal_codes + ")",
        "province": load_us_boundaries("states")["name"][state_fips].to_numpy(),
        "country": "US",
    }
    geometries = units.geometry.transform(lambda xy: xy.round(4))
    geometries = geometries.make_valid(method="structure", keep_collapsed=False)
    counties = gpd.GeoDataFrame(
        columns, geometry=shapely.coverage_clean(geometries.to_numpy()), crs=4326
    )
    return counties.sort_index().reset_index(drop=True)


def _load_towns(units: gpd.GeoDataFrame, config: dict[str, Any]) -> pd.DataFrame:
    """Return the towns in the units, most populous first."""
    towns = load_cities500()
    towns = towns[towns["countrycode"].isin(config["countries"])]
    towns = towns[~towns["name"].str.contains(r"[(/\d]")]  # districts of cities
    town_indices, unit_indices = shapely.STRtree(units.geometry).query_nearest(
        shapely.points(towns["lon"], towns["lat"]), MAX_OFFSHORE_DEGREES, all_matches=False
    )
    return (
        towns.iloc[town_indices]
        .assign(unit=unit_indices)
        .drop_duplicates(["name", "unit"], ignore_index=True)
    )
