"""The commands that query an atlas: locate, generate and borders."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import toponymy
from toponymy.cli.options import EncodingOption, JsonOption, OutputPathOption, RegionOption
from toponymy.cli.output import (
    MAP_FORMATS,
    PROGRESS_LOG_THRESHOLD,
    TABLE_FORMATS,
    print_message,
    print_notices,
    print_table,
    show_progress,
    validate_output_path,
    write_result,
)
from toponymy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from toponymy.geo.place import Place
    from toponymy.names.atlas import Atlas, Prior


def locate_names(
    names: Annotated[list[str] | None, Argument(help="Place names, or a file of them.")] = None,
    input_path: Annotated[
        Path | None, Option("--file", help="A text file or table of names.")
    ] = None,
    column: Annotated[str | None, Option(help="The column that contains the names.")] = None,
    encoding: EncodingOption = None,
    region: RegionOption = "switzerland",
    top: Annotated[
        int | None, Option(min=1, help="Results per name. Default: 5, or 1 for a file.")
    ] = None,
    within: Annotated[
        str | None, Option(help="Restrict results to a country, province or county.")
    ] = None,
    uniform: Annotated[bool, Option("--uniform", help="Use the uniform prior.")] = False,
    as_json: JsonOption = False,
    output_path: OutputPathOption = None,
) -> None:
    """Predict the locations of place names."""
    if names and len(names) == 1 and not input_path and _is_file_argument(names[0]):
        input_path, names = Path(names[0]), None
    if bool(names) == bool(input_path):
        raise InputError("Give either some names, or a --file of them.")
    formats = MAP_FORMATS if names and len(names) == 1 else TABLE_FORMATS
    validate_output_path(output_path, formats, input_path=input_path)

    from toponymy.io.input_file import InputFile
    from toponymy.io.name_reader import read_names
    from toponymy.maps import atlas_maps
    from toponymy.names.lists import locate_all

    names_file = InputFile.from_source(input_path).with_encoding(encoding) if input_path else None
    query_names = read_names(names_file, column=column) if names_file else names or []
    atlas = _load_atlas(region)
    prior: Prior = "uniform" if uniform else "density"
    for name in names or []:
        atlas.spell(name)  # an invalid argument is an error; a file's invalid names keep their rows
    with (
        _suggest_region_on_error(within, region),
        show_progress(
            log_without_terminal=len(query_names) > PROGRESS_LOG_THRESHOLD
        ) as on_progress,
    ):
        table = locate_all(
            atlas,
            query_names,
            top=top or (1 if input_path else 5),
            prior=prior,
            within=within,
            report=partial(on_progress, "Locating") if input_path else lambda _fraction: None,
        )
    write_result(
        table,
        as_json=as_json,
        output_path=output_path,
        print_summary=lambda: _print_locations(atlas, table),
        build_map=lambda: atlas_maps.build_posterior_map(
            atlas, query_names[0], atlas.locate(query_names[0], prior=prior, within=within)
        ),
    )
    if names_file:
        print_notices(names_file.notices)


def generate_names(
    places: Annotated[
        list[str] | None, Argument(help='Towns, or provinces such as "Bern (canton)".')
    ] = None,
    lat: Annotated[float | None, Option(help="Latitude, instead of a place. Needs --lon.")] = None,
    lon: Annotated[float | None, Option(help="Longitude, instead of a place. Needs --lat.")] = None,
    x: Annotated[float | None, Option("--x", help="Position on a flat map. Needs --y.")] = None,
    y: Annotated[float | None, Option("--y", help="Position on a flat map. Needs --x.")] = None,
    name_count: Annotated[int, Option("-n", "--n", help="Number of names per place.")] = 10,
    prefix: Annotated[str, Option(help="Required prefix of each name.")] = "",
    ending: Annotated[str, Option(help="Required suffix of each name.")] = "",
    min_length: Annotated[int, Option(help="Minimum name length, in characters.")] = 4,
    max_length: Annotated[int, Option(help="Maximum name length, in characters.")] = 24,
    temperature: Annotated[float, Option(help="Sampling temperature, from 0.3 to 2.")] = 0.8,
    seed: Annotated[int | None, Option(help="Random seed, for reproducible names.")] = None,
    include_known: Annotated[
        bool, Option("--include-known", help="Include real names, marked as such.")
    ] = False,
    typical: Annotated[
        bool, Option("--typical", help="Prefer names that are distinctive of the place.")
    ] = False,
    region: RegionOption = "switzerland",
    as_json: JsonOption = False,
    output_path: OutputPathOption = None,
) -> None:
    """Generate names in the style of a place."""
    validate_output_path(output_path, MAP_FORMATS)
    import pandas as pd

    from toponymy.maps import atlas_maps

    atlas = _load_atlas(region)
    if plane := atlas.region.about.plane:
        has_only_places = bool(places) and x is None and y is None
        has_only_position = not places and x is not None and y is not None
        if lat is not None or lon is not None or not (has_only_places or has_only_position):
            raise InputError("On a flat map, give either a place, or both --x and --y.")
        if x is not None and y is not None:
            lon, lat = plane.to_degrees([x, y]).tolist()
    elif x is not None or y is not None:
        raise InputError("--x and --y are for a flat map; give --lat and --lon.")
    selected_places = [] if places else [atlas.choose(lat, lon)]
    for place in places or []:
        with _suggest_region_on_error(place, region):
            selected_places.append(atlas.choose(lat, lon, place))
    names_by_place = {
        place: atlas.generate(
            n=name_count,
            place=place,
            prefix=prefix,
            ending=ending,
            min_length=min_length,
            max_length=max_length,
            temperature=temperature,
            seed=seed,
            include_known=include_known,
            typical=typical,
        )
        for place in selected_places
    }
    map_spec = atlas_maps.build_generated_names_map(atlas, names_by_place)
    labeled_names = {
        place: [f"{name} (real)" if atlas.is_known(name) else name for name in names]
        for place, names in names_by_place.items()
    }
    write_result(
        map_spec.features,
        as_json=as_json,
        output_path=output_path,
        print_summary=lambda: print_table(pd.DataFrame(labeled_names), max_rows=name_count),
        build_map=lambda: map_spec,
        region=atlas.region,
    )


def show_borders(
    compare_neighbors: Annotated[
        bool, Option("--neighbours", help="Show each unit's mean distance to adjacent units.")
    ] = False,
    origin: Annotated[
        str | None, Option("--from", help="Show each unit's distance from this place.")
    ] = None,
    region_count: Annotated[
        int | None, Option("--regions", help="Cluster the units into this many naming regions.")
    ] = None,
    region: RegionOption = "switzerland",
    as_json: JsonOption = False,
    output_path: OutputPathOption = None,
) -> None:
    """Show where naming changes. By default, lists the borders of largest Hellinger distance."""
    if [compare_neighbors, origin is not None, region_count is not None].count(True) > 1:
        raise InputError("Give only one of --neighbours, --from and --regions.")
    validate_output_path(output_path, MAP_FORMATS)
    from toponymy.maps import atlas_maps
    from toponymy.maps.export import drop_empty_columns

    atlas = _load_atlas(region)
    if region_count is not None:
        table = atlas.describe_regions(region_count)
        map_spec = atlas_maps.build_naming_region_map(atlas, region_count, table)
        summary = table.rename(columns=str.capitalize)
    else:
        if origin is not None:
            with _suggest_region_on_error(origin, region):
                map_spec = atlas_maps.build_place_distance_map(atlas, origin)
        else:
            map_spec = (
                atlas_maps.build_neighbor_distance_map(atlas)
                if compare_neighbors
                else atlas_maps.build_border_map(atlas)
            )
        table, metadata = map_spec.features, atlas.region.about
        headers = {"left_name": "Between", "right_name": "and"}
        headers |= {"name": metadata.unit.capitalize(), "province": metadata.province.capitalize()}
        summary = table.filter(list(headers)).rename(columns=headers)
        summary["Distance"] = table["hellinger"].map("{:.2f}".format, na_action="ignore")
    write_result(
        table,
        as_json=as_json,
        output_path=output_path,
        print_summary=lambda: print_table(drop_empty_columns(summary), max_rows=20),
        build_map=lambda: map_spec,
        region=atlas.region,
    )


def _load_atlas(region: str) -> Atlas:
    """Load the atlas for `--region`, and print its notices."""
    atlas = toponymy.load_atlas(region)
    print_notices(atlas.notices)
    return atlas


@contextmanager
def _suggest_region_on_error(place_name: str | None, region: str) -> Iterator[None]:
    """Add a `--region` suggestion to an `InputError` if another shipped region has the place."""
    try:
        yield
    except InputError as error:
        from toponymy.geo import gazetteer
        from toponymy.names.registry import resolve_region_id

        if place_name and (region_id := resolve_region_id(region)):
            place = next(
                (candidate for candidate in gazetteer.named(place_name[:200]) if candidate.country),
                None,
            )
            if place and (suggested_region := _find_region_with_place(place)) != region_id:
                place_label = ", ".join([place.name, *place.parents[-1:]])
                raise InputError(
                    f"{error} For {place_label}, try --region {suggested_region}."
                ) from error
        raise


def _find_region_with_place(place: Place) -> str:
    """Return the most detailed region in which `place` can be selected."""
    from toponymy.names import registry

    region_id = registry.get_atlas_id_for_place(place)
    is_whole_view = place.kind == "country" and region_id in registry.get_country_views()
    return registry.WORLD_ATLAS_ID if is_whole_view else region_id


def _is_file_argument(argument: str) -> bool:
    """Return True if `argument` has a list's extension, or has a dot and names an existing file."""
    has_list_extension = argument.lower().endswith((".csv", ".tsv", ".txt", ".gz", ".xlsx"))
    return has_list_extension or ("." in argument and isfile(argument))  # noqa: PTH113 (Path raises on a long name)


def _print_locations(atlas: Atlas, table: pd.DataFrame) -> None:
    """Print the result of `locate_all`, with each name and its note on its first row only."""
    from toponymy.maps.export import drop_empty_columns
    from toponymy.maps.spec import format_probability
    from toponymy.names.alphabet import fold_text, normalize_whitespace

    def format_note(name: str, scored_name: object, is_unusual: object, problem: object) -> str:
        if not isinstance(scored_name, str):
            return str(problem)
        notes = []
        if scored_name != normalize_whitespace(fold_text(name)):
            notes.append(f"Scored as “{scored_name}”.")
        if is_unusual:
            notes.append(f"Like no name in {metadata.title}.")
        return " ".join(notes)

    metadata, is_first_row = atlas.region.about, table["rank"].fillna(1) == 1
    note_fields = table[["name", "scored", "unusual", "problem"]].itertuples(index=False)
    summary = table[["name"]].where(is_first_row).rename(columns=str.capitalize)
    summary[metadata.unit.capitalize()] = table["unit"]
    summary[metadata.province.capitalize()] = table["province"]
    summary["Probability"] = (
        table["probability"].map(format_probability, na_action="ignore").astype(object)
    )
    summary["Note"] = [
        format_note(*row) if is_first else ""
        for row, is_first in zip(note_fields, is_first_row, strict=True)
    ]
    print_table(drop_empty_columns(summary))
    if problem_count := table["problem"].count():
        print_message(
            f"{problem_count:,} of {is_first_row.sum():,} names could not be scored.", stderr=True
        )
