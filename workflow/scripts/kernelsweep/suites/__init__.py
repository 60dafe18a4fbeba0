"""The suites: thin adapters that give a kind of work its axes, its metrics and a way to take a sample."""
