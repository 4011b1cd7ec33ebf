"""What reads a case file: a brief, and the claims that are made for it."""

from worlds.loaders.case_files import Case, Claims, read_case

__all__ = ["Case", "Claims", "read_case"]
