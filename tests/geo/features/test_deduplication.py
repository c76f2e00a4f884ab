"""Merging of segments and duplicate rows."""

import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, box


def create_csv(rows, header="name,category,wkt"):
    return pd.DataFrame(rows, columns=header.split(",")).to_csv(index=False)


def create_segment(index, lat=47):
    return LineString([(8 + index / 100, lat), (8 + (index + 1) / 100, lat)])


@settings(max_examples=10)
@given(st.lists(st.integers(0, 12), min_size=1, unique=True))
def test_contiguous_segments_merge_in_any_order(read_upload, indices):
    features = read_upload(
        "a.csv", create_csv([("Main Street", "road", create_segment(index)) for index in indices])
    ).features
    assert len(features) == sum(index - 1 not in indices for index in indices)
    assert shapely.length(features.geometry.to_numpy()).sum() == pytest.approx(len(indices) / 100)
    assert set(features.geom_type) == {"LineString"}


@pytest.mark.parametrize(
    ("first_row", "second_row", "expected_count"),
    [
        (("Main", "road", create_segment(0)), ("MAIN", "street", create_segment(0, 47.001)), 1),
        (("Main", "road", create_segment(0)), ("Main", "railway", create_segment(1)), 2),
        (("Main", "road", create_segment(0)), ("High", "road", create_segment(1)), 2),
        (("Main", "river", create_segment(0)), ("Main", "stream", create_segment(2)), 1),
        (("Au", "town", Point(8.5, 47.5)), ("Au", "city", box(8, 47, 9, 48)), 1),
        (("Au", "town", Point(8.5, 47.5)), ("Au", "county", box(8, 47, 9, 48)), 2),
        (("Au", "town", Point(9.001, 47.5)), ("Au", "town", box(8, 47, 9, 48)), 2),
        (("Au", "dam", Point(8, 47)), ("Au", "dam", Point(8, 47)), 1),
        (("Au", "dam", Point(8, 47)), ("Au", "dam", Point(8.001, 47)), 2),
    ],
)
def test_merge_depends_on_name_category_and_distance(
    read_upload, first_row, second_row, expected_count
):
    assert len(read_upload("a.csv", create_csv([first_row, second_row])).features) == expected_count


def test_distinct_ids_are_kept_and_duplicate_rows_are_reported(read_upload):
    rows = [(feature_id, "Au", "dam", Point(8, 47)) for feature_id in [5, 6, *[5] * 5000]]
    result = read_upload("a.csv", create_csv(rows, "id,name,category,wkt"))
    assert result.features["id"].tolist() == [5, 6]
    assert result.problems["problem"].tolist() == ["it is the same feature as line 2"] * 5000
