"""The algorithms that come with Petri."""
