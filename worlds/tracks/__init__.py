"""One folder for each track, and in it one module for each scenario."""
