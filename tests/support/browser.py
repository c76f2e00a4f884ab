"""Launch headless Chromium with software WebGL, for benchmarks and tests."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

_SOFTWARE_RENDERING_ARGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
_EXECUTABLE_NAMES = ["chromium", "chromium-browser", "google-chrome"]


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Yield the Chromium on PATH, or else install and yield Playwright's build."""
    executable_path = next(filter(None, map(shutil.which, _EXECUTABLE_NAMES)), None)
    if executable_path is None:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable_path, args=_SOFTWARE_RENDERING_ARGS
        )
