"""Recognises the pages that `inkgrade sheets` prints, and reads what was written in their boxes."""
