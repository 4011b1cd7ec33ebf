"""Pure functions from a timeline and the truth of its seed to a verdict."""
