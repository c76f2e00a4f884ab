"""The columns and rows of the two result tables: one row per text, and one row per mention."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from toponymy.geo.place import Place
from toponymy.io.table import convert_cell
from toponymy.io.writers import OptionalLonLat
from toponymy.text.document import Document, Mention, Role
from toponymy.text.sources import TextEntry

Granularity = Literal["text", "mention"]

_PLACE_COLUMNS = {
    "place": str,
    "kind": str,
    "parents": str,
    "country": str,
    "geonames_id": int,
    "lat": float,
    "lon": float,
    "radius_km": float,
}
RESULT_COLUMNS: dict[Granularity, dict[str, type]] = {
    "text": {
        "row": int,
        "status": str,
        **_PLACE_COLUMNS,
        "doubt": float,
        "mention_count": int,
        "problem": str,
    },
    "mention": {
        "row": int,
        "start": int,
        "end": int,
        "mention": str,
        "role": str,
        "confidence": float,
        **_PLACE_COLUMNS,
        "place_confidence": float,
        "doubt": float,
    },
}


@dataclass(frozen=True)
class TaggingResult:
    """The result for one text of a batch.

    Attributes
    ----------
    row
        The text's number in the batch, counting from 1.
    entry
        The input.
    document
        The tagged text.
    problem
        The error message if the text could not be tagged; `document` then has no mentions.
    is_hint_ignored
        Whether `entry.hint` was ignored because it names no known place.
    """

    row: int
    entry: TextEntry
    document: Document
    problem: str | None = None
    is_hint_ignored: bool = False

    @property
    def status(self) -> str:
        """One of "located", "approximate", "unresolved", "no places" and "failed"."""
        if self.problem:
            return "failed"
        if subject := self.document.subject:
            return "located" if subject.radius_km is None else "approximate"
        return "unresolved" if self.document.mentions else "no places"

    @property
    def doubt(self) -> float | None:
        """The minimum doubt of the subject's mentions; 1 without a subject, None if "no places"."""
        if self.status == "no places":
            return None
        subject, mentions = self.document.subject, self.document.mentions
        subject_mentions = [
            mention
            for mention in mentions
            if subject and (mention.place == subject or mention.role is Role.TARGET)
        ]
        return min(map(_compute_doubt, subject_mentions), default=1.0)


class ResultSchema:
    """The columns of one result table: the input's columns unchanged, then `RESULT_COLUMNS`.

    A result column whose name the input already has, ignoring case, gets the prefix `tag_`. The
    mention table omits the text column, which would be repeated for every mention.

    Parameters
    ----------
    entry
        Any entry of the input; all have the same columns.
    granularity
        Whether the table has a row per "text" or per "mention".
    preserve_types
        Keep the input's numbers and dates as such, instead of converting them to strings.

    Attributes
    ----------
    input_columns, result_columns, columns
        The type of each column by name: those from the input, those from tagging, and both.
    """

    def __init__(
        self, entry: TextEntry, granularity: Granularity, *, preserve_types: bool = False
    ) -> None:
        self.granularity = granularity
        self._input_column_keys = {name.casefold() for name in entry.cells}
        self.input_columns: dict[str, type] = {
            name: entry.column_types.get(name, str) if preserve_types else str
            for name in entry.cells
            if granularity == "text" or name != entry.text_column
        }
        self.result_columns = {
            self.get_column_name(column): column_type
            for column, column_type in RESULT_COLUMNS[granularity].items()
        }
        self.columns = self.input_columns | self.result_columns

    def get_column_name(self, column: str) -> str:
        """Return the name that a result column has in this table.

        Parameters
        ----------
        column
            Its default name, in lowercase.

        Returns
        -------
        str
            `column`, prefixed with `tag_` until it differs from every input column.
        """
        while column in self._input_column_keys:
            column = f"tag_{column}"
        return column

    def iter_rows(self, result: TaggingResult) -> Iterator[tuple[dict[str, Any], OptionalLonLat]]:
        """Yield the table rows of one result.

        Parameters
        ----------
        result
            A result whose entry has this schema's input columns.

        Yields
        ------
        row : dict
            The value of each of `columns`.
        point : tuple of float or None
            The longitude and latitude of the row's place, if it has one.
        """
        input_cells = {
            name: convert_cell(result.entry.cells[name], column_type)
            for name, column_type in self.input_columns.items()
        }
        for values, place in _build_records(result, self.granularity):
            result_cells = dict(
                zip(
                    self.result_columns,
                    map(values.get, RESULT_COLUMNS[self.granularity]),
                    strict=True,
                )
            )
            yield input_cells | result_cells, (values["lon"], values["lat"]) if place else None

    def to_nested_record(self, result: TaggingResult) -> dict[str, Any]:
        """Convert a result to one JSON object. The schema's granularity must be "text".

        Parameters
        ----------
        result
            A result whose entry has this schema's input columns.

        Returns
        -------
        dict
            The text's row, with its mention records in a list under `mentions`.
        """
        ((row, _),) = self.iter_rows(result)
        names = [name for name in RESULT_COLUMNS["mention"] if name != "row"]
        mention_records = [
            {name: values.get(name) for name in names}
            for values, _ in _build_records(result, "mention")
        ]
        return row | {self.get_column_name("mentions"): mention_records}


def _build_records(
    result: TaggingResult, granularity: Granularity
) -> Iterable[tuple[dict[str, Any], Place | None]]:
    """Return the values by default column name, and the place, of each row of a result."""
    document = result.document
    if granularity == "mention":
        return [
            ({"row": result.row} | _mention_to_record(mention), mention.place)
            for mention in document.mentions
        ]
    values = {
        "row": result.row,
        "status": result.status,
        "doubt": result.doubt,
        "mention_count": len(document.mentions),
        "problem": result.problem,
    }
    return [(values | _place_to_record(document.subject), document.subject)]


def _mention_to_record(mention: Mention) -> dict[str, Any]:
    return _place_to_record(mention.place) | {
        "start": int(mention.start),
        "end": int(mention.end),
        "mention": mention.text,
        "role": mention.role.value,
        "confidence": round(float(mention.confidence), 3),
        "place_confidence": round(float(mention.place_confidence), 3),
        "doubt": _compute_doubt(mention),
    }


def _place_to_record(place: Place | None) -> dict[str, Any]:
    if place is None:
        return {}
    return {
        "place": place.name,
        "kind": place.kind,
        "parents": " › ".join(place.parents) or None,
        "country": place.country,
        "geonames_id": place.geonames_id and int(place.geonames_id),
        "lat": round(float(place.lat), 5),
        "lon": round(float(place.lon), 5),
        "radius_km": place.radius_km and round(float(place.radius_km), 2),
    }


def _compute_doubt(mention: Mention) -> float:
    """Return the probability that the role or the place is wrong, assuming independence."""
    return round(1 - float(mention.confidence * mention.place_confidence), 3)
