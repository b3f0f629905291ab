"""The frozen dataclasses that stages pass to each other."""
