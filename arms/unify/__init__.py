"""`unify`: attaches to an instance that the user runs."""
