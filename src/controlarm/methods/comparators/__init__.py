"""Published rivals that a user can add as controls."""
