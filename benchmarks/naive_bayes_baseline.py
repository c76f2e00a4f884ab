"""A baseline country classifier: multinomial naive Bayes over character 1- to 5-grams.

It stores counts only for the n-grams of the names to score, so that it can be fitted on millions of
names in hundreds of countries, for which scikit-learn's dense matrix would need gigabytes.
"""

import numpy as np
import pandas as pd

from toponymy.types import IntArray

_MAX_NGRAM_LENGTH = 5
_SMOOTHING_PSEUDOCOUNT = 0.1
_HASH_MULTIPLIER = 1_099_511_628_211  # the 64-bit FNV prime


def compute_log_likelihoods(train_places: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """Fit the classifier, and compute log P(name | country).

    Parameters
    ----------
    train_places
        `name` and `country`.
    names
        The names to score.

    Returns
    -------
    DataFrame
        The index of `names`, and a column per country.
    """
    query_hashes, name_indices = _hash_ngrams(names)
    counts_by_country = {
        country: np.unique_counts(_hash_ngrams(country_names)[0])
        for country, country_names in train_places.groupby("country")["name"]
    }
    vocabulary = np.unique(np.concatenate([hashes for hashes, _ in counts_by_country.values()]))
    is_in_vocabulary = np.isin(query_hashes, vocabulary)
    ngram_hashes, ngram_indices = np.unique(query_hashes[is_in_vocabulary], return_inverse=True)
    log_likelihoods = {}
    for country, (hashes, counts) in counts_by_country.items():
        ngram_counts = pd.Series(counts, hashes).reindex(ngram_hashes, fill_value=0).to_numpy()
        total_count = counts.sum() + _SMOOTHING_PSEUDOCOUNT * len(vocabulary)
        log_probabilities = np.log((ngram_counts + _SMOOTHING_PSEUDOCOUNT) / total_count)
        log_likelihoods[country] = np.bincount(
            name_indices[is_in_vocabulary], log_probabilities[ngram_indices], len(names)
        )
    return pd.DataFrame(log_likelihoods, index=names.index)


def _hash_ngrams(names: pd.Series) -> tuple[IntArray, IntArray]:
    """Return a 64-bit hash of each n-gram of each name, and the index of that name."""
    bounded_names = [f"^{name.lower()}$" for name in names.tolist()]
    code_points = np.frombuffer("".join(bounded_names).encode("utf-32-le"), "<u4")
    owners = np.repeat(np.arange(len(names)), list(map(len, bounded_names)))
    hashes = np.zeros(len(code_points) + 1, np.int64)
    hash_chunks, owner_chunks = [], []
    for offset in range(_MAX_NGRAM_LENGTH):
        hashes = hashes[:-1] * _HASH_MULTIPLIER + code_points[offset:]
        is_within_name = owners[: len(hashes)] == owners[offset:]
        hash_chunks.append(hashes[is_within_name])
        owner_chunks.append(owners[offset:][is_within_name])
    return np.concatenate(hash_chunks), np.concatenate(owner_chunks)
