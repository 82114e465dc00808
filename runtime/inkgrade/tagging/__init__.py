"""Parts of speech for tokenised sentences."""

from inkgrade.tagging.tagger import Tagger

__all__ = ["Tagger"]
