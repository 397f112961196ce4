"""The frameworks' own files. Units and conventions change here and nowhere else."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["paste", "read", "write"])
