"""A benchmark's rules and results, scoring, and whole studies."""
