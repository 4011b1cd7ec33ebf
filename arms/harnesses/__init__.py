"""The built-in arms, one module or folder each."""
