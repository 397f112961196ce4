"""Anchors as text to paste: one module for each framework, registered in `configs.paste`."""
