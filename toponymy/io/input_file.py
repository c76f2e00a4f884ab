"""An input file on disk or in memory, with gzip decompression, text decoding and size limits."""

import codecs
import gzip
import io
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, cast

from toponymy.errors import InputError
from toponymy.io import limits
from toponymy.io.encoding_detection import ENCODING_LABELS, detect_encoding, normalize_encoding
from toponymy.io.limits import BYTES_PER_MB, SizeLimit

_GZIP_SUFFIX = ".gz"
_DOCUMENT_SIGNATURES = (b"%PDF-", b"{\\rtf")  # these formats can decode as text without errors
_UPLOAD_LIMIT_HINT = " for an upload; the toponymy command and the Python package take larger files"
_ENCODING_HINT = "set the encoding (the Encoding selector, --encoding or encoding=)"

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputFile:
    """A named source of bytes that can be read repeatedly.

    Attributes
    ----------
    name
        The filename for messages and format detection. The suffix `.gz` means gzip.
    content
        The bytes, or their path.
    max_bytes
        The maximum size that `read_bytes` accepts, after decompression.
    is_upload
        Whether `SizeLimit.max_per_upload` applies instead of `max_per_file`.
    encoding_override
        The codec that replaces detection; see `with_encoding`.
    """

    name: str
    content: bytes | Path
    max_bytes: int = limits.MAX_FILE_BYTES
    is_upload: bool = False
    encoding_override: str | None = None
    # `dataclasses.replace` passes this dictionary on, so copies share their notices.
    _notices_by_encoding: dict[str | None, list[str]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @classmethod
    def from_upload(
        cls, name: str, content: bytes | Path, max_size_mb: int = limits.MAX_UPLOAD_MB
    ) -> InputFile:
        """Wrap a file that a user uploaded to the app.

        Parameters
        ----------
        name
            The upload's filename.
        content
            The bytes, or their path.
        max_size_mb
            The maximum size after decompression, in units of 10**6 bytes.

        Returns
        -------
        InputFile
            A file to which the upload limits apply.
        """
        return cls(name, content, max_size_mb * BYTES_PER_MB, is_upload=True)

    @classmethod
    def from_source(cls, source: InputFile | Path) -> InputFile:
        """Wrap a path, without opening it.

        Parameters
        ----------
        source
            A path, or an existing `InputFile`.

        Returns
        -------
        InputFile
            A file with the default limits, or `source` itself if it is not a path.
        """
        return cls(source.name, source) if isinstance(source, Path) else source

    @property
    def suffix(self) -> str:
        """The lowercase suffix of `name` before any `.gz`, such as ".csv"."""
        return PurePath(self.name.lower().removesuffix(_GZIP_SUFFIX)).suffix

    @property
    def encoding(self) -> str:
        """The text's codec. Reading it adds a notice about a legacy encoding or invalid bytes."""
        codec_name, notice = self._encoding_and_notice
        if notice:
            self.add_notice(notice)
        return codec_name

    @property
    def notices(self) -> list[str]:
        """The readers' warnings, shared by all copies with the same `encoding_override`."""
        return self._notices_by_encoding.setdefault(self.encoding_override, [])

    def with_encoding(self, encoding: str | None) -> InputFile:
        """Override the detected encoding.

        Parameters
        ----------
        encoding
            Any alias of a Python codec, or None to restore detection.

        Returns
        -------
        InputFile
            A copy, or this file if its override is already `encoding`.

        Raises
        ------
        InputError
            If `encoding` is not the name of a character encoding.
        """
        codec_name = None if encoding is None else normalize_encoding(encoding)
        if codec_name == self.encoding_override:
            return self
        return replace(self, encoding_override=codec_name)

    def add_notice(self, notice: str) -> None:
        """Append to `notices`, ignoring a duplicate.

        Parameters
        ----------
        notice
            A sentence for the user about what a reader skipped or assumed.
        """
        if notice not in self.notices:
            self.notices.append(notice)

    def log_notices(self) -> None:
        """Log each notice as a warning, for a caller that passed a path and cannot read them."""
        for notice in self.notices:
            _logger.warning("%s", notice)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the content for reading, without enforcing `max_bytes`.

        Yields
        ------
        IO[bytes]
            The decompressed bytes.

        Raises
        ------
        InputError
            On an I/O or gzip error, including one that is raised in the block.
        """
        content = self.content
        try:
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if self._is_gzip else stream
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or "it is not a whole gzip file"
            location = content if isinstance(content, Path) else self.name
            raise InputError(f"Cannot read {location}: {cause}.") from error

    def read_bytes(self) -> bytes:
        """Return the decompressed bytes; raise `InputError` if unreadable or over `max_bytes`."""
        with self.open() as stream:
            if stream.seekable():
                # Probe past the limit first, so that an oversized file is never loaded.
                stream.seek(self.max_bytes)
                self._check_size(self.max_bytes + len(stream.read(1)))
                stream.seek(0)
                return stream.read()
            content = stream.read(self.max_bytes + 1)
        self._check_size(len(content))
        return content

    def load_into_memory(self) -> InputFile:
        """Return a copy whose content is the decompressed bytes, and whose name has no `.gz`."""
        name = self.name[: -len(_GZIP_SUFFIX)] if self._is_gzip else self.name
        return replace(self, name=name, content=self.read_bytes())

    def read_text(self) -> str:
        """Return the text, with U+FFFD for invalid bytes; raise `InputError` if it is binary."""
        return self.read_bytes().decode(self.encoding, "replace")

    def iter_lines(self) -> Iterator[str]:
        """Yield the lines of `read_text` lazily, each with its original line ending."""
        with (
            self.open() as stream,
            io.TextIOWrapper(stream, self.encoding, "replace", newline="") as text_stream,
        ):
            yield from text_stream

    def count_characters(self, *characters: str) -> list[int]:
        """Count characters in the raw bytes, without decoding.

        Parameters
        ----------
        *characters
            ASCII characters.

        Returns
        -------
        list of int
            A count for each character. It can be too high in a multibyte encoding such as UTF-16.
        """
        content = self.read_bytes()
        return [content.count(character.encode()) for character in characters]

    def get_limit(self, limit: SizeLimit) -> float:
        """Select the maximum that applies to this file.

        Parameters
        ----------
        limit
            The maximums for one quantity.

        Returns
        -------
        float
            `max_per_upload` for an upload, and otherwise `max_per_file`, which can be infinite.
        """
        return limit.max_per_upload if self.is_upload else limit.max_per_file

    def check_limit(self, limit: SizeLimit, count: int) -> None:
        """Reject the file if a quantity exceeds its limit.

        Parameters
        ----------
        limit
            The maximums for the quantity.
        count
            The file's value of the quantity; bytes for a size.

        Raises
        ------
        InputError
            If `count` is greater than `get_limit(limit)`.
        """
        maximum = self.get_limit(limit)
        if count > maximum:
            hint = _UPLOAD_LIMIT_HINT if maximum < limit.max_per_file else ""
            raise InputError(f"{self.name} {limit.describe_violation(maximum)}{hint}.")

    def check_table_size(self, row_count: int, column_count: int = 1) -> None:
        """Reject a table of features that has too many columns, rows or cells.

        Parameters
        ----------
        row_count, column_count
            The table's dimensions.

        Raises
        ------
        InputError
            If they exceed `COLUMN_LIMIT`, `ROW_LIMIT` or `CELL_LIMIT`.
        """
        self.check_limit(limits.COLUMN_LIMIT, column_count)
        self.check_limit(limits.ROW_LIMIT, row_count)
        self.check_limit(limits.CELL_LIMIT, row_count * column_count)

    @property
    def _is_gzip(self) -> bool:
        return self.name.lower().endswith(_GZIP_SUFFIX)

    def _check_size(self, byte_count: int) -> None:
        """Raise `InputError` if `byte_count` exceeds `max_bytes`."""
        if byte_count > self.max_bytes:
            max_size_mb = self.max_bytes // BYTES_PER_MB
            hint = _UPLOAD_LIMIT_HINT if self.is_upload else ""
            raise InputError(f"{self.name} is larger than the limit of {max_size_mb} MB{hint}.")

    @cached_property
    def _encoding_and_notice(self) -> tuple[str, str | None]:
        """The codec and any notice about it. Raises `InputError` if the content is not text."""
        content = self.read_bytes()
        encoding = self.encoding_override or detect_encoding(content)
        # "utf-8-sig" also decodes ASCII and UTF-8, and removes any byte-order mark.
        codec_name = "utf-8-sig" if encoding in (None, "ascii", "utf-8") else str(encoding)
        label = ENCODING_LABELS.get(codec_name.removesuffix("-sig"), codec_name)
        try:
            # Use the same decoder as `iter_lines`, which requires a byte-order mark in UTF-16.
            text = codecs.getincrementaldecoder(codec_name)("replace").decode(content, final=True)
        except UnicodeError as error:
            raise InputError(f"{self.name} is not in {label}; {_ENCODING_HINT}.") from error
        has_replacement = "\ufffd" in text
        is_binary = encoding is None and has_replacement
        if is_binary or "\0" in text or content.startswith(_DOCUMENT_SIGNATURES):
            raise InputError(
                f"{self.name} is not a text file (it holds binary data or a NUL character); "
                "save it as text or CSV in UTF-8."
            )
        if has_replacement and (line_number := _find_undecodable_line(content, codec_name)):
            return codec_name, (
                f"{self.name} was read as {label}, and bytes that are invalid in it were replaced "
                f"with “\ufffd”, first on line {line_number:,}. If the file is in another, "
                f"{_ENCODING_HINT}."
            )
        if self.encoding_override or codec_name.startswith("utf") or content.isascii():
            return codec_name, None
        return codec_name, (
            f"{self.name} is not valid UTF-8, and was read as {label}. If letters look wrong, "
            f"{_ENCODING_HINT}, for example to utf-8 or cp1250."
        )


@contextmanager
def wrap_parser_errors(filename: str, message: str) -> Iterator[None]:
    """Convert any exception that a parser raises in the block to an `InputError`.

    Parameters
    ----------
    filename
        The subject of the error's sentence.
    message
        Its predicate, without a final period, such as "is not a zip file".

    Raises
    ------
    InputError
        "`filename` `message`." An `InputError` from the block propagates unchanged.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # parsers propagate arbitrary exceptions from their dependencies
        raise InputError(f"{filename} {message}.") from error


def _find_undecodable_line(content: bytes, codec_name: str) -> int | None:
    """Return the 1-based number of the first line with bytes that are invalid in the codec."""
    try:
        content.decode(codec_name)
    except UnicodeDecodeError as error:
        valid_prefix = error.object[: error.start].decode(codec_name, "replace")
        return 1 + max(valid_prefix.count("\n"), valid_prefix.count("\r"))
    return None
