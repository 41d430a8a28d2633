"""Runs fits in isolated workers and stores their results. Knows no stage."""
