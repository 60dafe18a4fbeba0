"""The frozen records and the protocols that all packages share. It imports nothing else of ours."""
