"""Write the shipped regions, their basemaps, the gazetteer and the vendored map libraries."""

from scripts.assets import basemaps, derivation, gazetteer, leaflet, regions, switzerland
from scripts.assets.packages import read_npm_member
from toponymy.paths import REGIONS_DIRECTORY, STATIC_DIRECTORY

DECK_GL_VERSION = "9.4.3"  # pydeck targets version 9, and version 10 is three times as large

for region_id in ["switzerland", *regions.REGION_CONFIGS]:
    region = (
        regions.build_region(region_id)
        if region_id in regions.REGION_CONFIGS
        else switzerland.build_swiss_region()
    )
    region.save(REGIONS_DIRECTORY / region_id)
basemaps.write_basemaps()

gazetteer.build_gazetteer()
derivation.build_derivation_assets()

vendor_directory = STATIC_DIRECTORY / "vendor"
vendor_directory.mkdir(exist_ok=True)
bundles = [
    read_npm_member(f"@deck.gl/{package}", DECK_GL_VERSION, "dist.min.js")
    for package in ("core", "layers", "json")
]
(vendor_directory / "deck.gl.min.js").write_bytes(b";\n".join(bundles))
(vendor_directory / "deck.gl.LICENSE").write_bytes(
    read_npm_member("@deck.gl/core", DECK_GL_VERSION, "LICENSE")
)
leaflet.vendor_leaflet()
