"""Build `assets/derivation/`: the US features, the stem lexicon and the inferred links."""

from scripts.assets.derivation import features, lexicon
from scripts.assets.packages import read_debian_member
from toponymy.derivation import us_dataset
from toponymy.derivation.lexicon import LEXICON_PATH
from toponymy.derivation.pipeline import infer


def build_derivation_assets() -> None:
    """Write the features, lexicon, links and link contributions, using the shipped classifier."""
    LEXICON_PATH.parent.mkdir(exist_ok=True)
    us_features = features.build_us_features()
    us_features.to_parquet(us_dataset.FEATURES_PATH, compression="zstd")
    lexicon.build_lexicon(us_features).to_parquet(LEXICON_PATH, compression="zstd")
    license_text = read_debian_member(
        *lexicon.WORDNET_PACKAGE, "usr/share/doc/wordnet-base/copyright"
    )
    LEXICON_PATH.with_name("WordNet.LICENSE").write_bytes(license_text)
    infer(us_features, min_probability=us_dataset.MIN_STORED_PROBABILITY).to_parquet(
        us_dataset.LINKS_PATH, compression="zstd"
    )
    us_dataset.write_contributions()
