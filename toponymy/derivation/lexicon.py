"""Look up precomputed statistics of a stem, which do not depend on the size of the input file.

| Column | Value |
|---|---|
| `surname`, `given_name` | people per million who have the stem as such a name |
| `famous` | the number of well-known people with the name |
| `word` | the number of its senses as a common English word |
| `is_person`, `is_saint`, `is_people`, ... | 1 for the origin that a language model assigned |
| `us_places`, `us_counties`, `abroad` | the number of places that have the stem |
"""

from collections.abc import Sequence
from functools import cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from toponymy.io import parquet
from toponymy.paths import ASSETS_DIRECTORY

LEXICON_PATH = ASSETS_DIRECTORY / "derivation" / "lexicon.parquet"


def look_up_stems(stem_keys: Sequence[str] | pd.Series) -> pd.DataFrame:
    """Look up stems in the lexicon.

    Parameters
    ----------
    stem_keys
        Normalized stems without spaces. They may repeat.

    Returns
    -------
    DataFrame
        One row per key, in order, with the columns in the module docstring. An unknown key gets
        zeros.
    """
    table = _load_lexicon()
    # An index of all the keys would take five times the memory of the table itself.
    is_requested = pc.is_in(table["key"], pa.array(list(set(stem_keys)), table["key"].type))
    entries: pd.DataFrame = table.filter(is_requested).to_pandas(use_threads=False).set_index("key")
    return entries.reindex(stem_keys, fill_value=0).reset_index(drop=True)


@cache
def _load_lexicon() -> pa.Table:
    return parquet.read_arrow_table(LEXICON_PATH)
