"""Public API: locate and generate place names, tag places in text, and infer name derivations."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING

from toponymy.errors import CheckpointError, InputError, ToponymyError
from toponymy.paths import shipped_atlases
from toponymy.runtime.telemetry import disable_telemetry

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd

    from toponymy.names.atlas import Atlas
    from toponymy.text.document import Document

__all__ = [
    "CheckpointError", "InputError", "ToponymyError",
    "derive", "load_atlas", "read_features", "shipped_atlases", "tag",
]  # fmt: skip

# This module runs before any other in the package, and so before any dependency is imported.
disable_telemetry()


def load_atlas(region: str | PathLike[str] = "switzerland") -> "Atlas":
    """Load a shipped or custom atlas.

    Parameters
    ----------
    region
        One of `shipped_atlases()`; a country's English name or ISO 3166-1 alpha-2 code, in any
        case, for its view of the world atlas; or the `.atlas` file or directory of an atlas that
        you trained. "germany" is the regional atlas, and "DE" the view.

    Returns
    -------
    Atlas
        The region's models, which locate and generate names.

    Raises
    ------
    CheckpointError
        If `region` does not exist, or its checkpoint is corrupt or from a newer release.
    """
    # Imported here so that `import toponymy` and `toponymy --help` load no model library.
    from toponymy.names import checkpoint_io
    from toponymy.names.atlas import Atlas

    return Atlas(checkpoint_io.load_region_checkpoint(region))


def tag(text: str, *, hint: str | None = None) -> "Document":
    """Find the place names in English text, classify their roles and resolve their locations.

    Parameters
    ----------
    text
        At most 1,000,000 characters.
    hint
        A short description of where the text is from, such as "Ohio" or "this is an Ohio paper".

    Returns
    -------
    Document
        The text and its mentions, which are empty if it names no place.

    Raises
    ------
    InputError
        If `text` is not a string, is binary or is too long, or `hint` names no known place.
    """
    from toponymy.text import pipeline

    return pipeline.tag_text(text, hint=hint)


def read_features(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> "gpd.GeoDataFrame":
    """Read named features from a GIS file, a table, a gazetteer or an OpenStreetMap extract.

    Parameters
    ----------
    path
        The file, which may also be KML, KMZ, an Azgaar export or a Wikidata query result. Rows that
        are repaired or dropped are counted in a logged warning. Notices are logged too.
    columns
        The file's column for each field that is not detected, as in `{"name": "LABEL"}`.
    crs
        The coordinate reference system, such as "EPSG:2056", which overrides any that the file
        declares. Without one, columns named x and y are read as a flat map, unless they match the
        longitude and latitude of known towns. "flat" forces a flat map.
    encoding
        The character encoding of a text format, such as "cp1250". By default it is detected.

    Returns
    -------
    GeoDataFrame
        In EPSG:4326: `id`, `name`, `category`, `geometry`, and `start`, `end` and `population`,
        which are NA where unknown. A flat map keeps its own x and y, with an engineering CRS.

    Raises
    ------
    InputError
        If the file is unreadable or too large, or has no names or no coordinates.
    """
    from toponymy.geo.features import reading

    return reading.read_features(path, columns=columns, crs=crs, encoding=encoding)


def derive(features: "gpd.GeoDataFrame", *, min_probability: float = 0.5) -> "pd.DataFrame":
    """Infer which features are named after which.

    Parameters
    ----------
    features
        The result of `read_features`, or any GeoDataFrame with the same columns.
    min_probability
        The threshold, in [0, 1], below which a link is omitted.

    Returns
    -------
    DataFrame
        `source_id`, `derived_id`, `probability` and `evidence` (a sentence), by descending
        probability. Each feature has at most one source, and the links form no cycle.

    Raises
    ------
    InputError
        If `features` has no names or has a duplicate id, or `min_probability` is outside [0, 1].
    """
    from toponymy.derivation import pipeline
    from toponymy.geo.features.reading import validate_features

    links = pipeline.infer(validate_features(features), min_probability=min_probability)
    return links[pipeline.PUBLIC_LINK_COLUMNS]
