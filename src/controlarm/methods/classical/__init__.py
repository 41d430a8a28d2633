"""Classical methods, computed from shared cross-products."""
