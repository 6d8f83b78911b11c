"""CSV tables as people save them: any usual separator, decimal commas, titles and blank rows."""

import csv
import io
import operator
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice, product

import numpy as np

from ccdist.exceptions import InputError

_SEPARATORS = (",", ";", "\t", "|", " ")
_TITLE_ROWS = 50
_CHANNELS = (("r", "g", "b"), ("red", "green", "blue"))
_BLANK = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_NUMBER = re.compile(r"[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?|nan|inf(inity)?)", re.I)
# 2,048 is a little over two in some countries, and over two thousand in others.
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def column_key(name: str) -> str:
    """What is left of a column's name when letter case, spaces and punctuation do not count.

    >>> column_key(" Black-Level") == column_key("black_level")
    True
    """
    return re.sub(r"[\W_]", "", name.casefold())


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANK


@dataclass(frozen=True)
class Table:
    """Text cells by column, under the names as typed. `lines` holds each row's line number.

    A first column with no name, as pandas writes its index, is called "".
    """

    source: str
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The column that answers to the earliest of `names`, however it is spelled."""
        spelled = {column_key(name): name for name in self.columns}
        return next((spelled[key] for key in map(column_key, names) if key in spelled), None)

    def triples(self) -> dict[str, list[str]]:
        """Sets of three columns such as `gt_r`, `gt_g` and `gt_b`, by what their names share."""
        triples = {}
        for key, channels in product(map(column_key, self.columns), _CHANNELS):
            for start, end in ((key.removesuffix(channels[0]), ""), ("", key[len(channels[0]) :])):
                names = [start + channel + end for channel in channels]
                columns = list(filter(None, map(self.find, names)))
                if names[0] == key and len(columns) == 3:
                    triples[start + end] = columns
        return triples

    def take(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.source, columns, [self.lines[row] for row in rows], self.separator)

    def where(self, row: int) -> str:
        """The start of a message about a row."""
        return f"{self.source}, line {self.lines[row]}"

    def numbers(self, *names: str) -> np.ndarray:
        """float64 (row, name), NaN where blank. Any other cell must be one certain number."""
        values = np.empty((len(self), len(names)))
        for index, name in enumerate(names):
            column = self.find(name)
            if column is None:
                raise InputError(
                    f"{self.source} has no column {name!r}, only {', '.join(self.columns)}."
                )
            values[:, index] = self._numbers(column)
        return values

    def is_ambiguous(self, cell: str) -> bool:
        """Whether the mark in a number may as well separate thousands."""
        return bool(_MAYBE_THOUSANDS.fullmatch(cell)) and cell[-4] not in self._decimal_marks

    def _numbers(self, column: str) -> Sequence[float] | np.ndarray:
        cells = self.columns[column]
        # The quick way, for plain files. `float` alone would take the id 00_01 for a number.
        if self._decimal_marks == {"."} and "_" not in "".join(cells):
            with suppress(ValueError):
                return np.fromiter(map(float, cells), float, len(cells))
        return [self._number(column, row, cell) for row, cell in enumerate(cells)]

    def _number(self, column: str, row: int, cell: str) -> float:
        if not is_number(cell):
            if is_blank(cell):
                return np.nan
            raise InputError(
                f"{self.where(row)}: {column} is {cell[:40]!r}. Write a plain number, "
                "with no unit or thousands separator."
            )
        if self.is_ambiguous(cell):
            whole, rest = cell[:-4], cell[-3:]
            raise InputError(
                f"{self.where(row)}: {column} is {cell!r}, which is ambiguous. "
                f"Write {whole}{rest} or {whole}.{rest}0."
            )
        return float(cell.replace(",", "."))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell, such as 0,5, shows to be decimal."""
        marks = {
            mark
            for cells in self.columns.values()
            for cell in cells[:1000]
            if is_number(cell) and not _MAYBE_THOUSANDS.fullmatch(cell)
            for mark in ".,"
            if mark in cell
        }
        return marks or (set() if self.separator == ";" else {"."})


def read_table(data: bytes, source: str, expect: Collection[str], *, bare: bool = False) -> Table:
    """The table whose header is the first row to hold one of the column names in `expect`.

    `source` names the file in messages. With `bare`, a file that has no such row may be rows of
    numbers instead, whose columns are then called "1", "2" and so on.

    >>> table = read_table(b"My lights\\nName; R\\n\\nsun;0,5\\n", "lights.csv", ["r"])
    >>> table.columns[table.find("name")], table.numbers("r").tolist()
    (['sun'], [[0.5]])
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: not UTF-8 text. Save it as CSV UTF-8.") from error
    head = text[:100_000]
    found = _find_header(head, set(map(column_key, expect)))
    found = found or (_find_numbers(head) if bare else None)
    if found is None:
        wanted = " or ".join(map(repr, islice(expect, 3)))
        raise InputError(f"{source} has no header row with a column {wanted}. Add one.")
    return _collect(text, source, *found)


def _first_rows(text: str) -> Iterator[tuple[str, int, list[str]]]:
    """The opening lines, each split at every separator in turn."""
    for line, content in enumerate(islice(io.StringIO(text, newline=""), _TITLE_ROWS), start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True), [])
            if separator == " " and cells[:1] in (["#"], ["%"]):  # a header written as a comment
                del cells[0]
            yield separator, line, [cell.strip() for cell in cells]


def _find_header(text: str, keys: set[str]) -> tuple[str, int, list[str]] | None:
    headers = [
        (separator, line, cells)
        for separator, line, cells in _first_rows(text)
        if not keys.isdisjoint(map(column_key, cells))
    ]
    # A title may use a column's name as a word, or even consist of it.
    return max(
        headers,
        key=lambda found: (
            found[0] != " ",
            len(keys.intersection(map(column_key, found[2]))),
            sum(map(bool, found[2])) > 1,
        ),
        default=None,
    )


def _find_numbers(text: str) -> tuple[str, int, list[str]] | None:
    rows = [(separator, line, _trimmed(cells)) for separator, line, cells in _first_rows(text)]
    numeric = [row for row in rows if len(row[2]) >= 3 and all(map(is_number, row[2][1:]))]
    if not numeric:
        return None
    separator, _, cells = min(numeric, key=lambda row: (row[1], row[0] == ","))
    # A faulty first row must be reported, not passed over as a title.
    first = next(
        line
        for mark, line, other in rows
        if mark == separator and len(other) == len(cells) and any(map(is_number, other))
    )
    return separator, first - 1, [str(index + 1) for index in range(len(cells))]


def _trimmed(cells: list[str]) -> list[str]:
    return list(dropwhile(operator.not_, cells[::-1]))[::-1]


def _collect(text: str, source: str, separator: str, start: int, header: list[str]) -> Table:
    """The rows below line `start`."""
    keys = [column_key(name) or name for name in header if name]
    if twice := [name for name in header if keys.count(column_key(name) or name) > 1]:
        raise InputError(f"{source}, line {start}: two columns are called {twice[0]!r}. Keep one.")
    stream = io.StringIO(text, newline="")
    reader = csv.reader(islice(stream, start, None), delimiter=separator, skipinitialspace=True)
    width, cells, lines, end = len(header), [], [], start
    try:
        for row in reader:
            line, end = end + 1, start + reader.line_num
            if not (row and (row[0].strip() or "".join(row).strip())):
                continue
            if len(row) != width:
                if row[0].startswith("#"):
                    continue
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}, line {line}: {len(row)} cells under {width} columns. Put "
                        f"quotes around any cell that holds {separator!r}, as a decimal may."
                    )
                row = (row + [""] * width)[:width]
            if end > line and any(cell.count(separator) >= max(width - 1, 1) for cell in row):
                raise InputError(f"{source}, line {line}: a quote is never closed. Close it.")
            cells += row
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"{source}, line {end + 1}: not CSV ({error}).") from error
    columns = {
        name: list(map(str.strip, cells[index::width]))
        for index, name in enumerate(header)
        if name or index == 0
    }
    return Table(source, columns, lines, separator)
