"""The public functions, from a caller's arguments to a result. Nothing here prints."""
