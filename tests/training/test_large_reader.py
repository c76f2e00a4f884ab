"""The chunked reader of a large atlas's places."""

import gzip
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from toponymy.errors import InputError
from toponymy.geo.features import chunking
from toponymy.geo.features.point_reader import PointReadOptions
from toponymy.io.input_file import InputFile
from toponymy.training.large import reader

PLACES = pd.DataFrame(
    {
        "name": ["Ålvby", "Bräkov (historical)", "Cølstad", "Dünheim", "Ekwana"],
        "lat": [60.5, 50.25, 59, 48, -22],
        "lon": [15, 14.5, 10, 11, 17],
        "population": [10, 0, 5000, 0, 0],
        "country": ["SE", "cz", "Norway", "", "NA"],
        "split": ["train", "train", "train", "train", "DEV"],
    }
)


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr(chunking, "CHUNK_ROW_COUNT", 3)


def read_places(path, encoding=None, **options):
    file = InputFile.from_source(path).with_encoding(encoding)
    return reader.read_large_places(file, PointReadOptions(**options))


def write_places(path):
    match path.name:
        case "plain.parquet":
            PLACES.to_parquet(path)
        case "geometry.parquet":
            points = gpd.points_from_xy(PLACES["lon"], PLACES["lat"], crs=4326)
            gpd.GeoDataFrame(PLACES.drop(columns=["lat", "lon"]), geometry=points).to_parquet(path)
        case "title.csv.gz":
            text = "Export\n\n" + PLACES.to_csv(index=False, sep=";", decimal=",")
            path.write_bytes(gzip.compress(text.encode("utf-16")))
        case "table.zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("readme.txt", "About")
                archive.writestr("places.tsv", PLACES.to_csv(index=False, sep="\t"))


@pytest.mark.parametrize(
    "filename", ["plain.parquet", "geometry.parquet", "title.csv.gz", "table.zip"]
)
def test_formats_give_the_same_places(tmp_path, filename):
    write_places(tmp_path / filename)
    places = read_places(tmp_path / filename)
    assert places["name"].tolist() == ["Ålvby", "Bräkov", "Cølstad", "Dünheim", "Ekwana"]
    numeric_columns = ["lat", "lon", "population"]
    np.testing.assert_array_equal(places[numeric_columns], PLACES[numeric_columns])
    assert places["country"].astype(object).fillna("").tolist() == ["SE", "CZ", "NO", "", "NA"]
    assert places["split"].tolist() == ["train"] * 4 + ["dev"]


def test_bad_rows_are_counted_and_reported_by_their_line_in_the_file(tmp_path, caplog):
    lines = ["Ort,lat,lon,note", "Aby,1,2,", "Bby,1,2,", 'Cby,1,2,"two', 'lines"', "Dby,1,2,"]
    lines += ["1234,1,2,", "Eby,north,2,", "Fby,1,2,"]
    (tmp_path / "places.csv").write_text("\n".join(lines))
    places = read_places(tmp_path / "places.csv", columns={"name": "Ort"})
    assert places["name"].tolist() == ["Aby", "Bby", "Cby", "Dby", "Fby"]
    assert "Rows left out: 2 (line 7: its name has no letters; line 8: its latitude" in caplog.text


def test_encoding_is_detected_beyond_the_first_block(tmp_path, monkeypatch):
    monkeypatch.setattr(chunking, "_BLOCK_BYTES", 64)
    names = ["Plainby"] * 9 + ["Großmühlhausen an der Böschung"]
    path = tmp_path / "places.csv"
    pd.DataFrame({"name": names, "lat": 50, "lon": 9}).to_csv(path, index=False, encoding="cp1252")
    assert read_places(path)["name"].tolist() == names


def test_geonames_chunk_without_a_settlement_is_left_out(tmp_path):
    classes = ["P\tPPL"] * 3 + ["T\tMT"] * 3
    lines = [
        f"{index + 1}\tName{letter}\t\t\t{40 + index}\t9\t{feature_class}\tIT" + "\t" * 10
        for index, (letter, feature_class) in enumerate(zip("abcdef", classes, strict=True))
    ]
    (tmp_path / "IT.txt").write_text("\n".join(lines))
    places = read_places(tmp_path / "IT.txt")
    assert places["name"].tolist() == ["Namea", "Nameb", "Namec"]
    assert set(places["country"]) == {"IT"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,size\nAby,3", "no latitude and longitude columns"),
        ("name,x,y\nAby,300,400\nBby,500,600", "needs places on Earth"),
        ("name,lat,lon\n12,3,4", "no usable row .line 2: its name has no letters"),
        ("name,lat,lon" + "\nAby,3,4" * 5, "more than the limit of 4 places"),
    ],
)
def test_unusable_file_is_rejected(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(reader, "MAX_PLACE_COUNT", 4)
    (tmp_path / "places.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_places(tmp_path / "places.csv")


@pytest.mark.parametrize(("threshold", "expected"), [(4, True), (5, False), (9, False)])
def test_large_atlas_is_selected_by_the_number_of_usable_places(monkeypatch, threshold, expected):
    monkeypatch.setattr(reader, "MIN_LARGE_PLACE_COUNT", threshold)
    file = InputFile("places.csv", b"name,lat,lon" + b"\nAby,3,4" * 4 + b"\n,3,4" * 2)
    assert reader.needs_large_atlas(file, PointReadOptions()) is expected
