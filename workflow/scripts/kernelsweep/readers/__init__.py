"""From what a program printed to values: for measured samples and for imported logs."""
