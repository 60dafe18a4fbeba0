"""The user's own Python functions: timed, checked against each other, and set against the machine."""
