"""The built-in methods, and the adapter that calls any method."""
