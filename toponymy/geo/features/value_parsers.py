"""Parse columns of names, coordinates, years, counts and ids in their common notations."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from toponymy.io.table import replace_lone_surrogates
from toponymy.io.writers import ESCAPED_FORMULA_REGEX
from toponymy.types import BoolArray, FloatArray

_MISSING_VALUE_MARKERS = ["", "-", "–", "?", "na", "n/a", "#n/a", "nan", "none", "null", "unknown"]
_NUMBER_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_DMS_COMPONENT_PATTERN = r"(\d+(?:\.\d+)?)"
_DMS_PATTERN = (
    r"^([NSEW+-]?) ?"  # leading hemisphere or sign
    rf"{_DMS_COMPONENT_PATTERN} ?[°º:D]? ?"  # degrees
    rf"(?:{_DMS_COMPONENT_PATTERN} ?['′’:]? ?"  # minutes
    rf"(?:{_DMS_COMPONENT_PATTERN} ?[\"″”']*)?)?"  # seconds
    r" ?([NSEW]?)$"  # trailing hemisphere
)
# "O" is omitted, because it is east in German and Dutch, and west in the Romance languages.
_HEMISPHERE_PATTERNS = {
    "N": "NORTH|NORD|NOORD|NORTE",
    "S": "SOUTH|SÜD|SUD|SUR|SUL|SYD|ZUID|Z",
    "E": "EAST|EST|ESTE|LESTE|OST|OOST|ØST|ÖST|Ø|Ö|L",
    "W": "WEST|OUEST|OESTE|OVEST|VEST|VÄST|V",
}
_YEAR_PATTERN = (
    r"^(\d{4})[01]\d[0-3]\d(?:t.*)?$"  # 19790928
    r"|^(-?\d{1,4})(?: ?(?:ad|ce|bce?)|-\d\d-\d\d(?:[ t].*)?)?$"  # 44 bc, 0850-01-02
    r"|(?:^|\D)(\d{4})(?:\D|$)"  # four digits anywhere
)
# NFKC is not used, because it would also replace the marks º and ″.
_FULLWIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MAX_VALUE_LENGTH = 60  # characters of a number or date; this bounds the time of the patterns
_MAX_INTEGER_ID = 2**63 - 2**32  # leaves room in int64 for generated ids


def to_stripped_text(cells: pd.Series) -> pd.Series:
    """Convert cells to strings without surrounding whitespace.

    Parameters
    ----------
    cells
        Of any dtype. Bytes are decoded as UTF-8.

    Returns
    -------
    Series
        Strings with the same index; "" for a missing value, a list or a dict.
    """
    if cells.dtype == object:
        cells = cells.map(_cell_to_text, na_action="ignore")
    return cells.astype(str).fillna("").str.strip()


def parse_names(cells: pd.Series) -> pd.Series:
    """Normalize a column of feature names.

    Parameters
    ----------
    cells
        Of any dtype.

    Returns
    -------
    Series
        Strings in NFC, with single spaces, and without the formula escaping of a CSV export.
    """
    names = to_stripped_text(cells).str.replace(ESCAPED_FORMULA_REGEX, r"\1\2", regex=True)
    names = names.str.replace("[\0- \xa0\ufeff]+", " ", regex=True).str.strip()
    return names.str.normalize("NFC")


def has_value(cells: pd.Series) -> BoolArray:
    """Test which cells contain a value.

    Parameters
    ----------
    cells
        Of any dtype.

    Returns
    -------
    BoolArray
        False for a missing or blank cell, and for a marker such as "n/a" or "unknown".
    """
    if is_numeric_dtype(cells):
        return cells.notna().to_numpy()
    return ~to_stripped_text(cells).str.lower().isin(_MISSING_VALUE_MARKERS).to_numpy()


def parse_coordinates(cells: pd.Series, *, is_projected: bool) -> FloatArray:
    """Parse one axis of coordinates.

    Parameters
    ----------
    cells
        Numbers, or text with a decimal point, a decimal comma, or degrees, minutes and seconds.
    is_projected
        Whether the values are not degrees, and so may have thousands separators.

    Returns
    -------
    FloatArray
        NaN for a missing, invalid or ambiguous value. South and west are negative.
    """
    if is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    texts = _normalize_numeric_text(cells)
    if is_projected:
        # "600,000" is ambiguous between 600 and 600000.
        texts = texts.mask(texts.str.fullmatch(r"-?\d{1,3},\d{3}"), "")
        # In a column that has decimal commas, "2.500" is 2500.
        if texts.str.contains(r",\d{1,2}$").any():
            is_grouped = texts.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")
            texts = texts.mask(is_grouped, texts.str.replace(".", ""))
        texts = _strip_thousands_separators(texts)
    texts = texts.str.replace(",", ".")
    numbers = _parse_floats(texts)
    if numbers.notna().all():
        return numbers.to_numpy()
    return numbers.fillna(_parse_dms_angles(texts[numbers.isna()])).to_numpy()


def normalize_hemispheres(texts: pd.Series) -> pd.Series:
    """Replace the hemisphere names of several languages with N, S, E or W.

    Parameters
    ----------
    texts
        Coordinates as strings, such as "47° Nord".

    Returns
    -------
    Series
        Uppercase strings, such as "47° N". The ambiguous letter "O" is not replaced.
    """
    texts = texts.str.upper()
    for letter, pattern in _HEMISPHERE_PATTERNS.items():
        texts = replace_hemisphere(texts, pattern, letter)
    return texts


def replace_hemisphere(texts: pd.Series, pattern: str, letter: str) -> pd.Series:
    """Replace a hemisphere name that directly precedes or follows a coordinate.

    Parameters
    ----------
    texts
        Coordinates as uppercase strings.
    pattern
        Regular expression for the name, without capturing groups.
    letter
        The replacement: "N", "S", "E" or "W".

    Returns
    -------
    Series
        Strings with the same index.
    """
    texts = texts.str.replace(rf"^(?:{pattern})( ?[0-9])", rf"{letter}\1", regex=True)
    return texts.str.replace(rf"([0-9°º'′’\"″”] ?)(?:{pattern})$", rf"\1{letter}", regex=True)


def describe_invalid_coordinates(
    cells: pd.Series, numbers: FloatArray, axis_name: str
) -> pd.Series:
    """Create a row error for each coordinate that has a value but could not be parsed.

    Parameters
    ----------
    cells
        One axis of coordinates.
    numbers
        The result of `parse_coordinates` for `cells`.
    axis_name
        The name of the axis in the messages, such as "latitude".

    Returns
    -------
    Series
        One message per invalid cell, with that cell's index label.
    """
    invalid_texts = to_stripped_text(cells[np.isnan(numbers) & has_value(cells)])
    return f"its {axis_name} “" + invalid_texts.str[:40] + "” is not a plain number"


def parse_counts(cells: pd.Series) -> pd.Series:
    """Parse counts, such as populations.

    Parameters
    ----------
    cells
        Numbers, or text with any thousands separator.

    Returns
    -------
    Series
        Rounded to Int64; NA for a value that is invalid or outside [0, 1e12].
    """
    numbers = _parse_grouped_numbers(cells)
    return numbers.where(numbers.between(0, 1e12)).round().astype("Int64")


def parse_years(cells: pd.Series) -> pd.Series:
    """Extract years from numbers or dates.

    Parameters
    ----------
    cells
        Years, or dates with their parts in any order. "BC" makes a year negative.

    Returns
    -------
    Series
        Int64 in [-9999, 2999]. NA for 0, a date with a two-digit year, a spreadsheet's serial
        date or any other invalid value.
    """
    numbers = _parse_grouped_numbers(cells)
    if numbers.between(1e4, 1e5).sum() >= max(1, numbers.count() / 2):
        # The numbers are a spreadsheet's serial dates, of which the small ones resemble years.
        cells = cells.where(numbers.isna().to_numpy())
        numbers = pd.Series(np.nan, index=numbers.index)
    if not is_numeric_dtype(cells):
        is_year = numbers.abs() < 1e4
        dates = _normalize_numeric_text(cells)[~is_year & has_value(cells)].str.lower()
        dates = dates.mask(dates.str.fullmatch(r"\d\d?-\d\d-\d\d"), "")
        years = dates.str.extract(_YEAR_PATTERN).astype(float).max(axis=1)
        years = years.mask(dates.str.contains(r"\d ?b\.?c"), -years)
        numbers = numbers.where(is_year, years)
    return np.floor(numbers.where(numbers.between(-9999, 2999) & (numbers != 0))).astype("Int64")


def parse_ids(cells: pd.Series, *, is_typed: bool) -> pd.Series:
    """Parse a column of ids as integers if all of them are integers, and otherwise as strings.

    Parameters
    ----------
    cells
        Of any dtype. An id with a leading zero is not an integer.
    is_typed
        Whether the format has value types, in which case strings of digits remain strings.

    Returns
    -------
    Series
        Int64 or strings, with NA for a blank cell.
    """
    texts = to_stripped_text(cells)
    is_text = infer_dtype(cells.astype(object), skipna=True) == "string"
    may_be_float = not is_text or texts.str.fullmatch(r"|.*\.0").all()
    digits = texts.str.removesuffix(".0") if may_be_float else texts
    are_integers = digits.str.fullmatch(r"|0|-?[1-9][0-9]{0,18}").all()
    if are_integers and not (is_text and is_typed):
        digits = digits.mask(digits == "")
        if not (digits.astype(float).abs() >= _MAX_INTEGER_ID).any():
            return digits.astype("int64[pyarrow]").astype("Int64")
    return texts.mask(texts == "")


def _cell_to_text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if isinstance(cell, list | dict) else replace_lone_surrogates(str(cell))


def _normalize_numeric_text(cells: pd.Series) -> pd.Series:
    """Return cells as text with ASCII digits and signs; "" if longer than `_MAX_VALUE_LENGTH`."""
    texts = to_stripped_text(cells).str.replace("\N{MINUS SIGN}", "-").str.removeprefix("'")
    is_fullwidth = texts.str.contains("[\uff01-\uff5e]")
    if is_fullwidth.any():
        texts = texts.mask(is_fullwidth, texts[is_fullwidth].str.translate(_FULLWIDTH_TO_ASCII))
    return texts.where(texts.str.len() <= _MAX_VALUE_LENGTH, "")


def _parse_floats(texts: pd.Series) -> pd.Series:
    """Parse decimal and scientific notation, with NaN for any other text."""
    return texts.where(texts.str.fullmatch(_NUMBER_PATTERN)).astype(float)


def _parse_dms_angles(texts: pd.Series) -> pd.Series:
    """Parse degrees, minutes and seconds to signed decimal degrees, with NaN for other text."""
    groups = normalize_hemispheres(texts).str.extract(_DMS_PATTERN)
    degrees, minutes, seconds = (groups[index].astype(float) for index in (1, 2, 3))
    angles = degrees + minutes.fillna(0) / 60 + seconds.fillna(0) / 3600
    signs = np.where((groups[0] + groups[4]).str.contains("[SW-]"), -1, 1)
    return (angles * signs).mask((minutes >= 60) | (seconds >= 60))


def _strip_thousands_separators(texts: pd.Series) -> pd.Series:
    """Remove unambiguous thousands separators, as in 2'600'000, 2,600,000 and 2.600,5."""
    texts = texts.str.replace("[ '’\xa0\u202f]", "", regex=True)
    for separator, decimal_mark in [(",", r"\."), (r"\.", ",")]:
        group = rf"{separator}\d{{3}}"
        is_grouped = texts.str.fullmatch(
            rf"-?\d{{1,3}}{group}(?:{group})*(?:{group}|{decimal_mark}\d*)"
        )
        texts = texts.mask(is_grouped, texts.str.replace(separator, "", regex=True))
    return texts


def _parse_grouped_numbers(cells: pd.Series) -> pd.Series:
    """Parse numbers, treating any mark before a group of three digits as a thousands separator."""
    if is_numeric_dtype(cells):
        return pd.Series(cells.to_numpy(float, na_value=np.nan))
    texts = _normalize_numeric_text(cells)
    is_grouped = texts.str.fullmatch("-?\\d{1,3}(?:[,. '’\xa0\u202f]\\d{3})+(?:[,.]0{1,2})?")
    digits = texts.str.replace(r"[,.]0{1,2}$|[^\d-]", "", regex=True)
    return _parse_floats(texts.mask(is_grouped, digits).str.replace(",", "."))
