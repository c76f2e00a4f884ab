"""Measure the time and memory of `read_features`, on Linux.

    python -m benchmarks.read_speed FEATURES.parquet [FILE ...]

The first file is also converted to each other format and measured again.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd

from benchmarks.peak_memory import get_peak_memory_mb
from toponymy.geo.features.reading import read_path, validate_features


def write_format_copies(features: gpd.GeoDataFrame, output_directory: Path) -> Iterator[Path]:
    """Write features as GeoPackage, GeoJSON, CSV and zipped Shapefiles.

    Parameters
    ----------
    features
        The features to convert.
    output_directory
        An existing, empty directory.

    Yields
    ------
    Path
        Each file, once it is written.
    """
    for name in ("copy.gpkg", "copy.geojson"):
        features.to_file(output_directory / name)
        yield output_directory / name
    features.to_wkt().to_csv(output_directory / "copy.csv", index=False)
    yield output_directory / "copy.csv"
    shapefile_directory = output_directory / "shapefiles"
    shapefile_directory.mkdir()
    for geometry_type, layer in features.groupby(features.geom_type.str.removeprefix("Multi")):
        layer.to_file(shapefile_directory / f"{geometry_type}.shp")
    yield Path(shutil.make_archive(str(output_directory / "copy.shp"), "zip", shapefile_directory))


def measure_read(path: Path) -> str:
    """Read a feature file and measure the cost.

    Parameters
    ----------
    path
        The file. Peak memory is cumulative, so each file needs a new process.

    Returns
    -------
    str
        A Markdown table row with the size, counts, CPU seconds and increase of peak memory in MB.
    """
    start, initial_peak_mb = time.process_time(), get_peak_memory_mb()
    result = read_path(path)
    costs = f"{time.process_time() - start:.1f} | {get_peak_memory_mb() - initial_peak_mb:.0f}"
    counts = f"{len(result.features):,} | {len(result.problems):,}"
    return f"| {path.name} | {path.stat().st_size / 1e6:.1f} | {counts} | {costs} |"


def main() -> None:
    """Print one Markdown table row per file, and the time to validate the first file."""
    print("| File | MB | Features | Problems | Seconds | Memory, MB |\n" + "|---" * 6 + "|")
    paths = list(map(Path, sys.argv[1:]))
    features = read_path(paths[0]).features
    with TemporaryDirectory() as directory, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(
            measure_read, [*paths, *write_format_copies(features, Path(directory))]
        ):
            print(row, flush=True)
    start = time.process_time()
    validate_features(features)
    print(f"\nChecking {len(features):,} clean features: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
