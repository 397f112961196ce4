"""The frameworks' own files. Units and conventions change here and nowhere else."""
