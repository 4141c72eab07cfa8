"""From trained weights to ONNX bundles."""
