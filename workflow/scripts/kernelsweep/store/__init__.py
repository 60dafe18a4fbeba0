"""The raw results: their format, and the keys that they lie under."""
