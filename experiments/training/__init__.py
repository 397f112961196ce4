"""Train detectors with each choice of anchors, and compare their AP: see docs/experiments.md."""
