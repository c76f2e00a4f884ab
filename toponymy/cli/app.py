"""The command that starts the Streamlit app."""

from contextlib import suppress
from threading import Thread
from typing import Annotated

from typer import Option

from toponymy.errors import ToponymyError
from toponymy.paths import ROOT_DIRECTORY


def start_app(
    port: Annotated[
        int | None,
        Option(min=1, max=65535, help="Server port. Default: the first free one from 8501."),
    ] = None,
    open_browser: Annotated[
        bool, Option("--browser/--no-browser", help="Open the app in a browser.")
    ] = True,
) -> None:
    """Start the app, listening on localhost only."""
    from streamlit.web.cli import main

    from toponymy.ui.network import disable_external_ip_lookup

    disable_external_ip_lookup()  # a request can arrive before any page has run

    # Streamlit reads the app's settings from the .streamlit directory next to the script.
    arguments = ["run", str(ROOT_DIRECTORY / "app.py")]
    if port:
        arguments += ["--server.port", str(port)]
    if not open_browser:
        arguments += ["--server.headless", "true"]
    Thread(target=_preload_default_atlas, daemon=True).start()
    main(arguments, prog_name="streamlit")


def _preload_default_atlas() -> None:
    """Load the landing page's atlas into the cache while the server and the browser start."""
    from toponymy.names.registry import WORLD_ATLAS_ID
    from toponymy.ui.state import atlas_cache, memory

    memory.configure_process_memory()
    with memory.use_batch_allocation(), suppress(ToponymyError):  # the page reports the error
        atlas_cache.get_shipped_atlas(WORLD_ATLAS_ID).places  # noqa: B018
