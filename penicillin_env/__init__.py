"""Penicillin, a pen-and-paper game by David McDonough. Start from `penicillin_v0`."""
