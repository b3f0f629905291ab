"""From answers to what ecologists hand over: events, sites, privacy, and every export."""
