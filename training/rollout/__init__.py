"""Playing games to learn from."""
