"""The commands that train and evaluate an atlas, and the helpers of all training commands."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import toponymy
from toponymy.cli.options import (
    CrsOption,
    EncodingOption,
    JsonOption,
    RegionOption,
    SeedOption,
    parse_column_overrides,
)
from toponymy.cli.output import (
    PROGRESS_LOG_THRESHOLD,
    TABLE_FORMATS,
    print_message,
    print_notices,
    print_table,
    show_progress,
    validate_output_path,
    write_result,
)
from toponymy.errors import InputError, ToponymyError
from toponymy.runtime.optional_dependencies import TRAIN_EXTRA_INSTALL_COMMAND, has_train_extra
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.large.config import MIN_LARGE_PLACE_COUNT, LargeAtlasConfig

if TYPE_CHECKING:
    from toponymy.types import StageProgressCallback

PlacesFileArgument = Annotated[
    Path, Argument(metavar="file", help="Named places: a table, a gazetteer or a GIS file.")
]
ColumnsOption = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=COLUMN",
        help="The column for name, lat (or y), lon (or x), wkt, category or population. "
        "May be repeated.",
    ),
]
AllKindsOption = Annotated[
    bool, Option("--all-kinds", help="Use all kinds of feature, not only populated places.")
]


def train_atlas(
    input_path: PlacesFileArgument,
    output_path: Annotated[Path, Option("--out", help="The .atlas file or directory to write.")],
    region: Annotated[
        str | None,
        Option(
            help='A shipped region, a country, a file of named polygons, or "cells" around the '
            "places. Default: switzerland for Swiss places, and otherwise cells."
        ),
    ] = None,
    column_overrides: ColumnsOption = None,
    crs: CrsOption = None,
    encoding: EncodingOption = None,
    flat: Annotated[
        bool, Option("--flat", help="Read positions as x and y on a flat map.")
    ] = False,
    y_down: Annotated[
        bool, Option("--y-down", help="Like --flat, with y increasing downward.")
    ] = False,
    all_kinds: AllKindsOption = False,
    title: Annotated[str, Option(help="Display name of the region. Default: its file name.")] = "",
    seed: SeedOption = AtlasConfig.seed,
    epochs: Annotated[
        int | None,
        Option(
            min=1, max=1000, help="Letter model epochs. Default: 24, or 16 for up to 10,000 places."
        ),
    ] = None,
    is_large: Annotated[
        bool | None,
        Option(
            "--large/--no-large",
            help="Train a large atlas, on districts of the countries that have places. Default: "
            f"from {MIN_LARGE_PLACE_COUNT:,} places, unless an option needs the other kind.",
            show_default=False,
        ),
    ] = None,
    budget: Annotated[
        float | None,
        Option(
            min=0.001,
            max=10,
            help="Factor on the training samples of a large atlas; implies --large. Default: 1.",
        ),
    ] = None,
    credit: Annotated[str, Option(help="Attribution of the data, for the model card.")] = "",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an atlas at --out.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Train an atlas. The same command resumes an interrupted run."""
    require_train_extra()
    import pandas as pd

    from toponymy.geo.features.point_reader import PointReadOptions
    from toponymy.io.input_file import InputFile
    from toponymy.names import evaluation
    from toponymy.training.atlas import train
    from toponymy.training.large.reader import needs_large_atlas
    from toponymy.training.large.train import train_large_atlas

    options = PointReadOptions(
        parse_column_overrides(column_overrides), crs, flat, y_down, all_kinds
    )
    regional_options = {"--region": region, "--epochs": epochs, "--flat": flat, "--y-down": y_down}
    regional_option = next((name for name, value in regional_options.items() if value), None)
    if budget is not None:
        if is_large is False or math.isnan(budget):
            raise InputError("--budget needs a number, and cannot be combined with --no-large.")
        is_large = True
    if is_large and regional_option:
        raise InputError(
            f"{regional_option} does not apply to a large atlas, which --large or --budget selects."
        )
    if is_large is None and not regional_option:
        file = InputFile.from_source(input_path).with_encoding(encoding)
        is_large = needs_large_atlas(file, options)

    if is_large:
        large_config = LargeAtlasConfig(seed=seed)
        run_training = partial(
            train_large_atlas, input_path, output_path, large_config, budget=budget or 1
        )
    else:
        config = AtlasConfig(seed=seed, epochs=epochs or 0)
        run_training = partial(train.train_atlas, input_path, region, output_path, config)
    with show_training_progress() as on_progress:
        atlas = run_training(
            options=options,
            encoding=encoding,
            title=title,
            credit=credit,
            overwrite=overwrite,
            on_progress=on_progress,
        )
    card, metadata = atlas.card, atlas.region.about
    size_summary = f"{card.data['places']:,} places, {len(atlas.region.units):,} units"
    print_message(
        f"Saved the atlas of {metadata.title} ({size_summary}) in {output_path}", stderr=True
    )
    write_result(
        pd.DataFrame({"split": split, **row} for split, row in card.scores.items()),
        as_json=as_json,
        output_path=None,
        print_summary=lambda: print_table(evaluation.format_metrics_table(card, atlas.region)),
    )
    for warning in evaluation.get_low_gain_warnings(card):
        print_message(warning, stderr=True)


def evaluate_atlas(
    input_path: PlacesFileArgument,
    region: RegionOption = "switzerland",
    split: Annotated[
        str, Option(help="The split to evaluate, if there is a split column.")
    ] = "dev",
    column_overrides: ColumnsOption = None,
    crs: CrsOption = None,
    encoding: EncodingOption = None,
    all_kinds: AllKindsOption = False,
    as_json: JsonOption = False,
    output_path: Annotated[
        Path | None, Option("--out", help="Save the metrics as .csv or .json.")
    ] = None,
) -> None:
    """Evaluate an atlas on places with known positions."""
    validate_output_path(output_path, TABLE_FORMATS, input_path=input_path)
    import pandas as pd

    from toponymy.geo.features.point_reader import PointReadOptions, read_point_dataset
    from toponymy.io.input_file import InputFile
    from toponymy.names import lists
    from toponymy.names.dataset import select_split

    atlas = toponymy.load_atlas(region)
    plane = atlas.region.about.plane
    options = PointReadOptions(
        parse_column_overrides(column_overrides), crs, flat=bool(plane), all_kinds=all_kinds
    )
    dataset = read_point_dataset(
        InputFile.from_source(input_path).with_encoding(encoding), options, plane=plane
    )
    if dataset.plane and not plane:
        raise InputError(
            f"{input_path.name} has x and y, and the atlas is not flat; give their --crs."
        )
    print_notices(dataset.notices)
    places = select_split(dataset.table, split.lower())
    with show_progress(log_without_terminal=len(places) > PROGRESS_LOG_THRESHOLD) as on_progress:
        metrics = lists.evaluate_atlas(atlas, places, on_progress=partial(on_progress, "Scoring"))
    if overlap_count := metrics["names_trained_on"]:
        print_message(
            f"The atlas was trained on {overlap_count:,} of these names, which flatters it.",
            stderr=True,
        )
    write_result(
        pd.DataFrame([metrics]),
        as_json=as_json,
        output_path=output_path,
        print_summary=lambda: print_table(
            pd.DataFrame({"score": list(metrics), "value": pd.array([*metrics.values()], object)})
        ),
    )


def require_train_extra(*module_names: str) -> None:
    """Check that the `train` extra is installed, without importing it.

    Parameters
    ----------
    *module_names
        Modules that the command needs in addition to torch and onnx.

    Raises
    ------
    ToponymyError
        If a module is missing.
    """
    if not (has_train_extra() and all(map(find_spec, module_names))):
        raise ToponymyError(
            f"Training needs the train extra; run {TRAIN_EXTRA_INSTALL_COMMAND} in a clone."
        )


@contextmanager
def show_training_progress() -> Iterator[StageProgressCallback]:
    """Show the progress of a resumable run, and say how to resume it if it is interrupted.

    Yields
    ------
    StageProgressCallback
        Updates a progress bar, or logs each quarter of a stage if there is no terminal.
    """
    try:
        with show_progress(log_without_terminal=True) as on_progress:
            yield on_progress
    except KeyboardInterrupt, SystemExit:
        print_message(
            "Stopped; the same command goes on from the last finished epoch.", stderr=True
        )
        raise
