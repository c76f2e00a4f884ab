"""Export the map of a pattern query."""

from toponymy.maps.export import export_result
from toponymy.maps.spec import MapSpec


def to_file(file_format: str, shown: MapSpec) -> bytes:
    """Serialize a pattern map or its result table.

    Parameters
    ----------
    file_format
        "csv" or "geojson" for the table; "png" or "svg" for the figure.
    shown
        A map from `toponymy.patterns.views`.

    Returns
    -------
    bytes
        The content of the file. A flat map's coordinates are in its own units.
    """
    return export_result(file_format, shown.region.exported(shown.features), shown)
