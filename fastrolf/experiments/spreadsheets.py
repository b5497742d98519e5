"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from fastrolf import archive

_FORMULA = re.compile(r"(?![-+]\d+(\.\d*)?\Z)(\s*[-=+@]|[\t\r])")


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(path: archive.PathLike, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write UTF-8, atomically. Text that could pass for a formula gets a leading apostrophe."""
    with archive.replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(header)
            writer.writerows(map(_cell, row) for row in rows)
        finally:
            text.detach()
