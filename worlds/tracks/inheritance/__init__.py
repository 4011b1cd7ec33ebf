"""Requests that only the earlier conversation, or a question, can make clear."""
