"""Speed benchmarks of Petri and its peers."""
