"""Matches, and what is made of them: the benchmark's scores, replays and offline data."""
