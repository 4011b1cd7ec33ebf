"""Use cases: a brief, and the claims made for it, beside what was measured."""
