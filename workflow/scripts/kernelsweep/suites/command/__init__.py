"""The user's own program, described in YAML."""
