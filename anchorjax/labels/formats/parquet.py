"""Parquet: a table with the columns of a CSV label file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.base.files import LARGEST_FILE, corrupt, read_bytes
from anchorjax.labels.columns import Columns
from anchorjax.labels.formats.table import as_cells, from_columns, named
from anchorjax.labels.reading import Reading

MOST_ROWS = LARGEST_FILE // 64  # As many as the largest CSV holds. Open Images has 15 million.


@contextmanager
def _no_panic_text() -> Iterator[None]:
    """Keep what Rust prints when it panics, as it does for some damaged files, off the terminal."""
    if sys.__stderr__ is None:
        yield
        return
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as terminal:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)


@_no_panic_text()
def read(path: str, chosen: Columns | None = None) -> Reading:
    """Read the columns that describe boxes, and no others."""
    try:
        table = pl.scan_parquet(read_bytes(path))
        found = named(table.collect_schema().names(), chosen, path)
        if table.select(pl.len()).collect().item() > MOST_ROWS:
            raise InputError(f"{path} has more rows than the limit of {MOST_ROWS:,}")
        frame = table.select(pl.nth(index).alias(str(index)) for index in found.used).collect()
        return from_columns(pl.DataFrame(list(map(as_cells, frame))), found, path)
    except pl.exceptions.PanicException:
        raise InputError(f"{path} is truncated or corrupt: its data does not match its index") from None
    except (pl.exceptions.PolarsError, OSError) as error:
        raise corrupt(path, error) from None
