"""The baselines, each in a file of its own."""
