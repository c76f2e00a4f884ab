"""Size limits for input files. Uploads have lower limits, to fit a small server's memory."""

import math
from typing import NamedTuple

BYTES_PER_MB = 10**6
MAX_FILE_BYTES = 200 * BYTES_PER_MB
MAX_UPLOAD_MB = 25
MAX_ROW_COUNT = 3_000_000
MAX_MEMBER_COUNT = 1000  # files in a zip, or layers in a GeoPackage
MAX_GEOMETRY_DEPTH = 32  # levels of nested geometry collections
MAX_NAME_LENGTH = 500  # characters


class SizeLimit(NamedTuple):
    """An inclusive maximum for one quantity, which `InputFile.check_limit` enforces.

    Attributes
    ----------
    max_per_file
        The maximum for a file that is not an upload, or infinity.
    max_per_upload
        The maximum for an upload.
    unit_label
        The plural noun in error messages. With "MB", the maximums are uncompressed bytes.
    """

    max_per_file: float
    max_per_upload: int
    unit_label: str = "MB"

    def describe_violation(self, maximum: float) -> str:
        """Describe an exceeded limit for an error message.

        Parameters
        ----------
        maximum
            The value that applied: `max_per_file` or `max_per_upload`.

        Returns
        -------
        str
            A predicate to follow a filename, such as "has more than the limit of 1,000 columns".
        """
        if self.unit_label == "MB":
            return f"unpacks to more than the limit of {maximum // BYTES_PER_MB:.0f} MB"
        return f"has more than the limit of {maximum:,} {self.unit_label}"


# A whole zip or .osm.pbf, much of which is never in memory at once.
ARCHIVE_BYTES_LIMIT = SizeLimit(500 * BYTES_PER_MB, 40 * BYTES_PER_MB)
# One member of a zip, or the decoded cells of a binary format.
CONTENT_BYTES_LIMIT = SizeLimit(500 * BYTES_PER_MB, MAX_UPLOAD_MB * BYTES_PER_MB)
WORKBOOK_BYTES_LIMIT = SizeLimit(100 * BYTES_PER_MB, MAX_UPLOAD_MB * BYTES_PER_MB)
ZIP_MEMBER_LIMIT = SizeLimit(MAX_MEMBER_COUNT, MAX_MEMBER_COUNT, "files in a zip")
COMPRESSED_MEMBER_LIMIT = SizeLimit(8, 1, "Parquet, Excel or OSM files in a zip")
LAYER_LIMIT = SizeLimit(MAX_MEMBER_COUNT, MAX_MEMBER_COUNT, "layers")
ROW_LIMIT = SizeLimit(MAX_ROW_COUNT, 150_000, "rows")
SHEET_ROW_LIMIT = SizeLimit(1_048_576, 1_048_576, "rows")  # the height of an Excel sheet
PLACE_LIMIT = SizeLimit(400_000, 150_000, "places")
COLUMN_LIMIT = SizeLimit(1000, 1000, "columns")
CELL_LIMIT = SizeLimit(70_000_000, 3_500_000, "cells")
VERTEX_LIMIT = SizeLimit(20_000_000, 500_000, "vertices")
OSM_VERTEX_LIMIT = SizeLimit(20_000_000, 2_000_000, "vertices")
XML_ELEMENT_LIMIT = SizeLimit(20_000_000, 1_000_000, "XML elements")
XML_DEPTH_LIMIT = SizeLimit(100, 100, "levels of nested XML elements")
NEIGHBOR_PAIR_LIMIT = SizeLimit(5_000_000, 500_000, "pairs of nearby rows with one name")
# Each line or value can become a Python object, which is many times the size of its text.
LINE_LIMIT = SizeLimit(math.inf, 500_000, "lines")
VALUE_LIMIT = SizeLimit(math.inf, 3_000_000, "values")
