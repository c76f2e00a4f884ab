"""Write the basemap that the browser loads for each shipped atlas.

python -m scripts.assets.basemaps [REGION ...]

Run it after training the world, whose units are split from the provinces of its region assets.
"""

import gzip
from typing import Annotated

import typer

from toponymy.geo.region import Region
from toponymy.maps.basemap import encode_basemap
from toponymy.names.registry import WORLD_ATLAS_ID
from toponymy.paths import (
    CHECKPOINTS_DIRECTORY,
    REGIONS_DIRECTORY,
    STATIC_DIRECTORY,
    list_shipped_regions,
)


def write_basemaps(regions: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Write static/regions/REGION.json.gz for the given regions, or for all."""
    output_directory = STATIC_DIRECTORY / "regions"
    output_directory.mkdir(parents=True, exist_ok=True)
    for region_id in regions or list_shipped_regions():
        directory = CHECKPOINTS_DIRECTORY if region_id == WORLD_ATLAS_ID else REGIONS_DIRECTORY
        basemap = encode_basemap(Region.load(directory / region_id))
        # Compressed in advance, so that the server does not compress it for each request.
        compressed_basemap = gzip.compress(basemap.encode(), mtime=0)
        (output_directory / f"{region_id}.json.gz").write_bytes(compressed_basemap)


if __name__ == "__main__":
    typer.run(write_basemaps)
