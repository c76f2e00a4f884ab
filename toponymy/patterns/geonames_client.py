"""Download and filter one country's GeoNames dump.

According to the dumps' readme, XX.zip contains the features of the country with ISO code XX, as
tab-separated UTF-8 with the feature class in the seventh column, under CC BY 4.0. Only a known code
is inserted into the URL and redirects are not followed, so every request goes to `DUMP_BASE_URL`.
"""

import io
import threading
import time
import zipfile
from dataclasses import replace
from functools import partial
from http import HTTPStatus

import requests
from urllib3.exceptions import HTTPError, ReadTimeoutError

from toponymy.errors import InputError, ToponymyError
from toponymy.geo.gazetteer import get_country_names
from toponymy.io import limits
from toponymy.io.input_file import InputFile, wrap_parser_errors
from toponymy.version import USER_AGENT_PRODUCT

DUMP_BASE_URL = "https://download.geonames.org/export/dump/"
GEONAMES_CREDIT = "GeoNames (CC BY 4.0)"
MAX_DUMP_BYTES = 80_000_000
READ_TIMEOUT_SECONDS = 10.0
DOWNLOAD_TIMEOUT_SECONDS = 120.0

_ALTERNATE_NAMES_COLUMN = 3
_FEATURE_CLASS_COLUMN = 6
_MAX_LINE_BYTES = 2**16  # the readme allows 10,000 characters of alternate names
_UPLOAD_HINT = "or download the file yourself and upload it"
_TIMEOUT_MESSAGE = f"GeoNames took too long to answer; try again later, {_UPLOAD_HINT}."
_download_lock = threading.Lock()  # to GeoNames, all sessions of a server are one client


class GeoNamesError(ToponymyError):
    """GeoNames is unreachable or did not return a valid dump."""


def fetch_dump(country_code: str) -> InputFile:
    """Download the dump of one country. Downloads in the same process run one at a time.

    Parameters
    ----------
    country_code
        An ISO 3166-1 alpha-2 code, in any case.

    Returns
    -------
    InputFile
        The zip archive in memory, with a name such as "CH.zip".

    Raises
    ------
    InputError
        If `country_code` is unknown. No request is sent.
    GeoNamesError
        If the request fails or times out, or the response is too large or not a zip archive.
    """
    normalized_code = country_code.strip().upper()
    if normalized_code not in get_country_names():
        raise InputError(f"“{country_code[:20]}” is not the two-letter code of a country.")
    file_name = f"{normalized_code}.zip"
    if not _download_lock.acquire(timeout=READ_TIMEOUT_SECONDS):
        raise GeoNamesError("Another download from GeoNames is running; try again in a minute.")
    try:
        return InputFile(file_name, _download_zip(file_name), MAX_DUMP_BYTES)
    except (requests.Timeout, ReadTimeoutError) as error:
        raise GeoNamesError(_TIMEOUT_MESSAGE) from error
    except (requests.RequestException, HTTPError) as error:
        raise GeoNamesError(
            f"GeoNames cannot be reached; check the connection, {_UPLOAD_HINT}."
        ) from error
    finally:
        _download_lock.release()


def filter_dump(dump: InputFile, feature_classes: str) -> InputFile:
    """Decompress a dump as a stream, keeping only the rows of some feature classes.

    Parameters
    ----------
    dump
        A result of `fetch_dump`.
    feature_classes
        One GeoNames class letter per character, such as "P", or "" for all classes.

    Returns
    -------
    InputFile
        Tab-separated text in the dump's layout, with the alternate names removed.

    Raises
    ------
    InputError
        If the dump is damaged, exceeds a size limit or has no matching rows.
    """
    member_name = dump.name.replace(".zip", ".txt")
    allowed_classes = {letter.encode() for letter in feature_classes}
    rows = []
    with (
        wrap_parser_errors(dump.name, "is damaged or is not a GeoNames dump"),
        zipfile.ZipFile(io.BytesIO(dump.read_bytes())) as archive,
    ):
        # The larger limit for local files applies, because the member is never fully in memory.
        replace(dump, is_upload=False).check_limit(
            limits.ARCHIVE_BYTES_LIMIT, archive.getinfo(member_name).file_size
        )
        with io.BufferedReader(archive.open(member_name)) as stream:  # type: ignore[type-var]
            for line in iter(partial(stream.readline, _MAX_LINE_BYTES), b""):
                cells = line.split(b"\t", _FEATURE_CLASS_COLUMN + 1)
                if len(cells) <= _FEATURE_CLASS_COLUMN + 1:
                    continue
                if allowed_classes and cells[_FEATURE_CLASS_COLUMN] not in allowed_classes:
                    continue
                cells[_ALTERNATE_NAMES_COLUMN] = b""  # large, and never counted
                rows.append(b"\t".join(cells))
                dump.check_limit(limits.PLACE_LIMIT, len(rows))
    if not rows:
        class_clause = f" of class {feature_classes}" if feature_classes else ""
        raise InputError(f"{dump.name} has no features{class_clause}.")
    return InputFile(member_name, b"".join(rows), is_upload=dump.is_upload)


def _download_zip(file_name: str) -> bytes:
    """Download one file from `DUMP_BASE_URL`, enforcing the size limit and both timeouts."""
    deadline = time.monotonic() + DOWNLOAD_TIMEOUT_SECONDS
    headers = {"User-Agent": USER_AGENT_PRODUCT, "Accept-Encoding": "identity"}
    with requests.get(
        DUMP_BASE_URL + file_name,
        headers=headers,
        timeout=READ_TIMEOUT_SECONDS,
        allow_redirects=False,
        stream=True,
    ) as response:
        if response.status_code != HTTPStatus.OK:
            raise GeoNamesError(
                f"GeoNames did not send {file_name} (HTTP {response.status_code}); try again later."
            )
        body = io.BytesIO()
        content_length = response.raw.length_remaining or 0
        # `read1` returns as soon as any data arrives, so a slow response cannot pass the deadline.
        while chunk := response.raw.read1(2**16):
            body.write(chunk)
            if max(content_length, body.tell()) > MAX_DUMP_BYTES:
                raise GeoNamesError(
                    f"{file_name} is larger than the limit of {MAX_DUMP_BYTES // 10**6} MB."
                )
            if time.monotonic() > deadline:
                raise GeoNamesError(_TIMEOUT_MESSAGE)
    if not zipfile.is_zipfile(body):
        raise GeoNamesError(
            f"What GeoNames sent as {file_name} is not a zip file; try again later."
        )
    return body.getvalue()
