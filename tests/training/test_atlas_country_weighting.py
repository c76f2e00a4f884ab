import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import torch
from shapely import box

import toponymy
from toponymy.geo.region import Region, RegionMetadata
from toponymy.names import checkpoint_io
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.atlas.fit import fit_checkpoint
from toponymy.training.loop import TrainingRun

CONFIG = AtlasConfig(
    epochs=4, hidden=16, rank=4, gram_epochs=3, country_cap=150, training_cap=150, plain=0.3,
    longest_gram=5,
)  # fmt: skip
SUFFIX_BY_COUNTRY = {"AA": "bý", "BB": "ov"}


def create_striped_world():
    """Return a region of two alternating countries, and places: four times as many in AA as BB."""
    rng, west_longitudes = np.random.default_rng(0), range(-160, 160, 40)
    units = gpd.GeoDataFrame(
        {"name": [f"From {x}" for x in west_longitudes], "country": ["AA", "BB"] * 4},
        geometry=[box(x, 0, x + 40, 30) for x in west_longitudes],
        crs=4326,
    )
    region = Region.from_units(
        RegionMetadata("Stripes", view=[-100, 0, 100, 30], is_global=True), units
    )
    unit_indices = np.repeat(range(8), [160, 40] * 4)
    stems = ["".join(rng.choice(list("adeiklmnrst"), 4)) for _ in unit_indices]
    places = pd.DataFrame(rng.uniform(8, 22, (len(unit_indices), 2)), columns=["lat", "lon"])
    places["name"] = np.char.add(
        stems, [SUFFIX_BY_COUNTRY[code] for code in units["country"][unit_indices]]
    )
    return region, places.assign(lon=places["lon"] + np.array(west_longitudes)[unit_indices])


def train_serialized_atlas(run_directory):
    torch.set_num_threads(1)
    region, places = create_striped_world()
    corpus = TrainingCorpus.from_places(places, region, CONFIG)
    run = TrainingRun(run_directory, 0, lambda *_: None)
    return checkpoint_io.serialize_checkpoint(
        fit_checkpoint(corpus, CONFIG, run, file_name="made up", credit="", command="")
    )


def test_atlas_learns_countries_and_caps_their_prior(tmp_path):
    (tmp_path / "stripes.atlas").write_bytes(train_serialized_atlas(tmp_path))
    atlas = toponymy.load_atlas(tmp_path / "stripes.atlas")
    is_first_country = atlas.units["country"] == "AA"
    assert atlas.model.prior[is_first_country].sum() == pytest.approx(0.5)
    accented, unaccented, other = atlas.posterior(["Grimsbý", "Grimsby", "Grimsov"])[
        :, is_first_country
    ].sum(1)
    assert other < 0.1 < 0.7 < min(accented, unaccented)


def test_obscure_option_takes_held_out_names_and_prior_from_zero_population_places():
    region, places = create_striped_world()
    places["population"] = np.where(places["lon"] < 0, 500, 0)
    corpus = TrainingCorpus.from_places(places, region, AtlasConfig(obscure=True))
    assert corpus.places.loc[corpus.places["held_out"], "population"].eq(0).all()
    assert corpus.prior[:4].sum() < 0.02 < 0.4 < corpus.density_prior[:4].sum()
