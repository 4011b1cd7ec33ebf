"""Three people in one channel: who asked, who may know, and when to say nothing."""
