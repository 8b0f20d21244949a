"""Exact exploitability, for games whose whole tree fits in memory."""
