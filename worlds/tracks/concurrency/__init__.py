"""Several pieces of work at once, which must be kept apart."""
