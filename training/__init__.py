"""Trainers and trained agents. This folder installs as `petri_training`, and imports itself relatively."""
