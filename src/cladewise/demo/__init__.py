"""Drawn moths, so that Cladewise can be tried without photos."""
