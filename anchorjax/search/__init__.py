"""Summarise boxes, cluster them and refine the result."""
