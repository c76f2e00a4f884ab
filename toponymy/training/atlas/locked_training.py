"""Atlas training for the app: one run at a time, with state in a temporary directory."""

import atexit
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from toponymy.errors import ToponymyError
from toponymy.geo.features.point_reader import PointDataset
from toponymy.geo.region import Region
from toponymy.names.atlas import Atlas
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.train import run_atlas_training, scale_config_to_dataset
from toponymy.types import StageProgressCallback

MAX_INTERRUPTED_RUNS = 3  # the most recent ones are kept, so that they can resume

_training_lock = Lock()  # torch's random state is global, and a run uses every core
# A run's directory is named by a hash of its inputs, so only the same data can resume it.
_runs_directory = TemporaryDirectory(prefix="toponymy-")
atexit.register(_runs_directory.cleanup)


def train_atlas_with_lock(
    named_places: PointDataset,
    region: Region,
    *,
    epochs: int,
    credit: str,
    command: str,
    on_progress: StageProgressCallback,
) -> Atlas:
    """Train an atlas under the process-wide lock, resuming an interrupted run if possible.

    Parameters
    ----------
    named_places, region, credit, command, on_progress
        See `run_atlas_training`.
    epochs
        Epochs of the letter model, or 0 for the default of `scale_config_to_dataset`.

    Returns
    -------
    Atlas
        The trained atlas, in memory only.

    Raises
    ------
    ToponymyError
        If another run holds the lock for three seconds, or the places are unusable.
    """
    if not _training_lock.acquire(timeout=3):  # a cancelled run first finishes its step
        raise ToponymyError("The server is training another atlas; try again in a few minutes.")
    try:
        run_directories = sorted(
            Path(_runs_directory.name).glob("*/*"), key=lambda directory: -directory.stat().st_mtime
        )
        for directory in run_directories[MAX_INTERRUPTED_RUNS:]:
            shutil.rmtree(directory)
        config = scale_config_to_dataset(AtlasConfig(epochs=epochs), len(named_places.table))
        output_path = Path(_runs_directory.name, "atlas")
        with run_atlas_training(
            named_places, region, config, output_path, credit, command, on_progress
        ) as (checkpoint, _):
            return Atlas(checkpoint)
    finally:
        _training_lock.release()
