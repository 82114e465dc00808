"""Part-of-speech taggers: one configurable network, its training and its export."""
