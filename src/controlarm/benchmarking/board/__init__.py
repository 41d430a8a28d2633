"""The board: every method on the same public replicates, with the rivals' results ready made."""
