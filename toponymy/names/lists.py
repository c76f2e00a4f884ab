"""Locate or evaluate long lists of names in chunks, so that memory is bounded."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from toponymy.errors import InputError
from toponymy.names.atlas import Atlas, Prior, is_uniform_prior
from toponymy.names.dataset import assign_places_to_units
from toponymy.names.evaluation import (
    add_baseline_metrics,
    aggregate_metrics,
    compute_credible_region,
    create_scorer,
    find_top_columns,
)
from toponymy.runtime.thread_pool import parallel_map
from toponymy.types import IntArray, ProgressCallback

_MAX_CHUNK_SIZE = 500
_MAX_CHUNK_ELEMENTS = 3_000_000  # names times units


def locate_all(
    atlas: Atlas,
    names: Sequence[str],
    *,
    top: int = 1,
    prior: Prior = "density",
    within: str | None = None,
    report: ProgressCallback = lambda _: None,
) -> pd.DataFrame:
    """Find the most probable units for each of many names.

    Parameters
    ----------
    atlas
        The atlas to query.
    names
        Real or invented names. An invalid name raises no error.
    top
        The number of units per name.
    prior, within
        See `Atlas.locate`.
    report
        Called after each chunk with the completed fraction, in [0, 1].

    Returns
    -------
    DataFrame
        `top` rows per name, in input order: `name`, `scored` (the normalized name), `rank`, `unit`,
        `province`, `probability`, `lat`, `lon`, `area_80_km2`, `unusual` and `problem`. An invalid
        name has one row, with the error message in `problem`. A flat map uses its own units.

    Raises
    ------
    InputError
        If `prior` is invalid or `within` is unknown.
    """
    selection = slice(None) if within is None else atlas.places.get_area_unit_indices(within)
    chunk_tables = _map_chunks(
        lambda rows: _locate_chunk(atlas, names[rows], selection, top, prior),
        atlas,
        len(names),
        report,
    )
    return atlas.region.exported(pd.concat(chunk_tables, ignore_index=True))


def evaluate_atlas(
    atlas: Atlas, places: pd.DataFrame, *, on_progress: ProgressCallback = lambda _: None
) -> dict[str, float]:
    """Evaluate an atlas on places with known locations.

    Parameters
    ----------
    atlas
        The atlas to evaluate.
    places
        `name`, `lat` and `lon`.
    on_progress
        Called after each chunk with the completed fraction, in [0, 1].

    Returns
    -------
    dict
        The metrics of `aggregate_metrics` and `add_baseline_metrics`, and `names_trained_on`, the
        number of places whose name was in the training data.

    Raises
    ------
    InputError
        If most places are outside the region, or none has a valid name.
    """
    checkpoint = atlas.checkpoint
    places = assign_places_to_units(places, atlas.region, atlas.model.alphabet)
    scorer = create_scorer(atlas.region, atlas.model.prior, checkpoint.unit_centers)

    def score_chunk(rows: slice) -> pd.DataFrame:
        chunk = places.iloc[rows]
        return scorer.score_names(atlas.posterior(chunk["normalized_name"]), chunk)

    tables = _map_chunks(score_chunk, atlas, len(places), on_progress)
    is_trained_on = checkpoint.training_names.contains_names(places["normalized_name"].tolist())
    trained_count = int(is_trained_on.sum())
    metrics = aggregate_metrics(pd.concat(tables)) | {"names_trained_on": trained_count}
    return add_baseline_metrics(metrics, checkpoint, places)


def _map_chunks(
    process_rows: Callable[[slice], pd.DataFrame],
    atlas: Atlas,
    row_count: int,
    on_progress: ProgressCallback,
) -> list[pd.DataFrame]:
    """Process at least one slice of rows in parallel, and report the completed fraction."""
    chunk_size = min(_MAX_CHUNK_SIZE, 1 + _MAX_CHUNK_ELEMENTS // len(atlas.model.prior))
    starts = range(0, max(row_count, 1), chunk_size)
    tables = []
    slices = (slice(start, start + chunk_size) for start in starts)
    # The chunks already use every core, so BLAS's own threads would only compete with them.
    with threadpool_limits(1, "blas") if len(starts) > 1 else nullcontext():
        for table in parallel_map(process_rows, slices):
            tables.append(table)
            on_progress(len(tables) / len(starts))
    return tables


def _locate_chunk(
    atlas: Atlas, names: Sequence[str], selection: IntArray | slice, top: int, prior: Prior
) -> pd.DataFrame:
    """Return the rows of `locate_all` for one chunk, with the posterior over `selection`."""
    valid_names_by_index, errors_by_index = {}, {}
    for index, name in enumerate(names):
        try:
            valid_names_by_index[index] = atlas.spell(name)
        except InputError as error:
            errors_by_index[index] = str(error)

    region, checkpoint = atlas.region, atlas.checkpoint
    normalized_names = list(valid_names_by_index.values())
    scores = checkpoint.score_names(normalized_names)
    posterior = scores.compute_posterior(selection, uniform_prior=is_uniform_prior(prior))
    unit_areas = region.unit_areas_km2[selection]
    credible_regions = compute_credible_region(posterior, 0.8, unit_areas)
    credible_areas = np.array([unit_areas[unit_mask].sum() for unit_mask in credible_regions])
    unusual_flags = checkpoint.flag_unusual_names(normalized_names, scores)

    top_columns = find_top_columns(posterior, top)
    name_rows, ranks = np.indices(top_columns.shape).reshape(2, -1)
    top_units = np.arange(len(region.units))[selection][top_columns.ravel()]
    lat, lon = region.unproject_points(checkpoint.unit_centers[top_units])
    results = pd.DataFrame(
        {
            "scored": np.array(normalized_names, dtype=object)[name_rows],
            "rank": pd.array(ranks + 1, dtype="Int64"),
            "unit": region.units["name"].take(top_units).to_numpy(),
            "province": region.units["province"].take(top_units).to_numpy(),
            "probability": posterior[name_rows, top_columns.ravel()].astype(float),
            "lat": np.round(lat, 4),
            "lon": np.round(lon, 4),
            "area_80_km2": credible_areas.round()[name_rows],
            "unusual": pd.array(unusual_flags, dtype="boolean")[name_rows],
        },
        index=np.array(list(valid_names_by_index), dtype=int)[name_rows],
    )
    table = pd.DataFrame({"name": pd.Series(names, dtype=object)}).join(results)
    return table.assign(problem=pd.Series(errors_by_index, dtype=str))
