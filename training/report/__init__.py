"""Learning curves across seeds."""
