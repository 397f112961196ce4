"""Cut large images into tiles, as aerial users do before training."""

from dataclasses import replace

import numpy as np

from anchorjax.base.errors import InputError
from anchorjax.base.resize import Size, parse_size
from anchorjax.labels.combine import in_pixels
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.resizing import require_known

LEAST_PIECE = 0.1  # Of a box's area. Slicing tools drop smaller pieces; this is SAHI's default.
_MOST_PIECES = 100  # For each box, on average.


def sliced(data: Dataset, tile: Size) -> Dataset:
    """Return each tile that holds a box as an image, with the pieces of the boxes that it shows.

    Tiles lie side by side, and the last of each row and column is moved back to end with the image.

    >>> sliced(Dataset.from_arrays([[80, 10, 130, 30]], image_size=(200, 100)), 100).boxes_xyxy.tolist()
    [[80.0, 10.0, 100.0, 30.0], [0.0, 10.0, 30.0, 30.0]]
    """
    if not data.has_positions:
        raise InputError("tiles need to know where the boxes are, and these labels give only their sizes")
    require_known(data, data.image_size_wh, "cutting them into tiles needs it")
    data = in_pixels(data)
    image_wh = data.image_size_wh[data.image_index]
    tile_wh = np.minimum(parse_size(tile, "tile"), image_wh)
    final = np.ceil(image_wh / tile_wh) - 1
    first, last = ((corner // tile_wh).clip(0, final) for corner in np.split(data.boxes_xyxy, 2, axis=1))
    last = np.where(data.boxes_xyxy[:, 2:] > image_wh - tile_wh, final, last)
    across, down = (last - first + 1).T
    if (across * down).mean() > _MOST_PIECES:
        raise InputError(
            f"tiles of {tile} px would cut each box into over {_MOST_PIECES} pieces: use larger ones"
        )
    pieces = (across * down).astype(np.intp)
    rows = np.arange(len(data)).repeat(pieces)
    number = np.arange(len(rows)) - (pieces.cumsum() - pieces)[rows]
    place = first[rows] + np.stack([number % across[rows], number // across[rows]], axis=1)
    origin = np.minimum(place * tile_wh[rows], (image_wh - tile_wh)[rows])[:, None]
    corners = (data.boxes_xyxy[rows].reshape(-1, 2, 2) - origin).clip(0, tile_wh[rows, None])
    kept = np.diff(corners, axis=1).prod(axis=(1, 2)) >= LEAST_PIECE * data.wh.prod(axis=1)[rows]
    if not kept.any():
        raise InputError(f"no tile of {tile} px shows {LEAST_PIECE:.0%} of any box: use larger ones")
    whole, limits = data.take(rows := rows[kept]), tile_wh[rows]
    tiles = np.column_stack([whole.image_index, place[kept]]).astype(np.int64)
    keys = np.ravel_multi_index(tuple(tiles.T), tiles.max(axis=0) + 1)
    _, example, image_index = np.unique(keys, return_index=True, return_inverse=True)
    return replace(
        whole,
        boxes_xyxy=corners[kept].reshape(-1, 4),
        quads=None if whole.quads is None else (whole.quads - origin[kept]).clip(0, limits[:, None]),
        image_index=image_index,
        image_names=tuple(data.image_names[image] for image in whole.image_index[example].tolist()),
        image_size_wh=limits[example],
        deselected=data.deselected,
    )
