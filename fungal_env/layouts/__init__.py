"""The preset layouts, as YAML."""
