"""Load an uploaded atlas without letting it block the server or exhaust its memory.

A few bytes of Parquet, NumPy or ONNX data can expand to gigabytes. A subprocess with time and
memory limits therefore loads the atlas first, and the server repeats only the steps that succeeded
there. The ONNX graphs always run in a sandbox.
"""

import zipfile
from pathlib import Path

import shapely

from toponymy.errors import CheckpointError
from toponymy.io.input_file import InputFile
from toponymy.names.atlas import Atlas
from toponymy.names.checkpoint_io import extract_atlas_file, load_checkpoint_directory
from toponymy.runtime.model_card import CARD_FILENAME
from toponymy.runtime.subprocess_worker import SubprocessWorker, WorkerError

MAX_ATLAS_UPLOAD_MB = 50  # applies to both the compressed and the decompressed size
LOAD_TIMEOUT_SECONDS = 60
LOAD_MEMORY_LIMIT_MB = 500
_MAX_CARD_BYTES = 200_000


def load_untrusted_atlas(file_name: str, content: bytes) -> Atlas:
    """Validate an uploaded `.atlas` file in a subprocess, then load it.

    Parameters
    ----------
    file_name
        The name of the upload in error messages.
    content
        The zip archive.

    Returns
    -------
    Atlas
        An atlas whose ONNX graphs run in a sandbox.

    Raises
    ------
    CheckpointError
        If the atlas is invalid, or exceeds a size, time or memory limit.
    """
    file = InputFile(file_name, content, MAX_ATLAS_UPLOAD_MB * 10**6)
    with extract_atlas_file(file) as directory:
        try:
            _validation_worker(directory, file_name)
        except WorkerError as error:
            raise CheckpointError(
                f"{file_name} is damaged, or takes over {LOAD_TIMEOUT_SECONDS} seconds or "
                f"{LOAD_MEMORY_LIMIT_MB} MB to open."
            ) from error
        finally:
            _validation_worker.stop_when_idle()
        return Atlas(load_checkpoint_directory(directory, display_name=file_name, sandboxed=True))


def _validate_in_subprocess(checkpoint_directory: Path, file_name: str) -> None:
    """Load the atlas, enforce the upload size limits, and run its most expensive queries."""
    atlas = Atlas(load_checkpoint_directory(checkpoint_directory, display_name=file_name))
    region = atlas.region
    layers = region.units, region.edges, region.lakes
    vertex_count = sum(shapely.get_num_coordinates(layer.geometry).sum() for layer in layers)
    table_bytes = sum(table.memory_usage(deep=True).sum() for table in (*layers, region.towns))
    table_bytes += atlas.checkpoint.training_names.bits.nbytes
    card_bytes = (checkpoint_directory / CARD_FILENAME).stat().st_size
    array_bytes = sum(map(_get_uncompressed_size, checkpoint_directory.glob("*.npz")))
    ngram_table, _ = atlas.checkpoint.get_ngram_counts()
    for description, size, limit in [
        ("units", len(region.units), 10_000),
        ("towns", len(region.towns), 15_000),
        ("edges and lakes", len(region.edges) + len(region.lakes), 100_000),
        ("points in its outlines", vertex_count, 1_000_000),
        ("n-gram counts", ngram_table.counts.nnz, 5_000_000),
        ("bytes of tables", table_bytes, 20_000_000),
        ("bytes of arrays", array_bytes, 30_000_000),
        ("bytes in its card", card_bytes, _MAX_CARD_BYTES),
    ]:
        if size > limit:
            raise CheckpointError(
                f"{file_name} has {size:,} {description}, and the limit for an upload is "
                f"{limit:,}; the commands open larger atlases."
            )
    atlas.locate("Grimsby")
    atlas.naming_regions(2)  # the only query whose time is quadratic in the number of units


def _get_uncompressed_size(archive_path: Path) -> int:
    """Return the total size in bytes of the members of a zip archive."""
    with zipfile.ZipFile(archive_path) as archive:
        return sum(member.file_size for member in archive.infolist())


_validation_worker = SubprocessWorker(
    _validate_in_subprocess,
    timeout_seconds=LOAD_TIMEOUT_SECONDS,
    max_memory_mb=LOAD_MEMORY_LIMIT_MB,
)
