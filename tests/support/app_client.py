"""A headless client for Streamlit's WebSocket protocol, which is cheaper than a browser."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from toponymy.paths import shipped_atlases
from toponymy.ui.page import PAGES

_TIMEOUT_SECONDS = 600
_XSRF_COOKIE = "_streamlit_xsrf"


class AppClient:
    """One app session. Each action reruns the script and waits for it to finish.

    An action raises `RuntimeError` if the page then displays an exception or an error alert.

    Attributes
    ----------
    elements
        (element type, protobuf message) of each element of the last run.
    """

    def __init__(self, app_url: str, socket: ClientConnection, xsrf_token: str) -> None:
        self._app_url, self._socket, self._xsrf_token = app_url, socket, xsrf_token
        self._request, self._session_id = BackMsg(), ""
        self.elements: list[tuple[str, Any]] = []

    def open_page(self, page_name: str = "", **params: str | list[str]) -> None:
        """Navigate to a page, discarding all widget values.

        Parameters
        ----------
        page_name
            URL path of the page; empty for the default page.
        **params
            Query parameters. A list repeats the parameter.
        """
        self._request = BackMsg()
        self._request.rerun_script.page_name = page_name
        self._request.rerun_script.query_string = urlencode(params, doseq=True)
        self._run_script()

    def enter_text(self, label: str, text: str) -> None:
        """Set the value of a text input.

        Parameters
        ----------
        label
            Prefix of the widget's label.
        text
            The new value.
        """
        self._get_widget_state(self._find_widget_id(label)).string_value = text
        self._run_script()

    def select_option(self, widget_id_suffix: str, option: str) -> None:
        """Select an option of a widget without a label, such as a tab bar.

        Parameters
        ----------
        widget_id_suffix
            End of the widget's id, which is its key.
        option
            Label of the option.
        """
        element_ids = (getattr(element, "id", "") for _, element in self.elements)
        widget_id = next(id_ for id_ in element_ids if id_.endswith(widget_id_suffix))
        self._get_widget_state(widget_id).string_value = option
        self._run_script()

    def click_button(self, label: str) -> None:
        """Click a button.

        Parameters
        ----------
        label
            Prefix of the button's label.
        """
        state = self._get_widget_state(self._find_widget_id(label))
        state.trigger_value = True
        self._run_script()
        state.trigger_value = False

    def upload_file(self, path: Path) -> None:
        """Upload a file to the page's first file uploader, replacing any previous file.

        Parameters
        ----------
        path
            The file, which is sent under its base name.
        """
        name, content = path.name, path.read_bytes()
        urls_request = BackMsg()
        urls_request.file_urls_request.session_id = self._session_id
        urls_request.file_urls_request.file_names.append(name)
        self._socket.send(urls_request.SerializeToString())
        response = next(
            message
            for message in self._receive_messages()
            if message.HasField("file_urls_response")
        )
        urls = response.file_urls_response.file_urls[0]
        requests.put(
            self._app_url + urls.upload_url,
            files={"file": (name, content)},
            headers={"X-Xsrftoken": self._xsrf_token},
            cookies={_XSRF_COOKIE: self._xsrf_token},
            timeout=_TIMEOUT_SECONDS,
        ).raise_for_status()
        uploader = next(
            element for element_type, element in self.elements if element_type == "file_uploader"
        )
        files = self._get_widget_state(uploader.id).file_uploader_state_value.uploaded_file_info
        files.add(name=name, size=len(content), file_id=urls.file_id, file_urls=urls)
        self._run_script()

    @property
    def text(self) -> str:
        """The source of all headers, Markdown and HTML on the page, joined by newlines."""
        return "\n".join(getattr(element, "body", "") for _, element in self.elements)

    @property
    def map_titles(self) -> list[str]:
        """The titles of the page's maps."""
        payloads = (
            json.loads(element.json or "{}")
            for element_type, element in self.elements
            if element_type == "bidi_component"
        )
        return [data["title"] for data in payloads if "title" in data]

    def _find_widget_id(self, label: str) -> str:
        widgets = (element for _, element in self.elements if hasattr(element, "id"))
        return next(
            widget.id for widget in widgets if getattr(widget, "label", "").startswith(label)
        )

    def _get_widget_state(self, widget_id: str) -> Any:
        states = self._request.rerun_script.widget_states.widgets
        for state in states:
            if state.id == widget_id:
                state.ClearField("file_uploader_state_value")
                return state
        return states.add(id=widget_id)

    def _receive_messages(self) -> Iterator[Any]:
        while True:
            yield ForwardMsg.FromString(self._socket.recv(_TIMEOUT_SECONDS, decode=False))

    def _run_script(self) -> None:
        """Rerun the page; raise `RuntimeError` if it displays an exception or an error alert."""
        self._socket.send(self._request.SerializeToString())
        for message in self._receive_messages():
            if message.HasField("new_session"):
                self._session_id, self.elements = message.new_session.initialize.session_id, []
            elif message.HasField("page_info_changed"):
                self._request.rerun_script.query_string = message.page_info_changed.query_string
            elif element_type := message.delta.new_element.WhichOneof("type"):
                self.elements.append(
                    (element_type, getattr(message.delta.new_element, element_type))
                )
            elif message.delta.add_block.HasField("tab_container"):
                self.elements.append(("tabs", message.delta.add_block.tab_container))
            elif message.HasField("script_finished") and message.script_finished == 0:
                break
        for element_type, element in self.elements:
            if element_type == "exception" or (
                element_type == "alert" and element.format == element.ERROR
            ):
                raise RuntimeError(str(element))


@contextmanager
def connect_client(app_url: str) -> Iterator[AppClient]:
    """Open a new session.

    Parameters
    ----------
    app_url
        Base URL of the app, without a trailing slash.

    Yields
    ------
    AppClient
        A client that has not opened a page yet.
    """
    xsrf_token = str(
        requests.get(f"{app_url}/_stcore/health", timeout=_TIMEOUT_SECONDS).cookies[_XSRF_COOKIE]
    )
    with connect(
        f"{app_url.replace('http', 'ws', 1)}/_stcore/stream",
        subprotocols=["streamlit", xsrf_token],  # type: ignore[list-item]
        additional_headers={"Cookie": f"{_XSRF_COOKIE}={xsrf_token}"},
        max_size=None,
        proxy=None,
        ping_interval=None,
    ) as socket:
        yield AppClient(app_url, socket, xsrf_token)


def measure_memory_per_page(app_url: str) -> Iterator[tuple[str, int]]:
    """Open every page, then every atlas page for each shipped atlas, each in a new session.

    Parameters
    ----------
    app_url
        Base URL of an app that a child of this process serves.

    Yields
    ------
    tuple[str, int]
        The page and region, and the server's resident memory in MB afterwards.
    """
    pages = [path.removeprefix("pages/").removesuffix(".py") for path, _ in PAGES.values()]
    page_requests: list[tuple[str, dict[str, str]]] = [(page, {}) for page in ["", *pages[1:]]]
    for region in shipped_atlases():
        page_requests += [
            (page, {"region": region}) for page in ["", "Generate", "Borders", "Patterns"]
        ]
    for page, params in page_requests:
        with connect_client(app_url) as client:
            client.open_page(page, **params)
        yield f"/{page} {params.get('region', '')}", get_server_memory_mb(app_url)


def get_server_memory_mb(app_url: str) -> int:
    """Return the resident memory of the app server.

    Parameters
    ----------
    app_url
        Base URL of an app that a child of this process serves.

    Returns
    -------
    int
        Resident set size in MB (10^6 bytes).
    """
    port = int(app_url.rpartition(":")[2])
    children = psutil.Process().children()
    server = next(child for child in children if str(port) in child.cmdline())
    return round(server.memory_info().rss / 1e6)
