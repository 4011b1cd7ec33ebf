"""The workplace: chat, services, and the scenarios that play in it."""
