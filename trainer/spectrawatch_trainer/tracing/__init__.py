"""From numpy code to ONNX graphs."""
