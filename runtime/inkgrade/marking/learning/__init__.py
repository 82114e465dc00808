"""Learns from a teacher's marks: they stand, carry to identical answers and adjust the rest."""

from inkgrade.marking.learning.learner import Learner, queue_table

__all__ = ["Learner", "queue_table"]
