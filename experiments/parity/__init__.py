"""The cases of `detector_parity`: one module for each family of detectors."""
