"""Darknet: YOLOv2 to v4, in a cfg."""
