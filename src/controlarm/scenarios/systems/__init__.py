"""Simulators with exact graphs, and their intervention arms."""
