"""The configuration and its schema, expanded into cells and groups."""
