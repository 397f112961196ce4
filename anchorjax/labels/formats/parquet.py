"""Parquet: a table with the columns of a CSV label file."""

import polars as pl

from anchorjax.base.errors import InputError
from anchorjax.base.files import LARGEST_FILE, corrupt, read_bytes
from anchorjax.labels import columns
from anchorjax.labels.formats.table import from_columns, no_columns
from anchorjax.labels.reading import Reading

MOST_ROWS = LARGEST_FILE // 64  # As many as the largest CSV holds. Open Images has 15 million.


def read(path: str) -> Reading:
    """Read the columns that describe boxes, and no others."""
    try:
        table = pl.scan_parquet(read_bytes(path))
        names = table.collect_schema().names()
        found = columns.from_names(names)
        if found is None:
            raise no_columns(path, names[:30])
        if table.select(pl.len()).collect().item() > MOST_ROWS:
            raise InputError(f"{path} has more rows than the limit of {MOST_ROWS:,}")
        frame = table.select(pl.nth(index).alias(str(index)) for index in found.used).collect()
        return from_columns(frame, found, path)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise corrupt(path, error) from None
