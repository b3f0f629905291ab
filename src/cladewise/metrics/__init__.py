"""Every score, as pure functions."""
