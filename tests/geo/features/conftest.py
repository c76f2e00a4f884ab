"""Fixtures that create and read feature files."""

import io
import zipfile

import geopandas as gpd
import pytest
from shapely import LineString, Point, box

from toponymy.geo.features import reading
from toponymy.io.input_file import InputFile


@pytest.fixture(scope="session")
def read_upload():
    """Return a function that reads text or bytes as an in-memory file with a given name."""

    def read_content(name, content, **options):
        content = content.encode() if isinstance(content, str) else content
        return reading.read_feature_file(InputFile(name, content), **options)

    return read_content


@pytest.fixture(scope="session")
def create_zip():
    """Return a function that creates a zip from the contents of its members by name."""

    def write_zip(members, compression=zipfile.ZIP_DEFLATED):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return stream.getvalue()

    return write_zip


@pytest.fixture
def create_shapefile(tmp_path):
    """Return a function that writes a Shapefile and returns the bytes of its parts by name."""

    def write_shapefile(frame, stem="layer", **options):
        frame.to_file(tmp_path / f"{stem}.shp", **options)
        return {path.name: path.read_bytes() for path in tmp_path.glob(f"{stem}.*")}

    return write_shapefile


@pytest.fixture
def sample_features():
    """A line, a polygon and a point in Switzerland, in EPSG:4326."""
    return gpd.GeoDataFrame(
        {
            "id": [7, 8, 9],
            "name": ["Zwingbach", "Zwingsee", "Zwinglikön"],
            "category": ["river", "lake", "village"],
        },
        geometry=[LineString([(8, 47), (8.1, 47.1)]), box(8.1, 47.1, 8.2, 47.2), Point(8.3, 47)],
        crs=4326,
    )
