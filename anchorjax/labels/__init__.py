"""Read label files of any supported format into one columnar `Dataset`. Nothing here imports JAX."""

from anchorjax.labels.dataset import Dataset
from anchorjax.labels.loading import load

__all__ = ["Dataset", "load"]
