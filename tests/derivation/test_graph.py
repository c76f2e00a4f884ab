"""Filtering and searching the forest of links."""

import pytest

from tests.derivation import synthetic_data
from toponymy.derivation.graph import DerivationForest, LinkGraph

IDS = [row[0] for row in synthetic_data.FEATURES]


def create_forest(**filters):
    return DerivationForest(
        LinkGraph(synthetic_data.create_features(), synthetic_data.create_links()), **filters
    )


def get_ids(rows):
    return [IDS[row] for row in rows]


@pytest.mark.parametrize("member", ["river", "town", "dam", "airport"])
def test_tree_members_are_ordered_by_depth_for_any_member(member):
    assert get_ids(create_forest().get_tree_members(IDS.index(member))) == [
        "river",
        "dam",
        "town",
        "airport",
    ]
    assert list(create_forest().get_links(IDS.index(member))["derived_id"]) == [
        "dam",
        "town",
        "airport",
    ]


def test_higher_min_probability_splits_tree():
    split_forest = create_forest(min_probability=0.8)
    assert get_ids(split_forest.get_tree_members(IDS.index("airport"))) == ["town", "airport"]
    assert get_ids(split_forest.get_tree_members(IDS.index("river"))) == ["river", "dam"]
    assert set(split_forest.get_links()["probability"]) == {0.8, 0.9}


def test_derived_category_filter_keeps_ancestors():
    airport_forest = create_forest(derived_categories=["airport"])
    assert get_ids(airport_forest.get_tree_members(IDS.index("dam"))) == [
        "river",
        "town",
        "airport",
    ]
    assert get_ids(airport_forest.find_largest_trees()) == ["river"]
    assert create_forest(derived_categories=[]).get_links().empty


@pytest.mark.parametrize(
    ("source", "derived"), [("river", {"town", "dam"}), ("town", {"airport", "school"})]
)
def test_source_category_filter_keeps_only_matching_links(source, derived):
    assert create_forest().graph.source_categories == ["river", "town"]
    assert set(create_forest(source_category=source).get_links()["derived_id"]) == derived


def test_state_filter_applies_to_derived_feature():
    assert set(create_forest().get_links(state="BB")["derived_id"]) == {"dam", "school"}


def test_largest_trees_count_derived_features_in_state():
    assert get_ids(create_forest().find_largest_trees()) == ["river", "saint"]
    assert get_ids(create_forest().find_largest_trees(state="AA")) == ["river"]
    assert list(create_forest().graph.state_names) == ["AA", "BB"]


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("ESKA", ["town", "alone"]),
        ("eska air", ["airport"]),
        ("saint olm", ["saint"]),
        ("eskaton", ["alone"]),
        ("ska", []),
        (".*", []),
    ],
)
def test_search_returns_one_match_per_tree(query, expected_ids):
    assert get_ids(create_forest().search_by_name(query)) == expected_ids


def test_search_ranks_match_count_above_tree_size():
    features = synthetic_data.create_features().replace(
        {"name": {"Éska Airport": "Éska Olm Airport"}}
    )
    assert get_ids(
        DerivationForest(LinkGraph(features, synthetic_data.create_links())).search_by_name("olm")
    ) == ["saint", "airport"]


def test_example_root_is_deepest_tree():
    assert IDS[create_forest().select_example_root()] == "river"


def test_features_without_links_form_no_trees():
    empty_forest = DerivationForest(
        LinkGraph(synthetic_data.create_features(), synthetic_data.create_links().head(0))
    )
    assert (
        empty_forest.select_example_root(),
        len(empty_forest.find_largest_trees()),
        get_ids(empty_forest.get_tree_members(0)),
    ) == (None, 0, ["airport"])
