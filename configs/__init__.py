"""Ready configs for `petri train` and `petri tournament`."""
