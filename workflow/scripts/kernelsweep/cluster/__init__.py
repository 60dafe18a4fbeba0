"""Where jobs run on a cluster, what they ask for there, and why they failed."""
