"""Count patterns in a list of places, loaded from the gazetteer, a file or a GeoNames dump."""

import unicodedata
from typing import override

import numpy as np
import pandas as pd
from scipy import sparse

from toponymy.errors import InputError
from toponymy.geo.features.point_reader import PointDataset, PointReadOptions, read_point_dataset
from toponymy.geo.gazetteer import CREDIT, get_country_names, load_gazetteer
from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.geo.region import BOUNDARY_TOLERANCE_KM, Region
from toponymy.geo.region_builder import H3_CELL_UNITS, build_region
from toponymy.io import limits, parquet
from toponymy.io.input_file import InputFile
from toponymy.names.alphabet import fold_text, normalize_whitespace
from toponymy.names.dataset import MAX_DISTANCE_OUTSIDE_KM
from toponymy.names.qualifiers import strip_qualifiers
from toponymy.paths import REGIONS_DIRECTORY, list_shipped_regions
from toponymy.patterns.geonames_client import GEONAMES_CREDIT, filter_dump
from toponymy.patterns.query import Pattern, PatternGroup, is_name_character
from toponymy.patterns.source import AFFIX_LENGTHS, MIN_AFFIX_COUNT, AffixCounts, NameSource
from toponymy.types import BoolArray, IntArray

_NORMALIZATION_BATCH_SIZE = 10_000  # limits how many names exist as Python strings at one time
_REGION_SAMPLE_SIZE = 2000
_MIN_INSIDE_FRACTION = 0.95  # of the places, which a shipped region must contain
_MIN_SPAN_FRACTION = 0.2  # of that region's width and height, which the places must span


class ListedNames(NameSource):
    """A list of places. Each place counts, even if another has the same name.

    Parameters
    ----------
    places
        `name`, `lat`, `lon` and `unit`.
    region, credit
        See `NameSource`.

    Attributes
    ----------
    table
        The rows of `places` whose names have letters.

    Raises
    ------
    InputError
        If no name has letters.
    """

    def __init__(self, places: pd.DataFrame, region: Region, credit: str = "") -> None:
        names = places["name"]
        normalized_names = pd.concat(
            _normalize_names(names[start : start + _NORMALIZATION_BATCH_SIZE])
            for start in range(0, len(names) + 1, _NORMALIZATION_BATCH_SIZE)
        )
        has_letters = normalized_names.str.strip(" -'.") != ""
        if not has_letters.any():
            raise InputError("No place has a name with letters in it.")
        self.table = places.loc[has_letters, ["name", "lat", "lon", "unit"]].reset_index(drop=True)
        self._normalized_names = normalized_names[has_letters].reset_index(drop=True)
        super().__init__(region, _count_places_by_unit(self.table, region), credit)

    @override
    def transliterate(self, text: str) -> str:
        """Return `text` unchanged, because a list can contain any letter."""
        return text

    @override
    def count_matches(self, group: PatternGroup) -> IntArray:
        return _count_places_by_unit(self.find_places(group), self.region)

    @override
    def find_places(self, group: PatternGroup) -> pd.DataFrame:
        masks = [self._match_pattern(pattern) for pattern in group.minimal_patterns]
        return self.table[np.any(masks, axis=0)]

    def _match_pattern(self, pattern: Pattern) -> BoolArray:
        """Return a mask of the rows of `table` that match `pattern`."""
        names = self._normalized_names.str
        if pattern.position == "start":
            return names.startswith(pattern.text).to_numpy(bool)
        if pattern.position == "end":
            return names.endswith(pattern.text).to_numpy(bool)
        return names.contains(pattern.text, regex=False).to_numpy(bool)

    @override
    def _count_affixes(self) -> AffixCounts:
        patterns, count_matrices = [], []
        name_lengths = self._normalized_names.str.len().to_numpy()
        unit_indices = self.table["unit"].to_numpy()
        for position in ("start", "end"):
            for length in AFFIX_LENGTHS:
                is_long_enough = name_lengths >= length
                names = self._normalized_names[is_long_enough].str
                rows, affixes = pd.factorize(
                    names[:length] if position == "start" else names[-length:]
                )
                entries = np.ones(len(rows), np.int32), (rows, unit_indices[is_long_enough])
                counts = sparse.csr_array(entries, shape=(len(affixes), len(self.totals)))
                frequent_rows = np.flatnonzero(np.bincount(rows) >= MIN_AFFIX_COUNT)
                patterns += [Pattern(affix, position) for affix in affixes[frequent_rows]]
                count_matrices.append(counts[frequent_rows])
        return AffixCounts(patterns, sparse.vstack(count_matrices, format="csr"))


def towns(region: Region) -> ListedNames:
    """Load the gazetteer's towns in a region.

    Parameters
    ----------
    region
        A geographic region. If its units have country codes, only those countries are searched.

    Returns
    -------
    ListedNames
        The towns, excluding numbered districts such as "Zürich (Kreis 6)".

    Raises
    ------
    InputError
        If the region is a flat map or contains no towns.
    """
    if region.about.plane:
        raise InputError("A flat map is nowhere on Earth, so the gazetteer has no towns in it.")
    gazetteer = load_gazetteer()
    is_candidate = gazetteer.table["kind"] == PlaceKind.TOWN
    if country_codes := [code.encode() for code in set(region.units["country"]) if code]:
        is_candidate &= np.isin(gazetteer.table["country"], country_codes)
    rows = np.flatnonzero(is_candidate)
    places = pd.DataFrame(
        {axis: gazetteer.table[axis][rows] for axis in ("lat", "lon")}, index=rows, dtype=float
    )
    places = _assign_units(places.round(4), region, BOUNDARY_TOLERANCE_KM)
    if places.empty:
        raise InputError(f"The gazetteer has no towns in {region.about.title}.")
    places["name"] = gazetteer.get_names(places.index.to_numpy())
    is_district = places["name"].str.contains(r"\d")
    return ListedNames(places[~is_district], region, CREDIT)


def from_file(
    file: InputFile, options: PointReadOptions | None = None
) -> tuple[ListedNames, list[str]]:
    """Load the named points of a feature file.

    Parameters
    ----------
    file
        A file in any format that `read_point_dataset` supports.
    options
        Overrides for reading the file. None detects everything.

    Returns
    -------
    source : ListedNames
        The places, in a shipped region if one fits them and otherwise in H3 cells.
    notices : list of str
        Messages for the user, such as how many rows were dropped.

    Raises
    ------
    InputError
        If the file is unreadable, exceeds a limit or has no valid names.
    """
    dataset = read_point_dataset(file, options)
    file.check_limit(limits.PLACE_LIMIT, len(dataset.table))
    credit = GEONAMES_CREDIT if "geonameid" in dataset.available_columns else file.name
    return _build_source(dataset, file.name, credit)


def from_dump(dump: InputFile, *, all_kinds: bool = False) -> tuple[ListedNames, list[str]]:
    """Load the places of a GeoNames country dump.

    Parameters
    ----------
    dump
        A result of `geonames_client.fetch_dump`.
    all_kinds
        Include every feature class, and not only populated places.

    Returns
    -------
    source, notices
        As for `from_file`.

    Raises
    ------
    InputError
        If the dump is damaged, exceeds a limit or has no matching places.
    """
    filtered_dump = filter_dump(dump, "" if all_kinds else "P")
    dataset = read_point_dataset(filtered_dump, PointReadOptions(all_kinds=all_kinds))
    return _build_source(dataset, get_country_names()[dump.name[:2]], GEONAMES_CREDIT)


def _build_source(dataset: PointDataset, title: str, credit: str) -> tuple[ListedNames, list[str]]:
    """Assign the places to a shipped region, or to a new one called `title`, and add notices."""
    region = None if dataset.plane else _find_enclosing_region(dataset.table)
    region = region or build_region(dataset, H3_CELL_UNITS, title=title)
    places = _assign_units(dataset.table, region, MAX_DISTANCE_OUTSIDE_KM)
    source = ListedNames(places, region, credit)
    notices = list(dataset.notices)
    if dropped_count := len(dataset.table) - len(source.table):
        notices.append(
            f"Places far off the map or with no letters, also left out: {dropped_count:,}."
        )
    return source, notices


def _find_enclosing_region(places: pd.DataFrame) -> Region | None:
    """Return the first shipped region that contains the places and is not much larger than them."""
    sample = places.iloc[:: 1 + len(places) // _REGION_SAMPLE_SIZE]
    sample_min, sample_max = np.quantile(sample[["lon", "lat"]], [0.02, 0.98], axis=0)
    for region_id in list_shipped_regions():
        directory = REGIONS_DIRECTORY / region_id
        region_min, region_max = parquet.read_bounding_box(directory / "units.parquet")
        is_enclosed = (region_min <= sample_min).all() and (sample_max <= region_max).all()
        min_span = _MIN_SPAN_FRACTION * (region_max - region_min)
        if is_enclosed and (sample_max - sample_min >= min_span).all():
            region = Region.load(directory)
            inside_count = len(_assign_units(sample, region, BOUNDARY_TOLERANCE_KM))
            if inside_count >= _MIN_INSIDE_FRACTION * len(sample):
                return region
    return None


def _assign_units(places: pd.DataFrame, region: Region, max_distance_km: float) -> pd.DataFrame:
    """Add each place's nearest `unit`, and drop the places over `max_distance_km` from it."""
    unit_indices, distances_km = region.find_nearest_units(places["lat"], places["lon"])
    return places.assign(unit=unit_indices)[distances_km <= max_distance_km]


def _count_places_by_unit(places: pd.DataFrame, region: Region) -> IntArray:
    return np.bincount(places["unit"], minlength=len(region.units))


def _normalize_names(names: pd.Series) -> pd.Series:
    """Return `names` case-folded, without qualifiers, and with spaces for digits and symbols."""
    folded_names = [fold_text(strip_qualifiers(name)) for name in names.tolist()]
    replacements = {
        ord(character): "" if unicodedata.category(character) == "Cf" else " "
        for character in set("".join(folded_names))
        if not is_name_character(character)
    }
    normalized_names = [normalize_whitespace(name.translate(replacements)) for name in folded_names]
    return pd.Series(normalized_names, names.index, dtype=str)
