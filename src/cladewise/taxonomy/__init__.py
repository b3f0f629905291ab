"""The tree of life: names, lineages and distances."""
