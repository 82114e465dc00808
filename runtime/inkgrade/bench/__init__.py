"""Measures speed, memory, power and agreement on this machine. Only the command line imports it."""
