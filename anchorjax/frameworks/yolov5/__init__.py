"""YOLOv5, YOLOv7 and their forks, in a model YAML."""
