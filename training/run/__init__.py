"""One training run: its loop, its folder and its metrics."""

from petri._released import moved_from

__getattr__ = moved_from(__name__)
