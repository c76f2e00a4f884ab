"""Reading the named points on which an atlas is trained."""

import numpy as np
import pytest

from toponymy.errors import InputError
from toponymy.geo.features.point_reader import PointReadOptions, read_point_dataset
from toponymy.io.input_file import InputFile


def read_points(text, **options):
    return read_point_dataset(
        InputFile("places.csv", text.encode(), 10**7), PointReadOptions(**options)
    )


def test_na_and_none_are_names_and_invalid_rows_are_reported():
    dataset = read_points(
        "name,lat,lon\nNA,1,2\nNone,1,3\n ,1,4\nEgg,1,400\nAu,north,5\nnull,2,2\n"
    )
    assert dataset.table["name"].tolist() == ["NA", "None", "null"]
    assert dataset.problems["row"].tolist() == ["line 4", "line 5", "line 6"]
    assert all(message in dataset.notices[0] for message in ("no name", "out of range", "“north”"))


@pytest.mark.parametrize(
    "rows",
    [
        "Kyoto,135.8,35.0\nOsaka,135.5,34.7\nNara,135.8,34.7",
        "Bern,7.45,46.95\nLugano,8.95,46.0\nBasel,7.59,47.56\nChur,9.53,46.85",
    ],
)
def test_swapped_axes_are_rejected_within_range(rows):
    with pytest.raises(InputError, match="swapped"):
        read_points(f"name,lat,lon\n{rows}")
    assert len(read_points(f"name,lon,lat\n{rows}").table) >= 3


@pytest.mark.parametrize(("east", "north"), [(2600000, 1200000), (600000, 200000)])
def test_swissnames_settlements_are_read_in_lv95_and_lv03(east, north):
    rows = ["Ort;Aby;Endonym", "Ort;Abingen;Exonym", "Gipfel;Horn;", "Quartier;Matte;"]
    text = "OBJEKTART;NAME;NAMEN_TYP;E;N\n" + "".join(f"{row};{east};{north}\n" for row in rows)
    table = read_points(text).table
    assert table["name"].tolist() == ["Aby", "Matte"]
    np.testing.assert_allclose(table[["lat", "lon"]].iloc[0], [46.951, 7.439], atol=1e-3)


def test_user_table_keeps_unknown_categories():
    text = "name,type,lat,lon\nAby,village,1,1\nBeck,river,1,2\nCaer,burgh,2,2\n"
    assert read_points(text).table["name"].tolist() == ["Aby", "Caer"]
    assert len(read_points(text, all_kinds=True).table) == 3


@pytest.mark.parametrize(
    "category",
    [
        *["Port", "Harbour", "Castle", "Temple", "Fort", "Keep", "Monastery", "Tower", "Mine"],
        *["City-state", "Fortress (mountain)", "Trading station", "Ruins"],
    ],
)
def test_inhabited_sites_in_user_table_are_kept(category):
    rows = ["Aby,Village,1,1", f"Raven Peak,{category},2,2", "Beck,River,1,2", "Elm Creek,,3,1"]
    table = read_points("\n".join(["Name,Type,x,y", *rows])).table
    assert table["name"].tolist() == ["Aby", "Raven Peak"]


@pytest.mark.parametrize(
    ("header", "settlement", "site"),
    [
        ("feature_class", "Populated Place", "Harbor"),
        ("OBJEKTART", "Ort", "Kapelle"),
        ("type", "PPL", "CSTL"),
        ("type", "place=village", "historic=castle"),
    ],
)
def test_gazetteer_keeps_only_populated_places(header, settlement, site):
    text = f"name,{header},lat,lon\nAby,{settlement},1,1\nCaer,{site},2,2\n"
    assert read_points(text).table["name"].tolist() == ["Aby"]


def test_burgs_of_every_azgaar_type_are_kept():
    types = ["Generic", "River", "Lake", "Naval", "Highland"]
    rows = "".join(f"Place{i},{burg_type},{i},{i}\n" for i, burg_type in enumerate(types))
    dataset = read_points("Name,Type,x,y\n" + rows)
    assert len(dataset.table) == len(types)


def test_x_and_y_are_geographic_with_crs():
    dataset = read_points("name,x,y\nAby,2600000,1200000\n", crs="EPSG:2056")
    assert dataset.plane is None
    assert dataset.table["lat"].iloc[0] == pytest.approx(46.951, abs=1e-3)


def test_ambiguous_comma_is_reported():
    with pytest.raises(InputError, match="“2,500” is not a plain number"):
        read_points("name;x;y\nAby;730;3\nBby;2,500;4\n")


def test_period_is_thousands_separator_in_column_with_decimal_commas():
    dataset = read_points("name;x;y\nAby;1.200,5;3\nBby;2.500;4\n")
    assert dataset.plane.to_map_units(dataset.table)["x"].tolist() == pytest.approx([1200.5, 2500])
