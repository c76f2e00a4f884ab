"""Column mapping, row problems and errors when reading a table or validating a GeoDataFrame."""

import geopandas as gpd
import pytest
from shapely import GeometryCollection, LineString, Point, Polygon, box

from toponymy.errors import InputError
from toponymy.geo.features.reading import (
    ColumnsError,
    CrsError,
    normalize_features,
    read_path,
    validate_features,
)


@pytest.mark.parametrize(
    ("table", "error_type"),
    [("a,lat,lon\nAu,47,8", ColumnsError), ("name,easting,northing\nAu,2600000,1200000", CrsError)],
)
def test_errors_of_read_path_are_importable_from_its_module(tmp_path, table, error_type):
    path = tmp_path / "a.csv"
    path.write_text(table)
    with pytest.raises(InputError) as error_info:
        read_path(path)
    assert error_info.type is error_type


def test_alternative_headers_are_recognized(read_upload):
    features = read_upload("a.csv", "Place Name,TYPE,Y,X,Founded\nAu,Borough,47,8,1850").features
    assert features.iloc[0, :5].tolist() == [1, "Au", "town", Point(8, 47), 1850]


def test_columns_can_be_overridden_by_role(read_upload):
    table = "Flur,name,type,N,E\nAu,Anna,lake,47,8\n"
    with pytest.raises(ColumnsError, match="no latitude and longitude") as error_info:
        read_upload("a.csv", table)
    assert error_info.value.available == ["Flur", "name", "type", "N", "E"]
    result = read_upload(
        "a.csv", table, columns={"name": "flur", "lat": "N", "lon": "E", "category": None}
    )
    assert result.features.iloc[0, 1:4].tolist() == ["Au", "other", Point(8, 47)]
    assert read_upload("a.csv", table, columns=result.column_mapping).features.equals(
        result.features
    )


def test_every_invalid_row_is_reported(read_upload):
    result = read_upload(
        "a.csv",
        """id,name,wkt,lat,lon,start
a,Au,,47,8,2/1/50
b, ,,47,8,
c,Bow,"POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))",,,
d,Open,"POLYGON ((0 0, 1 1, 1 0))",,,

e,Cut,POINT (1,,,
f,Arc,"CIRCULARSTRING (0 0, 1 1, 2 0)",,,
g,Far,,95,8,
h,Word,,north,8,
i,Void,POINT EMPTY,,,
a,Egg,,46,8,
j,Wide,,46,8,,more
k,Nan,"LINESTRING (0 0, NaN 1)",,,
""",
    )
    assert result.features["id"].tolist() == ["a", "c", "d", "a_10"]
    assert result.features.is_valid.all()
    expected = {
        2: "“2/1/50” has no four-digit year",
        3: "no name",
        4: "self-intersection",
        5: "not closed",
        7: "cannot be read",
        8: "cannot be read",
        9: "(latitude) 95",
        10: "latitude “north”",
        11: "no position",
        12: "has its id “a”",
        13: "more cells",
        14: "out of range",
    }
    assert result.problems["row"].tolist() == [f"line {line}" for line in expected]
    for problem, expected_message in zip(
        result.problems["problem"], expected.values(), strict=True
    ):
        assert expected_message in problem
    assert (result.problems["outcome"] == "repaired").sum() == 4


@pytest.mark.parametrize(
    ("table", "options", "error_type", "expected_message"),
    [
        ("a,lat,lon\nAu,47,8", {}, ColumnsError, "no name column"),
        ("name,lat,lon\nAu,47,8", {"columns": {"id": "key"}}, ColumnsError, "no column “key”"),
        ("name,lat,lon\nAu,47,8", {"columns": {"size": "lat"}}, InputError, "role"),
        ("name,easting,northing\nAu,2600000,1200000", {}, CrsError, "projected.*no CRS"),
        ("name,x,y\nAu,2600000,1200000", {"crs": "4326"}, CrsError, "in degrees"),
        ("name,x,y\nAu,8,47", {"crs": "EPSG:999999"}, CrsError, "not a known CRS"),
        ("name,x,y\nAu,8,47", {"crs": "foo"}, CrsError, "not a known CRS"),
        ("name,x,y\nAu,8,47", {"crs": "EPSG:5703"}, CrsError, "not a known CRS"),
        ("name,x,y\nAu,8,47", {"crs": "EPSG:2056"}, CrsError, "look like degrees"),
        ("name,lat,lon\nA,-80,38\nB,-95,40\nC,-120,45", {}, InputError, "swapped"),
        ("name,lat,lon\n,47,8", {}, InputError, r"no usable row \(line 2: it has no name"),
        ("Au,47.5,8.5\nEgg,46.5,8.5", {}, ColumnsError, "no header row"),
    ],
)
def test_invalid_table_error_states_cause(
    read_upload, table, options, error_type, expected_message
):
    with pytest.raises(error_type, match=expected_message):
        read_upload("a.csv", table, **options)


def test_validate_features_normalizes_any_geodataframe(caplog):
    geometries = [
        LineString([(8, 47), (8.01, 47)]),
        LineString([(8.01, 47), (8.02, 47)]),
        Polygon([(8, 47), (9, 48), (9, 47), (8, 48)]),
        GeometryCollection([Point(1, 47), GeometryCollection([box(8, 47, 9, 48)])]),
        Point(8, 47),
        Point(),
        None,
    ]
    names = ["Main Street", "Main Street", " Au\n", 7, None, "Void", "Nowhere"]
    frame = gpd.GeoDataFrame({"NAME": names}, index=list("abcdefg"), geometry=geometries, crs=4326)
    frame = frame.to_crs(3857).rename_geometry("shape").assign(kind=[None] * 2 + ["borough"] * 5)
    original_frame = frame.copy()
    features = validate_features(frame)
    assert features[["id", "name", "category"]].to_numpy().tolist() == [
        ["a", "Main Street", "road"],
        ["b", "Main Street", "road"],
        ["c", "Au", "town"],
        ["d", "7", "town"],
    ]
    assert features.is_valid.all()
    assert features.total_bounds.round(6).tolist() == [8, 47, 9, 48]
    assert frame.equals(original_frame)
    assert validate_features(features).equals(features)
    (warning,) = caplog.messages
    assert "3 left out and 2 repaired" in warning
    assert "toponymy.geo.features.reading.normalize_features(features).problems" in warning
    problems = normalize_features(frame).problems
    assert problems["row"].tolist() == [f"row {label}" for label in "cdefg"]


def test_validate_features_keeps_dtypes_of_empty_frame(sample_features):
    assert validate_features(sample_features[:0]).dtypes.equals(
        validate_features(sample_features).dtypes
    )


@pytest.mark.parametrize(
    ("corrupt_frame", "error_type", "expected_message"),
    [
        (lambda frame: frame.assign(id=[1, 2, 1]), InputError, "“1” is repeated"),
        (lambda frame: frame.drop(columns="name"), InputError, "no name column"),
        (lambda frame: frame.drop(columns="geometry"), InputError, "GeoDataFrame"),
        (lambda frame: frame.to_crs(2056).set_crs(None, allow_override=True), CrsError, "no CRS"),
    ],
)
def test_validate_features_rejects_invalid_frame(
    sample_features, corrupt_frame, error_type, expected_message
):
    with pytest.raises(error_type, match=expected_message):
        validate_features(corrupt_frame(sample_features))
