"""The local pages of `petri play` and `petri replay`."""
