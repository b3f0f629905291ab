"""From weights to a graph, and from photos to cached views."""
