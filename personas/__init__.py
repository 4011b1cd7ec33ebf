"""The people of a workplace."""
