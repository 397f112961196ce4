"""Where each box was written, and which boxes were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

# Reasons that are the labeller's own choice, or that concern no box. Any other means a malformed box.
DIFFICULT = "difficult"
CROWD = "crowd"
IGNORED = "ignored region"
OUT_OF_VIEW = "track out of view"
NO_AREA = "not an area"
MASKED = "masked"
STRAY = "not a label file"
ON_PURPOSE = frozenset({DIFFICULT, CROWD, IGNORED, OUT_OF_VIEW, NO_AREA, MASKED, STRAY})

_no_rows = partial(np.zeros, 0, np.int64)


def some_files(what: str, files: Sequence[str]) -> list[str]:
    """Return a note that names the first of some files and counts the rest, or none if there is no file."""
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return [f"{what}: {', '.join(files[:3])}{more}"] if files else []


def join_indices(indices: Sequence[np.ndarray], lengths: Sequence[int]) -> np.ndarray:
    """Join arrays that index several lists of these lengths, to index those lists joined."""
    starts = np.cumsum([0, *lengths[:-1]])
    return np.concatenate([index + start for index, start in zip(indices, starts, strict=True)])


def join_names(
    indices: Sequence[np.ndarray], names: Sequence[Sequence[str]]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Like `join_indices`, but equal names become one. Returns the index and the names."""
    code = {name: index for index, name in enumerate(dict.fromkeys(chain(*names)))}
    codes = np.array([code[name] for name in chain(*names)], np.int64)
    return codes[join_indices(indices, [len(some) for some in names])], tuple(code)


@dataclass(frozen=True, eq=False)
class Origins:
    """The place of each of N boxes.

    Attributes:
        files: The label files.
        units: What a position counts in each file: `"line"`, `"id"`, `"row"` and so on.
        file_index: (N,) each box's file.
        position: (N,) each box's line or id; -1 for the file as a whole.
    """

    files: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    file_index: np.ndarray = field(default_factory=_no_rows)
    position: np.ndarray = field(default_factory=_no_rows)

    def place(self, row: int) -> tuple[str, str, int]:
        """Return a box's file, the unit of its position, and its position."""
        file = self.file_index[row]
        return self.files[file], self.units[file], int(self.position[row])

    def locate(self, row: int) -> str:
        """Return a box's place in words, such as `labels/7.txt, line 2`."""
        file, unit, position = self.place(row)
        return file if position < 0 else f"{file}, {unit} {position}"

    def take(self, rows: np.ndarray) -> Self:
        """Return the places of some of the boxes."""
        return replace(self, file_index=self.file_index[rows], position=self.position[rows])

    @classmethod
    def join(cls, parts: Sequence[Origins]) -> Self:
        """Return the places of several sets of boxes, one set after another."""
        return cls(
            tuple(chain.from_iterable(part.files for part in parts)),
            tuple(chain.from_iterable(part.units for part in parts)),
            join_indices([part.file_index for part in parts], [len(part.files) for part in parts]),
            np.concatenate([part.position for part in parts]),
        )


class SkippedBox(NamedTuple):
    """One box that was left out: why, its file, and its line or id (`unit` says which)."""

    reason: str
    file: str
    unit: str
    position: int


@dataclass(frozen=True, eq=False, repr=False)
class Skipped(Sequence[SkippedBox]):
    """The boxes that were read but not counted: a sequence of `SkippedBox`, held in columns."""

    reasons: tuple[str, ...] = ()
    reason_index: np.ndarray = field(default_factory=_no_rows)
    origins: Origins = field(default_factory=Origins)

    def __len__(self) -> int:
        return len(self.reason_index)

    def __getitem__(self, row):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN204
        if isinstance(row, slice):
            return [self[index] for index in range(len(self))[row]]
        return SkippedBox(self.reasons[self.reason_index[row]], *self.origins.place(row))

    def __repr__(self) -> str:
        return f"Skipped({self.counts})"

    @property
    def counts(self) -> dict[str, int]:
        """How many were left out for each reason, the commonest first."""
        counts = np.bincount(self.reason_index, minlength=len(self.reasons))
        return {self.reasons[i]: int(counts[i]) for i in np.argsort(-counts, kind="stable") if counts[i]}

    @property
    def malformed(self) -> int:
        """How many were left out for being written wrongly, and not by the labeller's choice."""
        return sum(count for reason, count in self.counts.items() if reason not in ON_PURPOSE)

    def rows(self, reason: str) -> np.ndarray:
        """Return the positions, in this sequence, of the boxes left out for one reason."""
        return np.flatnonzero(self.reason_index == (*self.reasons, reason).index(reason))

    def describe(self, *, malformed_only: bool = False) -> str:
        """Return each reason with its count and its first place, on one line."""
        return "; ".join(
            f"{count:,} × {reason} (first at {self.origins.locate(self.rows(reason)[0])})"
            for reason, count in self.counts.items()
            if not (malformed_only and reason in ON_PURPOSE)
        )

    @classmethod
    def join(cls, parts: Sequence[Skipped]) -> Self:
        """Return the skipped boxes of several data sets as one sequence."""
        index, reasons = join_names([part.reason_index for part in parts], [part.reasons for part in parts])
        return cls(reasons, index, Origins.join([part.origins for part in parts]))
