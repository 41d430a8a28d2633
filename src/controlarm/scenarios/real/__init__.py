"""Real data sets: their cards, their downloads and their loaders."""
