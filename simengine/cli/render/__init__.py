"""Puts results into words and tables for a terminal."""
