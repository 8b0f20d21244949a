"""Last Stone, the example of docs/adding-a-game.md: take one to three stones from a heap, and win with the last."""
