"""Detect a file's character encoding, or validate the one that the user specifies."""

import codecs

from toponymy.errors import InputError

# The encodings that editors and spreadsheets save in, by Python codec name. Detection is limited
# to these: on a short list of names, each rare candidate raises the risk of a false match.
ENCODING_LABELS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp1258": "Windows-1258 (Vietnamese)",
    "cp874": "Windows-874 (Thai)",
    "mac-roman": "Mac Roman (Western European)",
    "iso8859-2": "ISO 8859-2 (Central European)",
    "mac-latin2": "Mac Central European",
    "mac-cyrillic": "Mac Cyrillic",
    "iso8859-5": "ISO 8859-5 (Cyrillic)",
    "iso8859-7": "ISO 8859-7 (Greek)",
    "koi8-u": "KOI8-U (Ukrainian)",
    "koi8-r": "KOI8-R (Russian)",
    "cp850": "DOS 850 (Western European)",
    "cp866": "DOS 866 (Cyrillic)",
    "cp932": "Shift JIS (Japanese)",
    "euc_jis_2004": "EUC-JP (Japanese)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
    "cp949": "Windows-949 (Korean)",
}
_UNICODE_VARIANTS = ["utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
# Python registers these as text codecs, but they are not encodings of files.
_SPECIAL_CODECS = {"idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"}


def detect_encoding(content: bytes) -> str | None:
    """Detect the most probable encoding among ASCII, Unicode and `ENCODING_LABELS`.

    Parameters
    ----------
    content
        The whole file, all of which is examined.

    Returns
    -------
    str or None
        A Python codec name, or None if `content` is binary or matches no candidate.
    """
    import chardet  # imported lazily, because many commands read no file

    return chardet.detect(
        content,
        max_bytes=len(content) + 1,  # the first byte outside ASCII may be the last of the file
        include_encodings=["ascii", *ENCODING_LABELS, *_UNICODE_VARIANTS],
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]


def normalize_encoding(encoding: str) -> str:
    """Validate the name of a character encoding.

    Parameters
    ----------
    encoding
        Any alias that Python accepts, such as "UTF8" or "latin-1".

    Returns
    -------
    str
        The canonical codec name, such as "utf-8" or "iso8859-1".

    Raises
    ------
    InputError
        If `encoding` is not the name of a character encoding.
    """
    try:
        codec_name = codecs.lookup(encoding).name
        "".encode(codec_name)  # rejects byte-to-byte codecs such as "hex"
    except LookupError, TypeError, ValueError:
        codec_name = "undefined"
    if codec_name in _SPECIAL_CODECS:
        raise InputError(
            f"“{encoding}” is not a known encoding; use a name such as utf-8, cp1252 or mac-roman."
        )
    return codec_name
