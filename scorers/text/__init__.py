"""Reads meaning out of what an assistant wrote: JSON objects, words, times and amounts."""
