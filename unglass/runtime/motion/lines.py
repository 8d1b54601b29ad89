"""Lines of text as Arrow arrays: an hour's log has too many for Python's strings and its number parser."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unglass.runtime.errors import UnglassError

MAX_LINE_BYTES = 2**20
BLANK = ' \t\r\n;,"'  # a line of only these is an empty row
_THREADS = 2


class LineBlock(NamedTuple):
    lines: pa.Array  # each keeps its line ending
    indices: np.ndarray  # of the lines in the file
    is_numeric: np.ndarray  # whether each line starts with a number

    def filter(self, mask: np.ndarray) -> LineBlock:
        """Copies the lines, so that the memory of the others is released."""
        return self if mask.all() else LineBlock(self.lines.filter(mask), self.indices[mask], self.is_numeric[mask])

    def match_text_lines(self, pattern: str) -> np.ndarray:
        """Whether each line matches `pattern` and does not start with a number."""
        mask = ~self.is_numeric
        if mask.any():
            mask[mask] = _match_lines(self.lines.filter(mask), pattern)
        return mask


def read_line_blocks(source: str, chunks: Iterable[bytes]) -> Iterator[LineBlock]:
    """The lines that are not empty, a chunk at a time."""
    remainder, ending, line_count = b"", b"", 0
    for chunk in chunks:
        ending = ending or next((mark for mark in (b"\n", b"\r") if mark in (remainder + chunk)[:-1]), b"")
        if ending and (end := chunk.rfind(ending) + 1):
            content, remainder = remainder + memoryview(chunk)[:end], chunk[end:]
        else:
            content, remainder = b"", remainder + chunk
        if content.lstrip(BLANK.encode()):
            block = _split_lines(content, ending, line_count)
            line_count += len(block.lines)
            yield _drop_empty_lines(block)
        elif content:
            line_count += content.count(ending)
        if len(remainder) > MAX_LINE_BYTES:
            raise UnglassError(f"{source} is no motion log: line {line_count + 1} is over {MAX_LINE_BYTES} bytes long")
    if remainder.lstrip(BLANK.encode()):
        yield _drop_empty_lines(_split_lines(remainder, ending or b"\n", line_count))


def _split_lines(content: bytes, ending: bytes, first_index: int) -> LineBlock:
    if not content.isascii():
        text = content.replace(codecs.BOM_UTF8, b" ").decode(errors="replace")
        content = text.replace("\N{MINUS SIGN}", "-").encode()
    characters = np.frombuffer(content, np.uint8)
    offsets = np.concatenate([[0], np.flatnonzero(characters[:-1] == ord(ending)) + 1, [len(content)]], dtype=np.int64)
    lines = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))
    initials = characters[offsets[:-1]]
    is_numeric = (initials >= ord("0")) & (initials <= ord("9"))
    if (is_undecided := np.isin(initials, list(b' "-'))).any():
        is_numeric[is_undecided] = _match_lines(lines.filter(is_undecided), r'^[ "-]*\d')
    return LineBlock(lines, np.arange(first_index, first_index + len(lines)), is_numeric)


def _drop_empty_lines(block: LineBlock) -> LineBlock:
    if block.is_numeric.all():
        return block
    return block.filter(pc.binary_length(pc.ascii_ltrim(block.lines, BLANK)).to_numpy() > 0)


def _match_lines(lines: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)


def parse_numbers(separator: str | None, rows: pa.ChunkedArray, columns: Sequence[int]) -> np.ndarray:
    """A `separator` of None is whitespace. Raises ValueError if a cell is missing or is not a number."""
    numbers = np.empty((len(rows), len(columns)), order="F")

    def parse_batch(batch: pa.Array, start: int) -> None:
        text = _join_lines(batch)
        if '"' in text:
            batch = pc.replace_substring_regex(batch, r'"([-+]?\d*),(\d[^",]*)"', r"\1.\2")
            # Quoted prose is emptied, since it may hold a separator.
            batch = pc.replace_substring_regex(batch, r'"\s*([^",;\s]*)\s*"|"[^"]*"', r'"\1"')
        if separator is None:
            cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(batch))
        else:
            cells = pc.split_pattern(batch, separator, max_splits=max(columns) + 1)
        for index, column in enumerate(columns):
            cell = pc.ascii_trim(pc.list_element(cells, column), ' \t\r\n"')
            if separator != "," and "," in text:
                cell = pc.replace_substring(cell, ",", ".")
            numbers[start : start + len(batch), index] = cell.cast(pa.float64()).to_numpy()

    batches = [batch for batch in rows.chunks if len(batch)]
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(parse_batch, batches, accumulate(map(len, batches), initial=0)))
    return numbers


def _join_lines(lines: pa.Array) -> str:
    """Python finds a character in one string far sooner than Arrow does in many."""
    return pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("", lines.type))[0].as_py()
