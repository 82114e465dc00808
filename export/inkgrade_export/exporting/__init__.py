"""Turns PyTorch models into a checked ONNX bundle."""
