"""Train a shipped regional atlas. The world is trained by `toponymy train`.

python -m scripts.train_atlas REGION NAMES.csv
"""

import tomllib
from pathlib import Path

import typer

from toponymy.geo.features.point_reader import PointReadOptions, read_point_dataset
from toponymy.geo.region import Region
from toponymy.names import checkpoint_io
from toponymy.paths import CHECKPOINTS_DIRECTORY, REGIONS_DIRECTORY
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.train import run_atlas_training

TRAINING_CONFIGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def main(region: str, file: Path) -> None:
    """Write checkpoints/REGION with the settings of train_atlas.toml, resuming if interrupted."""
    region_config, checkpoint_directory = TRAINING_CONFIGS[region], CHECKPOINTS_DIRECTORY / region
    config = AtlasConfig(**TRAINING_CONFIGS["settings"] | region_config["settings"])
    command = f"python -m scripts.train_atlas {region} {file.name}"
    places = read_point_dataset(file, PointReadOptions())
    shipped_region = Region.load(REGIONS_DIRECTORY / region)
    with run_atlas_training(
        places,
        shipped_region,
        config,
        checkpoint_directory,
        region_config["credit"],
        command,
        _print_progress,
    ) as (checkpoint, _):
        checkpoint_io.save_checkpoint(checkpoint, checkpoint_directory)
    print(checkpoint.card.scores)


def _print_progress(stage: str, fraction: float) -> None:
    if fraction == 1:
        print(f"{stage}: done", flush=True)


if __name__ == "__main__":
    typer.run(main)
