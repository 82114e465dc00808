"""The line recognizer: its network, its synthetic handwriting and its training."""
