"""Round-robin tournaments, and the ratings that they give."""
