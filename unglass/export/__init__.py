"""From a model to stage graphs, and from those to ONNX and Core ML."""
