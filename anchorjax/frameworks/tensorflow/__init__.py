"""The TensorFlow Object Detection API, and its pipeline.config."""
