"""Readings to marks: the key, answers by question, the encoder and the scorer."""
