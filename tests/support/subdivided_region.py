"""A small region with the columns of a large atlas, made of squares at real positions."""

import geopandas as gpd
import pandas as pd
import shapely

from toponymy.geo.region import Region, RegionMetadata

_COUNTRY_NAMES = {"AU": "Australia", "CA": "Canada", "FR": "France", "GB": "United Kingdom"}
_UNITS = [
    ("Sydney", "AU", "New South Wales", -33.9, 151.0),
    ("Ottawa", "CA", "Ontario", 45.2, -75.7),
    ("Brest", "FR", "Finistère", 48.3, -4.0),
    ("Vannes", "FR", "Morbihan", 47.8, -2.8),
    ("Metz", "FR", "Moselle", 49.1, 6.2),
    ("Sarrebourg", "FR", "Moselle", 48.8, 7.0),
    ("Dole", "FR", "Jura (France)", 46.8, 5.7),
    ("Paris", "FR", "Paris", 48.86, 2.35),
    ("Truro", "GB", "South West England", 50.35, -4.9),
    ("Exeter", "GB", "South West England", 50.7, -3.6),
    ("Cardiff", "GB", "Wales", 51.7, -3.3),
    ("Bangor", "GB", "Wales", 53.0, -3.9),
    ("Sheffield", "GB", "Yorkshire and the Humber", 53.5, -1.4),
]
_OTHER_TOWNS = {
    "Sydney": ["Hobartville", "Kensington"],
    "Ottawa": ["Cornwall", "Nobleton"],
    "Metz": ["Marly"],
    "Sarrebourg": ["Marly"],
    "Dole": ["Morez"],
    "Exeter": ["Honiton", "Tiverton", "Hobson"],
    "Sheffield": ["Wales"],
}


def create_subdivided_region():
    table = pd.DataFrame(_UNITS, columns=["name", "country", "subdivision", "lat", "lon"])
    points = shapely.points(table["lon"], table["lat"])
    squares = shapely.buffer(points, 0.3, cap_style="square")
    units = gpd.GeoDataFrame(table, geometry=squares, crs=4326)
    units["province"] = units["country"].map(_COUNTRY_NAMES)
    towns = table[["name", "lat", "lon"]].assign(population=0, unit=table.index)
    towns["name"] = [[name, *_OTHER_TOWNS.get(name, [])] for name in towns["name"]]
    metadata = RegionMetadata("the world", "district", "country", is_global=True)
    region = Region.from_units(metadata, units, towns=towns.explode("name", ignore_index=True))
    region.units["subdivision"] = table["subdivision"]
    return region
