"""Recurring work that takes judgement: of meaning, of what a new rule touches, and of an odd week."""
