"""MOTChallenge: one table a video, with rows of frame, track, left, top, width, height and a few more."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from anchorjax.base.files import read_head, read_text, utf8
from anchorjax.labels import columns
from anchorjax.labels.formats import table
from anchorjax.labels.reading import Reading, number


def read(path: str) -> Reading:
    """Read `gt.txt`, leaving out rows whose seventh field is 0. The frames' size is in `seqinfo.ini`."""
    found = columns.in_text(utf8(read_head(path)).decode(), columns.from_option("frame,-,x,y,w,h"))
    width = found.width if found else 0  # Of ten fields, the last three are a place in the world.
    names = "frame,-,x,y,w,h" + ",considered" * (width > 6) + ",class" * (width in (8, 9))
    reading = table.read(path, columns.from_option(names))
    video = Path(path).absolute().parent.parent
    frames = [f"{video.name}/img1/{frame.removesuffix('.0'):0>6}.jpg" for frame in reading.image_names]
    about = read_text(str(video / "seqinfo.ini"), 1 << 20) if (video / "seqinfo.ini").is_file() else ""
    stated = dict(re.findall(r"im(width|height)\s*=\s*(\d+)", about.lower()))
    size = [number(stated.get(side)) for side in ("width", "height")]
    return replace(reading, image_names=frames, image_size_wh=np.tile(size, (len(frames), 1)))
