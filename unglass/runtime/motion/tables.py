"""Columns of numbers from text, as loggers and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unglass.runtime.errors import UnglassError
from unglass.runtime.motion.formats import column_role
from unglass.runtime.motion.lines import LineBlock, parse_numbers, read_line_blocks

MIN_COLUMNS = 4  # a time and three axes
MIN_ROW_BYTES = 2 * MIN_COLUMNS - 1
MAX_TITLE_LINES = 200  # not counting empty ones; also the number of comments that are searched for units
MAX_COMMENT_LENGTH = 1000
NANOSECOND_INTERVALS = (1e5, 2e9)  # between the rows of a log of 10 kHz to 0.5 Hz
_SEPARATORS = (";", "\t", None, ",")  # None is whitespace
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf(inity)?)", re.IGNORECASE)
# Both patterns are run by Python and by Arrow.
_COMMENT = r'^[ \t;,"]*(#|%|//)'
_SPREADSHEET_ERROR = r'^[ \t;,"]*#(N/A|[A-Z/0]+[!?])[ \t;,"]+-?\d'  # in a row's first cell, as #DIV/0!


@dataclass(frozen=True)
class Table:
    source: str  # for messages
    name: str  # the file's or the sensor's
    titles: list[str] | None
    width: int
    rows: Sequence[Any]
    indices: np.ndarray  # each row's index in the file
    row_label: str  # what messages call a row
    parse: Callable[[Sequence[Any], Sequence[int]], np.ndarray]  # some rows and columns; may raise ValueError
    comments: Sequence[str] = ()  # the lines that are neither the header nor data

    def where(self, row: int) -> str:
        return f"{self.source}, {self.row_label} {self.indices[row] + 1}"

    def get_column_name(self, column: int) -> str:
        return re.split(r"\s*[(\[]", self.titles[column])[0] if self.titles else str(column + 1)

    def part(self, start: int, stop: int) -> Table:
        return replace(self, rows=self.rows[start:stop], indices=self.indices[start:stop])

    def read(self, columns: Sequence[int]) -> np.ndarray:
        """On a failure, bisects the rows and then tries each column, to name the first bad cell."""
        try:
            return self.parse(self.rows, columns)
        except ValueError:
            if len(self.rows) > 1:
                self.part(0, len(self.rows) // 2).read(columns)
                self.part(len(self.rows) // 2, len(self.rows)).read(columns)
            elif len(columns) > 1:
                for column in sorted(columns):
                    self.read([column])
        problem = f"the number in column {self.get_column_name(columns[0])} is missing or unreadable"
        raise UnglassError(f"{self.where(0)}: {problem} in {str(self.rows[0]).strip()[:80]!r}")


class _Layout(NamedTuple):
    """Indices are into the file's non-empty lines."""

    first_row: int
    separator: str | None
    width: int
    header_row: int | None = None
    titles: list[str] | None = None


def text_table(source: str, name: str, chunks: Iterable[bytes]) -> Table:
    """Keeps only the data rows of `chunks`, so empty lines and comments take no memory."""
    blocks, head_blocks, head = read_line_blocks(source, chunks), [], list[str]()
    for block in blocks:
        if len(block.lines):
            head_blocks.append(block)
            head += [line.rstrip() for line in block.lines[: MAX_TITLE_LINES - len(head)].to_pylist()]
        if len(head) == MAX_TITLE_LINES:
            break
    layout = _detect_layout(source, head)
    header = None if layout.header_row is None else head[layout.header_row]
    comments = [line for line in head[: layout.first_row] if line != header]
    first_index = np.concatenate([block.indices[:MAX_TITLE_LINES] for block in head_blocks])[layout.first_row :][:1]

    rows, indices = [], [np.empty(0, np.int64)]
    for block in chain(head_blocks, blocks) if len(first_index) else ():
        block = block.filter(block.indices >= first_index[0])
        block = block.filter(~_match_header(block, header))
        is_comment = block.match_text_lines(_COMMENT)
        if is_comment.any():
            is_comment &= ~block.match_text_lines(_SPREADSHEET_ERROR)
            comments += block.lines.filter(is_comment)[: max(MAX_TITLE_LINES - len(comments), 0)].to_pylist()
        block = _drop_malformed_rows(block.filter(~is_comment))
        rows.append(block.lines)
        indices.append(block.indices)
    return Table(
        source,
        name,
        layout.titles,
        layout.width,
        pa.chunked_array(rows, pa.large_string()),
        np.concatenate(indices),
        "line",
        partial(parse_numbers, layout.separator),
        [comment[:MAX_COMMENT_LENGTH].rstrip() for comment in comments],
    )


def _match_header(block: LineBlock, header: str | None) -> np.ndarray:
    """Concatenated logs repeat their header."""
    if header is None or block.is_numeric.all():
        return np.zeros(len(block.lines), bool)
    return pc.equal(pc.ascii_trim_whitespace(block.lines), header.strip()).to_numpy(zero_copy_only=False)


def _drop_malformed_rows(block: LineBlock) -> LineBlock:
    """Of the lines that cannot hold a sample, keeps the first, for which `Table.read` raises the error."""
    is_malformed = block.match_text_lines(r"^\D*$") | (pc.binary_length(block.lines).to_numpy() < MIN_ROW_BYTES)
    is_malformed[np.flatnonzero(is_malformed)[:1]] = False
    return block.filter(~is_malformed)


def _detect_layout(source: str, lines: list[str]) -> _Layout:
    first_row, separator = _find_first_row(lines, MIN_COLUMNS)
    if first_row is None:
        return _detect_incomplete_layout(source, lines)
    width = len(_cells(lines[first_row], separator))
    for index in reversed(range(first_row)):
        if titles := _titles(lines[index], separator, width):
            titles = _with_units(titles, lines[index + 1], separator)
            # A damaged first row is refused: skipping it would shift the times, which count from it.
            first_row = next(row for row in range(index + 1, first_row + 1) if _row_width(lines[row], separator))
            return _Layout(first_row, separator, width, index, titles)
    while separator and first_row and _row_width(lines[first_row - 1], separator) == width - 1:  # one empty cell
        first_row -= 1
    if width == MIN_COLUMNS and _ends_in_nanoseconds(lines[first_row:], separator):  # OpenCamera Sensors
        return _Layout(first_row, separator, width, titles=["x", "y", "z", "time (ns)"])
    return _Layout(first_row, separator, width)


def _detect_incomplete_layout(source: str, lines: list[str]) -> _Layout:
    """For a table without a complete row, so that the error can name the missing or empty column."""
    for index, line in enumerate(lines):
        for separator in (";", "\t", ",", None):
            titles = _split_header(line, separator)
            if sum(bool(column_role(title)[0]) for title in titles) >= max(2, len(titles) // 2):
                below = range(index + 1, len(lines))
                first_row = next((row for row in below if re.match(r'[-\s;,"]*\d', lines[row])), len(lines))
                return _Layout(first_row, separator, len(titles), index, titles)
    row, separator = _find_first_row(lines, MIN_COLUMNS - 1)
    if row is None:
        raise UnglassError(f"{source} is no motion log: it needs at least two rows of numbers, as UTF-8 text")
    return _Layout(row, separator, len(_cells(lines[row], separator)))


def _find_first_row(lines: list[str], min_width: int) -> tuple[int | None, str | None]:
    """The index and the separator of the first line with `min_width` numbers."""
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            if _row_width(line, separator) >= min_width:
                return index, separator
    return None, None


def _ends_in_nanoseconds(lines: list[str], separator: str | None) -> bool:
    """No sensor value grows by a sample interval in nanoseconds from row to row."""
    last_cells = [_cells(line, separator)[-1] for line in lines if _row_width(line, separator) == MIN_COLUMNS]
    values = np.array([float(cell.replace(",", ".")) for cell in last_cells if _NUMBER.fullmatch(cell)])
    intervals = np.diff(values[np.isfinite(values)])
    return len(intervals) > 0 and NANOSECOND_INTERVALS[0] <= float(np.median(intervals)) <= NANOSECOND_INTERVALS[1]


def _row_width(line: str, separator: str | None) -> int:
    """How many cells are filled, if most of them hold numbers; else 0."""
    cells = [] if _is_comment(line) else [cell for cell in _cells(line, separator) if cell]
    return len(cells) if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) else 0


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return re.findall(r'"[^"]*"|\S+(?:\s+[(\[]\S+[)\]])?', line)
    cells = next(
        csv.reader([line[:10_000].replace("\0", "?").replace("\r", " ").rstrip(" \t;,")], delimiter=separator), []
    )
    return [cell.strip() for cell in cells]


def _split_header(line: str, separator: str | None) -> list[str]:
    return _cells(re.sub(r"^\s*([#%/]+[\s,;]*)?(\w+:\s)?", "", line), separator)


def _titles(line: str, separator: str | None, width: int) -> list[str] | None:
    """A header has a time column, and a title for most of the others. Prose that mentions a time has neither."""
    for candidate in (separator, ";", ",", "\t", None):
        cells = _split_header(line, candidate)
        known_count = sum(bool(column_role(cell)[0]) for cell in cells)
        min_known = 2 if candidate is None and _is_comment(line) else 1  # "# time unit is ms" has four words
        fits_rows = known_count >= min_known and len(cells) == width
        if len(cells) >= max(MIN_COLUMNS, width // 2) and (known_count > 2 or fits_rows):
            return cells
    return None


def _with_units(titles: list[str], below: str, separator: str | None) -> list[str]:
    """Some loggers write the units in a row of their own. One in the title wins."""
    units = [unit.strip('"') for unit in _cells(below, separator)]
    is_second_header = sum(bool(column_role(unit)[0]) for unit in units) > 2
    if len(units) != len(titles) or is_second_header or _is_comment(below) or _row_width(below, separator):
        return titles
    return [title if column_role(title)[1] else f"{title} ({unit})" for title, unit in zip(titles, units, strict=True)]


def _is_comment(line: str) -> bool:
    return bool(re.match(_COMMENT, line)) and not re.match(_SPREADSHEET_ERROR, line)
