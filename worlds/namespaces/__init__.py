"""The groups of names that the kit gathers from several packages, one module for each."""
