"""The function that test_limits.py runs in a memory-limited worker process."""

import os

import openpyxl  # noqa: F401 (modules imported here do not count against the memory limit)
import pyogrio  # noqa: F401

from toponymy.geo.features.reading import read_feature_file
from toponymy.geo.region_builder import load_region
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names
from toponymy.names import checkpoint_io
from toponymy.names.alphabet import Alphabet
from toponymy.names.untrusted_loader import load_untrusted_atlas
from toponymy.patterns import lists, query
from toponymy.text import pipeline, sources

READERS = {
    "features": lambda file: read_feature_file(file).features,
    "names": read_names,
    "texts": sources.read_table_file,
    "text": lambda file: pipeline.validate_text(sources.read_text(file.name, file.content)),
    "polygons": load_region,
    "dump": lists.from_dump,
    "atlas": lambda file: checkpoint_io.load_checkpoint(file.content),
    "uploaded atlas": lambda file: load_untrusted_atlas(file.name, file.content.read_bytes()),
    "name": lambda file: Alphabet.from_names(["a"]).normalize_name(file.read_text()),
    "patterns": lambda file: query.parse_query(file.read_text()),
}


def count_records(reader_name, path, is_upload):
    """Run one of `READERS` on the file at `path`, and return the length of its result."""
    os.environ["OSMIUM_POOL_THREADS"] = "1"  # each thread reserves a stack
    file = (
        InputFile.from_upload(path.name, path.read_bytes())
        if is_upload
        else InputFile.from_source(path)
    )
    return len(READERS[reader_name](file))
