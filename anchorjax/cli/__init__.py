"""The command: flags in, report out."""
