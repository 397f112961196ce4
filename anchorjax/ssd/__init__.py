"""SSD: priors, matching, offsets and the multibox loss. Boxes are normalised, x first."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
