"""The public Guide, its store, and the jobs that join the stages."""
