"""Runs fits and stores their results. Knows no stage."""
