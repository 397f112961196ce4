"""One module per label format, each with a `read` that gives a `Reading`, imported on first use."""
