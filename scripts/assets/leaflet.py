"""Copy Leaflet into `static/`, so that the folium map needs no CDN."""

from scripts.assets.packages import read_npm_member
from toponymy.paths import STATIC_DIRECTORY

LEAFLET_VERSION = "1.9.4"  # the version that folium targets
PACKAGE_MEMBERS = {
    "leaflet.js": "dist/leaflet.js",
    "leaflet.css": "dist/leaflet.css",
    "leaflet.LICENSE": "LICENSE",
}


def vendor_leaflet() -> None:
    """Write Leaflet's script, stylesheet and license to `static/vendor/`."""
    (STATIC_DIRECTORY / "vendor").mkdir(parents=True, exist_ok=True)
    for name, member in PACKAGE_MEMBERS.items():
        (STATIC_DIRECTORY / "vendor" / name).write_bytes(
            read_npm_member("leaflet", LEAFLET_VERSION, member)
        )
