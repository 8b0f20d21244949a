"""Checks for any game: the contract, the soak and the invariants."""
