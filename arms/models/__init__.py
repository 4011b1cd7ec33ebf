"""The gateway that every model call passes, and the live, recorded and scripted models behind it."""
