"""Three people talk in one channel: when to speak, how soon, and to which question."""
