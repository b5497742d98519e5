"""A table of arms, as people save one, read into a `Problem`.

pandas splits the file into cells. What is particular to us is what the cells mean: anything that
could mean two things is refused, with its row and column and the option that settles it.
"""

import csv
import fileinput
import gzip
import io
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastrolf import archive, checks
from fastrolf.experiments.extras import require
from fastrolf.features import as_features
from fastrolf.kernels.glue.fields import Floats, Matrix
from fastrolf.kernels.loop.guards import LARGEST
from fastrolf.problems import Problem

Names = str | Iterable[str]

_ROW_NUMBERS = {"", "#", "id", "index", "no", "no.", "nr", "row", "row number", "level 0"}
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_TRUTH = {"true": 1.0, "false": 0.0}


def _key(name: str) -> str:
    """A header without its letter case and spacing. pandas saves a blank one as Unnamed."""
    key = " ".join(name.replace("_", " ").casefold().split())
    return "" if key.startswith("unnamed: ") else key


def _cells(path: archive.PathLike, separator: str | None, encoding: str) -> tuple[Any, int]:
    """The file's cells as text, and how many blank lines lie above them."""
    pandas = require("pandas", "reading a table")
    try:
        with fileinput.hook_compressed(path, "r", encoding=encoding) as file:
            text = file.read()
        blank = text[: len(text) - len(text.lstrip())].count("\n")
        frame = pandas.read_csv(
            io.StringIO(text),
            sep=separator,
            engine="c" if separator else "python",
            skiprows=blank,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
        )
    except UnicodeError as error:
        raise ValueError(
            f"it is not {encoding.removesuffix('-sig')} text ({error}): save it as CSV in UTF-8, "
            "or name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
    except (csv.Error, pandas.errors.ParserError, pandas.errors.EmptyDataError) as error:
        raise ValueError(
            f"its rows don't make a table ({str(error).strip()}). Row 1 must be the header, with "
            "no title above it, and no row may have more cells than it has"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"it is damaged: {error}") from None
    return frame.to_numpy(object, na_value=""), blank


class _Table:
    """Cells of text under a header, without the empty rows."""

    def __init__(self, cells: NDArray[Any], skipped: int, decimal: str) -> None:
        filled = [row for row, line in enumerate(cells) if any(map(str.strip, line))]
        if len(filled) < 2:
            raise ValueError("it needs a header and a row for each arm")
        self.top, *self.rows = (row + skipped + 1 for row in filled)  # As an editor numbers them.
        self.names = [name.strip() for name in cells[filled[0]]]
        self.keys = [_key(name) for name in self.names]
        self.cells, self.decimal = cells[filled[1:]], decimal

    def find(self, names: Names, option: str) -> list[int]:
        """The position of each named column."""
        found = []
        for name in [names] if isinstance(names, str) else names:
            matches = [i for i, key in enumerate(self.keys) if key == _key(name)]
            if len(matches) > 1:
                raise ValueError(f"{len(matches)} columns are named {name!r}: rename all but one")
            if not matches:
                shown = ", ".join(map(repr, self.names[:8])) + ", …" * (len(self.names) > 8)
                raise ValueError(
                    f"row {self.top}, read as the header, has no column {name!r}, only "
                    f"{shown}: check {option}, and remove any title above the header"
                )
            found += matches
        return found

    def title(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.names[column] else f"column {column + 1}"

    def fault(self, row: int, column: int, what: str) -> ValueError:
        return ValueError(f"row {self.rows[row]}, {self.title(column)}: {what}")

    def texts(self, column: int) -> list[str]:
        texts = [cell.strip() for cell in self.cells[:, column]]
        if "" in texts:
            raise self.fault(texts.index(""), column, "the cell is empty")
        return texts

    def numbers(self, column: int) -> Floats:
        try:
            values = self.cells[:, column].astype(np.float64) if self.decimal == "." else None
        except ValueError:
            values = None
        if values is None or not (np.abs(values) <= LARGEST).all():
            values = np.array([self._number(row, column) for row in range(len(self.rows))])
        return values

    def _number(self, row: int, column: int) -> float:
        text = self.cells[row, column].strip()
        if not text:
            raise self.fault(row, column, "the cell is empty")
        if self.decimal == "," and "." in text:
            raise self.fault(row, column, f"{text!r} has a point, but --decimal is a comma")
        try:
            number = text.replace(self.decimal, ".").replace("−", "-")
            value = float(_TRUTH.get(text.casefold(), number))
        except ValueError:
            if "," in text and text.strip("0123456789+-eE") == ",":
                fix = "for decimal commas pass --decimal , and otherwise remove the separator"
            else:
                fix = "correct it, or name a column of text with --label, --categorical or --ignore"
            raise self.fault(row, column, f"{text!r} is not a number: {fix}") from None
        if not abs(value) <= LARGEST:
            raise self.fault(row, column, f"{text!r} is not a finite number up to {LARGEST:g}")
        return value

    def one_hot(self, columns: list[int], others: int) -> list[Matrix]:
        """An indicator for each value of each column, in sorted order."""
        coded = [np.unique(self.texts(column), return_inverse=True) for column in columns]
        checks.table_size(len(self.rows), others + sum(len(values) for values, _ in coded))
        return [codes[:, None] == np.arange(len(values)) for values, codes in coded]

    def features(self, columns: Iterable[int]) -> list[Floats]:
        """The columns, less those that a program added: blank ones and unnamed row numbers."""
        features = []
        for column in columns:
            key = self.keys[column]
            if not key and not any(map(str.strip, self.cells[:, column])):
                continue
            values = self.numbers(column)
            if not _are_row_numbers(values, key in _ROW_NUMBERS, column == 0):
                if not key:
                    raise ValueError(f"{self.title(column)} has values but no name: give it one")
                features.append(values)
            elif key:
                raise ValueError(
                    f"{self.title(column)} looks like row numbers: leave it out with --ignore, "
                    "or say what it is with --label or --numeric"
                )
        return features


def _are_row_numbers(values: Floats, named_so: bool, first: bool) -> bool:
    """Distinct whole numbers under such a name, or else a plain count from 0 or 1."""
    if named_so:
        return (values % 1 == 0).all() and len(np.unique(values)) == len(values)
    if len(values) < 5 or values.min() not in (0, 1) or np.ptp(values) != len(values) - 1:
        return False
    return bool((np.diff(np.sort(values) if first else values) == 1).all())


def _labels(table: _Table, column: int) -> list[str]:
    labels = table.texts(column)
    if _key(labels[-1]) in _TOTALS:
        what = f"{labels[-1]!r} looks like a row of totals: remove it, or rename the arm"
        raise table.fault(len(labels) - 1, column, what)
    return labels


def read_problem(
    path: archive.PathLike,
    noise: float | str,
    *,
    mean: str = "mean",
    label: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    ignore: Names = (),
    separator: str | None = None,
    decimal: str = ".",
    encoding: str = "utf-8-sig",
) -> Problem:
    """The problem in a CSV file, gzipped or not, with a header and a row for each arm.

    Column `mean` has the mean rewards, and column `label` the labels: by default "arm", if it is
    there. `categorical` columns become indicators, and all the others but `ignore` are numeric
    features. `numeric` vouches for one that looks like row numbers. The separator is detected,
    but a large file is read faster if it is given. Errors name these options as the command line
    spells them.
    """
    noise = checks.noise_level(noise)
    if decimal not in (".", ","):
        raise ValueError(f"decimal must be a point or a comma, not {decimal!r}")
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"separator must be one ASCII character, not {separator!r}")
    try:
        table = _Table(*_cells(path, separator, encoding), decimal)
        rewards = table.find(mean, "--mean")
        coded = table.find(categorical, "--categorical")
        vouched = table.find(numeric, "--numeric")
        taken = [*rewards, *coded, *vouched, *table.find(ignore, "--ignore")]
        if label is None and "arm" in table.keys and table.keys.index("arm") not in taken:
            label = "arm"
        named = [] if label is None else table.find(label, "--label")
        taken += named
        if twice := [column for column in taken if taken.count(column) > 1]:
            raise ValueError(f"{table.title(twice[0])} is named by two options")
        labels = _labels(table, named[0]) if named else None
        means = table.numbers(rewards[0])
        features = table.features(i for i in range(len(table.names)) if i not in taken)
        features += map(table.numbers, vouched)
        features += table.one_hot(coded, len(features))
        matrix = np.column_stack([np.empty((len(means), 0)), *features])
        return Problem(as_features(matrix, labels), means, noise)
    except (ValueError, LookupError) as error:
        raise ValueError(f"{path}: {error}") from None
