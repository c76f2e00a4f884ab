"""Synthetic features and links that form two small trees, independent of the classifier."""

import geopandas as gpd
import pandas as pd
from shapely import LineString, Point, box

FEATURES = [
    ("airport", "Éska Airport", "airport", "AA", Point(0.6, 0.1)),
    ("river", "Éska River", "river", "AA BB", LineString([(0, 0), (1, 0), (2, 1)])),
    ("town", "Éska", "town", "AA", box(0.4, 0, 0.6, 0.2, ccw=False)),
    ("dam", "Éska Dam", "dam", "BB", Point(2, 1)),
    ("saint", "St. Olm", "town", "BB", Point(5, 5)),
    ("school", "Saint Olm School", "school", "BB", Point(5, 5.01)),
    ("alone", "Eskaton", "town", "AA", Point(9, 9)),
]
LINKS = [("town", "airport", 0.9), ("river", "town", 0.6), ("river", "dam", 0.8),
         ("saint", "school", 0.7)]  # fmt: skip


def create_features():
    columns = ["id", "name", "category", "states", "geometry"]
    table = gpd.GeoDataFrame(FEATURES, columns=columns, crs=4326)
    table["start"] = pd.array([1950, *[None] * 6], "Int64")
    return table.set_axis(table.index[::-1] * 10)


def create_links():
    table = pd.DataFrame(LINKS, columns=["source_id", "derived_id", "probability"])
    return table.assign(evidence="Near.", stem="Éska", relation="disjoint", distance_m=12.3)
