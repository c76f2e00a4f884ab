"""Credible regions, top units and the scores of a global region."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from toponymy.geo.distance import KM_PER_DEGREE
from toponymy.geo.region import Region, RegionMetadata
from toponymy.names.evaluation import compute_credible_region, create_scorer, find_top_columns


@pytest.mark.parametrize("concentration", [0.05, 1, 100])
def test_credible_region_matches_a_full_sort(concentration):
    rng = np.random.default_rng(0)
    posterior, areas = rng.dirichlet([concentration] * 300, 20), rng.lognormal(size=300)
    masks = compute_credible_region(posterior, 0.8, areas)
    for probability, mask in zip(posterior, masks, strict=True):
        order = np.argsort(-probability / areas)
        unit_count = np.searchsorted(probability[order].cumsum(), 0.8) + 1
        assert set(np.flatnonzero(mask)) == set(order[:unit_count])


@pytest.mark.parametrize("count", [1, 3, 99])
def test_top_columns_match_a_full_sort(count):
    values = np.random.default_rng(0).random((5, 20))
    np.testing.assert_array_equal(find_top_columns(values, count), np.argsort(-values)[:, :count])


def test_global_scores_use_great_circles_and_sum_over_countries():
    longitudes = np.array([179, -179, -177])
    units = gpd.GeoDataFrame(
        {"name": list("abc"), "country": ["AA", "BB", "BB"]},
        geometry=shapely.box(longitudes - 1, -1, longitudes + 1, 1),
        crs=4326,
    )
    region = Region.from_units(RegionMetadata("the world", is_global=True), units)
    centers = region.project_points(np.zeros(3), longitudes)
    true_places = pd.DataFrame(centers[[1, 2]], columns=["x", "y"]).assign(unit=[1, 2])
    posterior = np.array([[0.9, 0.05, 0.05], [0.4, 0.3, 0.3]])

    scores = create_scorer(region, np.full(3, 1 / 3), centers).score_names(posterior, true_places)
    assert scores["km"][0] == pytest.approx(2 * KM_PER_DEGREE)
    assert scores["right_country"].tolist() == [False, True]
