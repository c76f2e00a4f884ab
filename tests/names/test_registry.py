"""Resolution of region names, and selection of a region for a country."""

import pytest

from toponymy.geo import gazetteer
from toponymy.geo.country_names import COUNTRY_ALIASES
from toponymy.names import registry
from toponymy.paths import shipped_atlases


@pytest.mark.parametrize(
    ("name", "expected_id"),
    [
        ("JAPAN", "japan"),
        ("jp", "japan"),
        ("Germany", "germany"),
        ("DE", "de"),
        ("U.K.", "united-kingdom"),
        ("South Korea", "south-korea"),
        ("Côte d’Ivoire", "ivory-coast"),
        ("türkiye", "turkey"),
        ("the Czech Republic", "czechia"),
        ("St. Lucia", "saint-lucia"),
        ("ST", "sao-tome-and-principe"),
        ("NA", "namibia"),
        ("./japan", None),
        ("", None),
    ],
)
def test_region_name_resolves_to_its_canonical_id(name, expected_id):
    assert registry.resolve_region_id(name) == expected_id


def test_every_country_is_reachable_by_its_id_code_and_aliases():
    views = registry.get_country_views()
    assert len(views) > 240
    assert views.keys().isdisjoint(shipped_atlases())
    for region_id, view in views.items():
        for name in (region_id, view.country_code, *COUNTRY_ALIASES.get(view.country_code, [])):
            expected_id = name.lower() if name.lower() in shipped_atlases() else region_id
            assert registry.resolve_region_id(name) == expected_id


def test_suggestions_are_the_nearest_spellings():
    assert registry.suggest_region_ids("Japn") == ["japan"]
    assert registry.suggest_region_ids("swizerland")[0] == "switzerland"
    assert set(registry.suggest_region_ids("korea")) == {"north-korea", "south-korea"}
    assert registry.suggest_region_ids("qqqqqq") == []


def test_regional_atlas_is_preferred_to_a_country_view():
    region_ids = map(registry.get_atlas_id_for_country, ["IE", "CH", "BE", "JP", "VA", None])
    assert list(region_ids) == [
        "britain-ireland", "switzerland", "low-countries", "japan", "vatican", "world",
    ]  # fmt: skip
    assert registry.get_atlas_id_for_place(gazetteer.named("Porto")[0]) == "iberia"
    assert registry.get_atlas_id_for_place(gazetteer.named("Funchal")[0]) == "portugal"
