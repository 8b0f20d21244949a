"""Fungal Feud, a tile game by J. Scherrer. Start from `fungal_v0`."""
