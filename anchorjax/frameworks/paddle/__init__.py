"""PaddleDetection, whose configs are YAML files."""
