"""The binary layout and name keys of the gazetteer, shared by its reader and its builder."""

import re
import zlib
from enum import IntEnum
from hashlib import blake2b

import numpy as np
import shapely
from anyascii import anyascii
from shapely.geometry.base import BaseGeometry

from toponymy.paths import ASSETS_DIRECTORY

GAZETTEER_DIRECTORY = ASSETS_DIRECTORY / "gazetteer"

# Row 0 is a sentinel, at which every chain of `parent` fields ends. The name and the outline of a
# row span from the previous row's end offset to its own. Rows with an outline come first.
PLACE_DTYPE = np.dtype([
    ("lat", "<f4"),
    ("lon", "<f4"),
    ("radius_km", "<f2"),
    ("log_weight", "<f2"),  # log of the prior weight of a mention, in equivalent inhabitants
    ("geonames_id", "<u4"),
    ("name_end", "<u4"),
    ("parent", "<u2"),
    ("country", "S2"),
    ("kind", "u1"),
])  # fmt: skip

# The index is a sorted array of 64-bit entries. From the high bits down, each has the hash of a
# name key, a `MatchType` and a row.
HASH_BITS = 43
MATCH_BITS = 2
ROW_BITS = 19

# About 200 m. With a power of two, most bytes of a coordinate are zero and compress well.
OUTLINE_GRID_DEGREES = 2**-9

_WORD_PATTERN = re.compile(r"[a-z0-9]+")
_ABBREVIATION_EXPANSIONS = {
    "st": "saint", "ste": "sainte", "ft": "fort", "mt": "mount", "mts": "mountains",
    "pt": "point", "co": "county", "twp": "township", "hts": "heights", "sta": "santa",
    "n": "north", "s": "south", "e": "east", "w": "west",
}  # fmt: skip


class PlaceKind(IntEnum):
    """The `kind` field of a place. Only kinds up to `COUNTY` can be parents."""

    CONTINENT = 0
    COUNTRY = 1
    PROVINCE = 2
    COUNTY = 3
    DISTRICT = 4
    TOWNSHIP = 5
    TOWN = 6
    REGION = 7
    ISLAND = 8
    RANGE = 9
    RIVER = 10
    LAKE = 11
    SEA = 12
    LANDMARK = 13


class MatchType(IntEnum):
    """Which name of a place a key comes from, in decreasing order of preference."""

    NAME = 0
    ABBREVIATION = 1
    SHORT = 2  # the name without its generic term: "Lamar" for Lamar County
    ALTERNATE = 3


def compress_geometry(geometry: BaseGeometry) -> bytes:
    """Encode an outline for storage.

    Parameters
    ----------
    geometry
        With coordinates snapped to `OUTLINE_GRID_DEGREES`.

    Returns
    -------
    bytes
        Little-endian WKB, compressed with zlib.
    """
    return zlib.compress(shapely.to_wkb(geometry, byte_order=1), 9)


def decompress_geometry(compressed_wkb: bytes) -> BaseGeometry:
    """Decode a stored outline.

    Parameters
    ----------
    compressed_wkb
        A result of `compress_geometry`.

    Returns
    -------
    BaseGeometry
        The original geometry, without loss.
    """
    return shapely.from_wkb(zlib.decompress(compressed_wkb))


def tokenize_name(name: str) -> list[str]:
    """Split a name into normalized words.

    Parameters
    ----------
    name
        A place name in any script.

    Returns
    -------
    list of str
        Lowercase ASCII words, without a leading "the", and with abbreviations such as "St."
        expanded.
    """
    if not name.isascii():
        # Symbols are removed first, because `anyascii` would replace an emoji with its name.
        name = anyascii("".join(c for c in name if c.isalnum() or c.isspace() or c in "-–—/.&"))
    words = _WORD_PATTERN.findall(name.lower().replace("'", "").replace("&", " and "))
    if len(words) > 1 and words[0] == "the":
        del words[0]
    # Abbreviations of whole names ("MT", "N.Y.", "W. Va.") are not expanded.
    if len(words) == 1 or all(len(word) < 3 for word in words):
        return words
    return [_ABBREVIATION_EXPANSIONS.get(word, word) for word in words]


def create_name_key(name: str) -> str:
    """Create the lookup key of a name, which ignores case, accents, punctuation and spaces.

    Parameters
    ----------
    name
        A place name in any script.

    Returns
    -------
    str
        The concatenated words of `tokenize_name`: "saintlouis" for "St. Louis".
    """
    return "".join(tokenize_name(name))


def hash_name_key(key: str, bit_count: int) -> int:
    """Hash a name key with BLAKE2b, which gives the same result in every process.

    Parameters
    ----------
    key
        A result of `create_name_key`.
    bit_count
        Number of bits to keep, at most 64.

    Returns
    -------
    int
        In [0, 2 ** `bit_count`).
    """
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) >> (64 - bit_count)
