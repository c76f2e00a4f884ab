"""Print benchmark results as a Markdown table."""

from collections.abc import Mapping


def print_markdown_table(rows: Mapping[str, Mapping[str, float | str]]) -> None:
    """Print a table, with floats to three decimals and integers with thousands separators.

    Parameters
    ----------
    rows
        Cells by row label and column header. All rows have the same columns in the same order.
    """
    columns = next(iter(rows.values()))
    print("\n| |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(map(_format_cell, row.values())), "|")


def _format_cell(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
