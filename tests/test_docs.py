"""Run the Python and command-line examples in the documentation, and check its links."""

import io
import re
import shlex
import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from tests.patterns.synthetic_data import generate_villages
from toponymy.paths import ROOT_DIRECTORY

DOC_PATHS = [ROOT_DIRECTORY / "README.md", *sorted(ROOT_DIRECTORY.glob("docs/**/*.md"))]
MARKDOWN_PATHS = [
    *DOC_PATHS,
    ROOT_DIRECTORY / "CHANGELOG.md",
    ROOT_DIRECTORY / "NOTICE.md",
    *(
        path
        for directory in ("assets", "checkpoints", "tests", "training-data")
        for path in sorted((ROOT_DIRECTORY / directory).rglob("README.md"))
    ),
]
# These commands need training data that is not in the repository.
SKIPPED_COMMANDS = {"train-tagger", "train-stems", "train-derivation", "join-excerpts"}
SAMPLE_TEXT = "Athens is a city in Ohio."


def format_relative_path(path):
    """Return `path` relative to the repository root, for test ids and failure messages."""
    return path.relative_to(ROOT_DIRECTORY).as_posix()


def extract_code_blocks(path, language):
    """Return the contents of the Markdown file's fenced code blocks tagged with `language`."""
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


def extract_commands(path):
    """Return (arguments, stdin_path) for each `toponymy` example; stdin_path is "" if no pipe."""
    shell_code = "".join(extract_code_blocks(path, "sh")).replace("\\\n", " ")
    matches = re.findall(r"^(?:cat (\S+) \| )?toponymy (.+)", shell_code, re.MULTILINE)
    commands = [(shlex.split(line, comments=True), stdin_path) for stdin_path, line in matches]
    return [
        (arguments, stdin_path)
        for arguments, stdin_path in commands
        if arguments[0] not in SKIPPED_COMMANDS
    ]


def read_prose(path):
    """Return the Markdown file's text without its fenced code blocks."""
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def extract_anchors(path):
    """Return the anchors that GitHub generates for the Markdown file's section titles."""
    titles = re.findall(r"^#+ (.+)", read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Change to a temporary directory that contains the input files named in the examples."""
    monkeypatch.chdir(tmp_path)
    Path("clippings").mkdir()
    text_by_filename = {
        "villages.csv": "Village\nMilano\n",
        "villages.txt": "Milano\nGrimsby\n",
        "story.txt": SAMPLE_TEXT,
        "clippings/story.txt": SAMPLE_TEXT,
        "posts.csv": f"text\n{SAMPLE_TEXT}\n",
        "orte.csv": "Ort;Art;x;y\nAubach;stream;2600000;1200000\nAubach Dam;dam;2600050;1200000\n",
    }
    for filename, text in text_by_filename.items():
        Path(filename).write_text(text)
    pd.DataFrame({"body": [SAMPLE_TEXT], "paper": ["Ohio"]}).to_excel("posts.xlsx", index=False)

    villages = generate_villages(300, west=-3, south=52)
    villages[:250].to_csv("places.csv", index=False)
    villages[250:].to_csv("other-places.csv", index=False)

    geometries_by_filename = {
        "districts.geojson": {
            "West": shapely.box(-3, 52, -2, 53),
            "East": shapely.box(-2, 52, -1, 53),
        },
        "features.gpkg": {
            "Shaw Creek": shapely.Point(-109.55, 44.46),
            "Shaw Creek Dam": shapely.Point(-109.551, 44.46),
        },
        "places.gpkg": {
            "Albany": shapely.box(-99.31, 32.71, -99.28, 32.74),
            "Shackelford County": shapely.box(-99.6, 32.5, -99.1, 33),
            "Texas": shapely.box(-106, 26, -94, 36),
        },
    }
    for filename, geometry_by_name in geometries_by_filename.items():
        features = gpd.GeoDataFrame(
            {"name": list(geometry_by_name)}, geometry=list(geometry_by_name.values()), crs=4326
        )
        features.to_file(filename)


@pytest.mark.usefixtures("example_files")
@pytest.mark.parametrize(
    "doc_path",
    [path for path in DOC_PATHS if extract_code_blocks(path, "python")],
    ids=format_relative_path,
)
def test_python_examples_run(doc_path):
    namespace = {}
    exec("\n".join(extract_code_blocks(doc_path, "python")), namespace)
    assert namespace.keys() > {"__builtins__"}


@pytest.mark.usefixtures("example_files")
@pytest.mark.parametrize(
    "doc_path", [path for path in DOC_PATHS if extract_commands(path)], ids=format_relative_path
)
def test_command_examples_run(doc_path, run_command, monkeypatch):
    for arguments, stdin_path in extract_commands(doc_path):
        if stdin_path:
            stdin = io.TextIOWrapper(io.BytesIO(Path(stdin_path).read_bytes()))
            monkeypatch.setattr(sys, "stdin", stdin)
        # One epoch runs the same code as the default of 16, in less time.
        extra_arguments = ["--epochs", 1] if arguments[0] == "train" else []
        result = run_command(*arguments, *extra_arguments)
        assert result.returncode == 0, f"{shlex.join(arguments)}: {result.stderr}"
        if "--out" in arguments:
            assert Path(arguments[arguments.index("--out") + 1]).exists()
        else:
            assert result.stdout


@pytest.mark.parametrize("markdown_path", MARKDOWN_PATHS, ids=format_relative_path)
def test_relative_links_resolve(markdown_path):
    broken_links = []
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read_prose(markdown_path))
    for relative_path, anchor in links:
        target_path = markdown_path.parent / relative_path if relative_path else markdown_path
        if not target_path.exists() or (anchor and anchor not in extract_anchors(target_path)):
            broken_links.append(f"{relative_path}#{anchor}")
    assert not broken_links
