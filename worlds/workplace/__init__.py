"""The simulated workplace: its chat, its services, and the faults that they can have."""
