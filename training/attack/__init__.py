"""Attacks: a lower bound on how exploitable an agent is, where the tree is too large to walk."""
