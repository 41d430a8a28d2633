"""Graded changes to a scenario, each of which breaks one assumption that methods make."""
