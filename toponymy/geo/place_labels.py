"""Create and normalize the labels of a region's units, towns and groups of units."""

import re
import unicodedata

import pandas as pd
from anyascii import anyascii

from toponymy.geo.region import Region
from toponymy.types import IntArray

AREA_QUALIFIER = "area"
_QUALIFIER_PATTERN = re.compile(r" \(.*\)$")


def label_units_and_towns(region: Region) -> dict[str, int]:
    """Create a unique label for each unit, and for each town that is not named like its unit.

    Parameters
    ----------
    region
        A town is qualified by its unit's `subdivision` if there is such a column, and otherwise by
        its unit.

    Returns
    -------
    dict
        The unit index of each label.
    """
    unit_names = region.units["name"].tolist()
    is_subdivided = "subdivision" in region.units
    parent_names = region.units["subdivision"].tolist() if is_subdivided else unit_names
    unit_keys = [
        (normalize_label(name), normalize_label(strip_qualifier(name))) for name in unit_names
    ]
    qualifiers = list(map(list_qualifiers, parent_names))
    units_by_label = {name: unit_index for unit_index, name in enumerate(unit_names)}
    towns = zip(region.towns["name"].tolist(), region.towns["unit"].tolist(), strict=True)
    for town_name, unit_index in towns:
        if normalize_label(town_name) in unit_keys[unit_index]:
            continue
        short_qualifier, long_qualifier = qualifiers[unit_index]
        label = f"{town_name} ({short_qualifier})"
        if units_by_label.get(label, unit_index) != unit_index:
            label = f"{town_name} ({long_qualifier})"
        if is_subdivided and units_by_label.get(label, unit_index) != unit_index:
            label = f"{town_name} ({strip_qualifier(unit_names[unit_index])}, {short_qualifier})"
        units_by_label[label] = unit_index
    return units_by_label


def group_units(units: pd.DataFrame, column: str) -> dict[str, IntArray]:
    """Group units by one of their columns.

    Parameters
    ----------
    units
        `Region.units`.
    column
        "province" or "subdivision". Units in which it is empty are omitted.

    Returns
    -------
    dict
        Unit indices by group name. Empty if `units` lacks `column`.
    """
    groups = units.groupby(column).indices if column in units else {}
    return {str(name): unit_indices for name, unit_indices in groups.items() if name}


def list_qualifiers(parent_name: str) -> tuple[str, str]:
    """Return the two forms in which a name qualifies the label of a place inside it.

    Parameters
    ----------
    parent_name
        The name of a unit or subdivision, such as "Jura (France)".

    Returns
    -------
    tuple of str
        The short and the long form: "Jura" and "Jura, France".
    """
    return strip_qualifier(parent_name), parent_name.replace(" (", ", ").removesuffix(")")


def strip_qualifier(label: str) -> str:
    """Remove the parenthesized suffix of a label.

    Parameters
    ----------
    label
        For example, "Bern (canton)".

    Returns
    -------
    str
        For example, "Bern".
    """
    return _QUALIFIER_PATTERN.sub("", label)


def split_qualifier(query: str) -> tuple[str, str]:
    """Split typed text into a name and the key of its qualifier.

    Parameters
    ----------
    query
        For example, "Bern (Canton)".

    Returns
    -------
    tuple of str
        For example, "Bern" and "canton". The second is empty if `query` has no qualifier.
    """
    query = " ".join(query.split())
    name = strip_qualifier(query)
    return name, normalize_label(query[len(name) + 2 : -1])


def normalize_label(label: str) -> str:
    """Create the key by which labels are sorted and matched.

    Parameters
    ----------
    label
        Any text.

    Returns
    -------
    str
        `label` in lowercase ASCII, with single spaces.
    """
    return " ".join(anyascii(label).lower().split())


def fold_case(label: str) -> str:
    """Create a key like that of `normalize_label`, but with the accents.

    Parameters
    ----------
    label
        Any text.

    Returns
    -------
    str
        `label` case-folded, with single spaces.
    """
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())
