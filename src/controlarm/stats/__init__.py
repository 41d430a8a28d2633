"""Metrics, nulls, paired tests and the verdict rule, as plain functions on arrays."""
