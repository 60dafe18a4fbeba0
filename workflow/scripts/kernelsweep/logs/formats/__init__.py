"""One reader per format: MARKERS to know it by, COMPARE for its default, and read(lines)."""
