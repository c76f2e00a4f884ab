"""Generate weak role labels for the place names in articles from geometry alone."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import shapely
from anyascii import anyascii
from shapely.geometry.base import BaseGeometry

from toponymy.errors import InputError
from toponymy.geo.relations import (
    SpatialRelation,
    classify_best_relation,
    classify_relation,
    is_within_distance,
)
from toponymy.text.document import Role

Span = tuple[int, int]
SpanRecognizer = Callable[[str], Iterable[Span]]

COORDINATE_TOLERANCE_M = 2000.0  # an article's coordinates are often rounded to the minute
LEAD_CHARACTERS = 200  # the prefix of an article that is searched for its subject's parents

_ABBREVIATIONS = {"saint": "st", "sainte": "ste", "mount": "mt", "fort": "ft"}
_DESIGNATION_PREFIX = re.compile(
    r"^(?:the )?(?:(?:city|town|village|borough|state|commonwealth) of )?"
)
_GENERIC_SUFFIX = re.compile(r" (?:county|parish|township|river)$")


@dataclass(frozen=True)
class ArticleSubject:
    """The name, and the polygon in degrees, of the place that an article is about."""

    name: str
    polygon: BaseGeometry


class WeakLabeller:
    """Assigns roles to names from the spatial relations of the geometries with those names.

    Parameters
    ----------
    features
        Points, lines and polygons in any CRS, with a `name` column. A place with several names has
        a row for each.

    Raises
    ------
    InputError
        If `features` has no `name` column or no CRS.
    """

    def __init__(self, features: gpd.GeoDataFrame) -> None:
        if "name" not in features:
            raise InputError(
                f"features must have a “name” column, got {reprlib.repr(list(features.columns))}."
            )
        if features.crs is None:
            raise InputError("features must have a coordinate reference system, got crs=None.")
        is_usable = features["name"].notna() & ~(features.geometry.isna() | features.is_empty)
        usable_features = features[is_usable].to_crs(4326)
        self._geometries = usable_features.geometry.to_numpy().copy()
        is_invalid = ~shapely.is_valid(self._geometries)
        self._geometries[is_invalid] = shapely.make_valid(
            self._geometries[is_invalid], method="structure"
        )
        shapely.prepare(self._geometries)
        self._tree = shapely.STRtree(self._geometries)
        self._normalized_names = [_normalize_name(str(name)) for name in usable_features["name"]]
        by_name, by_short_name = defaultdict(list), defaultdict(list)
        for key, geometry in zip(self._normalized_names, self._geometries, strict=True):
            by_name[key].append(geometry)
            by_short_name[_GENERIC_SUFFIX.sub("", key)].append(geometry)
        # "Weld" matches Weld County only if no feature has exactly that name.
        self._geometries_by_name: dict[str, list[BaseGeometry]] = {**by_short_name, **by_name}

    def label(
        self, articles: Iterable[Mapping[str, Any]], recognise: SpanRecognizer
    ) -> Iterator[dict[str, Any]]:
        """Label the place names of each article whose subject has a polygon; skip the others.

        Parameters
        ----------
        articles
            Each has a `title` and a `text`, and may have the subject's `lat` and `lon`.
        recognise
            Returns the start and end offsets of every place name in a text.

        Yields
        ------
        dict
            The article with an added `spans`: a list of `[start, end, role name in uppercase]`.
        """
        for article in articles:
            if subject := self.find_subject(article):
                text = article["text"]
                spans = list(recognise(text))
                names = {text[start:end] for start, end in spans}
                roles = {name: self.assign_role(subject, name).name for name in names}
                yield {
                    **article,
                    "spans": [[start, end, roles[text[start:end]]] for start, end in spans],
                }

    def assign_role(self, subject: ArticleSubject, name: str) -> Role:
        """Determine the role of a name from its geometries' relation to the subject's polygon.

        Parameters
        ----------
        subject
            The place that the article is about.
        name
            A place name as the article writes it.

        Returns
        -------
        Role
            TARGET for the subject's own name, and INCIDENTAL for a name without a geometry.
        """
        key = _normalize_name(name)
        if key == _normalize_name(subject.name):
            return Role.TARGET
        return Role(classify_best_relation(subject.polygon, self._geometries_by_name.get(key, [])))

    def find_subject(self, article: Mapping[str, Any]) -> ArticleSubject | None:
        """Find the polygon that has an article's title and is confirmed by other evidence.

        The evidence is the article's coordinates, or else the names of the areas that contain the
        polygon: after a comma in the title, or in the first `LEAD_CHARACTERS` of the text.

        Parameters
        ----------
        article
            Has a `title` and a `text`, and may have a `lat` and a `lon`.

        Returns
        -------
        ArticleSubject or None
            None if no polygon is confirmed, or if several different ones are.
        """
        name, *qualifiers = re.sub(r" \(.*?\)", "", article["title"]).split(", ")
        key = _normalize_name(name)
        geometries = self._geometries_by_name.get(key, [])
        polygons = [geometry for geometry in geometries if shapely.get_dimensions(geometry) == 2]
        if article.get("lat") is not None:
            point = shapely.Point(article["lon"], article["lat"])
            matches = [
                polygon
                for polygon in polygons
                if is_within_distance(polygon, point, COORDINATE_TOLERANCE_M)
            ]
        elif qualifiers:
            qualifier_keys = set(map(_normalize_name, qualifiers))
            matches = [
                polygon
                for polygon in polygons
                if qualifier_keys <= self._find_parent_names(polygon)
            ]
        else:
            lead = f" {_normalize_name(article['text'][:LEAD_CHARACTERS])} "
            parent_counts = [
                sum(f" {parent} " in lead for parent in self._find_parent_names(polygon) - {key})
                for polygon in polygons
            ]
            matches = [
                polygon
                for polygon, count in zip(polygons, parent_counts, strict=True)
                if count > 0 and count == max(parent_counts)
            ]
        if matches and all(
            classify_relation(matches[0], other) is SpatialRelation.TARGET for other in matches[1:]
        ):
            return ArticleSubject(name, matches[0])
        return None

    def _find_parent_names(self, polygon: BaseGeometry) -> set[str]:
        """Return the normalized names of the larger features that cover a point of `polygon`."""
        indices = self._tree.query(polygon.representative_point(), predicate="intersects")
        return {
            self._normalized_names[i] for i in indices if self._geometries[i].area > polygon.area
        }


def _normalize_name(name: str) -> str:
    """Normalize case, accents and abbreviations: "City of Saint Louis" becomes "st louis"."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"[.']", "", anyascii(name).lower()))
    return _DESIGNATION_PREFIX.sub("", " ".join(_ABBREVIATIONS.get(word, word) for word in words))
