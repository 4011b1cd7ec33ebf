"""What a scenario is, and the bases that scenarios are written on."""
