"""The configuration and its schema, expanded into cells, groups and content keys."""
