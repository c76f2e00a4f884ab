"""A local HTTP server that replaces the GeoNames download site in tests.

A `conftest.py` registers the `geonames_server` fixture by importing it.
"""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.patterns.synthetic_data import create_geonames_dump
from toponymy.patterns import geonames_client


class MockGeoNamesHandler(BaseHTTPRequestHandler):
    """Records each request on the server and sends the server's configured response."""

    def do_GET(self):
        server = self.server
        server.requested_paths.append(self.path)
        server.user_agent = self.headers["User-Agent"]
        self.send_response(server.status)
        for name, value in server.response_headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(server.body)
            while (interval := server.byte_interval_seconds) and not server.stopped.wait(interval):
                self.wfile.write(b".")

    def log_message(self, *_):
        pass


class MockGeoNamesServer(ThreadingHTTPServer):
    """Sends `body`, then one more byte every `byte_interval_seconds` if that is not 0."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockGeoNamesHandler)
        self.requested_paths = []
        self.stopped = threading.Event()
        self.status = 200
        self.response_headers = {}
        self.body = create_geonames_dump()
        self.byte_interval_seconds = 0

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def geonames_server(monkeypatch):
    """Start a mock server and point the GeoNames client at it."""
    server = MockGeoNamesServer()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    base_url = f"http://127.0.0.1:{server.server_port}/export/dump/"
    monkeypatch.setattr(geonames_client, "DUMP_BASE_URL", base_url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.stop()
