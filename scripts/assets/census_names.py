"""Write the training names of the `usa` atlas.

python -m scripts.assets.census_names FILE
"""

from pathlib import Path

import pandas as pd
import typer

from scripts.assets.gazetteer.united_states import (
    DESIGNATION_PATTERN,
    LAST_STATE_FIPS,
    PLACE_FIPS_LENGTH,
    load_census_records,
)
from scripts.assets.geonames import load_cities500
from toponymy.geo.gazetteer_format import create_name_key

DEV_NAME_COUNT = 1200


def main(file: Path) -> None:
    """Write `name`, `lat`, `lon`, `population` and `split` for the Census places of the states.

    The population is that of the largest namesake in GeoNames' cities500, ignoring case and
    accents, and 0 without one. A dev name occurs nowhere in train, and has no such namesake.
    """
    places = pd.DataFrame(load_census_records())
    places = places[
        (places["fips"].str.len() == PLACE_FIPS_LENGTH)
        & (places["fips"].str[:2] <= LAST_STATE_FIPS)
    ]
    names = places["name"].str.replace(DESIGNATION_PATTERN, "", regex=True).str.partition(" (")[0]
    names = names.str.replace(r" (metro|urban county|corporation)$", "", regex=True)
    keys = names.map(create_name_key)
    towns = load_cities500()
    max_populations = (
        towns["population"].clip(lower=1).groupby(towns["name"].map(create_name_key)).max()
    )
    places["population"] = keys.map(max_populations).fillna(0).astype(int)
    unmatched_keys = keys[places["population"] == 0].drop_duplicates().sort_values()
    is_dev = keys.isin(unmatched_keys.sample(DEV_NAME_COUNT, random_state=0))
    places = places.assign(name=names, split=is_dev.map({True: "dev", False: "train"}))
    places[["name", "lat", "lon", "population", "split"]].round(5).to_csv(file, index=False)


if __name__ == "__main__":
    typer.run(main)
