"""Forecasters read out as graphs. All but the lagged bottleneck need PyTorch."""
