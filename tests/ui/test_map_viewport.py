"""The viewport that a page records for exported figures."""

import toponymy
from toponymy.maps.spec import Viewport
from toponymy.ui.components import deck_map


def test_initial_viewport_contains_the_most_probable_units(open_page, monkeypatch):
    viewports: list[Viewport] = []
    track_viewport = deck_map.track_viewport

    def record_viewport(map_spec, **options):
        track_viewport(map_spec, **options)
        viewports.append(map_spec.viewport)

    monkeypatch.setattr(deck_map, "track_viewport", record_viewport)
    assert not open_page("Locate", region="world", name="Kawashiro").exception
    west, south, east, north = viewports[0].bounds
    ranked_units = toponymy.load_atlas("world").locate("Kawashiro")
    min_lon, min_lat, max_lon, max_lat = ranked_units.head(10).total_bounds
    assert 100 < west < min_lon < max_lon < east < 175
    assert 20 < south < min_lat < max_lat < north < 55
