import re

import geopandas as gpd
import pytest
from shapely import LineString, Point, Polygon, box

from toponymy.errors import InputError
from toponymy.text.weak_labels import WeakLabeller

FEATURES = [
    ("Northland", box(0, 0, 5, 5)),
    ("Southland", box(0, -6, 5, -1)),
    ("Saint Elm", box(1, 1, 1.1, 1.1)),
    ("Elmtown", box(1, 1, 1.1, 1.1)),
    ("Saint Elm", box(1, -3, 1.1, -2.9)),
    ("Weld County", box(0.5, 0.5, 2, 2)),
    ("Oakley", box(1.1, 1, 1.2, 1.1)),
    ("Ash River", LineString([(0, 1.05), (3, 1.05)])),
    ("Elm Dam", Point(1.02, 1.02)),
    ("Bowtie", Polygon([(3, 3), (4, 4), (4, 3), (3, 4)])),
    ("Nowhere", None),
]
TEXT = "St. Elm, or Elmtown, in Weld, Northland, has Elm Dam, Ash River, Oakley and Atlantis."


def create_features(crs=4326):
    names, geometries = zip(*FEATURES, strict=True)
    return gpd.GeoDataFrame({"name": names}, geometry=list(geometries), crs=4326).to_crs(crs)


def find_capitalized_spans(text):
    return [match.span() for match in re.finditer(r"[A-Z]\w+(?:\.? [A-Z]\w+)?", text)]


@pytest.mark.parametrize("crs", [4326, 3857])
@pytest.mark.parametrize(
    "article",
    [{"title": "St. Elm, Northland"}, {"title": "St. Elm (town)"}, {"lat": 1.05, "lon": 1.05}],
)
def test_all_six_roles_are_assigned(article, crs):
    article = {"title": "Saint Elm", "text": TEXT} | article
    (labeled_article,) = WeakLabeller(create_features(crs)).label([article], find_capitalized_spans)
    assert {TEXT[start:end]: role for start, end, role in labeled_article["spans"]} == {
        "St. Elm": "TARGET",
        "Elmtown": "TARGET",
        "Weld": "PARENT",
        "Northland": "PARENT",
        "Elm Dam": "CHILD",
        "Ash River": "CROSSING",
        "Oakley": "ADJACENT",
        "Atlantis": "INCIDENTAL",
    }


@pytest.mark.parametrize(
    "article",
    [
        {"title": "Atlantis"},
        {"title": "Elm Dam, Northland"},
        {"title": "Oakley, Southland"},
        {"title": "Oakley", "lat": 50, "lon": 50},
        {"title": "Saint Elm", "text": "There is one in Northland and one in Southland."},
    ],
)
def test_article_without_unique_confirmed_polygon_is_skipped(article):
    articles = [{"text": "A place."} | article]
    assert not list(WeakLabeller(create_features()).label(articles, find_capitalized_spans))


def test_features_without_name_column_are_rejected():
    with pytest.raises(InputError, match="name"):
        WeakLabeller(create_features().drop(columns="name"))
