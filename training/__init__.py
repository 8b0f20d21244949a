"""Trainers and trained agents. This folder installs as `petri_training`, and imports itself relatively."""

from petri._released import moved_from

__getattr__ = moved_from(__name__)
