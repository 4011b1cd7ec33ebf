"""Hashes of all that decides a verdict, so that results are pooled or reused only when it is the same."""
