"""Synthetic place names, and a region of four unit squares in a row."""

import io
import zipfile
from functools import cache

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from toponymy.geo.region import Region, RegionMetadata
from toponymy.names.alphabet import Alphabet
from toponymy.names.ngrams import NgramTable
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.lists import ListedNames

UNIT_COUNT = 4
WEST_UNIT_MASK = np.arange(UNIT_COUNT) < 2


@cache
def create_square_region():
    squares = [shapely.box(x, 0, x + 1, 1) for x in range(UNIT_COUNT)]
    columns = {"name": list("ABCD"), "province": ["West", "West", "East", "East"]}
    return Region.from_units(
        RegionMetadata("Squareland"), gpd.GeoDataFrame(columns, geometry=squares, crs=4326)
    )


def create_listed_names(name_unit_pairs):
    places = pd.DataFrame(list(name_unit_pairs), columns=["name", "unit"])
    return ListedNames(
        places.assign(lat=0.5, lon=places["unit"] + 0.5), create_square_region(), "Synthetic"
    )


def create_counted_names(name_unit_pairs, *, pruned=False):
    names, units = zip(*name_unit_pairs, strict=True)
    alphabet = Alphabet.from_names(names)
    table = NgramTable.from_encoded_names(alphabet.encode(names), np.array(units), UNIT_COUNT)
    if pruned:  # drop the n-grams of five or more symbols that occur in only one name
        is_kept = (table.keys < 128**4) | (table.counts.sum(axis=1) > 1)
        table = NgramTable.from_counts(table.keys[is_kept], table.counts[is_kept])
    return CountedNames(table, alphabet, create_square_region(), "Synthetic")


def generate_stems(stem_count, seed=0):
    """Return random five-letter strings of alternating consonants and vowels."""
    rng = np.random.default_rng(seed)
    letters = [
        rng.choice(list(choices), stem_count)
        for choices in ("bdfglmprst", "aeiou") * 2 + ("bdfglmprst",)
    ]
    return ["".join(stem) for stem in zip(*letters, strict=True)]


def generate_villages(village_count=600, *, west=6.9, south=46.6, width=2.0, height=0.6):
    """Return places whose names end in -ville in the western half and -ikon in the eastern."""
    x, y = np.random.default_rng(0).random((2, village_count))
    names = [
        stem.title() + ("ville" if x_fraction < 0.5 else "ikon")
        for stem, x_fraction in zip(generate_stems(village_count), x, strict=True)
    ]
    lat, lon = (south + height * y).round(4), (west + width * x).round(4)
    return pd.DataFrame({"name": names, "lat": lat, "lon": lon})


def create_geonames_dump(country_code="CH"):
    """Return a zip archive in the GeoNames dump layout, with 600 villages and one stream."""
    rows = [(*row, "P", "PPL") for row in generate_villages().itertuples(index=False)]
    rows.append(("Bachikon", 47.0, 8.0, "H", "STM"))
    lines = [
        "\t".join(
            map(
                str,
                [
                    index + 1,
                    name,
                    name,
                    "Alias",
                    *other_cells,
                    country_code,
                    *[""] * 9,
                    "2020-01-01",
                ],
            )
        )
        for index, (name, *other_cells) in enumerate(rows)
    ]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("readme.txt", "About this file")
        archive.writestr(f"{country_code}.txt", "\n".join(lines) + "\n")
    return buffer.getvalue()
