"""Work that outlives the conversation in which it was asked for."""
