"""Ordinary work, generated from the seed, in which nothing announces itself as a test."""
