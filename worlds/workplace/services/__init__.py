"""HTTP APIs whose data is a function of the seed and of virtual time."""
