"""The wheel, installed outside the checkout with only its runtime dependencies."""

import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

from tests.browser.helpers import count_colors, wait_for_map_render
from tests.support.app_client import measure_memory_per_page
from tests.support.app_server import serve_app
from toponymy.paths import ROOT_DIRECTORY, shipped_atlases

CLOUD_MEMORY_LIMIT_MB = 690


def run_process(*arguments, cwd):
    return subprocess.run(
        arguments, cwd=cwd, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def test_installed_wheel_runs_without_torch_or_the_checkout(open_page, tmp_path):
    build_command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    run_process(*build_command, "--outdir", tmp_path, cwd=ROOT_DIRECTORY)
    (wheel_path,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel_path) as wheel:
        license_files = {name.partition(".dist-info/licenses/")[2] for name in wheel.namelist()}
    assert {"NOTICE.md", "LICENSES/ODbL-1.0.txt", "LICENSES/Apache-2.0.txt"} <= license_files
    venv.create(tmp_path / "env")
    bin_directory = tmp_path / "env" / Path(sys.executable).parent.name
    uv_pip = [sys.executable, "-m", "uv", "pip"]
    python_option = ["--python", shutil.which("python", path=bin_directory)]
    constraints = ["--constraint", ROOT_DIRECTORY / "constraints.txt"]
    run_process(*uv_pip, "install", *python_option, *constraints, wheel_path, cwd=tmp_path)
    # Streamlit Community Cloud replaces a newer pyarrow after it installs the requirements.
    run_process(*uv_pip, "install", *python_option, "pyarrow==24.*", cwd=tmp_path)
    installed_packages = run_process(*uv_pip, "freeze", *python_option, cwd=tmp_path)
    assert "pyarrow==24." in installed_packages
    assert "torch" not in installed_packages

    executable = shutil.which("toponymy", path=bin_directory)
    assert "Zürich" in run_process(executable, "locate", "Zwinglikon", "--json", cwd=tmp_path)
    assert '"CA"' in run_process(
        executable, "tag", "London is a city in Ontario.", "--json", cwd=tmp_path
    )
    with serve_app([executable, "app", "--no-browser", "--port"], cwd=tmp_path) as app_url:
        page = open_page(app_url=app_url)
        assert count_colors(wait_for_map_render(page, "Little Whinging")) >= 6
        page.get_by_role("link", name="Borders").click()
        wait_for_map_render(page, "Where names change")
        page.get_by_role("link", name="Tag text").click()
        page.get_by_text("About London").wait_for()
        page.close()
        memory_samples = list(measure_memory_per_page(app_url))
        assert len(memory_samples) > 4 * len(shipped_atlases())
        if sys.platform == "linux":
            assert [sample for sample in memory_samples if sample[1] >= CLOUD_MEMORY_LIMIT_MB] == []
    shutil.rmtree(tmp_path / "env")
