"""Read many small texts of rows at once: YOLO, KITTI and others keep a file for each image."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from anchorjax.base.files import LARGEST_IMAGE_FILE, read_bytes, utf8
from anchorjax.labels.columns import Columns
from anchorjax.labels.origins import CROWD, DIFFICULT
from anchorjax.labels.paths import label_stems
from anchorjax.labels.reading import UNNAMED, WRONG_FIELDS, Reading, corners
from anchorjax.labels.recognise import plain_rows

_BATCH = 4096
_END_OF_FILE = b"\x1c"
_TIE = 0x1F
_ODD_BLANKS = b"\r\t;\x0b\x0c\x1a"
_BLANKS = bytes.maketrans(_ODD_BLANKS, b"\n     ")


class _Batch(NamedTuple):
    values: np.ndarray
    lengths: np.ndarray
    file_index: np.ndarray
    line: np.ndarray
    is_word: np.ndarray
    words: pl.Series


def _joined(texts: Sequence[bytes]) -> bytes:
    """Join files into lines of blank-separated fields, with a line of `_END_OF_FILE` after each file."""
    joint = b"\n" + _END_OF_FILE + b"\n"
    text = joint.join([*texts, b""])
    ends = np.count_nonzero(np.frombuffer(text, np.uint8) == _END_OF_FILE[0])
    if not text.isascii() or any(mark in text for mark in b'\0,#"') or ends != len(texts):
        text = joint.join([*(plain_rows(utf8(text)).replace(_END_OF_FILE, b"?") for text in texts), b""])
    if b"\r" in text:
        text = re.sub(rb"\r+\n?", b"\n", text) if b"\r\r\n" in text else text.replace(b"\r\n", b"\n")
    return text.translate(_BLANKS) if any(mark in text for mark in _ODD_BLANKS) else text


def _parse(texts: Sequence[bytes], first_file: int) -> _Batch:
    text = bytearray(_joined(texts))
    codes = np.frombuffer(text, np.uint8)
    if codes.max() >= ord("A"):  # A class such as "traffic light" is one field.
        codes[1:-1][(codes[1:-1] == ord(" ")) & (codes[:-2] >= ord("A")) & (codes[2:] >= ord("A"))] = _TIE
    breaks = np.flatnonzero((codes == ord(" ")) | (codes == ord("\n")))
    is_field = np.diff(breaks, prepend=-1) > 1
    line_ends = np.flatnonzero(codes[breaks] == ord("\n"))
    ends_file = codes[breaks[line_ends] - 1] == _END_OF_FILE[0]
    is_field[line_ends[ends_file]] = False
    count = np.diff(np.cumsum(is_field)[line_ends], prepend=0)

    lines = np.flatnonzero(count)
    file_index = np.cumsum(ends_file)[lines]
    line = lines - np.append(-1, np.flatnonzero(ends_file))[file_index]
    codes[breaks[line_ends]] = ord(" ")
    fields = pl.Series([text.decode()]).str.split(" ")[0].head(len(breaks)).filter(is_field)
    values = fields.cast(pl.Float64, strict=False)
    is_word = values.is_null()
    return _Batch(
        values.to_numpy(),
        count[lines],
        file_index + first_file,
        line,
        is_word.to_numpy(),
        fields.filter(is_word),
    )


@dataclass
class Rows:
    """The N rows of some files, with all their fields in one array.

    Attributes:
        values: Every field as a number; NaN for a word.
        start: (N,) where each row's fields begin in `values`.
        count: (N,) how many fields each row has.
        word_at: Where in `values` the `words` are.
        strays: The files that have text but no row of numbers.
    """

    files: Sequence[str]
    values: np.ndarray
    start: np.ndarray
    count: np.ndarray
    file_index: np.ndarray
    line: np.ndarray
    word_at: np.ndarray
    words: pl.Series
    strays: list[int]

    def columns(self, first: int, number: int, rows: Any = slice(None)) -> np.ndarray:
        """Return (N, number) fields of each row. What stands for fields that a row lacks is arbitrary."""
        start = self.start[rows]
        fields = np.empty((number, len(start)))
        for column in range(number):
            self.values.take(start + (first + column), mode="clip", out=fields[column])
        return fields.T

    def labels(self, column: int, usable: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return each usable row's index among the distinct numbers and words of a column, and those."""
        at = self.start + column
        is_word = np.isin(at, self.word_at) & usable if len(self.word_at) else np.zeros(len(at), bool)
        is_number = usable & ~is_word
        index = np.zeros(len(at), np.int64)
        values = self.values[at[is_number]]
        distinct = np.unique(values)
        index[is_number] = np.searchsorted(distinct, values)
        words = self.words.gather(np.searchsorted(self.word_at, at[is_word]))
        index[is_word] = len(distinct) - 1 + words.rank("dense").to_numpy().astype(np.int64)
        return index, [f"{value:.15g}" for value in distinct] + [
            word.replace(chr(_TIE), " ") for word in words.unique().sort()
        ]

    def take(self, rows: np.ndarray) -> Rows:
        """Return some of the rows."""
        columns = {name: getattr(self, name)[rows] for name in ("start", "count", "file_index", "line")}
        return replace(self, **columns)

    def end_with(self, word: str) -> np.ndarray:
        """Return the rows whose last field is a word."""
        return np.isin(self.start + self.count - 1, self.word_at[(self.words == word).to_numpy()])

    def reading(self, boxes: np.ndarray, layout: str, class_column: int | None, sound: np.ndarray) -> Reading:
        """Return these rows as boxes. `sound` marks those with a right number of fields."""
        unnamed = np.zeros(len(boxes), np.int64), [UNNAMED]
        index, names = unnamed if class_column is None else self.labels(class_column, sound)
        return Reading(
            self.files,
            boxes,
            self.line,
            self.file_index,
            label_stems(self.files),
            index,
            names,
            skip={WRONG_FIELDS: ~sound},
            strays=self.strays,
            layout=layout,
        )

    def described(self, found: Columns, sound: np.ndarray) -> Reading:
        """Do as `reading` does, for rows with these columns."""
        boxes = np.hstack([self.columns(column, 1) for column in found.box])
        reading = self.reading(boxes, found.layout, found.roles.get("label"), sound)
        if found.layout == "points":
            reading.boxes, reading.quads = corners(boxes, "points"), boxes.reshape(-1, 4, 2)
        for reason in {DIFFICULT, CROWD} & set(found.roles):
            reading.skip[reason] = self.columns(found.roles[reason], 1)[:, 0] > 0
        return reading


def parse_rows(files: Sequence[str], batches: Iterable[Sequence[bytes]]) -> Rows:
    """Parse texts of blank-, comma- or semicolon-separated rows, less any title or header above the rows."""
    jobs, done = [], 0
    with ThreadPoolExecutor(1) as parser:  # One batch is parsed while the next is read.
        for texts in batches:
            jobs.append(parser.submit(_parse, texts, done))
            done += len(texts)
    *columns, words = zip(*(job.result() for job in jobs), strict=True)
    values, count, file_index, line, is_word = map(np.concatenate, columns)
    start, word_at = np.cumsum(count) - count, np.flatnonzero(is_word)
    rows = Rows(files, values, start, count, file_index, line, word_at, pl.concat(words), [])
    if not len(word_at):
        return rows
    word_count = np.bincount(np.searchsorted(start, word_at, "right") - 1, minlength=len(start))
    is_prose = is_word[start] & ((count - word_count < 4) | (word_count > count / 2))
    seen = np.cumsum(~is_prose)
    is_row = seen > (seen - ~is_prose)[np.searchsorted(file_index, file_index)]
    return replace(rows.take(is_row), strays=np.setdiff1d(file_index, file_index[is_row]).tolist())


def read_rows(files: Sequence[str]) -> Rows:
    """Read files of rows, each of one image."""
    batches = batched(files, _BATCH, strict=False)
    return parse_rows(files, ([read_bytes(file, LARGEST_IMAGE_FILE) for file in some] for some in batches))
