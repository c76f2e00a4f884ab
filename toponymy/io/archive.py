"""Read a zip archive in memory, within size limits. No member path reaches the file system."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from toponymy.errors import InputError
from toponymy.io import limits
from toponymy.io.input_file import InputFile, wrap_parser_errors
from toponymy.io.limits import SizeLimit

_NON_DATA_FILENAME_PATTERN = re.compile(
    r"\.|(read_?me|licen[cs]e|copyright|metadata)\b|.*\.version\.txt", re.IGNORECASE
)
_CENTRAL_DIRECTORY_ENTRY_SIGNATURE = b"PK\x01\x02"
_INVALID_ZIP_MESSAGE = "is damaged, has a password or is not a zip file"


class ZipMember(NamedTuple):
    """A file in a zip archive, which is decompressed on demand.

    Attributes
    ----------
    uncompressed_size_bytes
        The size that the archive declares.
    read
        Returns at most that many bytes. It raises `InputError` if the member is corrupt,
        encrypted, or compressed with a method other than Deflate.
    """

    uncompressed_size_bytes: int
    read: Callable[[], bytes]


ZipMembers = dict[PurePosixPath, ZipMember]


def is_workbook(file: InputFile) -> bool:
    """Test whether a zip archive is an Excel workbook.

    Parameters
    ----------
    file
        A zip archive.

    Returns
    -------
    bool
        True if it contains `xl/workbook.xml`.

    Raises
    ------
    InputError
        If the archive is corrupt, too large or has too many members.
    """
    return "xl/workbook.xml" in _open_zip(file).namelist()


def list_zip_members(file: InputFile, size_limit: SizeLimit | None = None) -> ZipMembers:
    """List the data files in a zip archive, without decompressing them.

    Parameters
    ----------
    file
        A zip archive.
    size_limit
        The limit on the total uncompressed size. By default, `ARCHIVE_BYTES_LIMIT`.

    Returns
    -------
    ZipMembers
        The members by path, in sorted order. Directories, hidden files, macOS resource forks and
        documentation such as a README are omitted.

    Raises
    ------
    InputError
        If the archive is corrupt, has too many members or exceeds `size_limit`.
    """
    archive = _open_zip(file)
    filename = file.name
    total_size_bytes = sum(member.file_size for member in archive.infolist())
    file.check_limit(size_limit or limits.ARCHIVE_BYTES_LIMIT, total_size_bytes)

    def decompress_member(member: zipfile.ZipInfo) -> bytes:
        # zipfile bounds the output of Deflate only. With another method, a member that understates
        # its size could exhaust memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(
                f"{filename} uses the unsupported compression method {member.compress_type}; "
                "zip it again with Deflate."
            )
        with wrap_parser_errors(filename, _INVALID_ZIP_MESSAGE), archive.open(member) as stream:
            return stream.read(member.file_size)

    members_by_path = {
        PurePosixPath(member.filename.replace("\\", "/")): member for member in archive.infolist()
    }
    return {
        path: ZipMember(member.file_size, partial(decompress_member, member))
        for path, member in sorted(members_by_path.items())
        if not member.is_dir() and _is_data_path(path)
    }


def _is_data_path(path: PurePosixPath) -> bool:
    return "__MACOSX" not in path.parts and not _NON_DATA_FILENAME_PATTERN.match(path.name)


def _open_zip(file: InputFile) -> zipfile.ZipFile:
    """Open an archive in memory, after checking its member count."""
    content = file.read_bytes()
    # Count signatures, because opening the archive would allocate an object for every member.
    file.check_limit(limits.ZIP_MEMBER_LIMIT, content.count(_CENTRAL_DIRECTORY_ENTRY_SIGNATURE))
    with wrap_parser_errors(file.name, _INVALID_ZIP_MESSAGE):
        return zipfile.ZipFile(io.BytesIO(content))
