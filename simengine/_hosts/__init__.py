"""Where an arm lives during a run: in this process, in a sandbox, attached from outside, or as a team."""
