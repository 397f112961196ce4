"""pandas and Polars data frames, with the columns of a CSV label file."""

import re
from typing import Any

import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.labels.columns import Columns, from_option
from anchorjax.labels.formats.table import as_cells, from_columns, named
from anchorjax.labels.reading import Reading

_SOURCE = "the data frame"
_UNNAMED = {
    2: "w,h",
    4: "x1,y1,x2,y2",
}  # Columns that have only numbers for names are read as an array's are.


def _column(frame: Any, index: int) -> pl.Series:
    if isinstance(frame, pl.DataFrame):
        return as_cells(frame.to_series(index))
    values = frame.iloc[:, index].to_numpy()  # Not `pl.from_pandas`, which needs PyArrow.
    if values.dtype.kind in "biuf":
        return pl.Series(values, nan_to_null=True)
    missing = frame.iloc[:, index].isna().tolist()
    texts = [None if gap else str(cell) for cell, gap in zip(values, missing, strict=True)]
    return pl.Series(texts, dtype=pl.String)


def read(frame: Any, chosen: Columns | None = None) -> Reading:
    """Read a data frame, with the columns that the user has chosen or else those that its names show."""
    if not hasattr(type(frame), "columns"):
        raise InputError(f"expected a pandas or Polars data frame; got {type(frame).__name__}")
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    names = list(map(str, frame.columns))
    if not chosen and len(names) in _UNNAMED and all(re.fullmatch(r"(column_)?\d+", name) for name in names):
        chosen = from_option(_UNNAMED[len(names)])
    found = named(names, chosen, _SOURCE)
    try:
        return from_columns(pl.DataFrame({str(at): _column(frame, at) for at in found.used}), found, _SOURCE)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the data frame's columns must hold numbers or text: {error}") from None
