"""A quarter at work, generated from the seed."""
