"""Read Wikidata query results, whose columns are named after the query's arbitrary variables."""

from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from toponymy.geo.features.column_mapping import infer_column_mapping
from toponymy.geo.features.layer import Layer
from toponymy.geo.features.value_parsers import to_stripped_text
from toponymy.io.table import index_columns_by_header, normalize_header

_SAMPLE_SIZE = 1000  # rows searched for a point
_WKT_POINT_PATTERN = r'(?i)"?(?:<[^<>]*> )?point ?\('
_OTHER_GLOBE_PATTERN = r"(?i)<[^<>]*> point"
# The verbose TSV format writes RDF terms: "Thun"@de, "Point(…)"^^<…>, <http://…>.
_RDF_TERM_PATTERN = r'^"(.*)"(?:@[A-Za-z0-9-]+|\^\^<[^<>]*>)?$|^<([^<>]*)>$'
_ENTITY_PREFIX_PATTERN = r"^https?://www\.wikidata\.org/(?:entity|wiki)/"
_ENTITY_ID_PATTERN = r"Q[0-9]+"
_CLASS_VARIABLES = ["type", "class", "kind", "instance", "instanceof", "category"]


def find_bindings(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Extract the rows of SPARQL 1.1 Query Results JSON.

    Parameters
    ----------
    document
        Any parsed JSON object.

    Returns
    -------
    list of dict or None
        For each row, the value of each variable; None if `document` has another structure.
    """
    results = document.get("results")
    bindings = results.get("bindings") if isinstance(results, dict) else None
    if not isinstance(bindings, list):
        return None
    return [
        {variable: term.get("value") for variable, term in row.items() if isinstance(term, dict)}
        if isinstance(row, dict)
        else {}
        for row in bindings
    ]


def adapt_wikidata_layer(layer: Layer) -> Layer:
    """Map the point, label, class and item columns of a query result to their roles.

    Parameters
    ----------
    layer
        Any layer. A query result is recognized by its `*Label` columns, or by WKT points in a
        column with an unknown header.

    Returns
    -------
    Layer
        With RDF terms and entity URLs reduced to their values. A row is an error if it has no
        label, is on another globe, or repeats an item (a query returns an item once per
        combination of its values). Any other layer is returned unchanged.
    """
    if layer.geometries is not None:
        return layer
    inferred_mapping = infer_column_mapping(layer, {})
    column_mapping = dict(layer.column_mapping)
    if not (inferred_mapping["lat"] or inferred_mapping["wkt"]):
        point_column = _find_point_column(layer)
        if point_column is None:
            return layer
        column_mapping["wkt"] = point_column
    label_columns = _find_label_columns(layer.columns)
    has_labels = "item" in label_columns or any(
        column.endswith("Label") for column in label_columns.values()
    )
    if "wkt" not in column_mapping and not has_labels:
        return layer

    @cache
    def get_column(column: str) -> pd.Series:
        return _strip_rdf_syntax(layer.get_column(column), is_verbose_tsv=column.startswith("?"))

    class_columns = [label_columns.pop(name) for name in _CLASS_VARIABLES if name in label_columns]
    if class_columns:
        column_mapping["category"] = class_columns[0]

    row_index = layer.row_labels.index
    row_errors: dict[int, str] = {}
    subject_variable = "item"
    name_column = inferred_mapping["name"]
    if label_columns and (not name_column or name_column in label_columns.values()):
        if subject_variable not in label_columns:
            # The subject of a query has more distinct labels than its country or district.
            subject_variable = max(
                label_columns, key=lambda variable: get_column(label_columns[variable]).nunique()
            )
        column_mapping["name"] = label_columns[subject_variable]
        # The label service returns the id of an item that has no label in the chosen languages.
        is_unlabeled = get_column(column_mapping["name"]).str.fullmatch(_ENTITY_ID_PATTERN)
        row_errors |= dict.fromkeys(row_index[is_unlabeled], "it has no label, only an id")

    if wkt_column := column_mapping.get("wkt") or inferred_mapping["wkt"]:
        is_off_earth = to_stripped_text(get_column(wkt_column)).str.match(_OTHER_GLOBE_PATTERN)
        row_errors |= dict.fromkeys(row_index[is_off_earth], "its position is on another globe")

    subject_column = index_columns_by_header(layer.columns).get(subject_variable)
    if subject_column is not None and not inferred_mapping["id"]:
        item_ids = get_column(subject_column)
        is_entity = item_ids.str.fullmatch(_ENTITY_ID_PATTERN)
        if is_entity.any():
            column_mapping["id"] = subject_column
            duplicate_ids = item_ids[is_entity & item_ids.duplicated()]
            row_errors = ("it repeats the item " + duplicate_ids).to_dict() | row_errors
    row_errors |= layer.row_errors
    return replace(
        layer,
        get_column=get_column,
        column_mapping=column_mapping,
        row_errors=row_errors,
        is_text_only=True,
    )


def _find_point_column(layer: Layer) -> str | None:
    """Return the first column with a WKT point in a sample of its rows."""
    for column in layer.columns:
        cells = layer.get_column(column)
        sample = cells.iloc[:: 1 + len(cells) // _SAMPLE_SIZE]
        if to_stripped_text(sample).str.match(_WKT_POINT_PATTERN).any():
            return column
    return None


def _find_label_columns(columns: list[str]) -> dict[str, str]:
    """Map each normalized variable name to its label column, such as "town" to "townLabel"."""
    label_columns = {}
    for column in columns:
        header = normalize_header(column)
        if header.endswith("label") and not header.endswith("altlabel"):
            label_columns[header.removesuffix("label")] = column
    return label_columns


def _strip_rdf_syntax(cells: pd.Series, *, is_verbose_tsv: bool) -> pd.Series:
    """Reduce RDF terms to their values and entity URLs to their ids, leaving WKB unchanged."""
    if infer_dtype(cells) == "bytes":
        return cells
    texts = to_stripped_text(cells)
    if is_verbose_tsv:
        texts = texts.str.replace(_RDF_TERM_PATTERN, r"\1\2", regex=True).str.replace('\\"', '"')
    return texts.str.replace(_ENTITY_PREFIX_PATTERN, "", regex=True)
