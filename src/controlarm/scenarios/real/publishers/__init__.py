"""A loader for each data set with a large graph. Each reads its publisher's own files."""
