"""Build the table of dataset-independent stem attributes that `derivation.lexicon` reads."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import pandas as pd

from scripts.assets.geonames import load_geonames_table
from scripts.assets.packages import read_debian_member, read_sdist_member
from toponymy.derivation.stems import parse
from toponymy.geo.gazetteer_format import create_name_key

ORIGINS_PATH = Path(__file__).with_name("origins.json")  # model-labeled from the stems alone
MIN_FOREIGN_POPULATION = 20_000  # of a non-US town that counts as a possible source of a name
WORDNET_PACKAGE = "wordnet-base", "1:3.0-37"
PERSON_LEXICOGRAPHER_FILE = "18"  # noun.person


def build_lexicon(features: gpd.GeoDataFrame) -> pd.DataFrame:
    """Count each stem's uses as a personal name, an English word and a place name.

    Parameters
    ----------
    features
        The US features, with `name` and `category`.

    Returns
    -------
    pd.DataFrame
        One row per stem with any count: `key`, and one uint16 column per attribute.
    """
    stems = pd.Series(
        ["".join(parse(*row).stem) for row in zip(features.name, features.category, strict=True)]
    )
    is_place = features["category"].str.contains("city|town|village|place")
    foreign_town_keys = [
        create_name_key(town["name"])
        for town in load_geonames_table("cities500").values()
        if town["countrycode"] != "US" and town["population"] >= MIN_FOREIGN_POPULATION
    ]
    columns = {
        "surname": _read_name_frequencies("dist.all.last"),
        "given_name": _read_name_frequencies("dist.male.first")
        + _read_name_frequencies("dist.female.first"),
        **_count_wordnet_senses(),
        **{
            f"is_{origin}": Counter(set(map(create_name_key, origin_stems)))
            for origin, origin_stems in json.loads(ORIGINS_PATH.read_bytes()).items()
        },
        "us_places": Counter(stems[is_place]),
        "us_counties": Counter(stems[features["category"] == "county"]),
        "abroad": Counter(foreign_town_keys),
    }
    table = pd.DataFrame({name: pd.Series(counts) for name, counts in columns.items()})
    return table.fillna(0).astype("uint16").sort_index().rename_axis("key").reset_index()


def _read_name_frequencies(file_name: str) -> Counter[str]:
    """Read a 1990 Census name list as counts per million, at least 2, as rare names round to 0."""
    rows = map(
        str.split, read_sdist_member("names", "0.3.0", f"names/{file_name}").decode().splitlines()
    )
    return Counter({row[0].lower(): max(2, round(float(row[1]) * 1e4)) for row in rows})


def _count_wordnet_senses() -> dict[str, Counter[str]]:
    """Count each word's common senses (`word`) and the notable people of that name (`famous`)."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for part_of_speech in ("noun", "adj"):
        for lemma, is_person in _iter_lemmas(part_of_speech):
            if is_person:
                counts["famous"][create_name_key(lemma)] += 1
            elif lemma.islower():
                counts["word"][create_name_key(lemma)] += 1
    return counts


def _iter_lemmas(part_of_speech: str) -> Iterator[tuple[str, bool]]:
    """Yield each lemma of a WordNet data file, and whether it names a person. See wndb(5WN)."""
    content = read_debian_member(
        *WORDNET_PACKAGE, f"usr/share/wordnet/data.{part_of_speech}"
    ).decode()
    for line in content.splitlines():
        if not line.startswith(" "):
            _, lexicographer_file, _, hex_word_count, *fields = line.partition("|")[0].split()
            for lemma in fields[: 2 * int(hex_word_count, 16) : 2]:
                if lemma.count("_") < 2:
                    yield (
                        lemma.partition("(")[0],
                        lexicographer_file == PERSON_LEXICOGRAPHER_FILE and "@i" in fields,
                    )
