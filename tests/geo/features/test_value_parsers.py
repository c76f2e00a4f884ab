"""Parsing of years, counts and coordinates."""

import pandas as pd
import pytest

from toponymy.geo.features.value_parsers import parse_coordinates, parse_counts, parse_years


@pytest.mark.parametrize(
    ("parser", "texts", "expected"),
    [
        (parse_years, ["850", "850.0", "0850-01-02", "850 AD"], 850),
        (parse_years, ["c. 1850", "1850s", "1,850", "18500201", "1850-02-01T10:00:00Z"], 1850),
        (parse_years, ["1850-02-01", "01.02.1850", "2/1/1850", "Feb 1, 1850"], 1850),
        (parse_years, ["-44", "44 BC", "-0044-03-15"], -44),
        (parse_years, ["2/1/50", "01-02-50", "29126", "soon", "", "0", "9999", "1e400"], pd.NA),
        (parse_years, ["29126", "724"], pd.NA),
        (parse_counts, ["12345", "12,345", "12.345", "12'345", "12 345", "12345.0"], 12345),
        (parse_counts, ["-5", "many", "1e400", "١٢"], pd.NA),
    ],
)
def test_year_and_count_notations_are_parsed(parser, texts, expected):
    assert parser(pd.Series(texts)).tolist() == [expected] * len(texts)


def test_text_dates_are_kept_among_spreadsheet_serial_dates():
    years = parse_years(pd.Series(["1820-05-21", "611", "20408"]))
    assert years.tolist() == [1820, pd.NA, pd.NA]


def test_coordinate_notations_are_parsed():
    degrees = ["-47.5", "−47,5", "47.5 S", "W47.5", "47°30′00″S", "-47°30'", "47 30 0 W", "-47.5°"]
    assert set(parse_coordinates(pd.Series(degrees), is_projected=False)) == {-47.5}
    assert parse_coordinates(pd.Series(["－４７．５"]), is_projected=False) == [-47.5]
    meters = ["2'600'000", "2,600,000.0", "2.600.000,0", "2 600 000", "2600000,0", "2.6e6"]
    assert set(parse_coordinates(pd.Series(meters), is_projected=True)) == {2_600_000}
    assert pd.isna(parse_coordinates(pd.Series(["600,000", "47°75'"]), is_projected=True)).all()
