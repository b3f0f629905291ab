"""Find, decode and crop photos."""
