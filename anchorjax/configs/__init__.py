"""Read, write and paste: the three verbs over the frameworks' own files."""

lazy from anchorjax.configs import paste, read, write

__all__ = ["paste", "read", "write"]
