"""One module per outside format or service."""
