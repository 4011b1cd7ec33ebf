"""Watches a grader at work, to tell whether its score is one that the team earned."""
