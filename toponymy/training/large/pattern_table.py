"""Count the n-grams that the Patterns page searches, in a sample of a large corpus."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.names.alphabet import Alphabet, normalize_whitespace
from toponymy.names.ngrams import NgramTable
from toponymy.training.large.config import LargeAtlasConfig
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.units import assign_places, load_gazetteer_towns
from toponymy.types import BoolArray

_ALPHABET_SIZE = 88
_MAX_NGRAM_LENGTH = 6
_MIN_TOWN_COVERAGE = 0.9
_BATCH_SIZE = 10_000
_COMMA_BELOW_COUNTRIES = ("RO", "MD")


def build_pattern_table(
    corpus: LargeCorpus, config: LargeAtlasConfig
) -> tuple[NgramTable, Alphabet]:
    """Count the 3- to 6-grams of the places that `select_pattern_places` selects.

    Parameters
    ----------
    corpus
        The places, including the held-out ones.
    config
        The size of the sample, and its seed.

    Returns
    -------
    table : NgramTable
        Counts in which a name counts once per unit.
    alphabet : Alphabet
        The alphabet of its keys.
    """
    sample = select_pattern_places(corpus, config)
    unit_indices = sample["unit"].to_numpy()
    uses_comma_below = corpus.region.units["country"].isin(_COMMA_BELOW_COUNTRIES).to_numpy()
    names = simplify_spelling(sample["name"], uses_comma_below[unit_indices])
    alphabet = Alphabet.from_names(names, _ALPHABET_SIZE)
    normalized_names = [normalize_whitespace(alphabet.transliterate(name)) for name in names]
    places = pd.DataFrame({"name": normalized_names, "unit": unit_indices}).drop_duplicates()
    places = places[places["name"] != ""]
    return _count_ngrams(places, alphabet, len(corpus.region.units)), alphabet


def select_pattern_places(corpus: LargeCorpus, config: LargeAtlasConfig) -> pd.DataFrame:
    """Select the gazetteer's towns and the most populous places of each unit, then of the corpus.

    Parameters
    ----------
    corpus
        The places. Ties in population are broken at random.
    config
        Each unit gets `pattern_names_per_unit` places if it has so many. Further places are added
        only up to a total of `pattern_place_count`.

    Returns
    -------
    DataFrame
        `name` and `unit`. If the corpus has nearly all of the gazetteer's towns, the missing ones
        are added, so that no pattern has a lower count than in the gazetteer.
    """
    is_town, towns = _match_gazetteer_towns(corpus)
    rows = np.random.default_rng(config.seed).permutation(len(is_town)).astype(np.int32)
    rows = rows[np.lexsort([-corpus.populations[rows], ~is_town[rows]])]
    unit_indices = corpus.unit_indices[rows]
    unit_ranks = pd.Series(unit_indices).groupby(unit_indices).cumcount().to_numpy()
    is_required = is_town[rows] | (unit_ranks < config.pattern_names_per_unit)
    additional_count = max(0, config.pattern_place_count - int(is_required.sum()))
    rows = np.concatenate([rows[is_required], rows[~is_required][:additional_count]])
    names = corpus.names.take(corpus.name_indices[rows]).to_pandas()
    sample = pd.DataFrame({"name": names, "unit": corpus.unit_indices[rows]})
    if len(towns) and towns["is_in_corpus"].mean() >= _MIN_TOWN_COVERAGE:
        missing_towns = towns.loc[~towns["is_in_corpus"], ["name", "unit"]]
        return pd.concat([sample, missing_towns], ignore_index=True)
    return sample


def simplify_spelling(names: pd.Series[str], uses_comma_below: BoolArray) -> pd.Series[str]:
    """Rewrite names as people type them in a search.

    Parameters
    ----------
    names
        Names as written.
    uses_comma_below
        For each name, whether it is Romanian.

    Returns
    -------
    Series
        The names in NFC, without a trailing qualifier or scholarly diacritics.
    """
    names = names.str.replace(r"\s*[(\[/,].*", "", regex=True).str.normalize("NFD")
    # Romanized Persian, Hindi and Japanese have macrons, and dots, lines and cedillas below.
    names = names.str.replace("[\u0304\u0323\u0331]", "", regex=True)
    names = names.str.replace("([dhzDHZ])\u0327", r"\1", regex=True)
    # GeoNames writes the Romanian comma below in two ways, one of which is the Turkish cedilla.
    return names.mask(uses_comma_below, names.str.replace("\u0327", "\u0326")).str.normalize("NFC")


def _match_gazetteer_towns(corpus: LargeCorpus) -> tuple[BoolArray, pd.DataFrame]:
    """Match by name and unit. Return a mask of places, and the towns with `is_in_corpus`."""
    units, towns = corpus.region.units, load_gazetteer_towns()
    towns = towns[towns["country"].isin(units["country"])]
    towns = towns.assign(unit=assign_places(units, towns))
    towns = towns[towns["unit"] != OUTSIDE_UNIT_INDEX]
    name_indices = pc.index_in(pa.array(towns["name"], pa.string()), corpus.names).fill_null(-1)
    town_keys = np.asarray(name_indices, np.int64) * len(units) + towns["unit"]
    place_keys = pd.Series(corpus.name_indices.astype(np.int64) * len(units) + corpus.unit_indices)
    is_town = place_keys.isin(town_keys)
    return is_town.to_numpy(), towns.assign(is_in_corpus=town_keys.isin(place_keys[is_town]))


def _count_ngrams(places: pd.DataFrame, alphabet: Alphabet, unit_count: int) -> NgramTable:
    """Count in batches of names of similar length, which bounds the memory for padding."""
    places = places.sort_values("name", key=lambda names: names.str.len(), kind="stable")
    keys, columns, counts = [np.zeros(1, np.int64)], [], []
    for start in range(0, len(places), _BATCH_SIZE):
        batch = places.iloc[start : start + _BATCH_SIZE]
        codes = alphabet.encode(batch["name"].tolist())
        table = NgramTable.from_encoded_names(
            codes, batch["unit"].to_numpy(), unit_count, _MAX_NGRAM_LENGTH
        )
        entries = table.counts.tocoo()
        keys.append(table.keys[entries.row])
        columns.append(entries.col)
        counts.append(entries.data)
    distinct_keys, rows = np.unique(np.concatenate(keys), return_inverse=True)
    matrix = sparse.csr_array(
        (np.concatenate(counts), (rows[1:], np.concatenate(columns))),
        shape=(len(distinct_keys), unit_count),
    )
    return NgramTable.from_counts(distinct_keys, matrix)
