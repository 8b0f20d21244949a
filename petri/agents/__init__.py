"""Agents: anything that chooses moves, in one environment or in many games at once."""

from petri._released import moved_from

__getattr__ = moved_from(__name__)
