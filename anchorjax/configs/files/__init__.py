"""Model files, read with the position of every value, so that a rewrite changes nothing else."""
