"""Load the bundled features of the United States and their precomputed links."""

import geopandas as gpd
import pandas as pd

from toponymy.derivation import classifier
from toponymy.derivation.geometry import get_geometries
from toponymy.io import parquet
from toponymy.paths import ASSETS_DIRECTORY

FEATURES_PATH = ASSETS_DIRECTORY / "derivation" / "features.parquet"
LINKS_PATH = ASSETS_DIRECTORY / "derivation" / "links.parquet"
CONTRIBUTIONS_PATH = ASSETS_DIRECTORY / "derivation" / "contributions.parquet"
MIN_STORED_PROBABILITY = 0.2
ATTRIBUTION = "US Census Bureau, GeoNames (CC BY 4.0), Natural Earth, OurAirports"

_DISPLAY_COLUMN_DTYPES = {
    "id": "int64",
    "name": "str",
    "category": "category",
    "states": "category",
    "start": "Int16",
    "end": "Int16",
}
_LINK_DISPLAY_COLUMNS = [
    "source_id",
    "derived_id",
    "probability",
    "evidence",
    "stem",
    "relation",
    "distance_m",
]


def load_features() -> gpd.GeoDataFrame:
    """Return all features in EPSG:4326. The column `states` has space-separated postal codes."""
    table = parquet.read_dataframe(FEATURES_PATH)
    return gpd.GeoDataFrame(table, geometry=get_geometries(table), crs=4326)


def load_wkb_features() -> pd.DataFrame:
    """Return the columns that the app displays, with `geometry` as WKB to save memory."""
    table = parquet.read_dataframe(FEATURES_PATH, list(_DISPLAY_COLUMN_DTYPES))
    table = table.astype(_DISPLAY_COLUMN_DTYPES)
    wkb = parquet.read_arrow_table(FEATURES_PATH, ["geometry"])["geometry"]
    return table.assign(geometry=pd.arrays.ArrowExtensionArray(wkb))


def load_links() -> pd.DataFrame:
    """Return the stored result of `pipeline.infer` at `MIN_STORED_PROBABILITY`."""
    return parquet.read_dataframe(LINKS_PATH)


def load_links_with_contributions() -> pd.DataFrame:
    """Return the links with a log-odds contribution per feature group instead of the inputs."""
    return parquet.read_dataframe(LINKS_PATH, _LINK_DISPLAY_COLUMNS).join(
        parquet.read_dataframe(CONTRIBUTIONS_PATH)
    )


def write_contributions() -> None:
    """Compute the contributions of the stored links, and write them to `CONTRIBUTIONS_PATH`."""
    contributions = classifier.compute_contributions(load_links())
    contributions.round(2).astype("float32").to_parquet(CONTRIBUTIONS_PATH, compression="zstd")
