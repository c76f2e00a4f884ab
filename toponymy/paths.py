"""Locate the data directories, and list the regions and atlases that ship in them."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
_BUNDLE_DIRECTORY = _PACKAGE_DIRECTORY / "_bundle"

# A wheel bundles the app and its data inside the package. A checkout has them next to it.
ROOT_DIRECTORY = _BUNDLE_DIRECTORY if _BUNDLE_DIRECTORY.is_dir() else _PACKAGE_DIRECTORY.parent
ASSETS_DIRECTORY = ROOT_DIRECTORY / "assets"
CHECKPOINTS_DIRECTORY = ROOT_DIRECTORY / "checkpoints"
STATIC_DIRECTORY = ROOT_DIRECTORY / "static"
REGIONS_DIRECTORY = ASSETS_DIRECTORY / "regions"


def list_shipped_regions() -> list[str]:
    """Return the sorted ids of the regions whose map is shipped, with or without an atlas."""
    return sorted(path.parent.name for path in REGIONS_DIRECTORY.glob("*/region.json"))


def shipped_atlases() -> list[str]:
    """Return the sorted ids of the regions that ship with a trained atlas."""
    return [
        region_id
        for region_id in list_shipped_regions()
        if (CHECKPOINTS_DIRECTORY / region_id / "card.json").is_file()
    ]
