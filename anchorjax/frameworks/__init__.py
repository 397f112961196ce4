"""All that is known about each framework: one module or folder, and one line in `registry`."""
