"""Renders a report. Computes no statistics."""
