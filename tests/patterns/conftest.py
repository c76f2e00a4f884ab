import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.patterns.synthetic_data import create_geonames_dump
from toponymy.patterns import geonames_client


class MockGeoNamesHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        mock.asked.append(self.path)
        mock.user_agent = self.headers["User-Agent"]
        self.send_response(mock.status)
        for name, value in mock.extra.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(mock.body)
            while mock.drip and not mock.finished.wait(mock.drip):
                self.wfile.write(b".")

    def log_message(self, *_):
        pass


class MockGeoNamesServer(ThreadingHTTPServer):
    """Sends `body` and then, if `drip` is set, one more byte every so many seconds."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockGeoNamesHandler)
        self.asked, self.finished = [], threading.Event()
        self.status, self.extra, self.body, self.drip = 200, {}, create_geonames_dump(), 0

    def stop(self):
        self.finished.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def geonames_server(monkeypatch):
    """Stand in for GeoNames."""
    server = MockGeoNamesServer()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(
        geonames_client, "DUMP_BASE_URL", f"http://127.0.0.1:{server.server_port}/export/dump/"
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.stop()
