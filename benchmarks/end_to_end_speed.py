"""Time each feature through the page, the Python API and the command line.

    python -m benchmarks.end_to_end_speed [FEATURE ...]

Each feature runs at a typical input size and at ten times that size. Page time ends when the server
has sent the whole page. Command time covers the whole process; the app and the API are warm.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

import toponymy
from benchmarks import sample_data
from tests.support.app_client import AppClient, connect_client
from tests.support.app_server import serve_app
from toponymy.io.input_file import InputFile
from toponymy.names.lists import locate_all
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.lists import from_file
from toponymy.patterns.matches import find
from toponymy.text.results import tag_all
from toponymy.text.sources import create_text_entry

TimedCall = Callable[[], object]
SWISS_PARAMS = {"region": "switzerland"}
atlas = toponymy.load_atlas()


@dataclass(frozen=True)
class Scenario:
    """One task through three interfaces; None where the feature has no such interface.

    Attributes
    ----------
    page_call
        Performs the task in a prepared app session.
    api_call
        Performs the task in this process.
    cli_arguments
        Arguments of the `toponymy` command.
    """

    page_call: TimedCall
    api_call: TimedCall | None
    cli_arguments: list[str | Path] | None


def _prepare_locate(size: int, client: AppClient, _: Path) -> Scenario:
    """Prepare to locate a name of `size` characters."""
    name = "".join(sample_data.generate_places()["name"][size:])[:size]
    client.open_page(**SWISS_PARAMS)
    return Scenario(
        partial(client.enter_text, "Place name", name),
        partial(atlas.locate, name),
        ["locate", name],
    )


def _prepare_locate_list(size: int, client: AppClient, directory: Path) -> Scenario:
    """Prepare to locate `size` names from a file."""
    names = sample_data.generate_places()["name"].head(size)
    names.to_csv(file := directory / "names.csv", index=False)
    client.open_page("Your_data")
    client.select_option("own-tab", "Locate a list")
    return Scenario(
        partial(client.upload_file, file),
        partial(locate_all, atlas, names.tolist()),
        ["locate", "--file", file, "--out", directory / "located.csv"],
    )


def _prepare_generate(size: int, client: AppClient, _: Path) -> Scenario:
    """Prepare to generate `size` names, divided among four towns."""
    towns, names_per_town = ["Bern", "Lugano", "Sion", "Chur"], size // 4
    return Scenario(
        partial(client.open_page, "Generate", place=towns, n=str(names_per_town), **SWISS_PARAMS),
        lambda: [atlas.generate(place=town, n=names_per_town, typical=True) for town in towns],
        ["generate", *towns, "-n", str(names_per_town), "--typical"],
    )


def _prepare_borders(size: int, client: AppClient, _: Path) -> Scenario:
    """Prepare to describe `size` naming regions, at most 12."""
    region_count = min(size, 12)
    return Scenario(
        partial(client.open_page, "Borders", view="Regions", k=str(region_count), **SWISS_PARAMS),
        partial(atlas.describe_regions, region_count),
        ["borders", "--regions", str(region_count)],
    )


def _prepare_patterns(size: int, client: AppClient, _: Path) -> Scenario:
    """Prepare to map a group of `size` suffixes."""
    query = " + ".join(
        "-" + sample_data.generate_places()["name"].str[-3:].drop_duplicates().head(size)
    )
    names = CountedNames.of(atlas)
    client.open_page("Patterns", **SWISS_PARAMS)
    return Scenario(
        partial(client.open_page, "Patterns", q=query, **SWISS_PARAMS),
        partial(find, names, query),
        None,
    )


def _prepare_patterns_file(size: int, client: AppClient, directory: Path) -> Scenario:
    """Prepare to read `size` places from a file and map one suffix."""
    places = sample_data.generate_places().sample(size, replace=True, random_state=0)
    places[["lat", "lon"]] += np.random.default_rng(0).normal(0, 0.02, (size, 2))
    places.to_csv(file := directory / "places.csv", index=False)
    client.open_page("Patterns", names="Your file", **SWISS_PARAMS)
    return Scenario(
        partial(client.upload_file, file),
        lambda: find(from_file(InputFile.from_source(file))[0], "-ikon"),
        None,
    )


def _prepare_tag(size: int, client: AppClient, _: Path) -> Scenario:
    """Prepare to tag a text of `size` characters."""
    text = " ".join(sample_data.load_texts())[size : 2 * size]
    client.open_page("Tag_text")
    return Scenario(
        partial(client.enter_text, "Text", text), partial(toponymy.tag, text), ["tag", text]
    )


def _prepare_tag_table(size: int, client: AppClient, directory: Path) -> Scenario:
    """Prepare to tag a table of `size` texts."""
    texts = sample_data.load_texts()[:size]
    pd.DataFrame({"text": texts}).to_csv(file := directory / "texts.csv", index=False)
    client.open_page("Tag_text")
    client.select_option("tag-tab", "Many texts")
    return Scenario(
        partial(_upload_and_click, client, file, "Tag "),
        lambda: list(tag_all(map(create_text_entry, texts))),
        ["tag", "--file", file, "--out", directory / "tagged.csv"],
    )


def _prepare_derive(size: int, client: AppClient, directory: Path) -> Scenario:
    """Prepare to read and link `size` features."""
    sample_data.load_features(size).to_file(file := directory / "features.gpkg")
    client.open_page("Derivations")
    client.select_option("derive-tab", "Your file")
    return Scenario(
        partial(client.upload_file, file),
        lambda: toponymy.derive(toponymy.read_features(file)),
        ["derive", file, "--out", directory / "links.csv"],
    )


def _prepare_train(size: int, client: AppClient, directory: Path) -> Scenario:
    """Prepare to train an atlas on `size` names."""
    sample_data.generate_places().head(size).to_csv(file := directory / "places.csv", index=False)
    client.open_page("Your_data")
    return Scenario(
        partial(_upload_and_click, client, file, "Train"),
        None,
        ["train", file, "--region", "cells", "--out", directory / "trained.atlas"],
    )


def _upload_and_click(client: AppClient, path: Path, button_label: str) -> None:
    client.upload_file(path)
    client.click_button(button_label)


# Each feature's scenario factory and typical input size.
SCENARIOS = {
    "locate": (_prepare_locate, 10),
    "locate_list": (_prepare_locate_list, 1000),
    "generate": (_prepare_generate, 12),
    "borders": (_prepare_borders, 2),
    "patterns": (_prepare_patterns, 1),
    "patterns_file": (_prepare_patterns_file, 9000),
    "tag": (_prepare_tag, 1000),
    "tag_table": (_prepare_tag_table, 50),
    "derive": (_prepare_derive, 1300),
    "train": (_prepare_train, 500),
}


def main(scenario_names: list[str]) -> None:
    """Print wall-clock seconds as a Markdown table.

    Parameters
    ----------
    scenario_names
        Keys of `SCENARIOS` to run; all if empty.
    """
    print("| Feature | Size | Page | API | Command |\n|---|---|---|---|---|")
    with serve_app() as app_url:
        for name, (prepare_scenario, base_size) in SCENARIOS.items():
            if scenario_names and name not in scenario_names:
                continue
            if name != "train":
                _time_scenario(prepare_scenario, base_size + 4, app_url, is_warmup=True)
            for size in (base_size, 10 * base_size):
                cells = " | ".join(_time_scenario(prepare_scenario, size, app_url))
                print(f"| {name} | {size:,} | {cells} |", flush=True)


def _time_scenario(
    prepare_scenario: Callable[[int, AppClient, Path], Scenario],
    size: int,
    app_url: str,
    *,
    is_warmup: bool = False,
) -> list[str]:
    """Return the formatted page, API and command times; empty for an interface that is not run."""
    with connect_client(app_url) as client, TemporaryDirectory() as directory:
        scenario = prepare_scenario(size, client, Path(directory))
        arguments = [sys.executable, "-m", "toponymy", *(scenario.cli_arguments or [])]
        cli_call = partial(subprocess.run, arguments, check=True, capture_output=True)
        calls = [
            scenario.page_call,
            scenario.api_call,
            cli_call if scenario.cli_arguments and not is_warmup else None,
        ]
        return [_time_call(call) if call else "" for call in calls]


def _time_call(call: TimedCall) -> str:
    """Return the wall-clock seconds of `call`, formatted to two significant digits."""
    start = perf_counter()
    call()
    return f"{float(f'{perf_counter() - start:.2g}'):g}"


if __name__ == "__main__":
    main(sys.argv[1:])
