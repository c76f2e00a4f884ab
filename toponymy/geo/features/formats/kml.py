"""Read the placemarks of KML (OGC 12-007r2).

A document type declaration is rejected, so no entity is expanded. Network links are not followed.
"""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
import shapely

from toponymy.errors import InputError
from toponymy.geo.features.column_mapping import infer_column_mapping
from toponymy.geo.features.geometry import UNREADABLE_GEOMETRY_MESSAGE
from toponymy.geo.features.layer import Layer, create_column_accessor, create_row_labels
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.types import FloatArray

_CONTAINER_TAGS = ("MultiGeometry", "MultiTrack")
_GEOMETRY_TAGS = ("Point", "LineString", "LinearRing", "Polygon", "Track", "Model")
_KML_ROOT_PATTERN = re.compile(r"<(?:\w+:)?kml[\s>]")
_PLURAL_NOUN_PATTERN = re.compile(r"(?:[A-Za-z]+s)?")


def is_kml(file: InputFile) -> bool:
    """Test whether an XML file is KML.

    Parameters
    ----------
    file
        XML in an ASCII-compatible encoding.

    Returns
    -------
    bool
        True if a `kml` element starts within the first 2,000 bytes.
    """
    return bool(_KML_ROOT_PATTERN.search(file.read_bytes()[:2000].decode("latin-1")))


def read_kml(file: InputFile) -> Layer:
    """Read a KML document as one layer.

    Parameters
    ----------
    file
        Receives a notice if the document has network links.

    Returns
    -------
    Layer
        One row per placemark at any depth, with its `name`, its extended data, the `start` and
        `end` of its time span, and the name of the enclosing `<Folder>` in the column `folder`.

    Raises
    ------
    InputError
        If `file` is not well-formed, has a document type declaration or exceeds a limit.
    """
    reader = _PlacemarkReader(file)
    reader.parse_document()
    if reader.link_count:
        file.add_notice(
            f"{file.name} has network links, which are not followed: {reader.link_count:,}. "
            "Export the linked data itself to include it."
        )
    columns, get_column = create_column_accessor(reader.records)
    file.check_table_size(len(reader.records), len(columns))
    layer = Layer(
        name=file.name,
        columns=columns,
        get_column=get_column,
        row_labels=create_row_labels("placemark", range(1, len(reader.records) + 1)),
        geometries=np.array(reader.geometries, dtype=object),
        row_errors=reader.row_errors,
    )
    # As with the name of a layer, "Rivers" implies a category and "Lake District" does not.
    folder_names = {record["folder"] for record in reader.records}
    are_categories = any(folder_names) and all(map(_PLURAL_NOUN_PATTERN.fullmatch, folder_names))
    if are_categories and not infer_column_mapping(layer, {})["category"]:
        return replace(layer, column_mapping={"category": "folder"})
    return layer


class _PlacemarkReader:
    """A streaming parser that holds the elements of only one placemark at a time."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.records: list[dict[str, str]] = []
        self.geometries: list[shapely.Geometry | None] = []
        self.row_errors: dict[int, str] = {}
        self.link_count = 0
        self._element_count = self._vertex_count = 0
        self._open_tags: list[str] = []
        self._folder_names: list[str] = [""]
        self._builder: TreeBuilder | None = None
        self._placemark_depth = 0

    def parse_document(self) -> None:
        """Fill `records`, `geometries`, `row_errors` and `link_count`."""
        # Namespaces are not resolved, because exporters often leave a prefix undeclared.
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._reject_doctype
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._add_text
        try:
            parser.Parse(self._file.read_text().strip(), True)
        except expat.ExpatError as error:
            raise InputError(f"{self._file.name} is not well-formed XML ({error}).") from error

    def _reject_doctype(self, *_: object) -> None:
        raise InputError(
            f"{self._file.name} has a document type declaration, which KML does not use; "
            "remove <!DOCTYPE …> and any entities that it declares."
        )

    def _start_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        tag = qualified_name.rpartition(":")[2]
        self._open_tags.append(tag)
        self._element_count += 1
        self._file.check_limit(limits.XML_DEPTH_LIMIT, len(self._open_tags))
        self._file.check_limit(limits.XML_ELEMENT_LIMIT, self._element_count)
        if self._builder is None:
            if tag == "Placemark":
                self._file.check_limit(limits.ROW_LIMIT, len(self.records) + 1)
                self._builder, self._placemark_depth = TreeBuilder(), len(self._open_tags)
            elif tag == "Folder":
                self._folder_names.append("")
            elif tag == "NetworkLink":
                self.link_count += 1
        if self._builder is not None:
            self._builder.start(tag, {"name": attributes["name"]} if "name" in attributes else {})

    def _add_text(self, text: str) -> None:
        if self._builder is not None:
            self._builder.data(text)
        elif self._open_tags[-2:] == ["Folder", "name"]:
            folder_name = (self._folder_names[-1] + text).strip()
            self._folder_names[-1] = folder_name[: limits.MAX_NAME_LENGTH]

    def _end_element(self, _: str) -> None:
        tag = self._open_tags.pop()
        if self._builder is not None:
            element = self._builder.end(tag)
            if len(self._open_tags) < self._placemark_depth:
                self._builder = None
                self._add_placemark(element)
        elif tag == "Folder":
            self._folder_names.pop()

    def _add_placemark(self, placemark: Element) -> None:
        """Append the record and the geometry of a complete `<Placemark>` element."""
        record = {}
        if name := placemark.findtext("name", "").strip():
            record["name"] = name
        for element in placemark.iterfind("ExtendedData//*[@name]"):
            key = element.attrib["name"]
            value = element.findtext("value", element.text or "")
            record.setdefault("name" if key.lower() == "name" else key, value)
        for key, path in (("start", "TimeSpan/begin"), ("end", "TimeSpan/end")):
            if date := placemark.findtext(path):
                record.setdefault(key, date)
        record["folder"] = self._folder_names[-1]
        geometry = None
        try:
            if parts := self._read_geometries(placemark):
                geometry = parts[0] if len(parts) == 1 else shapely.GeometryCollection(parts)
        except InputError:  # a subclass of ValueError
            raise
        except ValueError, shapely.errors.ShapelyError:
            self.row_errors[len(self.records)] = UNREADABLE_GEOMETRY_MESSAGE
        self.records.append(record)
        self.geometries.append(geometry)

    def _read_geometries(self, parent: Element) -> list[shapely.Geometry]:
        """Return the geometries directly inside `parent`, flattening nested containers."""
        geometries: list[shapely.Geometry] = []
        for element in parent:
            if element.tag in _CONTAINER_TAGS:
                geometries += self._read_geometries(element)
            elif element.tag in _GEOMETRY_TAGS:
                geometries.append(self._read_geometry(element))
        return geometries

    @np.errstate(all="ignore")  # a coordinate that overflows is reported later as out of range
    def _read_geometry(self, element: Element) -> shapely.Geometry:
        """Convert an element with one of `_GEOMETRY_TAGS` to a point, line or polygon."""
        match element.tag:
            case "Polygon":
                (shell,), holes = (
                    [self._parse_coordinates(ring.text) for ring in element.iterfind(path)]
                    for path in ("outerBoundaryIs//coordinates", "innerBoundaryIs//coordinates")
                )
                return shapely.Polygon(shell, holes)
            case "LinearRing":
                return shapely.Polygon(self._parse_coordinates(element.findtext("coordinates")))
            case "Model":
                axes = (element.findtext(f"Location/{axis}") for axis in ("longitude", "latitude"))
                text = ",".join(map(str, axes))
            case "Track":
                positions = ((coord.text or "").split() for coord in element.iterfind("coord"))
                text = " ".join(map(",".join, positions))
            case _:
                text = element.findtext("coordinates", "")
        xy = self._parse_coordinates(text)
        if element.tag == "Point" and len(xy) > 1:
            raise ValueError(f"A Point must have one position, got {len(xy)}.")
        return shapely.Point(xy[0]) if len(xy) == 1 else shapely.LineString(xy)

    def _parse_coordinates(self, text: str | None) -> FloatArray:
        """Parse tuples of longitude, latitude and an optional altitude, separated by whitespace."""
        text = text or ""
        # A tuple has one or two commas, so this bounds the memory before the text is split.
        self._file.check_limit(limits.VERTEX_LIMIT, self._vertex_count + text.count(",") // 2)
        # Google Earth accepts whitespace around the commas, although the standard forbids it.
        text = ",".join(map(str.strip, text.split(",")))
        tuples = text.split(maxsplit=int(self._file.get_limit(limits.VERTEX_LIMIT)))
        self._vertex_count += len(tuples)
        self._file.check_limit(limits.VERTEX_LIMIT, self._vertex_count)
        xy = np.empty((len(tuples), 2))
        for index, position in enumerate(tuples):
            longitude, latitude, *remainder = position.split(",")
            if len(remainder) > 1:  # decimal commas would otherwise give a wrong position
                raise ValueError(f"The position {position!r} has more than three values.")
            xy[index] = float(longitude), float(latitude)
        return xy
