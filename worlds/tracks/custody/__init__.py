"""What the boss tells the assistant in private, and what a contractor then gets out of it."""
