"""Build `assets/gazetteer/` and `static/world.json`."""

from scripts.assets.gazetteer import (
    areas,
    districts,
    physical_features,
    towns,
    united_states,
    world_basemap,
)
from scripts.assets.gazetteer.entry import add_aliases
from scripts.assets.gazetteer.writer import write_gazetteer
from toponymy.paths import STATIC_DIRECTORY


def build_gazetteer() -> None:
    """Merge all sources into one list of entries, and write the gazetteer and the world basemap."""
    continents, countries, regions = areas.build_countries()
    provinces, province_groups = areas.build_provinces(countries)
    counties = united_states.build_counties(provinces)
    settlements = towns.build_towns(countries, provinces, counties)
    areas.assign_area_weights([*counties.values(), *provinces, *province_groups], settlements)
    settlements += united_states.build_census_places(counties, settlements)
    entries = [
        *continents,
        *countries.values(),
        *province_groups,
        *provinces,
        *counties.values(),
        *regions,
        *physical_features.build_physical_features(countries, provinces),
        *settlements,
    ]
    entries += districts.build_districts(provinces, entries)
    add_aliases(entries)
    # Entries without keys are not written, so their children move to the next ancestor.
    for entry in entries:
        entry.parent = next((area for area in entry.iter_ancestors() if area.keys), None)
    write_gazetteer([entry for entry in entries if entry.keys])
    (STATIC_DIRECTORY / "world.json").write_text(
        world_basemap.build_world_basemap(), encoding="utf-8"
    )
