"""Sample 200 inferred links for labeling, as CSV with an empty `label` column.

    python -m benchmarks.sample_derivation_links DATA > links.csv

Half come from the shipped features, and the rest equally from each file in DATA/samples. Names that
were labeled for training are excluded. The probability is omitted so that labeling is blind.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import toponymy
from toponymy.paths import ROOT_DIRECTORY
from toponymy.training.derivation.dataset import US_FEATURES_FILE_NAME, load_dataset_features

HALF_SAMPLE_SIZE = 100


def main() -> None:
    """Write the sampled links to standard output."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sample_file_names = sorted(path.name for path in (options.data / "samples").iterdir())
    link_counts = {"shipped": HALF_SAMPLE_SIZE} | dict.fromkeys(
        sample_file_names, HALF_SAMPLE_SIZE // len(sample_file_names)
    )
    features_by_dataset = {
        dataset_name: load_dataset_features(dataset_name, options.data)
        for dataset_name in link_counts
    }
    features_by_dataset[US_FEATURES_FILE_NAME] = toponymy.read_features(
        options.data / "features" / US_FEATURES_FILE_NAME
    )

    labeled_pairs = pd.read_csv(
        ROOT_DIRECTORY / "training-data" / "derivation" / "pairs.csv", dtype=str
    )
    etymologies = pd.read_csv(options.data / "features" / "etymologies-dev.csv")
    training_names = set(etymologies["derived"])
    for dataset_name, ids in labeled_pairs.groupby("data")["derived_id"]:
        features = features_by_dataset[dataset_name]
        training_names |= set(features.loc[features["id"].astype(str).isin(ids), "name"])

    sampled_links = []
    for dataset_name, count in link_counts.items():
        features = features_by_dataset[dataset_name]
        links = toponymy.derive(features).drop(columns="probability").assign(data=dataset_name)
        attributes = features.set_index("id").filter(["name", "category", "states"])
        for side in ("source", "derived"):
            links = links.join(attributes.add_prefix(f"{side}_"), on=f"{side}_id")
        links = links[~links["derived_name"].isin(training_names)]
        sampled_links.append(links.sample(count, random_state=options.seed))
    pd.concat(sampled_links).assign(label="").to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
