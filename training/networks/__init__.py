"""Networks, and the inputs that they read."""

from petri._released import moved_from

__getattr__ = moved_from(__name__)
