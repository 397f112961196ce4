"""Show results. Nothing here computes a metric."""
