"""Learns from a teacher's marks: they stand, carry to identical answers and adjust the rest."""

from inkgrade.marking.learning.learner import Learner

__all__ = ["Learner"]
