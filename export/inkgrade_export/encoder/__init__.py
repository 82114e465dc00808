"""Makes the sentence encoder from LaBSE."""
