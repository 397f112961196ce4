"""Find the best anchor boxes for an object detector.

Sizes are input pixels and pairs are (width, height), always. Names load on first use, so reading labels
never imports JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
