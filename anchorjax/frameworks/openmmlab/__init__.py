"""MMDetection and MMYOLO, whose configs are Python files."""
