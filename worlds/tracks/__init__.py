"""One folder for each track, with its scenarios, world.py for what they share, and plans.py."""
