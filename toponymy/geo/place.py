"""The `Place` record that the gazetteer and the toponym resolver return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A gazetteer entry, or an approximate position for a name that the gazetteer lacks.

    Attributes
    ----------
    name
        The primary name, which may differ from the name that was looked up.
    kind
        Such as "town", "county", "province", "country", "continent", "river", "lake" or "sea".
    lat, lon
        Position in degrees (EPSG:4326).
    country
        ISO 3166-1 alpha-2 code, or None for a place in no single country.
    parents
        Names of the places that contain it, smallest first.
    geonames_id
        GeoNames identifier, or None if the place comes from another source.
    radius_km
        None for a known position. Otherwise the place is approximate, and lies within this
        distance of `lat`, `lon`.
    id
        Row in the shipped gazetteer, or None. It may change between releases.
    """

    name: str
    kind: str
    lat: float
    lon: float
    country: str | None = None
    parents: tuple[str, ...] = ()
    geonames_id: int | None = None
    radius_km: float | None = None
    id: int | None = None


def format_place_hierarchy(place: Place) -> str:
    """Format the name of a place followed by the names of its parents.

    Parameters
    ----------
    place
        A place with any number of `parents`.

    Returns
    -------
    str
        For example "London › Ontario › Canada".
    """
    return " › ".join([place.name, *place.parents])
