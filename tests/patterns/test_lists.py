"""Loading lists of places from files, GeoNames dumps and the gazetteer."""

import pytest

from tests.patterns.synthetic_data import (
    create_geonames_dump,
    create_square_region,
    generate_villages,
)
from toponymy.errors import InputError
from toponymy.geo.features.point_reader import PointReadOptions
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.patterns import lists, views
from toponymy.patterns.files import to_file
from toponymy.patterns.matches import find


def to_csv_file(table):
    return InputFile("villages.csv", table.to_csv(index=False).encode(), 10**6)


def test_swiss_places_use_the_shipped_region_and_outliers_are_reported():
    table = generate_villages()
    table.loc[0, ["lat", "lon"]] = -46.8, -171.8
    source, notices = lists.from_file(to_csv_file(table))
    assert (source.region.about.title, source.totals.sum()) == ("Switzerland", 599)
    assert "left out: 1." in notices[-1]


def test_places_across_the_antimeridian_get_a_compact_h3_region():
    table = generate_villages(west=179, south=-17)
    source, _ = lists.from_file(to_csv_file(table.assign(lon=(table["lon"] + 180) % 360 - 180)))
    assert source.region.unit_areas_km2.sum() < 40_000
    assert find(source, "-ikon + -ville").counts.sum() == 600


def test_flat_map_is_exported_in_its_own_units():
    table = generate_villages(west=1000, south=0, width=900, height=600)
    source, _ = lists.from_file(to_csv_file(table.rename(columns={"lon": "x", "lat": "y"})))
    map_spec = views.dot_map(find(source, "-ikon"))
    assert to_file("csv", map_spec).decode("utf-8-sig").startswith("name,pattern,x,y")
    assert b" km " not in to_file("svg", map_spec)


@pytest.mark.parametrize(("all_kinds", "expected_total"), [(False, 600), (True, 601)])
def test_uploaded_and_fetched_dumps_give_the_same_places(all_kinds, expected_total):
    file = InputFile("CH.zip", create_geonames_dump(), 10**6)
    uploaded, _ = lists.from_file(file, PointReadOptions(all_kinds=all_kinds))
    fetched, _ = lists.from_dump(file, all_kinds=all_kinds)
    assert uploaded.totals.sum() == expected_total
    assert uploaded.table.equals(fetched.table)
    assert "GeoNames" in uploaded.credit


def test_place_limit_is_enforced(monkeypatch):
    monkeypatch.setattr(limits, "PLACE_LIMIT", limits.PLACE_LIMIT._replace(max_per_file=100))
    for load_source in (lists.from_file, lists.from_dump):
        with pytest.raises(InputError, match="limit of 100"):
            load_source(InputFile("CH.zip", create_geonames_dump(), 10**6))


def test_towns_have_real_names_and_positions(atlas):
    places = find(lists.towns(atlas.region), "-ikon").to_place_table().set_index("name")
    assert places.loc["Zollikon", "province"] == "Zürich"
    with pytest.raises(InputError, match="no towns"):
        lists.towns(create_square_region())
