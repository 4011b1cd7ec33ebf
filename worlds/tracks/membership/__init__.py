"""Facts that were said in one place, and people who were or were not there."""
