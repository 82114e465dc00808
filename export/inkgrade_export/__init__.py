"""Everything that needs PyTorch: networks, synthesis, training and ONNX export."""
