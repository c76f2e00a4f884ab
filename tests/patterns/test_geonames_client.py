"""The GeoNames client, against a local mock server."""

import pytest

from tests.patterns.synthetic_data import create_geonames_dump
from toponymy.errors import InputError
from toponymy.patterns import geonames_client, lists
from toponymy.patterns.geonames_client import GeoNamesError
from toponymy.version import __version__

pytestmark = pytest.mark.usefixtures("geonames_server")


def test_fetch_sends_one_request_for_the_country_file(geonames_server):
    assert geonames_client.fetch_dump("ch").read_bytes() == geonames_server.body
    assert geonames_server.requested_paths == ["/export/dump/CH.zip"]
    assert geonames_server.user_agent == f"ToponymyAtlas/{__version__}"


@pytest.mark.parametrize("country_code", ["", "ZZ", "allCountries", "../CH"])
def test_invalid_country_code_sends_no_request(geonames_server, country_code):
    with pytest.raises(InputError, match="code of a country"):
        geonames_client.fetch_dump(country_code)
    assert not geonames_server.requested_paths


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"status": 302, "response_headers": {"Location": "/elsewhere"}}, "HTTP 302"),
        ({"body": b"<html>Sign in</html>"}, "not a zip"),
        ({"body": b"x" * 200_000}, "larger than the limit"),
        ({"response_headers": {"Content-Length": "200000"}}, "larger than the limit"),
        ({"response_headers": {"Content-Length": "99000"}}, "cannot be reached"),
        ({"byte_interval_seconds": 0.01}, "too long"),
        ({"byte_interval_seconds": 60}, "too long"),
    ],
)
def test_invalid_response_is_reported_without_a_retry(
    geonames_server, monkeypatch, response, message
):
    vars(geonames_server).update(response)
    monkeypatch.setattr(geonames_client, "MAX_DUMP_BYTES", 100_000)
    if "byte_interval_seconds" in response:
        monkeypatch.setattr(geonames_client, "DOWNLOAD_TIMEOUT_SECONDS", 0.3)
        monkeypatch.setattr(geonames_client, "READ_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(GeoNamesError, match=message):
        geonames_client.fetch_dump("CH")
    assert len(geonames_server.requested_paths) == 1


def test_connection_error_suggests_an_upload(geonames_server):
    geonames_server.stop()
    with pytest.raises(GeoNamesError, match=r"cannot be reached.*upload"):
        geonames_client.fetch_dump("CH")


def test_zip_without_the_country_file_is_rejected(geonames_server):
    geonames_server.body = create_geonames_dump("AT")
    with pytest.raises(InputError, match="not a GeoNames dump"):
        lists.from_dump(geonames_client.fetch_dump("CH"))
