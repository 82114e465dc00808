"""Trains the network that tells enrolled irises apart."""
