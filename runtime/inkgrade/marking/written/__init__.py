"""Marks written answers: what the key expects, what an answer says of it, and the mark that follows."""
