"""Classical methods that can see nonlinear edges."""
