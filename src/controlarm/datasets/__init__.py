"""Readers for users' files, real data sets and provenance cards."""
