"""Read many small text files of numbers at once: YOLO, KITTI, VisDrone and DOTA keep one for each image."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from anchorjax.base.files import LARGEST_IMAGE_FILE, read_bytes, utf8
from anchorjax.labels.paths import label_stems
from anchorjax.labels.reading import WRONG_FIELDS, Reading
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


def _joined(texts: list[bytes]) -> bytes:
    """Join files into lines of blank-separated fields, with a line of `_END_OF_FILE` after each file."""
    joint = b"\n" + _END_OF_FILE + b"\n"
    text = joint.join([*texts, b""])
    ends = np.count_nonzero(np.frombuffer(text, np.uint8) == _END_OF_FILE[0])
    if not text.isascii() or any(mark in text for mark in b'\0,#"') or ends != len(texts):
        text = joint.join([*(plain_rows(utf8(text)).replace(_END_OF_FILE, b"?") for text in texts), b""])
    if b"\r" in text:
        text = re.sub(rb"\r+\n?", b"\n", text) if b"\r\r\n" in text else text.replace(b"\r\n", b"\n")
    return text.translate(_BLANKS) if any(mark in text for mark in _ODD_BLANKS) else text


def _parse(texts: list[bytes], first_file: int) -> _Batch:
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

    def reading(self, boxes_xyxy: np.ndarray, class_column: int, sound: np.ndarray) -> Reading:
        """Return these rows as boxes. `sound` marks those with a right number of fields."""
        return Reading(
            self.files,
            boxes_xyxy,
            self.line,
            self.file_index,
            label_stems(self.files),
            *self.labels(class_column, sound),
            skip={WRONG_FIELDS: ~sound},
            strays=self.strays,
        )


def read_rows(files: Sequence[str]) -> Rows:
    """Read files of blank-, comma- or semicolon-separated rows, less any title or header above the rows."""
    with ThreadPoolExecutor(1) as parser:  # One batch is parsed while the next is read.
        jobs = [
            parser.submit(
                _parse, [read_bytes(file, LARGEST_IMAGE_FILE) for file in files[at : at + _BATCH]], at
            )
            for at in range(0, len(files), _BATCH)
        ]
    *columns, words = zip(*(job.result() for job in jobs), strict=True)
    values, count, file_index, line, is_word = map(np.concatenate, columns)
    start, word_at, strays = np.cumsum(count) - count, np.flatnonzero(is_word), []
    if len(word_at):
        word_count = np.bincount(np.searchsorted(start, word_at, "right") - 1, minlength=len(start))
        is_prose = is_word[start] & ((count - word_count < 4) | (word_count > count / 2))
        seen = np.cumsum(~is_prose)
        is_row = seen > (seen - ~is_prose)[np.searchsorted(file_index, file_index)]
        strays = np.setdiff1d(file_index, file_index[is_row]).tolist()
        start, count, file_index, line = start[is_row], count[is_row], file_index[is_row], line[is_row]
    return Rows(files, values, start, count, file_index, line, word_at, pl.concat(words), strays)
