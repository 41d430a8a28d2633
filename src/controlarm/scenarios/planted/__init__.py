"""Known edges, planted in the noise of real data."""
