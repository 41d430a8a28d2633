"""Linear methods, computed from shared cross-products."""
