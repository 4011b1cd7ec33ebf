"""Users' own adapters: loading them, their clock, and the limits that they are held to."""
