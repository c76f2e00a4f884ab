"""Find a table's header row, which may be below title rows."""

from collections import Counter
from collections.abc import Collection, Sequence

from toponymy.io.table import RawRow, get_row_width, normalize_header

MAX_HEADER_SEARCH_ROWS = 30
MAX_TITLE_ROWS = 6
_MAX_HEADER_SEARCH_COLUMNS = 16_384  # the width of an Excel sheet
_HEADER_LENGTH_LIMIT = 500  # cells of this many characters or more are not normalized

# Sets of normalized headers. A row matches if it contains at least one header from every set.
RequiredHeaderSets = Sequence[Collection[str]]


def find_header_index(
    leading_rows: Sequence[RawRow],
    expected_headers: Collection[str],
    required_header_sets: RequiredHeaderSets = (),
) -> int:
    """Find the header among the first rows of a table.

    The header is the first row that matches `required_header_sets`. If none does, it is the first
    row that has the table's most common width or contains an expected header. An expected header
    can also occur as a value, so below a full-width row it counts only if that row looks like a
    title.

    Parameters
    ----------
    leading_rows
        The first non-empty rows; at least one.
    expected_headers
        Normalized headers, any of which suggests the header row.
    required_header_sets
        Sets of normalized headers. A row with one from every set is certainly the header.

    Returns
    -------
    int
        An index into `leading_rows`.
    """
    for index, row in enumerate(leading_rows):
        if has_required_headers(row, required_header_sets):
            return index

    widths = [get_row_width(row.cells) for row in leading_rows]
    width_counts = Counter(widths)
    modal_width = max(width_counts, key=lambda width: (width_counts[width], width))
    full_width_index = next(index for index, width in enumerate(widths) if width >= modal_width)
    matching_index = next(
        (index for index, row in enumerate(leading_rows) if has_any_header(row, expected_headers)),
        full_width_index,
    )
    if matching_index <= full_width_index:
        return matching_index
    if matching_index - full_width_index > MAX_TITLE_ROWS:
        return full_width_index

    header = leading_rows[matching_index]
    is_below_title = (
        modal_width == 1
        or _is_sparse_title(leading_rows[full_width_index], header)
        or _has_blank_line_between(leading_rows[matching_index - 1], header)
    )
    return matching_index if is_below_title else full_width_index


def has_any_header(row: RawRow, headers: Collection[str]) -> bool:
    """Test whether a row contains any of `headers`.

    Parameters
    ----------
    row
        A candidate header row.
    headers
        Headers in the form that `normalize_header` returns.

    Returns
    -------
    bool
        True if a cell equals one of them after normalization.
    """
    return any(
        len(cell) < _HEADER_LENGTH_LIMIT and normalize_header(cell) in headers
        for cell in row.cells[:_MAX_HEADER_SEARCH_COLUMNS]
    )


def has_required_headers(row: RawRow, required_header_sets: RequiredHeaderSets) -> bool:
    """Test whether a row contains a header from every set in `required_header_sets`.

    Parameters
    ----------
    row
        A candidate header row.
    required_header_sets
        Sets of normalized headers.

    Returns
    -------
    bool
        False if there are no sets.
    """
    return bool(required_header_sets) and all(
        has_any_header(row, headers) for headers in required_header_sets
    )


def _is_sparse_title(title: RawRow, header: RawRow) -> bool:
    """Return True if `title` has fewer non-empty cells than `header`, and `header` no integer."""
    has_fewer_cells = _count_nonempty_cells(title) < _count_nonempty_cells(header)
    return has_fewer_cells and not any(map(str.isdigit, header.cells))


def _has_blank_line_between(previous_row: RawRow, row: RawRow) -> bool:
    previous_line_count = 1 + "".join(previous_row.cells).count("\n")
    return row.line_number > previous_row.line_number + previous_line_count


def _count_nonempty_cells(row: RawRow) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)
